"""Trains the granules' members, from nothing or on from where they were."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ..._runtime.parallel import stream_tasks, track
from ..._runtime.storable import storable_dataclass
from ..._runtime.types import Estimator, Floats, Ints, Matrix, TableLike
from ...encoding.step import Output
from ...members.base import Constant, Member
from ...members.learner import Rows
from ...members.network import Network
from ...metrics.metric import ACCURACY
from ...metrics.predictions import Predictions
from ...pool.candidates import Candidate
from ...pool.training import EncodedFold, out_of_fold, train
from ...table.dataset import Dataset
from ...table.schema import Schema
from ..column_subsets import ColumnSubsets, EncodedSubsets, OwnSubsets, subsets_for
from .growing import as_known_to
from .networks import BaggedNetworks

_MOST_ROWS_FOR_EVERY_FOLD = 1_000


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

    def train(self, jobs: list[Job], n_jobs: int | None) -> list[tuple[Member, float] | str]:
        inputs = cache(self._inputs)
        tasks = (
            (Candidate("", self._estimator_for(job, inputs), None), self._fold(job), self._seed + i)
            for i, job in enumerate(jobs)
        )
        # The networks train without the GIL, and sooner than worker processes would start.
        prefer = "threads" if isinstance(self._estimator, BaggedNetworks) else None
        trained = stream_tasks(train_granule, tasks, n_jobs, prefer)
        return list(track(trained, "Training granules", len(jobs)))

    def _fold(self, job: Job) -> EncodedFold:
        rows = self._rows.take(job.covered)
        rows = replace(rows, X=without(self.subsets, rows.X, self._columns, job.missing))
        return EncodedFold(rows, None, self._data.classes, isinstance(self.subsets, OwnSubsets))

    def _estimator_for(self, job: Job, inputs: Callable[..., "_Inputs"]) -> Estimator:
        """Networks go on from their weights. Any other member starts again."""
        earlier = job.earlier
        if earlier is None or not isinstance(self._estimator, BaggedNetworks):
            return self._estimator
        networks = getattr(earlier.member, "estimator", None)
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
    if np.isfinite(outcome.out_of_bag) and rows.dependence.is_independent:  # bags part groups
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
