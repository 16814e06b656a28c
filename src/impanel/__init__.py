"""Train many classifiers on a real table, and select the few that should vote."""

from typing import TYPE_CHECKING

from ._runtime import VERSION
from ._runtime.lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .classifiers.auto import AutoClassifier as AutoClassifier
    from .classifiers.boosting import AdaCostClassifier as AdaCostClassifier
    from .classifiers.boosting import DampedAdaBoostClassifier as DampedAdaBoostClassifier
    from .classifiers.granular import GranularClassifier as GranularClassifier
    from .classifiers.minmax import MinMaxClassifier as MinMaxClassifier
    from .classifiers.scorecard import ScorecardClassifier as ScorecardClassifier
    from .classifiers.selective import SelectiveClassifier as SelectiveClassifier
    from .comparison.compare import compare as compare
    from .export import to_onnx as to_onnx
    from .io.sources import read_table as read_table
    from .storage import load as load
    from .storage import save as save
    from .workflow.drift import drift as drift
    from .workflow.evaluate import evaluate as evaluate
    from .workflow.explain import explain as explain
    from .workflow.fit import fit as fit
    from .workflow.history import history as history
    from .workflow.label_errors import find_label_errors as find_label_errors
    from .workflow.predict import predict as predict

__version__ = VERSION
__all__, __getattr__, __dir__ = lazy_exports(__name__)
