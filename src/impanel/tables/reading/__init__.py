"""Files as people have them, read into frames."""

from .names import target_column
from .table import read_table

__all__ = ["read_table", "target_column"]
