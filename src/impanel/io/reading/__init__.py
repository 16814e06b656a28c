"""Files as people have them, read into frames."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from ...tables.names import target_column as target_column
    from .table import read_table as read_table

__all__, __getattr__, __dir__ = lazy_exports(__name__)
