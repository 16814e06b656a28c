"""The held-out predictions that a model keeps, so that it can decide anew without training."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._storable import require, storable_dataclass, within
from .._typing import Floats, Ints
from ..estimation.estimate import Estimate, against_class_shares
from ..folds import Dependence
from ..metrics.predictions import Predictions
from ..tables.schema import Table
from .aligning import aligned

MOST_ROWS, MOST_PROBABILITIES = 20_000, 150_000


@storable_dataclass("held_out")
class HeldOut:
    """Labels and probabilities, and nothing else of the rows."""

    y: Ints
    proba: Floats
    weight: Floats | None
    blocks: Ints  # rows that depend on each other share one

    def __post_init__(self) -> None:
        require(self.proba.ndim == 2 and within(self.y, self.proba.shape[1]), "unknown class")
        columns = [self.y, self.blocks, *([] if self.weight is None else [self.weight])]
        require([one.shape == self.proba.shape[:1] for one in columns], "held-out rows disagree")

    @classmethod
    def of(cls, estimate: Estimate, proba_of: Callable[[Table], Floats] | None = None) -> "HeldOut":
        """Given the final model's `proba_of`, the probabilities are put on that model's scale."""
        rows = estimate.panel
        if rows.weight is not None:  # an exact weight, such as a loan's amount, names its row
            fraction, exponent = np.frexp(rows.weight)
            rows = replace(rows, weight=np.ldexp(np.round(fraction * 256) / 256, exponent))
        most_rows = min(MOST_ROWS, MOST_PROBABILITIES // rows.support.shape[1])
        kept, thinned = thin_large_classes(rows, most_rows)
        if proba_of is not None and (data := estimate.trained_on) is not None:
            places = np.searchsorted(data.rows, estimate.rows[kept])
            thinned = aligned(thinned, places, data, proba_of)
        blocks = estimate.block_numbers[kept].astype(np.int8)
        order = np.lexsort((thinned.support[:, 0], thinned.y, blocks))  # as does its place
        thinned = thinned.take(order)
        return cls(thinned.y.astype(np.int16), thinned.support, thinned.weight, blocks[order])

    def predictions(self, classes: Sequence[str]) -> Predictions:
        return Predictions(self.y.astype(np.intp), self.proba, self.weight, classes)

    def estimate(self, classes: Sequence[str]) -> Estimate:
        together = Dependence(groups=self.blocks.astype(np.intp))
        return against_class_shares(self.predictions(classes), dependence=together)


def thin_large_classes(rows: Predictions, most_rows: int) -> tuple[Ints, Predictions]:
    """Which rows are kept, and those rows, weighted so that each class keeps its total.

    A rare class stays whole, since its few rows limit what can be told. None loses its last row.
    """
    counted = np.flatnonzero(rows.row_weights)
    if len(counted) <= most_rows:
        return counted, rows.take(counted)
    counts = np.bincount(rows.y[counted])
    rising = np.sort(counts)
    cap = ((most_rows - (np.cumsum(rising) - rising)) // np.arange(len(rising), 0, -1)).max()
    shuffled = np.random.default_rng(0).permutation(counted)
    place_in_class = pd.Series(shuffled).groupby(rows.y[shuffled]).cumcount().to_numpy()
    kept = np.sort(shuffled[place_in_class < max(cap, 1)])
    some = rows.take(kept)
    weight = some.row_weights * rows.class_totals[some.y] / some.class_totals[some.y]
    return kept, replace(some, weight=weight)
