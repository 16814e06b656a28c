"""Granules: the patterns of missing columns, their default member, and the training of each."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags

from ..._runtime.parallel import stream_tasks, track
from ..._runtime.storable import storable, storable_dataclass
from ..._runtime.types import Bools, Estimator, Floats, Ints, Matrix, Seed, TableLike
from ...encoding.step import Output
from ...features.blocks import n_missing
from ...members.base import Constant, EstimatorMember, Member, Rows
from ...members.network import Network, NetworkTrainer
from ...metrics.metric import ACCURACY
from ...metrics.predictions import Predictions
from ...pool.candidates import Candidate
from ...pool.training import EncodedFold, out_of_fold, train
from ...table.dataset import Dataset
from ...table.schema import Schema, Table
from ...table.splits import seed_from
from ..column_subsets import ColumnSubsets, EncodedSubsets, OwnSubsets, subsets_for

_MOST_ROWS_FOR_EVERY_FOLD = 1_000


class Gaps:
    """Where a matrix lacks cells, among some of its columns. Holds only the columns with gaps."""

    def __init__(self, matrix: Matrix, among: Ints) -> None:
        self._n_columns = len(among)
        if sparse.issparse(matrix):
            self._columns = np.intersect1d(matrix.indices[np.isnan(matrix.data)], among)
            self._missing = np.isnan(matrix[:, self._columns].toarray())
        else:
            missing = np.isnan(matrix)
            self._columns = among[missing.any(axis=0)[among]]
            self._missing = missing[:, self._columns]

    def __bool__(self) -> bool:
        return bool(len(self._columns))

    def within(self, pattern: Ints) -> Bools:
        """The rows that miss no column outside `pattern`."""
        return ~self._missing[:, ~np.isin(self._columns, pattern, kind="table")].any(axis=1)

    def patterns(self) -> tuple[Bools, Ints]:
        """The distinct rows of the mask, and how often each occurs."""
        packed = np.packbits(np.pad(self._missing, [(0, 0), (0, 1)]), axis=1)  # never zero wide
        as_bytes = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, counts = np.unique(as_bytes, return_index=True, return_counts=True)
        return self._missing[first], counts

    def most_frequent(self, most: int | None) -> list[Ints]:
        """The complete pattern where it occurs, then the others by their own number of rows.

        Ranking by the rows that a pattern covers would keep the members that see least.
        """
        masks, counts = self.patterns()
        sizes = masks.sum(axis=1)
        order = np.lexsort((sizes, -counts, sizes > 0))
        return [self._columns[masks[i]] for i in order[sizes[order] < self._n_columns][:most]]


def columns_with_values(matrix: Matrix) -> Ints:
    return np.flatnonzero(n_missing(matrix) < matrix.shape[0])


def as_known_to(schema: Schema, table: Table) -> Table:
    """The table as an earlier schema reads it: categories that came later are missing."""
    if schema.sparse or not schema.categorical.any():
        return table
    counts = np.array([len(column.categories) for column in schema])
    later = schema.categorical & (table.matrix >= counts)
    return replace(table, schema=schema, matrix=np.where(later, np.nan, table.matrix))


@dataclass(frozen=True)
class Start:
    """Networks that have learned the first `rows` rows, and were begun on the `first_rows`."""

    networks: list[Network]
    rows: int
    first_rows: int


@storable("bagged_networks", fitted=("classes_", "networks_"), defaults={"first_rows_": 0})
@dataclass(eq=False, repr=False)
class BaggedNetworks(ClassifierMixin, BaseEstimator):
    """Networks of one tanh layer, trained by back-propagation on standardised numbers.

    Steps are Adam's, on batches of about twice the square root of the rows, at a rate that falls
    from `learning_rate` to zero. From a `start` they go on over all rows, for as many steps as the
    new rows alone would get but at least one epoch, and the more gently the fewer are new.
    """

    n_networks: int = 8
    _: KW_ONLY
    n_units: int = 15
    learning_rate: float = 0.1
    n_epochs: int = 15
    start: Start | None = None
    random_state: Seed = None

    def fit(self, X: Matrix, y: Any, sample_weight: Floats | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        n_rows, random = len(codes), np.random.default_rng(seed_from(self.random_state))
        start = self.start or Start([], 0, n_rows)
        self.first_rows_, n_new = start.first_rows, n_rows - start.rows
        bags = self._bags(n_rows, random)
        batch_size = 16 * int(np.clip(np.sqrt(n_rows) / 8, 1, 32))  # fills whole vectors
        n_steps = -(-max(self.n_epochs * n_new, n_rows) // batch_size)
        rate = self.learning_rate * np.sqrt(n_new / n_rows)
        trainer = NetworkTrainer((self.n_units,), "tanh", n_steps, batch_size, rate)
        weights = bags * (1.0 if sample_weight is None else sample_weight)
        self.networks_ = trainer.train(X, codes, weights, random, start=start.networks)

        if (judged := (bags == 0).any(axis=0)).any():
            unbiased = np.zeros((n_rows, len(self.classes_)))
            for bag, network in zip(bags, self.networks_.members, strict=True):
                if len(unseen := np.flatnonzero(bag == 0)):
                    unbiased[unseen] += network.predict_proba(X[unseen])
            right = unbiased.argmax(axis=1) == codes
            weight = None if sample_weight is None else sample_weight[judged]
            self.oob_score_ = float(np.average(right[judged], weights=weight))
        return self

    def resumed(self, carry: Callable[[Network], Network], n_rows: int) -> Self:
        """An unfitted copy that starts from these networks, which learned `n_rows` rows."""
        members: list[Any] = self.networks_.members
        start = Start([carry(member.scorer) for member in members], n_rows, self.first_rows_)
        return clone(self).set_params(start=start)

    def _bags(self, n_rows: int, random: np.random.Generator) -> Ints:
        """How often each network holds each row. More rows never change an earlier row's counts."""
        draws = random.integers(self.first_rows_, size=(self.n_networks, self.first_rows_))
        first = [np.bincount(drawn, minlength=self.first_rows_) for drawn in draws]
        return np.hstack([first, random.poisson(size=(n_rows - self.first_rows_, len(first))).T])

    def predict_proba(self, X: Matrix) -> Floats:
        return self.networks_.predict_proba(X)

    def predict(self, X: Matrix) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@storable_dataclass("granule")
