"""Feature selection in balanced modules: scores the columns in each, and combines the scores."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._runtime.parallel import stream_tasks, track
from .._runtime.storable import storable
from .._runtime.types import Bools, Floats, Ints, Matrix, Seed, TableLike
from ..errors import InputError, check_choice, check_count
from ..table.containers import as_table
from ..table.dataset import Dataset
from ..table.estimator import TableTransformer
from ..table.splits import seed_from
from .blocks import N_OPPONENTS, Blocking, Grid, Hyperplane, Partition
from .relief import relieff, relieff_of
from .scores import Sample, best_columns, fisher_of, fisher_score, gain_of, information_gain

ColumnScorer = Callable[[Sample], Floats]
ScoreChoice = str | Callable[[Matrix, Ints], Floats]

SCORES: dict[str, ColumnScorer] = {"fisher": fisher_of, "relieff": relieff_of, "gain": gain_of}
_NAMES = {fisher_score: "fisher", relieff: "relieff", information_gain: "gain"}


def scorer_for(setting: str, choice: ScoreChoice) -> ColumnScorer:
    """impanel's own scores also learn which columns are categories, however they are named."""
    choice = next((name for score, name in _NAMES.items() if score is choice), choice)
    if callable(choice):
        return partial(_foreign_scores, choice)
    check_choice(setting, choice, SCORES)
    return SCORES[choice]


def _foreign_scores(score: Callable[[Matrix, Ints], Floats], sample: Sample) -> Floats:
    result = score(sample.matrix, sample.y)
    scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
    if scores.shape != sample.categorical.shape:
        raise InputError(
            f"The score function must return {len(sample.categorical)} numbers, one for each "
            f"column, not an array of shape {scores.shape}."
        )
    # scikit-learn's tests give NaN for a column that is constant in this module.
    least = scores.min(initial=0, where=np.isfinite(scores))
    return np.nan_to_num(scores, nan=least, posinf=1e30, neginf=-1e30)


def score_in_modules(
    scorer: ColumnScorer,
    sample: Sample,
    partition: Partition,
    rule: str,
    n_features: int,
    n_jobs: int | None,
) -> Floats:
    """Each column's score by `rule` within a pair of classes, averaged over the pairs."""
    tasks = ((sample.take(partition[module]),) for module in range(len(partition)))
    scored = stream_tasks(scorer, tasks, n_jobs, prefer="threads")
    scores = list(track(scored, "Scoring columns", len(partition)))
    return combine_scores(np.array(scores), partition.grid, rule, n_features)


def combine_scores(scores: Floats, grid: Grid, rule: str, n_features: int) -> Floats:
    """From scores of shape (modules, columns)."""
    by_pair = []
    for modules in grid.pairs:
        own = scores[modules]
        if rule == "minmax":
            by_pair.append(np.minimum.reduceat(own, grid.positive_starts(modules)).max(axis=0))
        elif rule == "mean":
            by_pair.append(own.mean(axis=0))
        elif rule == "vote":
            by_pair.append(_vote_shares(own, n_features))
        else:
            sums = pairwise_distances_chunked(own, reduce_func=lambda rows, _: rows.sum(axis=1))
            by_pair.append(own[np.concatenate(list(sums)).argmin()])
    return np.mean(by_pair, axis=0)


def _vote_shares(scores: Floats, n_features: int) -> Floats:
    """The share of modules with a column in their top; the mean score breaks ties."""
    votes = np.zeros(scores.shape[1])
    for one in scores:
        votes[best_columns(one, n_features)] += 1
    standing = np.argsort(np.argsort(-scores.mean(axis=0), kind="stable")) / scores.shape[1]
    return (votes + 1e-6 * (1 - standing)) / (len(scores) + 1e-6)


@storable("block_feature_selector", fitted=("schema_", "scores_", "_support"))
@dataclass(eq=False, repr=False)
class BlockFeatureSelector(SelectorMixin, TableTransformer):
    """Keep the columns that score best in small modules of one block against another.

    Parameters
    ----------
    score_func : {"fisher", "relieff", "gain"} or callable, default="fisher"
        A callable takes a module's matrix and labels, as in `SelectKBest`.
    n_features : int, default=10
        How many columns to keep. A table with fewer keeps them all.
    block_size : int, default=1000
        Each class is cut into blocks of about this many rows.
    split : {"hyperplane", "random"}, default="hyperplane"
        Whether a class is sorted by the sum of its scaled columns, or shuffled, before the cut.
    combine : {"minmax", "mean", "vote", "medoid"}, default="minmax"
        The least score over the commoner class's blocks and then the greatest over the rarer
        one's; the mean; the share of modules with the column among their best `n_features`; or
        the scores of the module nearest to all the others. Pairs of classes are averaged.
    n_opponents : int or None, default=10
        The most opposing blocks that a block meets, on average over two classes. None means all.
    n_jobs : int, default=None
        Cores to use. -1 means all.
    random_state : int, RandomState or None, default=None
        Seeds the shuffle, which also orders rows of equal sum.

    Attributes
    ----------
    scores_ : array
        Each column's combined score.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> BlockFeatureSelector(n_features=2).fit(X, y).get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
    """

    score_func: ScoreChoice = "fisher"
    _: KW_ONLY
    n_features: int = 10
    block_size: int = 1000
    split: str = "hyperplane"
    combine: str = "minmax"
    n_opponents: int | None = N_OPPONENTS
    n_jobs: int | None = None
    random_state: Seed = None

    def fit(self, X: TableLike, y: Any) -> Self:
        blocking = Blocking.checked(self.block_size, self.split, self.combine, self.n_opponents)
        scorer = scorer_for("score_func", self.score_func)
        check_count("n_features", self.n_features)
        data = Dataset.of(X, y)
        sample = Sample.of_dataset(data)
        heights = Hyperplane.fit(sample.matrix).heights(sample.matrix)
        partition = blocking.partition(data.y, heights, seed_from(self.random_state))
        self.scores_ = score_in_modules(
            scorer, sample, partition, self.combine, self.n_features, self.n_jobs
        )
        self._support = np.zeros(len(self.scores_), dtype=bool)
        self._support[best_columns(self.scores_, self.n_features)] = True
        self.schema_ = data.table.schema
        return self

    def transform(self, X: TableLike) -> TableLike:
        """The kept columns as they were given. A frame stays one, so that its types survive."""
        X = as_table(X)
        table, kept = self.encode(X), self.get_support(indices=True)
        return table.source.iloc[:, kept] if isinstance(X, pd.DataFrame) else X[:, kept]

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
