"""Feature selection in balanced modules, as a transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._runtime.storable import storable
from .._runtime.types import Bools, Seed, TableLike
from ..errors import check_count
from ..table.containers import as_table
from ..table.dataset import Dataset
from ..table.estimator import TableTransformer
from ..table.splits import seed_from
from .blocks import N_OPPONENTS, Blocking, Hyperplane
from .modular import ScoreChoice, best_columns, score_in_modules, scorer_for
from .sample import Sample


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
        matrix, schema = data.table.matrix, data.table.schema
        heights = Hyperplane.fit(matrix).heights(matrix)
        partition = blocking.partition(data.y, heights, seed_from(self.random_state))
        sample = Sample(matrix, data.y, schema.categorical)
        self.scores_ = score_in_modules(
            scorer, sample, partition, self.combine, self.n_features, self.n_jobs
        )
        self._support = np.zeros(len(self.scores_), dtype=bool)
        self._support[best_columns(self.scores_, self.n_features)] = True
        self.schema_ = schema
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
