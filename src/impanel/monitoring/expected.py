"""The scores to expect on rows that have no labels yet, from the model's own probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import stdtrit

from .._runtime.parallel import row_blocks
from .._runtime.types import Floats, Ints, Json
from ..heldout.decisions import Decision
from ..heldout.rows import LEVEL, HeldOut
from ..metrics.calibration import SMALLEST_PROBABILITY
from ..metrics.metric import ACCURACY, COST, LOG_LOSS

_CELLS_AT_ONCE, _BANDS, _PERIODS = 2**17, 10, 4
_HIGHEST = {LOG_LOSS.name: np.inf, COST: np.inf}  # all other scores are shares


def _calibration(rows: HeldOut) -> Callable[[Floats], Floats]:
    """From a model's probabilities to how often such rows had each label."""
    from sklearn.isotonic import IsotonicRegression

    curves = [
        IsotonicRegression().fit(own, rows.y == i, rows.weight)
        for i, own in enumerate(rows.support.T)
    ]

    def calibrated(proba: Floats) -> Floats:
        # The curves' own `predict` checks its input, which for many classes is most of the work.
        pairs = zip(curves, proba.T, strict=True)
        rates = [np.interp(own, one.X_thresholds_, one.y_thresholds_) for one, own in pairs]
        chances = np.array(rates).T + 1e-9 * proba  # in case that every rate is 0
        return chances / chances.sum(axis=1, keepdims=True)

    return calibrated


