"""Files as people have them, read into frames."""

from impanel.tables.reading.names import target_column
from impanel.tables.reading.table import read_table

__all__ = ["read_table", "target_column"]
