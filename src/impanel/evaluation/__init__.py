"""Honest scores: estimates, comparisons on shared folds, rank tests, plots and reports."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .comparing.compare import compare as compare
    from .comparing.comparison import Comparison as Comparison
    from .diversity import pairwise_diversity as pairwise_diversity
    from .plots.counts import plot_feature_counts as plot_feature_counts
    from .plots.curves import plot_calibration as plot_calibration
    from .plots.curves import plot_confusion as plot_confusion
    from .plots.curves import plot_precision_recall as plot_precision_recall
    from .plots.curves import plot_roc as plot_roc
    from .plots.importance import plot_importance as plot_importance
    from .plots.panel import plot_kappa_error as plot_kappa_error
    from .plots.panel import plot_member_weights as plot_member_weights
    from .plots.panel import plot_selection_path as plot_selection_path
    from .plots.ranking import plot_critical_difference as plot_critical_difference
    from .significance import friedman_holm as friedman_holm
    from .significance import wilcoxon_holm as wilcoxon_holm

_HOMES = {
    "compare": ".comparing.compare",
    "Comparison": ".comparing.comparison",
    "friedman_holm": ".significance",
    "wilcoxon_holm": ".significance",
    "pairwise_diversity": ".diversity",
    "plot_kappa_error": ".plots.panel",
    "plot_roc": ".plots.curves",
    "plot_precision_recall": ".plots.curves",
    "plot_calibration": ".plots.curves",
    "plot_confusion": ".plots.curves",
    "plot_selection_path": ".plots.panel",
    "plot_member_weights": ".plots.panel",
    "plot_importance": ".plots.importance",
    "plot_feature_counts": ".plots.counts",
    "plot_critical_difference": ".plots.ranking",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
