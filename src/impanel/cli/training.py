"""The commands that take a labelled table."""

import sys
from pathlib import Path
from typing import Any

from ..classifiers.methods import BASELINES, DEFAULT_METHOD, DEFAULT_METHODS, SECONDS_IN_A_FOLD
from . import flags
from .console import progress_bars, show_result, show_text
from .flags import argument, flag, switch, takes

_AND_MORE = "and more, which a wrong name lists."

_METHODS = (
    f"Any method of fit; {', '.join(BASELINES)}; module:name for your own; and oracle for the "
    "ceiling of each pool."
)
_METRIC = "What the verdict is about: auc, f1, fit-seconds and more, which a wrong name lists."


@takes(
    flags.TABLE,
    flags.TARGET.replace(default=None),
    *flags.RELATED,
    flag("--link TABLE.COL=COL", list[str], "Link a related table so, or date it by =as_of."),
    flag("--event TABLE", str, "With no target: predict whether such an event follows."),
    flag("--where COL=VALUE", list[str], "Only these events count for --event."),
    flags.WEIGHT,
    flags.COUNTS,
    flag("--method NAME", str, f"auto, greedy, eabc, adacost {_AND_MORE}", DEFAULT_METHOD),
    flags.TIME,
    flag("--metric NAME", str, f"What auto aims for: log-loss, accuracy, auc, f1 {_AND_MORE}"),
    flags.GROUPS,
    flag("--order COL", str, "Test on rows that are later by this column."),
    switch("--in-order", "The file is oldest first: test on later rows."),
    flags.HORIZON,
    flags.INDEPENDENT,
    flag("--text COLS", list[str], "Read these columns as free text."),
    switch("--embed", "Also read text by its meaning. Downloads a 23 MB encoder for English."),
    flag("--encoder NAME", str, "As --embed, with this encoder from the hub or a folder."),
    flag("--use COLS", list[str], "Keep these columns, which would be left out."),
    switch("--exportable", "Keep auto to what `impanel export` can write."),
    switch("--keep-rows", "Let the model hold rare values and training rows."),
    flags.BY,
    flag("--increasing COLS", list[str], "A higher value never makes --positive less likely."),
    flag("--decreasing COLS", list[str], "A higher value never makes --positive more likely."),
    flags.LEVELS,
    *flags.DECISION,
    flag("--output -o MODEL", Path, "Save the model here."),
    switch("--no-background", "Save no reference rows for reasons to compare with."),
    flags.REPORT,
    flag("--suspects FILE", Path, "List rows that may be mislabelled: a .csv, .xlsx or .parquet."),
    flag("--held-out FILE", Path, "Write the probabilities of the held-out rows."),
    *flags.TRAINING,
    flags.JSON,
    *flags.READING,
)
def fit(json: bool, **given: Any) -> None:
    """Train on a table, and say whether the model is any good and what to do with it."""
    from ..workflow.fit import UnmetGoalError, fit

    def show(model: Any) -> None:
        if json:
            show_result(model.report(), json)
        else:  # without the notes, which were printed as they arose
            show_text(model.report().in_brief(given["output"]))

    try:
        with progress_bars():
            model = fit(**given)
    except UnmetGoalError as unmet:
        show(unmet.model)
        raise
    show(model)


@takes(
    argument("files", "FILE...", list[Path], "One table, or many."),
    flags.TARGET,
    flag("--methods A,B", str, _METHODS, ",".join(DEFAULT_METHODS)),
    flag("--control NAME", str, "Test against this method, not the first."),
    flag("--metric NAME", str, _METRIC, "accuracy"),
    flag("--positive LABEL", str, "The class that precision, recall, F1 and AUC are of."),
    flags.LEVELS,
    flag("--folds N", int, "Folds per repeat.", 5, min=2),
    flag("--repeats N", int, "Shuffle and split this often.", 1, min=1),
    flags.GROUPS,
    flag("--order COL", str, "Test on later rows, by this column or by 'rows'."),
    flags.HORIZON,
    flags.WEIGHT,
    flags.COUNTS,
    flags.INDEPENDENT,
    flags.TIME.replace(default=SECONDS_IN_A_FOLD),
    flag("--cache DIR", Path, "Keep finished folds here, and resume from them."),
    flag("--output -o OUT", list[Path], "Write .csv, .json, .md or .tex; may be repeated."),
    flags.REPORT,
    *flags.TRAINING,
    flags.JSON,
    *flags.READING,
)
def compare(files: list[Path], json: bool, **given: Any) -> None:
    """Score methods on the same folds, and say whether they really differ."""
    from ..workflow.compare import compare_files

    reading = {one.name: given.pop(one.name) for one in flags.READING}
    if ":" in given["methods"]:  # as `python -m` would, but behind the installed packages
        sys.path.append(str(Path.cwd()))
    with progress_bars():
        result = compare_files(files, reading, **given)
    show_result(result, json)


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
def features(json: bool, **given: Any) -> None:
    """Rank a table's columns by what they tell of the class."""
    from ..workflow.features import rank_features

    with progress_bars():
        result = rank_features(**given)
    show_result(result, json)
