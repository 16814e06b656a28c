"""How a model's predictions on labelled rows compare with the truth."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn import metrics

from ..._runtime.types import Estimator, Floats, Ints, TableLike
from ...errors import InputError
from ...heldout.decisions import Gains
from ...heldout.rows import HeldOut
from ...metrics.predictions import Predictions, Ranking
from ...model.fitted import FittedModel
from ...model.scoring import held_out_of, predictions_of
from ...table.classes import find_class
from ...table.splits import Dependence
from ..sections import Picture
from .canvas import GUIDE, drawing, label_text, legend_below

MOST_CURVES = 8
MOST_CLASSES_IN_MATRIX, _MOST_CLASSES_NAMED = 12, 30

_MOST_POINTS = 400


def plot_roc(
    model: Estimator, X: TableLike, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """The ROC curve of a fitted model, on rows that it should never have seen.

    It is of the `positive` class; by default the model's, or each of many against the rest.
    """
    predictions = predictions_of(model, X, y)
    return draw_roc({"": predictions}, _class_of(model, predictions, positive), ax)


def plot_precision_recall(
    model: Estimator, X: TableLike, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """Precision against recall, for the same classes as `plot_roc`."""
    predictions = predictions_of(model, X, y)
    return draw_precision_recall({"": predictions}, _class_of(model, predictions, positive), ax)


def plot_calibration(
    model: Estimator, X: TableLike, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """How often a class occurs against the probability given to it, with classes as `plot_roc`."""
    if isinstance(model, FittedModel):  # which knows how its rows depend on each other
        rows = held_out_of(model, X, y, None, model.encode(X))
    else:
        rows = HeldOut.of(predictions_of(model, X, y), Dependence())
    return draw_calibration({"": rows}, _class_of(model, rows, positive), ax)


def plot_confusion(model: Estimator, X: TableLike, y: Any, *, ax: Axes | None = None) -> Axes:
    """The confusion matrix, in rows counted, and shaded by their share of the true class."""
    return draw_confusion(predictions_of(model, X, y), ax)


def _class_of(model: Estimator, rows: Predictions, named: Any) -> int | None:
    if named is None and isinstance(model, FittedModel):
        return model.positive_index()
    return find_class(rows.classes, named)


def curve_pictures(models: Mapping[str, Predictions], positive: int | None) -> Iterator[Picture]:
    """The curves of a report. Only models that give probabilities have a calibration."""
    yield Picture(
        "ROC curve", "Nearer the top left is better.", partial(draw_roc, models, positive)
    )
    draw = partial(draw_precision_recall, models, positive)
    yield Picture("Precision and recall", "Nearer the top right is better.", draw)
    if with_proba := {name: rows for name, rows in models.items() if rows.is_proba}:
        caption = "On the diagonal, probabilities can be taken at their word."
        caption += " The band is a 95% interval at each point." * ("" in models)
        yield Picture("Calibration", caption, partial(draw_calibration, with_proba, positive))
    if "" in with_proba and (positive is not None or len(models[""].classes) == 2):
        caption = (
            "Acting on the model is worth it at the thresholds where its curve is the highest. "
            "At 20%, one case found is worth four false alarms."
        )
        yield Picture("Decision curve", caption, partial(draw_decision_curve, models[""], positive))


def draw_roc(models: Mapping[str, Predictions], positive: int | None, ax: Axes | None) -> Axes:
    with drawing(ax) as ax:
        for name, ranking, *_ in _curves(models, positive, ax):
            false_rate = np.cumsum(ranking.others) / ranking.others.sum()
            label = f"{name} (AUC {ranking.roc_area():.3f})"
            ax.plot(np.append(0, false_rate), np.append(0, ranking.recall), label=label)
        ax.plot([0, 1], [0, 1], **GUIDE)
        return _finished(ax, "False positive rate", "True positive rate")


def draw_precision_recall(
    models: Mapping[str, Predictions], positive: int | None, ax: Axes | None
) -> Axes:
    with drawing(ax) as ax:
        for name, ranking, *_ in _curves(models, positive, ax):
            label = f"{name} (AP {ranking.average_precision():.3f})"
            ax.step(np.append(0, ranking.recall), np.append(1, ranking.precision), label=label)
        return _finished(ax, "Recall", "Precision")


def draw_calibration(
    models: Mapping[str, Predictions], positive: int | None, ax: Axes | None
) -> Axes:
    with drawing(ax) as ax:
        highest, curves = 0.0, _curves(models, positive, ax)
        for name, ranking, rows, label in curves:
            said, observed, bins = _calibration(ranking)
            highest = max(highest, observed.max(), said.max())
            [line] = ax.plot(said, observed, marker="o", markersize=3.5, label=name)
            if "" in models and isinstance(rows, HeldOut):
                shares = (rows.share(rows.y == label, among=bins == i) for i in range(len(said)))
                _, low, high = np.transpose([*filter(None, shares)])
                alpha = 0.2 / np.sqrt(len(curves))
                ax.fill_between(said, low, high, color=line.get_color(), alpha=alpha, linewidth=0)
                highest = max(highest, high.max())
        ax.plot([0, 1], [0, 1], **GUIDE)
        top = min(1.15 * highest, 1) or 1  # a rare class keeps to a corner
        return _finished(ax, "Predicted probability", "Observed share", top)


def _calibration(ranking: Ranking) -> tuple[Floats, Floats, Ints]:
    """Return each bin's mean probability and share of the class, and each row's bin.

    Each bin expects as many rows of the class, so that a rare one's points are not noise.
    """
    proba, own = ranking.support.clip(0, 1)[::-1], ranking.own[::-1]
    weight, n_rows = own + ranking.others[::-1], len(ranking.level)
    share = own.sum() / weight.sum()
    expected = weight * (proba + share / 4)  # so that low probabilities still get a bin
    n_bins = int(np.clip(min(n_rows // 40, round(share * n_rows) // 10), 3, 10))
    bins = (n_bins * (np.cumsum(expected) - expected / 2) / expected.sum()).astype(int)
    bins = np.unique(bins, return_inverse=True)[1]
    totals = np.bincount(bins, weight)
    said, observed = (np.bincount(bins, one) / totals for one in (weight * proba, own))
    return said, observed, bins[::-1][ranking.level]


def draw_decision_curve(rows: Predictions, positive: int | None, ax: Axes | None) -> Axes:
    """Net benefit against the threshold (Vickers and Elkin, 2006)."""
    with drawing(ax) as ax:
        [(name, ranking, *_)] = _curves({"": rows}, positive, ax)
        share = ranking.own.sum() / ranking.flagged[-1]
        # Past the threshold that catches hardly any of the class, the curve is flat.
        last = max(1.2 * ranking.support[np.searchsorted(ranking.recall, 0.02)], 2 * share)
        cuts = np.linspace(0, min(last, 0.99), 100)
        ax.plot(cuts, ranking.net_benefit(cuts), label="the model")
        ax.plot(cuts, share - (1 - share) * cuts / (1 - cuts), label="treat all")
        ax.plot(cuts, 0 * cuts, color="0.4", linestyle="--", linewidth=1, label="treat none")
        ax.set(xlabel=f"Threshold probability of class {name}", ylabel="Net benefit")
        ax.set_ylim(-0.2 * share, 1.08 * share)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        legend_below(ax)
        return ax


def draw_confusion(predictions: Predictions, ax: Axes | None) -> Axes:
    counts = predictions.matrix
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    labels = [label_text(name) for name in predictions.classes]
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
                text = f"{count:,.0f}" if count >= 10 else f"{count:.2g}"  # weights may be small
                display.text_[cell].set(text=text, color=colour, fontsize=size)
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
) -> list[tuple[str, Ranking, Predictions, int]]:
    """Each curve's name, the model's ranking for that curve's class, the rows and the class.

    One unnamed model has a curve for each class. Named ones have a curve each, of one class.
    """
    if not models:
        raise InputError("There are no held-out predictions to draw. Curves are of a single table.")
    models = {name: rows.take(rows.row_weights > 0) for name, rows in models.items()}
    first = next(iter(models.values()))
    counts = first.class_totals
    common_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    if len(common_first) < 2 or positive not in (None, *common_first):
        raise InputError("A curve needs rows of the positive class and rows of another.")
    if "" in models and positive is None and len(common_first) > 2:
        return [
            (label_text(first.classes[c]), first.ranking(c), first, c)
            for c in sorted(common_first[:MOST_CURVES])
        ]
    chosen = common_first[1] if positive is None else positive
    label = label_text(first.classes[chosen])
    if "" not in models:
        ax.set_title(f"Class {label}", fontsize="medium")
    return [
        (label_text(name) or label, rows.ranking(chosen), rows, chosen)
        for name, rows in models.items()
    ]


def _finished(ax: Axes, across: str, up: str, top: float = 1) -> Axes:
    limits = -0.02 * top, 1.02 * top
    ax.set(xlabel=across, ylabel=up, xlim=limits, ylim=limits, aspect="auto")
    legend_below(ax)
    return ax


def draw_gains(gains: list[Gains], marked: tuple[float, float] | None = None, *, ax: Axes) -> None:
    """The share of each class that is caught, against the share of rows flagged."""
    for one in gains:
        shown = _some(len(one.share))
        ax.plot([0, *one.share[shown]], [0, *one.recall[shown]], label=label_text(one.label))
    ax.plot([0, 1], [0, 1], label="chance", **GUIDE)
    if marked is not None:
        ax.plot(*marked, "o", color="C1", label="the decision")
    ax.set(xlabel="Rows flagged, likeliest first", ylabel="Share of the class caught")
    _in_percent(ax)
    legend_below(ax)


def draw_triage(rows: Predictions, ax: Axes) -> None:
    """The accuracy of the rows that the model answers, as it leaves the least sure to a person."""
    surest_first = np.argsort(-rows.support.max(axis=1), kind="stable")
    weight = rows.row_weights[surest_first]
    right = (rows.support.argmax(axis=1) == rows.y)[surest_first]
    answered = np.cumsum(weight)
    shown = _some(len(weight))
    shown = shown[answered[shown] >= answered[-1] / 20]  # the accuracy of fewer is noise
    ax.plot(answered[shown] / answered[-1], np.cumsum(weight * right)[shown] / answered[shown])
    ax.set(xlabel="Rows answered, surest first", ylabel="Accuracy on those rows")
    _in_percent(ax)


def _some(n_points: int) -> np.ndarray:
    return np.unique(np.linspace(0, n_points - 1, _MOST_POINTS).round().astype(int))


def _in_percent(ax: Axes) -> None:
    ax.set_xlim(-0.02, 1.02)
    ax.grid(color="0.93")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
