"""Train many classifiers on a real table, and seat the few that should vote."""

from ._lazy import lazy_exports

__getattr__ = lazy_exports(__name__, {"read_table": ".tables.reading"})
