import sys
from pathlib import Path
from typing import Any

from ..comparison.baselines import BASELINES, DEFAULT_METHODS
from ..errors import InputError, listed
from ..io.outputs import check_outputs
from ..workflow.cluster import on_cluster
from . import flags
from .console import progress_bars, show_result
from .flags import argument, flag, takes

_WRITERS = {".csv": "to_csv", ".json": "to_json", ".md": "to_markdown", ".tex": "to_latex"}
_METHODS = (
    f"Any method of fit; {', '.join(BASELINES)}; module:name for your own; and oracle for the "
    "ceiling of each pool."
)
_METRIC = "What the verdict is about: auc, f1, fit-seconds and more, which a wrong name lists."
_KEYWORDS = {"folds": "cv", "time": "time_budget", "jobs": "n_jobs", "seed": "random_state"}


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
    flags.WEIGHT,
    flags.INDEPENDENT,
    flags.TIME,
    flag("--cache DIR", Path, "Keep finished folds here, and resume from them."),
    flag("--output -o OUT", list[Path], "Write .csv, .json, .md or .tex; may be repeated."),
    flags.REPORT,
    *flags.TRAINING,
    flags.JSON,
    *flags.READING,
)
def compare(
    files: list[Path],
    target: str,
    weight: str | None,
    output: list[Path] | None,
    report: Path | None,
    scheduler: str | None,
    json: bool,
    **given: Any,
) -> None:
    """Score methods on the same folds, and say whether they really differ."""
    from ..comparison.compare import compare_files
    from ..workflow.training_table import read_labelled

    outputs, reading = output or [], {one.name: given.pop(one.name) for one in flags.READING}
    check_outputs(files, table=outputs, report=report)
    if unknown := [path for path in outputs if path.suffix.lower() not in _WRITERS]:
        raise InputError(
            f"Cannot tell the format of {unknown[0]}. End its name in one of {listed(_WRITERS)}."
        )
    if ":" in given["methods"]:  # as `python -m` would, but behind the installed packages
        sys.path.append(str(Path.cwd()))

    def read(file: Path) -> Any:
        return read_labelled(file, target, reading, weight, given["seed"], given["order"] == "rows")

    settings = {_KEYWORDS.get(name, name): value for name, value in given.items()}
    with on_cluster(scheduler), progress_bars():
        result = compare_files(files=files, read=read, **settings)
    for path in outputs:
        getattr(result, _WRITERS[path.suffix.lower()])(path)
    if report is not None:
        result.to_html(report)
    show_result(result, json)
