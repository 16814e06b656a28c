"""How a model's predictions on labelled rows compare with the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay

from ..._typing import Estimator, Floats, TableLike
from ...decisions.classes import find_class
from ...errors import InputError
from ...metrics.predictions import Predictions
from ..predictions import predictions_of
from .canvas import GUIDE, drawing, legend_below, plain

MOST_CURVES = 8
MOST_CLASSES_IN_MATRIX, _MOST_CLASSES_NAMED = 12, 30


def plot_roc(
    model: Estimator, X: TableLike, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """The ROC curve of a fitted model, on rows that it should never have seen.

    It is of the `positive` class; by default the rarer of two, or each of more against the rest.
    """
    predictions = predictions_of(model, X, y)
    return draw_roc({"": predictions}, find_class(predictions.classes, positive), ax)


def plot_precision_recall(
    model: Estimator, X: TableLike, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """Precision against recall, for the same classes as `plot_roc`."""
    predictions = predictions_of(model, X, y)
    return draw_precision_recall({"": predictions}, find_class(predictions.classes, positive), ax)


def plot_calibration(
    model: Estimator, X: TableLike, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """How often a class occurs against the probability given to it, with classes as `plot_roc`."""
    predictions = predictions_of(model, X, y)
    return draw_calibration({"": predictions}, find_class(predictions.classes, positive), ax)


def plot_confusion(model: Estimator, X: TableLike, y: Any, *, ax: Axes | None = None) -> Axes:
    """The confusion matrix, in rows counted, and shaded by their share of the true class."""
    return draw_confusion(predictions_of(model, X, y), ax)


def draw_roc(models: Mapping[str, Predictions], positive: int | None, ax: Axes | None) -> Axes:
    with drawing(ax) as ax:
        for name, truth, support in _curves(models, positive, ax):
            false_rate, true_rate, _ = metrics.roc_curve(truth, support)
            metrics.RocCurveDisplay(fpr=false_rate, tpr=true_rate).plot(ax)
            ax.lines[-1].set_label(f"{name} (AUC {metrics.auc(false_rate, true_rate):.3f})")
        ax.plot([0, 1], [0, 1], **GUIDE)
        return _finished(ax, "False positive rate", "True positive rate")


def draw_precision_recall(
    models: Mapping[str, Predictions], positive: int | None, ax: Axes | None
) -> Axes:
    with drawing(ax) as ax:
        for name, truth, support in _curves(models, positive, ax):
            precision, recall, _ = metrics.precision_recall_curve(
                truth, support, drop_intermediate=True
            )
            metrics.PrecisionRecallDisplay(precision, recall).plot(ax)
            average = metrics.average_precision_score(truth, support)
            ax.lines[-1].set_label(f"{name} (AP {average:.3f})")
        return _finished(ax, "Recall", "Precision")


def draw_calibration(
    models: Mapping[str, Predictions], positive: int | None, ax: Axes | None
) -> Axes:
    with drawing(ax) as ax:
        highest = 0.0
        for name, truth, support in _curves(models, positive, ax):
            proba, n_bins = support.clip(0, 1), int(np.clip(len(truth) // 40, 3, 10))
            observed, said = _calibration(truth, proba, n_bins)
            highest = max(highest, observed.max(), said.max())
            CalibrationDisplay(observed, said, proba).plot(ax=ax, name=name, ref_line=False)
            ax.lines[-1].set(marker="o", markersize=3.5)
        ax.plot([0, 1], [0, 1], **GUIDE)
        top = min(1.15 * highest, 1) or 1  # a rare class keeps to a corner
        return _finished(ax, "Predicted probability", "Observed share", top)


def _calibration(truth: Any, proba: Floats, n_bins: int) -> tuple[Floats, Floats]:
    """Each bin expects as many rows of the class, so that a rare one's points are not noise."""
    levels, level = np.unique(proba, return_inverse=True)
    expected = np.bincount(level) * (levels + truth.mean() / 4)  # and low ones still get a bin
    n_bins = int(np.clip(truth.sum() // 10, 3, n_bins))
    bins = (n_bins * (np.cumsum(expected) - expected / 2) / expected.sum()).astype(int)
    bins = np.unique(bins, return_inverse=True)[1][level]
    return np.bincount(bins, truth) / np.bincount(bins), np.bincount(bins, proba) / np.bincount(
        bins
    )


def draw_confusion(predictions: Predictions, ax: Axes | None) -> Axes:
    counts = predictions.matrix
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    labels = [plain(name) for name in predictions.classes]
    legible = len(labels) <= MOST_CLASSES_IN_MATRIX
    with drawing(ax) as ax:
        display = metrics.ConfusionMatrixDisplay(shares, display_labels=labels).plot(
            ax=ax,
            cmap="Blues",
            colorbar=False,
            include_values=legible,
            im_kw={"vmin": 0, "vmax": 1},
        )
        if legible:
            for cell, count in np.ndenumerate(counts):
                colour, size = (
                    "white" if shares[cell] > 0.55 else "black",
                    min(10, 70 / len(labels)),
                )
                display.text_[cell].set(text=f"{count:,.0f}", color=colour, fontsize=size)
        elif len(labels) <= _MOST_CLASSES_NAMED:
            ax.tick_params(labelsize=7, length=2)
        else:
            ax.set(xticks=[], yticks=[])
        if len(labels) * max(map(len, labels)) > 28:
            for label in ax.get_xticklabels():
                label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
        ax.set(xlabel="Predicted class", ylabel="True class")
        return ax


def _curves(
    models: Mapping[str, Predictions], positive: int | None, ax: Axes
) -> list[tuple[str, Any, Any]]:
    """Each curve's name, whether each row is of its class, and the model's support for that.

    One unnamed model has a curve for each class. Named ones have a curve each, of one class.
    """
    if not models:
        raise InputError("There are no held-out predictions to draw. Curves are of a single table.")
    first = next(iter(models.values()))
    counts = np.bincount(first.y, minlength=len(first.classes))
    common_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    if len(common_first) < 2 or positive not in (None, *common_first):
        raise InputError("A curve needs rows of the positive class and rows of another.")
    if "" in models and positive is None and len(common_first) > 2:
        return [
            (plain(first.classes[c]), first.y == c, first.support[:, c])
            for c in sorted(common_first[:MOST_CURVES])
        ]
    chosen = common_first[1] if positive is None else positive
    label = plain(first.classes[chosen])
    if "" not in models:
        ax.set_title(f"Class {label}", fontsize="medium")
    return [
        (plain(name) or label, predictions.y == chosen, predictions.support[:, chosen])
        for name, predictions in models.items()
    ]


def _finished(ax: Axes, across: str, up: str, top: float = 1) -> Axes:
    limits = -0.02 * top, 1.02 * top
    ax.set(xlabel=across, ylabel=up, xlim=limits, ylim=limits, aspect="auto")
    legend_below(ax)
    return ax