class ExpectedScores:
    """Scores each row under every label, weighted by how often held-out rows like it had that one.

    This is confidence-based performance estimation. If the blocks of the held-out rows are
    stretches `in_time`, new rows are one more such stretch.
    """

    def __init__(
        self,
        held_out: HeldOut,
        decide: Callable[[Floats], Ints],
        positive: int | None = None,
        decision: Decision | None = None,
        in_time: bool = False,
    ) -> None:
        self._held_out, self._blocks = held_out, held_out.block_numbers
        self._decide, self._positive, self.in_time = decide, positive, in_time
        self._decision = decision
        # Neighbouring stretches share their luck, so in time only longer periods count as apart.
        self._n_apart = min(self._blocks.max() + 1, 2 * _PERIODS if in_time else np.inf)
        self._calibrated = _calibration(held_out)
        self._edges = np.quantile(self._sureness(held_out.support), np.arange(1, _BANDS) / _BANDS)
        self._rows_by_band = np.zeros(_BANDS)
        self._total_sureness = 0.0
        self._totals: dict[str, Any] = {}  # of each score's numerator and denominator
        self._covariances: dict[str, Any] = {}  # of those two, over the labels that may come

    def add(self, proba: Floats) -> None:
        for rows in row_blocks(len(proba), _CELLS_AT_ONCE // proba.shape[1]):
            self._add_block(proba[rows])

    def _add_block(self, proba: Floats) -> None:
        chances = self._calibrated(proba)
        self._rows_by_band += np.bincount(self._bands(proba), minlength=_BANDS)
        self._total_sureness += self._sureness(proba).sum()
        for name, terms in self._terms(proba).items():
            means = (terms * chances).sum(axis=2)
            covariance = np.einsum("anc,bnc->ab", terms * chances, terms) - means @ means.T
            self._totals[name] = self._totals.get(name, 0) + means.sum(axis=1)
            self._covariances[name] = self._covariances.get(name, 0) + covariance

    @property
    def is_like_a_block(self) -> bool:
        """Whether the model is as sure of the new rows as it was of some block of held-out ones."""
        weight, sureness = self._held_out.row_weights, self._sureness(self._held_out.support)
        totals = np.bincount(self._blocks, weight)
        means = np.bincount(self._blocks, weight * sureness)[totals > 0] / totals[totals > 0]
        return bool(means.min() <= self._total_sureness / self._rows_by_band.sum() <= means.max())

    def to_dict(self) -> Json:
        """Each score that the rows define, its 95% `intervals`, and its `held_out` value."""
        rows, chances = self._held_out, self._held_out_chances()
        quantile = stdtrit(max(self._n_apart - 1, 1), 1 - LEVEL / 2)
        # The calibration's error counts most in the bands of probability where the new rows are.
        bands = self._bands(rows.support)
        shares = np.bincount(bands, rows.row_weights)[bands] / rows.row_weights.sum()
        stands_for = self._rows_by_band[bands] / shares
        values, intervals, before = {}, {}, {}
        for name, terms in self._terms(rows.support).items():
            numerator, denominator = self._totals[name]
            if not denominator:
                continue
            values[name] = value = float(numerator / denominator)
            slopes = np.array([1, -value]) / denominator
            real = terms[:, np.arange(len(rows.y)), rows.y]
            misses = stands_for * (slopes @ (real - (terms * chances).sum(axis=2)))
            variance = slopes @ self._covariances[name] @ slopes + self._variance_of_bias(misses)
            margin = quantile * np.sqrt(max(variance, 0))
            bounds = np.array([value - margin, value + margin])
            limits = -np.inf if name == COST else 0, _HIGHEST.get(name, 1)
            intervals[name] = bounds.clip(*limits).tolist()
            part, whole = real @ rows.row_weights
            before[name] = float(part / whole) if whole else None
        positive = None if self._positive is None else rows.classes[self._positive]
        return values | {"positive": positive, "intervals": intervals, "held_out": before}

    def _held_out_chances(self) -> Floats:
        """In time, each period is calibrated on the others, since new rows will be too.

        Or else probabilities that only one period had would seem to be exactly right.
        """
        rows, periods = self._held_out, self._blocks * _PERIODS // (self._blocks.max() + 1)
        chances = self._calibrated(rows.support)
        for period in np.unique(periods) if self.in_time and periods.any() else ():
            own, others = periods == period, rows.take(np.flatnonzero(periods != period))
            if others.row_weights.any():
                chances[own] = _calibration(others)(rows.support[own])
        return chances

    def _variance_of_bias(self, misses: Floats) -> float:
        """What is unknown of the calibration, and in time, how it varied between the stretches."""
        weight = self._held_out.row_weights
        totals = np.bincount(self._blocks, weight)
        between = np.var(np.bincount(self._blocks, weight * misses) / totals)
        chance = np.mean(np.bincount(self._blocks, np.square(weight * misses)) / totals**2)
        return float(
            between / max(self._n_apart - 1, 1) + self.in_time * np.maximum(between - chance, 0)
        )

    def _sureness(self, proba: Floats) -> Floats:
        return proba.max(axis=1) if self._positive is None else proba[:, self._positive]

    def _bands(self, proba: Floats) -> Ints:
        return np.searchsorted(self._edges, self._sureness(proba))

    def _terms(self, proba: Floats) -> dict[str, Floats]:
        """What each row adds to each score's numerator and denominator, under each label."""
        decided, labels = self._decide(proba)[:, None], np.arange(proba.shape[1])
        ratios: dict[str, Any] = {
            ACCURACY.name: (decided == labels, 1),
            LOG_LOSS.name: (-np.log(np.maximum(proba, SMALLEST_PROBABILITY)), 1),
        }
        if self._positive is not None:
            flagged, is_own = decided == self._positive, labels == self._positive
            ratios["share"] = flagged, 1
            ratios["recall"] = flagged & is_own, is_own
            ratios["precision"] = flagged & is_own, flagged
        if self._decision is not None and self._decision.costs is not None:
            ratios[COST] = self._decision.costs.T[decided[:, 0]], 1
        if self._decision is not None and self._decision.sure_from is not None:
            is_sure = ~self._decision.unsure(proba)[:, None]
            ratios["answered"] = is_sure, 1
            ratios["accuracy_when_sure"] = is_sure & (decided == labels), is_sure
        return {
            name: np.array([np.broadcast_to(term, proba.shape) for term in ratio], dtype=float)
            for name, ratio in ratios.items()
        }
