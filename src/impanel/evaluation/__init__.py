"""Honest scores: estimates, comparisons on shared folds, rank tests, plots and reports."""

from .._lazy import lazy_exports

_HOMES = {
    "compare": ".comparing",
    "Comparison": ".comparison",
    "friedman_holm": ".significance",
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
