"""Where a model fails, and whether new rows still resemble its training table."""
