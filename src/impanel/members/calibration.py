"""Makes scores and probabilities as confident as held-out rows bear out, and weighs the classes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats, Ints, Matrix
from ..metrics.confusion import recalls
from ..metrics.metric import Metric
from ..metrics.predictions import Predictions
from .base import Member, softmax_by_row

_MOST_CLASSES_TUNED = 12
_USUAL_SHIFT = 0.1  # of a class's log weight, from a backtest to later rows
_SHIFTS = np.linspace(-3, 3, 31)  # of one class's log weight


@storable_dataclass("calibration")
class Calibration:
    """Probabilities in proportion to `class_weights * (proba + floor) ** inverse_temperature`."""

    inverse_temperature: float = 1.0
    floor: float = 1e-15
    class_weights: Floats | None = None

    def __post_init__(self) -> None:
        require(0 < self.inverse_temperature <= 100 and self.floor > 0, "calibration out of range")

    @classmethod
    def fit(
        cls,
        proba: Floats,
        y: Ints,
        weight: Floats | None,
        prior_std: float,
        keeps_level: bool = False,
    ) -> "Calibration":
        """If it `keeps_level`, doubt pulls towards the mean prediction, and not to even odds.

        That is for rows in time order, where a spell of one class would otherwise shift them all.
        """
        # Zeros are lifted to half the least probability: in a forest they only mean no vote.
        floor = max(min(proba[proba > 0].min() / 2, 1e-3), 1e-15) if not proba.all() else 1e-15
        level = np.log(np.average(proba, 0, weight) + 1e-6) * keeps_level
        factor = fit_inverse_temperature(np.log(proba + floor) - level, y, weight, prior_std, level)
        return cls(
            factor, floor, np.exp((1 - factor) * (level - level.max())) if keeps_level else None
        )

    def for_later_rows(self, rows: Predictions, periods: Ints) -> "Calibration":
        """With the classes shifted as far as most periods of a backtest had them mispredicted."""
        expected, weight = self.apply(rows.support), rows.row_weights / rows.row_weights.mean()
        seen, due = (
            pd.DataFrame(weight[:, None] * one).groupby(periods).sum().to_numpy() + 1
            for one in (np.eye(expected.shape[1])[rows.y], expected)
        )
        if len(gaps := np.log(seen / due)) < 2:
            return self
        gaps -= gaps.mean(axis=1, keepdims=True)
        doubt = 2 * gaps.var(axis=0, ddof=1) / len(gaps)  # neighbouring periods share their luck
        return self._weighted(gaps.mean(axis=0) * _USUAL_SHIFT**2 / (_USUAL_SHIFT**2 + doubt))

    def _weighted(self, bias: Floats) -> "Calibration":
        bias = bias if self.class_weights is None else bias + np.log(self.class_weights)
        return replace(self, class_weights=np.exp(bias - bias.min()))

    def apply(self, proba: Floats) -> Floats:
        scores = self.inverse_temperature * np.log(proba + self.floor)
        return softmax_by_row(
            scores if self.class_weights is None else scores + np.log(self.class_weights)
        )

    def tuned_for(self, metric: Metric, rows: Predictions) -> "Calibration":
        """With the class weights that suit `metric`, if it judges labels.

        The search starts from the weights that are optimal for calibrated probabilities, and
        penalises the squared distance from them, so that noise in the metric moves them little.
        """
        if not metric.judges_labels:
            return self
        totals = rows.class_totals
        scores = np.log(np.maximum(self.apply(rows.support), 1e-300))
        start = np.zeros(len(totals))
        if metric.name in ("balanced_accuracy", "g_mean"):
            start = -np.log(np.where(totals > 0, totals, totals.max()))
        rates = recalls(replace(rows, decided=(scores + start).argmax(axis=1)).matrix)

        def loss(decided: Ints) -> float:
            tried = replace(rows, decided=decided)
            # Penalise losing half of the recall above chance: CEN rewards naming only one class.
            gives_up = recalls(tried.matrix).mean() < (rates.mean() + 1 / len(rates)) / 2
            return metric.as_loss(metric.score(tried)) + gives_up

        # Skewed classes make every metric but accuracy noisier, and worth moving further for.
        price = (0.5 if metric.name == "accuracy" else 0.25) / np.sqrt(len(rows.y))
        bias = start.copy()
        by_size = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        for label in by_size[1:_MOST_CLASSES_TUNED]:
            others = scores + np.where(np.arange(len(totals)) == label, -np.inf, bias)
            rival, lead = others.argmax(axis=1), scores[:, label] + start[label] - others.max(1)
            losses = [loss(np.where(lead + shift > 0, label, rival)) for shift in _SHIFTS]
            smoothed = np.convolve(np.pad(losses, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
            bias[label] += _SHIFTS[np.argmin(smoothed + price * _SHIFTS**2)]
        return self._weighted(bias) if bias.any() else self


@storable_dataclass("calibrated")
class Calibrated:
    member: Member
    calibration: Calibration

    def predict_proba(self, X: Matrix) -> Floats:
        return self.calibration.apply(self.member.predict_proba(X))


def fit_inverse_temperature(
    scores: Floats,
    y: Ints,
    weight: Floats | None = None,
    prior_std: float | None = None,
    offset: Floats | None = None,
) -> float:
    """The factor on held-out scores whose softmax has the least log loss.

    For log probabilities give `prior_std`, the spread of a normal prior on the factor's logarithm.
    It keeps a few rows, or rows without an error, from deciding. Scores in any other unit have no
    such prior, so their labels are slightly doubted instead, as in Platt's scaling. `offset` is
    added to each class's score after the factor.
    """
    logs = np.ascontiguousarray(scores.T) - scores.max(axis=1)
    weight = np.ones(len(y)) if weight is None else weight / weight.mean()
    on_truth = logs[y, np.arange(len(y))]
    if prior_std is None:
        on_others = (logs.sum(axis=0) - on_truth) / (len(logs) - 1)
        on_truth = on_truth + (on_others - on_truth) / (len(y) + 2)
        factor, precision = 1 / (-logs.min(axis=0).mean() or 1.0), 0.0
        least, most = factor * np.exp([-4, 6])
    else:
        factor, precision, least, most = 1.0, prior_std**-2, 0.1, 20.0
    for _ in range(30):  # Newton's method on the logarithm
        shares = np.exp(factor * logs + (0 if offset is None else offset[:, None]))
        shares /= shares.sum(axis=0)
        mean = np.einsum("kn,kn->n", shares, logs)
        variance = np.einsum("kn,kn,kn->n", shares, logs, logs) - mean**2
        slope = factor * ((mean - on_truth) @ weight) + np.log(factor) * precision
        curvature = max(factor**2 * (variance @ weight) + precision, 1e-12)
        previous, step = factor, np.clip(slope / curvature, -0.7, 0.7)
        factor = float(np.clip(factor * np.exp(-step), least, most))
        if abs(factor / previous - 1) < 5e-3:
            break
    return factor
