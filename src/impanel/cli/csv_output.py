"""Earlier names of what is now in `tables.writing`."""

from ..tables.writing import check_table_name as check_csv_name
from ..tables.writing import write_table as write_csv

__all__ = ["check_csv_name", "write_csv"]
