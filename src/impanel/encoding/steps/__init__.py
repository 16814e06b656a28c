"""The encoder's steps: a file for each kind of column."""
