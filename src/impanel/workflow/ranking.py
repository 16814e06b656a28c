"""A table's columns by name, from the most telling down."""

from functools import partial
from typing import Any

import pandas as pd

from .._runtime.types import TableLike
from ..features.relief import relieff
from ..features.scores import fisher_score, gain_beyond_chance
from ..features.selector import BlockFeatureSelector, ScoreChoice
from ..screening.screen import Roles, screened
from ..table.dataset import Dataset


def rank_columns(
    X: TableLike, y: Any, score: str, n_jobs: int | None, modules: dict[str, Any] | None
) -> pd.Series:
    """Scores of the whole table, or of `modules`, which are settings of the block selector.

    The columns that a fit would leave out are left out here too: an identifier tells every row's
    class. The gain is corrected for chance, or a column of many categories would do the same.
    """
    schema = screened(Dataset.of(X, y), Roles(independent=True)).table.schema
    X = X.drop(columns=schema.ignored_names)
    gain = partial(gain_beyond_chance, categorical=schema.categorical)
    if modules is not None:
        chosen: ScoreChoice = gain if score == "gain" else score
        scores = BlockFeatureSelector(chosen, n_jobs=n_jobs, **modules).fit(X, y).scores_
    elif score == "relieff":
        scores = relieff(X, y, n_jobs=n_jobs)
    else:
        scores = (fisher_score if score == "fisher" else gain)(X, y)
    return pd.Series(scores, X.columns).sort_values(ascending=False, kind="stable")
