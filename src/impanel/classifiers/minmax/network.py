"""The fitted chain: clean, keep some columns, encode, ask the modules and combine them."""

from dataclasses import dataclass, replace

import numpy as np

from ..._runtime.storable import require, storable_dataclass, within
from ..._runtime.types import Bools, Estimator, Floats, Ints
from ...encoding.encoder import Encoder
from ...encoding.step import Encoding
from ...features.blocks import RULES, Blocking, Grid, Hyperplane
from ...features.scores import Sample, best_columns
from ...features.selector import ColumnScorer, score_in_modules
from ...members.kernel import worst_margins
from ...members.panel import view
from ...preprocessing.imputer import Interpolation
from ...preprocessing.outliers import Fences
from ...table.dataset import Dataset
from ...table.schema import Table
from .modules import Modules, ModuleTrainer


@storable_dataclass("minmax_network")
class MinMaxNetwork:
    cleaners: list[Fences | Interpolation]
    hyperplane: Hyperplane | None  # None where every block has a say on every row
    columns: Ints | None  # None for all
    encoder: Encoder | None  # None where the members read the user's own table
    modules: Modules
    grid: Grid
    rule: str
    n_classes: int

    def __post_init__(self) -> None:
        require(self.rule in RULES, "unknown combining rule")
        require(within(self.grid.classes, self.n_classes), "module's class out of range")

    def scores(self, table: Table) -> Floats:
        """Half of each class's least margin over another; -inf for a class that had no rows."""
        return self._class_scores(self._combined(table)[0])

    def weights(self, table: Table) -> Floats:
        """The modules' weights in the contest of the predicted class with its closest rival."""
        (margins, weights), pairs = self._combined(table), self.class_pairs
        winner = self._class_scores(margins).argmax(axis=1, keepdims=True)
        sides = [winner == pairs[:, 0], winner == pairs[:, 1]]
        closest = np.select(sides, [margins, -margins], np.inf).argmin(axis=1, keepdims=True)
        return np.hstack([own * (closest == pair) for pair, own in enumerate(weights)])

    @property
    def class_pairs(self) -> Ints:
        return self.grid.classes[[pair.start for pair in self.grid.pairs]]

    def _class_scores(self, margins: Floats) -> Floats:
        worst = worst_margins(margins, self.class_pairs, self.n_classes)
        return np.where(np.isinf(worst), -np.inf, worst / 2)

    def _combined(self, table: Table) -> tuple[Floats, list[Floats]]:
        """The margin of each pair of classes, and its modules' weights."""
        matrix = table.matrix
        for cleaner in self.cleaners:
            matrix = cleaner.transform(matrix)
        table = replace(table, matrix=matrix)
        seen = table if self.columns is None else table.of_columns(self.columns)
        margins = self.modules.margins(view(seen, self.encoder))
        heights = None if self.hyperplane is None else self.hyperplane.heights(matrix)[:, None]
        results = []
        for pair in self.grid.pairs:
            starts = self.grid.positive_starts(pair)
            low, high = self.grid.reach[pair][starts].T
            in_reach = None if heights is None else (low <= heights) & (heights <= high)
            results.append(combine(self.rule, margins[:, pair], starts, in_reach))
        return np.column_stack([margin for margin, _ in results]), [own for _, own in results]


@dataclass(frozen=True)
class Recipe:
    """Checked settings, from which a network is fitted."""

    estimator: Estimator
    encoding: Encoding | None
    blocking: Blocking
    clean: bool
    n_features: int | None
    scorer: ColumnScorer
    seed: int
    n_jobs: int | None

    def for_share(self, share: float) -> "Recipe":
        """For a share of the rows, cut into as many blocks as all the rows are."""
        blocking = replace(self.blocking, block_size=self.blocking.block_size * share)
        return replace(self, blocking=blocking)

    def fit(self, data: Dataset) -> MinMaxNetwork:
        cleaners: list[Fences | Interpolation] = []
        for fit in (Fences.fit, Interpolation.fit) if self.clean else ():
            cleaners.append(fit(data.table))
            matrix = cleaners[-1].transform(data.table.matrix)
            data = replace(data, table=replace(data.table, matrix=matrix))
        matrix, rule = data.table.matrix, self.blocking.combine
        hyperplane = Hyperplane.fit(matrix)
        partition = self.blocking.partition(data.y, hyperplane.heights(matrix), self.seed)

        columns = None
        if self.n_features is not None and self.n_features < matrix.shape[1]:
            sample = Sample.of_dataset(data)
            scores = score_in_modules(
                self.scorer, sample, partition, rule, self.n_features, self.n_jobs
            )
            columns = best_columns(scores, self.n_features)
            data = replace(data, table=data.table.of_columns(columns))

        if self.encoding is None:
            encoder, X = None, data.table.source
        else:
            encoder, X = Encoder.fit_transform(data, self.encoding, self.seed)
        trainer = ModuleTrainer(
            self.estimator, X, data, partition, encoder is None, self.seed, self.n_jobs
        )
        return MinMaxNetwork(
            cleaners,
            hyperplane if np.isfinite(partition.grid.reach).any() else None,
            columns,
            encoder,
            trainer.train(),
            partition.grid,
            rule,
            data.n_classes,
        )


def combine(
    rule: str, margins: Floats, starts: Ints, in_reach: Bools | None
) -> tuple[Floats, Floats]:
    """One pair of classes' margin on each row, and the modules' weights in it.

    Each rule turns margins of shape (rows, modules) into each module's weight on each row, and the
    pair's margin is the weighted sum. So what explains a prediction is what made it.

    `starts` is where each positive block's modules start, and `in_reach` says on which rows
    each of those blocks has a say, if not on all.
    """
    if rule == "minmax":
        weights = _deciders(margins, starts, in_reach)
    elif rule == "medoid":
        weights = _middlemost(margins)
    else:
        weights = np.full(margins.shape, 1 / margins.shape[1])
    if rule == "vote":  # the mean margin is worth less than a vote, so it only breaks ties
        tie_break = np.tanh(margins.mean(axis=1, keepdims=True)) / margins.shape[1]
        margins = np.sign(margins) + tie_break / 2
    return (weights * margins).sum(axis=1), weights


def _deciders(margins: Floats, starts: Ints, in_reach: Bools | None) -> Floats:
    """The module that does worst for the positive block that does best."""
    least = np.minimum.reduceat(margins, starts, axis=1)
    best = (least if in_reach is None else np.where(in_reach, least, -np.inf)).argmax(axis=1)
    block = np.repeat(np.arange(len(starts)), np.diff(starts, append=margins.shape[1]))
    decider = np.where(block == best[:, None], margins, np.inf).argmin(axis=1)
    return (np.arange(margins.shape[1]) == decider[:, None]).astype(float)


def _middlemost(margins: Floats) -> Floats:
    """The margin nearest to all the others is the median, which two share in an even number."""
    n = margins.shape[1]
    middle = np.unique([(n - 1) // 2, n // 2])
    weights = np.zeros(margins.shape)
    places = np.argsort(margins, axis=1, kind="stable")[:, middle]
    np.put_along_axis(weights, places, 1 / len(middle), axis=1)
    return weights
