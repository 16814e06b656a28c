"""How a model's predictions on labelled rows compare with the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay, calibration_curve

from ..._typing import Estimator, TableLike
from ...errors import InputError
from ...metrics.predictions import Predictions
from ..predictions import find_class, predictions_of
from .canvas import drawing, plain

MOST_CURVES = 8
MOST_CLASSES_IN_MATRIX = 12
_GUIDE: dict[str, Any] = {"color": "0.6", "linestyle": ":", "linewidth": 1, "zorder": 0}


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
        ax.plot([0, 1], [0, 1], **_GUIDE)
        return _finished(ax, "False positive rate", "True positive rate", "lower right")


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
        return _finished(ax, "Recall", "Precision", "lower left")


def draw_calibration(
    models: Mapping[str, Predictions], positive: int | None, ax: Axes | None
) -> Axes:
    with drawing(ax) as ax:
        for name, truth, support in _curves(models, positive, ax):
            proba, n_bins = support.clip(0, 1), int(np.clip(len(truth) // 40, 3, 10))
            # Equal counts suit a common class, but leave a rare one's high probabilities one bin.
            strategy = "quantile" if truth.mean() > 0.2 else "uniform"
            observed, said = calibration_curve(truth, proba, n_bins=n_bins, strategy=strategy)
            display = CalibrationDisplay(observed, said, proba)
            display.plot(ax=ax, name=name, ref_line=False, marker="o", markersize=3.5)
        ax.plot([0, 1], [0, 1], **_GUIDE)
        return _finished(ax, "Predicted probability", "Observed share", "best")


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


def _finished(ax: Axes, across: str, up: str, corner: Any) -> Axes:
    ax.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="auto")
    ax.legend(loc=corner, fontsize="small", handlelength=1.2)
    return ax
