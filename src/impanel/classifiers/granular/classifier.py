"""The granular ensemble: each row is classified from the columns that it has."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from ..._runtime.storable import storable
from ..._runtime.types import Estimator, Floats, Ints, Seed, TableLike
from ...errors import InputError, check_choice, check_classifier, check_count, check_share, note
from ...features.tolerance import check_delta, information_of
from ...members.panel import checked_proba
from ...table.containers import take
from ...table.dataset import Dataset
from ...table.schema import Schema, Table
from ...table.splits import seed_from
from ..column_subsets import ColumnSubsets
from .granules import (
    BaggedNetworks,
    Gaps,
    Granule,
    GranuleTrainer,
    Job,
    as_known_to,
    columns_with_values,
    without,
)
from .growing import GrowingClassifier

FALLBACK = "fallback"
_NO_COLUMNS = np.zeros(0, dtype=np.intp)
_FEWEST_COMPLETE_ROWS = 30
_FEWEST_ROWS_TO_VOTE_ALONE = 30
_MOST_ROWS_FOR_INFORMATION = 50_000


@storable(
    "granular_classifier",
    fitted=("failures_", "_granules", "_subsets", "_columns", "_about_patterns"),
    defaults={"_stored_rows": None},
)
@dataclass(eq=False, repr=False)
class GranularClassifier(GrowingClassifier):
    """One member for each pattern of missing columns, weighted by tolerance information.

    A pattern's member trains without those columns, on every row that misses no others. It
    votes on such rows, with the weight accuracy × rows × exp(−information in its missing
    columns). A fallback member, trained on all rows with imputation, answers for the rest.
    `partial_fit` adds rows, and trains only the granules that they fall in.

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

    estimator: Estimator = None
    _: KW_ONLY
    delta: float = 0.5
    max_granules: int | None = 32
    fallback_weight: float = 0.0
    voting: str = "soft"
    n_jobs: int | None = None
    random_state: Seed = None

    failures_: dict[str, str] = field(init=False)
    _granules: list[Granule] = field(init=False)  # the last is the fallback
    _subsets: ColumnSubsets = field(init=False)
    _columns: Ints = field(init=False)  # those that training saw a value in

    @property
    def members_(self) -> list[str]:
        return [granule.name for granule in self._granules]

    def _learn(self, data: Dataset, resume: bool) -> None:
        """Train a member for each kept pattern that has new rows, and the fallback."""
        columns = columns_with_values(data.table.matrix)
        gaps = Gaps(data.table.matrix, columns)
        patterns = gaps.most_frequent(self.max_granules)
        earlier = self._earlier() if resume and np.array_equal(columns, self._columns) else {}
        jobs = [Job(p, np.flatnonzero(gaps.within(p)), earlier.get(tuple(p))) for p in patterns]
        jobs.append(Job(_NO_COLUMNS, np.arange(len(data)), earlier.get(FALLBACK)))
        names = [_name(data, pattern, i) for i, pattern in enumerate(patterns, start=1)]
        information = self._information(data, gaps, patterns)

        trainer = GranuleTrainer(self._member, data, columns, seed_from(self.random_state))
        outdated = [
            job for job in jobs if job.earlier is None or job.earlier.rows < len(job.covered)
        ]
        # With no gaps, the one granule is the fallback.
        outcomes = trainer.train(outdated if gaps else outdated[:1], self.n_jobs)
        trained = dict(zip(outdated, outcomes * (1 if gaps else len(outdated)), strict=True))
        if isinstance(error := trained.get(jobs[-1]), str):
            raise InputError(f"The member cannot train on this table. {error}")

        self._columns, self._subsets = columns, trainer.subsets
        self._granules, self.failures_ = [], {}
        for name, job, lost in zip([*names, FALLBACK], jobs, [*information, 0.0], strict=True):
            if job.earlier is not None and job not in trained:
                self._granules.append(replace(job.earlier, name=name, information=lost))
            elif isinstance(outcome := trained[job], str):
                self.failures_[name] = outcome
            else:
                (member, accuracy), rows = outcome, len(job.covered)
                self._granules.append(Granule(name, job.missing, member, rows, accuracy, lost))
        if self.failures_:
            name, error = next(iter(self.failures_.items()))
            note(f"Granules left out: {len(self.failures_)}. {name!r} failed with {error}")
        self._about_patterns = {
            "patterns": len(gaps.patterns()[1]),
            "fallback share": float(np.mean(~self._granule_weights(gaps).any(axis=1))),
        }

    def _earlier(self) -> dict[Any, Granule]:
        """The granules so far by their patterns, each with its way to read a table."""
        keys = [tuple(granule.missing) for granule in self._granules[:-1]]
        return {
            key: one if one.subsets else replace(one, subsets=self._subsets, schema=self.schema_)
            for key, one in zip([*keys, FALLBACK], self._granules, strict=True)
        }

    @property
    def _member(self) -> Estimator:
        return BaggedNetworks() if self.estimator is None else self.estimator

    @property
    def _member_is_default(self) -> bool:
        return isinstance(self._member, BaggedNetworks)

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
        @cache
        def read(schema: Schema | None, subsets: Any) -> TableLike:
            return subsets.read(table if schema is None else as_known_to(schema, table))

        proba = np.zeros((len(table), len(self.classes_)))
        for granule, weight in zip(self._granules, self._weights(table).T, strict=True):
            if not len(rows := np.flatnonzero(weight)):
                continue
            subsets: Any = granule.subsets or self._subsets
            X = take(read(granule.schema, subsets), rows)
            ballots = checked_proba(
                granule.member, without(subsets, X, self._columns, granule.missing)
            )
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

    def facts(self) -> dict[str, str]:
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
