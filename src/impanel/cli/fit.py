from pathlib import Path
from typing import Any

from ..classifiers.methods import DEFAULT_METHOD
from . import flags
from .console import progress_bars, show_note, show_result
from .flags import flag, switch, takes

_AND_MORE = "and more, which a wrong name lists."


@takes(
    flags.TABLE,
    flags.TARGET,
    flags.WEIGHT,
    flag("--method NAME", str, f"auto, greedy, eabc, adacost {_AND_MORE}", DEFAULT_METHOD),
    flags.TIME,
    flag("--metric NAME", str, f"What auto aims for: log-loss, accuracy, auc, f1 {_AND_MORE}"),
    flags.GROUPS,
    flag("--order COL", str, "Test on rows that are later by this column."),
    switch("--in-order", "The file is oldest first: test on later rows."),
    flags.INDEPENDENT,
    flag("--text COLS", list[str], "Read these columns as free text."),
    switch("--embed", "Also read text by its meaning. Downloads a 23 MB encoder for English."),
    flag("--encoder NAME", str, "As --embed, with this encoder from the hub or a folder."),
    flag("--use COLS", list[str], "Keep these columns, which would be left out."),
    switch("--exportable", "Keep auto to what `impanel export` can write."),
    switch("--keep-rows", "Let auto choose members that store training rows."),
    flags.BY,
    flag("--increasing COLS", list[str], "A higher value never makes --positive less likely."),
    flag("--decreasing COLS", list[str], "A higher value never makes --positive more likely."),
    flags.LEVELS,
    *flags.DECISION,
    flag("--output -o MODEL", Path, "Save the model here."),
    switch("--no-background", "Save no reference rows for reasons to compare with."),
    flags.REPORT,
    flag("--suspects FILE", Path, "List rows that may be mislabelled: a .csv, .xlsx or .parquet."),
    *flags.TRAINING,
    flags.JSON,
    *flags.READING,
)
def fit(json: bool, **given: Any) -> None:
    """Train on a table, and say whether the model is any good and what to do with it."""
    from ..workflow.fit import UnmetGoalError, fit

    try:
        with progress_bars():
            model = fit(**given)
    except UnmetGoalError as unmet:
        show_result(unmet.model.report(), json, notes=False)
        raise
    if given["output"] is None:
        show_note("The model is not saved. Add -o MODEL to keep it.")
    show_result(model.report(), json, notes=False)  # they were printed as they arose
