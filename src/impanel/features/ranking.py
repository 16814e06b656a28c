"""A table's columns by name, from the most telling down."""

from typing import Any

import pandas as pd

from .._typing import TableLike
from ..tables.dataset import Dataset
from ..tables.screening import screened
from .fisher import fisher_score
from .gain import information_gain
from .relief import relieff
from .selector import BlockFeatureSelector


def rank_columns(
    X: TableLike, y: Any, score: str, n_jobs: int | None, modules: dict[str, Any] | None
) -> pd.Series:
    """Scores of the whole table, or of `modules`, which are settings of the block selector.

    Constant and identifier columns are left out: an identifier tells every row's class.
    """
    X = X.drop(columns=screened(Dataset.of(X, y)).table.schema.ignored_names)
    if modules is not None:
        scores = BlockFeatureSelector(score, n_jobs=n_jobs, **modules).fit(X, y).scores_
    elif score == "relieff":
        scores = relieff(X, y, n_jobs=n_jobs)
    else:
        scores = (fisher_score if score == "fisher" else information_gain)(X, y)
    return pd.Series(scores, X.columns).sort_values(ascending=False, kind="stable")
