"""The scores to expect on rows that have no labels yet, from the model's own probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import stdtrit

from .._runtime.parallel import row_blocks
from .._runtime.types import Floats, Ints, Json
from ..heldout.rows import LEVEL, HeldOut
from ..metrics.metric import ACCURACY, COST, LOG_LOSS, SMALLEST_PROBABILITY

_CELLS_AT_ONCE, _BANDS = 2**17, 10
_HIGHEST = {LOG_LOSS.name: np.inf, COST: np.inf}  # all other scores are shares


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
        costs: Floats | None = None,
        in_time: bool = False,
    ) -> None:
        from sklearn.isotonic import IsotonicRegression

        self._held_out, self._blocks = held_out, held_out.block_numbers
        self._decide, self._positive, self._costs, self._in_time = decide, positive, costs, in_time
        self._calibrators = [
            IsotonicRegression(out_of_bounds="clip").fit(own, held_out.y == i, held_out.weight)
            for i, own in enumerate(held_out.support.T)
        ]
        self._edges = np.quantile(self._sureness(held_out.support), np.arange(1, _BANDS) / _BANDS)
        self._rows_by_band = np.zeros(_BANDS)
        self._totals: dict[str, Any] = {}  # of each score's numerator and denominator
        self._covariances: dict[str, Any] = {}  # of those two, over the labels that may come

    def add(self, proba: Floats) -> None:
        for rows in row_blocks(len(proba), _CELLS_AT_ONCE // proba.shape[1]):
            self._add_block(proba[rows])

    def _add_block(self, proba: Floats) -> None:
        chances = self._calibrated(proba)
        self._rows_by_band += np.bincount(self._bands(proba), minlength=_BANDS)
        for name, terms in self._terms(proba).items():
            means = (terms * chances).sum(axis=2)
            covariance = np.einsum("anc,bnc->ab", terms * chances, terms) - means @ means.T
            self._totals[name] = self._totals.get(name, 0) + means.sum(axis=1)
            self._covariances[name] = self._covariances.get(name, 0) + covariance

    def to_dict(self) -> Json:
        """Each score that the rows define, its 95% `intervals`, and its `held_out` value."""
        rows, chances = self._held_out, self._calibrated(self._held_out.support)
        quantile = stdtrit(max(self._blocks.max(), 1), 1 - LEVEL / 2)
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

    def _variance_of_bias(self, misses: Floats) -> float:
        """What is unknown of the calibration, and in time, how it varied between the stretches."""
        weight = self._held_out.row_weights
        totals = np.bincount(self._blocks, weight)
        between = np.var(np.bincount(self._blocks, weight * misses) / totals)
        chance = np.mean(np.bincount(self._blocks, np.square(weight * misses)) / totals**2)
        return float(
            between / max(len(totals) - 1, 1) + self._in_time * np.maximum(between - chance, 0)
        )

    def _sureness(self, proba: Floats) -> Floats:
        return proba.max(axis=1) if self._positive is None else proba[:, self._positive]

    def _bands(self, proba: Floats) -> Ints:
        return np.searchsorted(self._edges, self._sureness(proba))

    def _calibrated(self, proba: Floats) -> Floats:
        rates = [one.predict(own) for one, own in zip(self._calibrators, proba.T, strict=True)]
        chances = np.column_stack(rates) + 1e-9 * proba  # in case that every rate is 0
        return chances / chances.sum(axis=1, keepdims=True)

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
        if self._costs is not None:
            ratios[COST] = self._costs.T[decided[:, 0]], 1
        return {
            name: np.array([np.broadcast_to(term, proba.shape) for term in ratio], dtype=float)
            for name, ratio in ratios.items()
        }
