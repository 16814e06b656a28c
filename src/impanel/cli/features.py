from pathlib import Path
from typing import Any

from ..errors import InputError, check_choice, note
from ..io.outputs import check_outputs
from ..workflow.cluster import on_cluster
from . import flags
from .console import progress_bars, say, show_json
from .flags import flag, takes

_TITLES = {"fisher": "Fisher score", "relieff": "ReliefF", "gain": "Gain beyond chance in bits"}
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_MOST_SHOWN = 30


@takes(
    flags.TABLE,
    flags.TARGET,
    flag(
        "--score NAME",
        str,
        "fisher, gain, or relieff, which also finds columns that matter only together.",
        "fisher",
    ),
    flag("--top N", int, "List only the best N columns.", min=1),
    flag("--plot IMAGE", Path, "Draw a .png, .svg or .pdf file."),
    flag("--block-size N", int, "Score in modules of two such blocks.", min=1),
    flag("--combine RULE", str, "Score in modules: minmax, mean, vote or medoid."),
    *flags.TRAINING,
    flags.JSON,
    *flags.READING,
)
def features(
    table: str,
    target: str,
    score: str,
    top: int | None,
    plot: Path | None,
    block_size: int | None,
    combine: str | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    json: bool,
    **reading: Any,
) -> None:
    """Rank a table's columns by what they tell of the class."""
    score = score.lower()
    check_choice("--score", score, _TITLES)
    if plot is not None and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"Cannot draw {plot}. End its name in .png, .svg or .pdf.")
    check_outputs([table], picture=plot)
    from ..reports.formats import as_plain_text
    from ..reports.sections import sheet_of
    from ..workflow.ranking import rank_columns
    from ..workflow.training_table import read_labelled

    modules: dict[str, Any] | None = None
    if (block_size, combine, scheduler) != (None, None, None):  # only modules go to a cluster
        given = {"block_size": block_size, "combine": combine, "n_features": top}
        modules = {name: value for name, value in given.items() if value is not None}
        modules["random_state"] = seed
    with on_cluster(scheduler):
        X, y, weights = read_labelled(table, target, reading, seed=seed)
        if weights is not None:
            note("The scores count every row alike, though the file gives the rows weights.")
        with progress_bars():
            ranking = rank_columns(X, y, score, jobs, modules)

    title = _TITLES[score] + ("" if modules is None else " in modules")
    if plot is not None:
        from ..reports.plots.scores import write_score_plot

        write_score_plot(ranking[:top], title, plot)
    rows = [
        {"rank": rank, "column": name, "score": value}
        for rank, (name, value) in enumerate(ranking[:top].items(), 1)
    ]
    if json:
        show_json({"score": score, "target": y.name, "rows": len(y), "features": rows})
    else:
        say(f"{title}, for {y.name!r} on {len(y):,} rows\n", style="bold")
        say(as_plain_text(sheet_of(rows, top or _MOST_SHOWN)))