class Granule:
    name: str
    missing: Ints  # the columns that its member does without
    member: Member
    rows: int
    accuracy: float
    information: float
    # How the table was read when it last trained, if later batches have passed it by.
    subsets: ColumnSubsets | None = None
    schema: Schema | None = None

    @property
    def weight(self) -> float:
        return self.accuracy * self.rows * float(np.exp(-self.information))


@dataclass(frozen=True, eq=False)
class Job:
    missing: Ints
    covered: Ints  # its rows
    earlier: Granule | None


class GranuleTrainer:
    """Encodes the table once for all its granules."""

    def __init__(self, estimator: Estimator, data: Dataset, columns: Ints, seed: int) -> None:
        self._estimator, self._data, self._columns, self._seed = estimator, data, columns, seed
        self.subsets, X = subsets_for(estimator, data, seed, fill_gaps=True)
        self._rows = Rows(X, data.y, data.weight, data.dependence)
        self._has_networks = isinstance(estimator, BaggedNetworks)

    def train(self, jobs: list[Job], n_jobs: int | None) -> list[tuple[Member, float] | str]:
        inputs = cache(self._inputs)
        tasks = (
            (Candidate("", self._estimator_for(job, inputs), None), self._fold(job), self._seed + i)
            for i, job in enumerate(jobs)
        )
        # The networks train without the GIL, and sooner than worker processes would start.
        prefer = "threads" if self._has_networks else None
        trained = stream_tasks(train_granule, tasks, n_jobs, prefer)
        return list(track(trained, "Training granules", len(jobs)))

    def _fold(self, job: Job) -> EncodedFold:
        rows = self._rows.take(job.covered)
        rows = replace(rows, X=without(self.subsets, rows.X, self._columns, job.missing))
        return EncodedFold(rows, None, self._data.classes, isinstance(self.subsets, OwnSubsets))

    def _estimator_for(self, job: Job, inputs: Callable[..., "_Inputs"]) -> Estimator:
        """Networks go on from their weights. Any other member starts again."""
        if (earlier := job.earlier) is None or not self._has_networks:
            return self._estimator
        networks = earlier.member.estimator if isinstance(earlier.member, EstimatorMember) else None
        if not isinstance(networks, BaggedNetworks):  # as where its rows lacked a class
            return self._estimator
        kept = np.setdiff1d(self._columns, job.missing)
        old = inputs(earlier.subsets, earlier.schema).of(kept)
        new = inputs(self.subsets, self._data.table.schema).of(kept)
        return networks.resumed(partial(old.carried_to, new), earlier.rows)

    def _inputs(self, subsets: EncodedSubsets, schema: Schema) -> "_Inputs":
        is_current = subsets is self.subsets
        X = self._rows.X if is_current else subsets.read(as_known_to(schema, self._data.table))
        return _Inputs.measured(subsets.encoder.outputs(schema), X)


