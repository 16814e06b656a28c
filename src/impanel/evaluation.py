"""Honest scores: estimates, comparisons on shared folds, rank tests, plots and reports."""

from typing import TYPE_CHECKING

from ._runtime.lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .comparison.compare import compare as compare
    from .comparison.feature_counts import plot_feature_counts as plot_feature_counts
    from .model.scoring import pairwise_diversity as pairwise_diversity
    from .reports.comparison import Comparison as Comparison
    from .reports.plots.comparison import plot_critical_difference as plot_critical_difference
    from .reports.plots.curves import plot_calibration as plot_calibration
    from .reports.plots.curves import plot_confusion as plot_confusion
    from .reports.plots.curves import plot_precision_recall as plot_precision_recall
    from .reports.plots.curves import plot_roc as plot_roc
    from .reports.plots.importance import plot_importance as plot_importance
    from .reports.plots.panel import plot_kappa_error as plot_kappa_error
    from .reports.plots.panel import plot_member_weights as plot_member_weights
    from .reports.plots.panel import plot_selection_path as plot_selection_path
    from .reports.significance import friedman_holm as friedman_holm
    from .reports.significance import wilcoxon_holm as wilcoxon_holm

__all__, __getattr__, __dir__ = lazy_exports(__name__)
