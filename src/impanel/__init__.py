"""Train many classifiers on a real table, and select the few that should vote."""

from typing import TYPE_CHECKING

from ._lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .auto import AutoClassifier as AutoClassifier
    from .ensembles.boosting import AdaCostClassifier as AdaCostClassifier
    from .ensembles.boosting import DampedAdaBoostClassifier as DampedAdaBoostClassifier
    from .ensembles.granular import GranularClassifier as GranularClassifier
    from .ensembles.minmax import MinMaxClassifier as MinMaxClassifier
    from .ensembles.selective import SelectiveClassifier as SelectiveClassifier
    from .evaluation import compare as compare
    from .evaluation.label_errors import find_label_errors as find_label_errors
    from .export import to_onnx as to_onnx
    from .storage import load as load
    from .storage import save as save
    from .tables.reading import read_table as read_table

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
    "to_onnx": ".export",
    "compare": ".evaluation",
    "find_label_errors": ".evaluation.label_errors",
}
__version__ = "0.1.0"
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
