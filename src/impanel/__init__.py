"""Train many classifiers on a real table, and seat the few that should vote."""

from ._lazy import lazy_exports

_HOMES = {
    "AutoClassifier": ".auto",
    "SelectiveClassifier": ".ensembles.selective",
    "GranularClassifier": ".ensembles.granular",
    "DampedAdaBoostClassifier": ".ensembles.boosting",
    "AdaCostClassifier": ".ensembles.boosting",
    "MinMaxClassifier": ".ensembles.minmax",
    "read_table": ".tables.reading",
    "save": ".storage",
    "load": ".storage",
    "compare": ".evaluation",
}
__version__ = "0.1.0"
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
