"""A table in memory: its columns, labels and splits, and what of it may be shown."""