@dataclass(frozen=True)
class _Inputs:
    """What one encoder feeds the networks, with each input's mean and spread on today's rows."""

    outputs: list[Output]
    mean: Floats
    spread: Floats

    @classmethod
    def measured(cls, outputs: list[Output], X: Matrix) -> "_Inputs":
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler(with_mean=False).fit(X)
        return cls(outputs, scaler.mean_, scaler.scale_)

    def of(self, columns: Ints) -> "_Inputs":
        kept = np.flatnonzero(np.isin([output.sources[0] for output in self.outputs], columns))
        return _Inputs([self.outputs[i] for i in kept], self.mean[kept], self.spread[kept])

    def carried_to(self, new: "_Inputs", network: Network) -> Network:
        """The network that does on rescaled inputs what this did, and ignores the added ones."""
        places = {output: i for i, output in enumerate(self.outputs)}
        old = np.array([places.get(output, -1) for output in new.outputs])
        first = network.weights[0][old] * ((old >= 0) * self.spread[old] / new.spread)[:, None]
        bias = network.biases[0] + self.mean @ network.weights[0] - new.mean @ first
        return replace(
            network, weights=[first, *network.weights[1:]], biases=[bias, *network.biases[1:]]
        )


def without(subsets: ColumnSubsets, X: TableLike, columns: Ints, missing: Ints) -> TableLike:
    return subsets.narrow(X, np.setdiff1d(columns, missing, assume_unique=True))


def train_granule(
    candidate: Candidate, whole: EncodedFold, seed: int
) -> tuple[Member, float] | str:
    """The member and its accuracy on rows that it did not train on, or why there is none."""
    rows, n_classes = whole.train, len(whole.classes)
    if len(np.unique(rows.y)) == 1 or not rows.X.shape[1]:
        return _from_shares(rows.y, rows.weight, n_classes)
    [outcome] = train(candidate, [whole], seed)
    if outcome.member is None:
        return outcome.error
    if np.isfinite(outcome.out_of_bag) and rows.dependence.is_independent:  # bags split groups
        return outcome.member, float(outcome.out_of_bag)
    splits = rows.dependence.inner_splits(3, rows.y, seed)
    splits = splits[: 3 if len(rows.y) <= _MOST_ROWS_FOR_EVERY_FOLD else 1]
    folds = [replace(whole, train=rows.take(seen), test=rows.take(held)) for seen, held in splits]
    outcomes = train(replace(candidate, calibrate=False), folds, seed, keep=False) if folds else []
    if not folds or outcomes[0].error:  # it has trained on the granule, so these rows are too few
        return outcome.member, 1 / n_classes
    held = rows.take(np.sort(np.concatenate([held for _, held in splits])))
    proba = out_of_fold(outcomes, splits)
    return outcome.member, ACCURACY.score(Predictions(held.y, proba, held.weight))


def _from_shares(y: Ints, weight: Floats | None, n_classes: int) -> tuple[Member, float]:
    """With nothing to learn from, the class shares. One more row keeps them short of certain."""
    counts = np.bincount(y, None if weight is None else weight / weight.mean(), n_classes)
    shares = (counts + 1 / n_classes) / (counts.sum() + 1)
    return Constant(shares), float(shares.max())
