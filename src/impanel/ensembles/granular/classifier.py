"""The granular ensemble: each row is classified from the columns that it has."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ..._parallel import run_tasks
from ..._storable import renamed, storable
from ..._typing import Estimator, Floats, Ints, Seed, TableLike
from ...errors import InputError, check_choice, check_count, check_share, note
from ...features.tolerance import check_delta, information_of
from ...folds import seed_from
from ...members.base import Member
from ...members.learner import Rows
from ...members.panel import checked_proba
from ...pool.candidates import Candidate
from ...pool.training import EncodedFold
from ...tables.dataset import Dataset
from ...tables.schema import Table, take
from ..base import TableClassifier
from ..column_subsets import ColumnSubsets, OwnSubsets, subsets_for
from ..settings import check_classifier
from .networks import BaggedNetworks
from .patterns import Gaps, columns_with_values
from .training import train_granule

FALLBACK = "fallback"
_NO_COLUMNS = np.zeros(0, dtype=np.intp)
_FEWEST_COMPLETE_ROWS = 30
_FEWEST_ROWS_TO_VOTE_ALONE = 30
_MOST_ROWS_FOR_INFORMATION = 50_000


@storable("granule")
@dataclass(frozen=True, eq=False)
class Granule:
    name: str
    missing: Ints  # the columns that its member does without
    member: Member
    rows: int
    accuracy: float
    information: float

    @property
    def weight(self) -> float:
        return self.accuracy * self.rows * float(np.exp(-self.information))


@storable(
    "granular_classifier",
    fitted=("failures_", "_granules", "_subsets", "_columns", "_about_patterns"),
    upgrades=[renamed(view="subsets")],
)
class GranularClassifier(TableClassifier):
    """One member for each pattern of missing columns, weighted by tolerance information.

    A pattern's member trains without those columns, on every row that misses no others. It
    votes on such rows, with the weight accuracy × rows × exp(−information in its missing
    columns). A fallback member, trained on all rows with imputation, answers for the rest.

    Parameters
    ----------
    estimator : classifier, default=None
        The member. A pipeline gets the table and labels as given; others get encoded numbers.
        None means eight bagged networks of 15 hidden units.
    delta : float, default=0.5
        The share of a column's range within which two numbers count as alike.
    max_granules : int or None, default=32
        How many of the most frequent patterns get a member. None means all; 0 leaves the
        fallback alone.
    fallback_weight : float, default=0.0
        The fallback's least share of the vote on the rows that granules do cover. It has more
        where all of those granules are tiny.
    voting : {"soft", "hard"}, default="soft"
        Whether members cast their probabilities, or one vote for their prediction.
    n_jobs : int, default=None
        Cores for training and prediction. -1 means all.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    members_ : list of str
        The granules' names, and last "fallback". `describe()` tells more of each.
    failures_ : dict
        For each granule whose member failed and was left out, its error.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [20, 25, None, 60, 65, None], "pay": [1, 2, 1, 8, 9, 9]})
    >>> GranularClassifier(random_state=0).fit(X, [0, 0, 0, 1, 1, 1]).members_
    ['complete', 'without age', 'fallback']
    """

    failures_: dict[str, str]
    _granules: list[Granule]  # the last is the fallback
    _subsets: ColumnSubsets
    _columns: Ints  # those that training saw a value in

    def __init__(
        self,
        estimator: Estimator = None,
        *,
        delta: float = 0.5,
        max_granules: int | None = 32,
        fallback_weight: float = 0.0,
        voting: str = "soft",
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.delta = delta
        self.max_granules = max_granules
        self.fallback_weight = fallback_weight
        self.voting = voting
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def members_(self) -> list[str]:
        return [granule.name for granule in self._granules]

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None) -> Self:
        """Train a member for each kept pattern, and the fallback."""
        self._check_settings()
        data = Dataset.of(X, y, sample_weight)
        if data.weight is not None:
            data = data.take(np.flatnonzero(data.weight))
        self._columns = columns_with_values(data.table.matrix)
        gaps = Gaps(data.table.matrix, self._columns)
        patterns = gaps.most_frequent(self.max_granules)
        rows = [np.flatnonzero(gaps.within(pattern)) for pattern in patterns]
        names = [_name(data, pattern, i) for i, pattern in enumerate(patterns, start=1)]
        information = self._information(data, gaps, patterns)

        jobs: list[tuple[Ints, Ints]] = list(zip(patterns, rows, strict=True))
        jobs.append((_NO_COLUMNS, np.arange(len(data))))
        # With no gaps, the one granule is the fallback.
        outcomes = self._train(data, jobs) if gaps else self._train(data, jobs[:1]) * len(jobs)
        if isinstance(outcomes[-1], str):
            raise InputError(f"The member cannot train on this table. {outcomes[-1]}")
        self._granules, self.failures_ = [], {}
        for name, (pattern, covered), outcome, lost in zip(
            [*names, FALLBACK], jobs, outcomes, [*information, 0.0], strict=True
        ):
            if isinstance(outcome, str):
                self.failures_[name] = outcome
            else:
                member, accuracy = outcome
                self._granules.append(Granule(name, pattern, member, len(covered), accuracy, lost))
        if self.failures_:
            name, error = next(iter(self.failures_.items()))
            note(f"Granules left out: {len(self.failures_)}. {name!r} failed with {error}")
        self._about_patterns = {
            "patterns": len(gaps.patterns()[1]),
            "fallback share": float(np.mean(~self._granule_weights(gaps).any(axis=1))),
        }
        self._remember(data)
        return self

    def _check_settings(self) -> None:
        check_delta(self.delta)
        check_choice("voting", self.voting, ("soft", "hard"))
        check_share("fallback_weight", self.fallback_weight)
        if self.max_granules is not None:
            check_count("max_granules", self.max_granules, least=0)
        if self.estimator is not None:
            check_classifier(self.estimator)

    def _information(self, data: Dataset, gaps: Gaps, patterns: list[Ints]) -> list[float]:
        rows = np.flatnonzero(gaps.within(_NO_COLUMNS))
        if len(rows) < _FEWEST_COMPLETE_ROWS:
            rows = np.arange(len(data))
        rows = rows[:: -(-len(rows) // _MOST_ROWS_FOR_INFORMATION)]
        matrix, y = data.table.matrix[rows], data.y[rows]
        categorical = data.table.schema.categorical
        return [
            information_of(matrix[:, pattern], categorical[pattern], y, self.delta, self.n_jobs)
            for pattern in patterns
        ]

    def _train(
        self, data: Dataset, jobs: list[tuple[Ints, Ints]]
    ) -> list[tuple[Member, float] | str]:
        seed = seed_from(self.random_state)
        estimator = BaggedNetworks() if self.estimator is None else self.estimator
        self._subsets, X = subsets_for(estimator, data, seed, fill_gaps=True)
        own_labels = isinstance(self._subsets, OwnSubsets)
        every_row, candidate = Rows(X, data.y, data.weight), Candidate("", estimator, None)

        def fold(pattern: Ints, covered: Ints) -> EncodedFold:
            rows = every_row.take(covered)
            rows = replace(rows, X=self._without(rows.X, pattern))
            return EncodedFold(rows, None, data.classes, own_labels)

        tasks = ((candidate, fold(*job), seed + i) for i, job in enumerate(jobs))
        # The networks train without the GIL, and sooner than worker processes would start.
        prefer = "threads" if isinstance(estimator, BaggedNetworks) else None
        with warnings.catch_warnings():  # threads can leave each other's filters behind
            return run_tasks(
                train_granule,
                tasks,
                self.n_jobs,
                label="Training granules",
                total=len(jobs),
                prefer=prefer,
            )

    def _without(self, X: TableLike, pattern: Ints) -> TableLike:
        return self._subsets.narrow(X, np.setdiff1d(self._columns, pattern, assume_unique=True))

    def _granule_weights(self, gaps: Gaps) -> Floats:
        """Each granule's weight on each row: zero where the row lacks a column that it needs."""
        weights = np.column_stack([gaps.within(one.missing) * one.weight for one in self._granules])
        weights[:, -1] = 0
        return weights

    def _with_fallback(self, weights: Floats) -> Floats:
        """Shares of the vote. The fallback's grows where only tiny granules vote, or none."""
        rows = np.array([granule.rows for granule in self._granules])
        largest = ((weights > 0) * rows).max(axis=1)
        enough = min(_FEWEST_ROWS_TO_VOTE_ALONE, rows[-1] / 2)
        fallback = np.maximum(self.fallback_weight, 1 - largest / enough)
        total = weights.sum(axis=1, keepdims=True)
        shares = weights / np.where(total > 0, total, 1) * (1 - fallback[:, None])
        shares[:, -1] = fallback
        return shares

    def _weights(self, table: Table) -> Floats:
        return self._with_fallback(self._granule_weights(Gaps(table.matrix, self._columns)))

    def _proba(self, table: Table) -> Floats:
        X, proba = self._subsets.read(table), np.zeros((len(table), len(self.classes_)))
        for granule, weight in zip(self._granules, self._weights(table).T, strict=True):
            if not len(rows := np.flatnonzero(weight)):
                continue
            ballots = checked_proba(granule.member, self._without(take(X, rows), granule.missing))
            if self.voting == "hard":
                ballots = np.eye(ballots.shape[1])[ballots.argmax(axis=1)]
            proba[rows] += weight[rows, None] * ballots
        return proba / proba.sum(axis=1, keepdims=True)

    def _member_columns(self) -> dict[str, Any]:
        granules, names = self._granules, self.schema_.used_names
        on_complete_rows = np.array([[granule.weight for granule in granules[:-1]] + [0.0]])
        return {
            "missing columns": [", ".join(names[j] for j in one.missing) for one in granules],
            "rows": [granule.rows for granule in granules],
            "selection accuracy": [granule.accuracy for granule in granules],
            "information": [granule.information for granule in granules],
            "weight": self._with_fallback(on_complete_rows)[0],
        }

    def _facts(self) -> dict[str, str]:
        about = self._about_patterns
        return {
            "Granules": f"{len(self._granules) - 1:,} of {about['patterns']:,} patterns of "
            f"missing columns, {self.voting} votes",
            "Fallback": f"answers alone for {about['fallback share']:.1%} of the training rows",
        } | {f"Failed: {name}": error for name, error in self.failures_.items()}

    def _rivals(self) -> dict[str, Estimator]:
        return {"fallback member alone": clone(self).set_params(max_granules=0)}


def _name(data: Dataset, pattern: Ints, number: int) -> str:
    if not len(pattern):
        return "complete"
    listing = ", ".join(data.table.schema.used_names[j] for j in pattern)
    return f"without {listing}" if len(pattern) == 1 or len(listing) <= 30 else f"granule {number}"
