"""`impanel features`: a table's columns, from the most telling down."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .._runtime.cluster import on_cluster
from .._runtime.types import TableLike
from ..errors import InputError, check_choice, note
from ..features.relief import relieff
from ..features.scores import fisher_score, gain_beyond_chance
from ..features.selector import BlockFeatureSelector, ScoreChoice
from ..io.outputs import check_outputs
from ..reports.features import TITLES, FeatureRanking
from ..reports.findings import note_findings
from ..screening.screen import Roles, screened
from ..table.dataset import Dataset
from .training_rows import read_labelled

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def rank_features(
    table: str,
    *,
    target: str,
    score: str,
    top: int | None,
    plot: Path | None,
    block_size: int | None,
    combine: str | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    **reading: Any,
) -> FeatureRanking:
    """The keywords are the command's flags."""
    check_choice("--score", score := score.lower(), TITLES)
    if plot is not None and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"Cannot draw {plot}. End its name in .png, .svg or .pdf.")
    check_outputs([table], picture=plot)
    modules: dict[str, Any] | None = None
    if (block_size, combine, scheduler) != (None, None, None):  # only modules go to a cluster
        given = {"block_size": block_size, "combine": combine, "n_features": top}
        modules = {name: value for name, value in given.items() if value is not None}
        modules["random_state"] = seed
    with on_cluster(scheduler):
        X, y, weights, *_ = read_labelled(table, target, reading, seed=seed)
        if weights is not None:
            note("The scores count every row alike, though the file gives the rows weights.")
        scores = rank_columns(X, y, score, jobs, modules)[:top]
    title = TITLES[score] + ("" if modules is None else " in modules")
    if plot is not None:
        from ..reports.plots.importance import write_score_plot

        write_score_plot(scores, title, plot)
    return FeatureRanking(scores, score, title, y, top)


def rank_columns(
    X: TableLike, y: Any, score: str, n_jobs: int | None, modules: dict[str, Any] | None
) -> pd.Series:
    """Scores of the whole table, or of `modules`, which are settings of the block selector.

    The columns that a fit would leave out are left out here too: an identifier tells every row's
    class. The gain is corrected for chance, or a column of many categories would do the same.
    """
    data = screened(Dataset.of(X, y), Roles(independent=True))
    note_findings(data.findings)
    schema = data.table.schema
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
