"""`impanel compare`: methods on the same folds of some files."""

from collections import Counter
from pathlib import Path
from typing import Any

from .._runtime.cluster import on_cluster
from ..comparison.compare import compare
from ..errors import InputError, listed
from ..io.outputs import check_outputs
from ..reports.comparison import Comparison
from ..table.dependence import ROW_ORDER
from ..table.names import match_names
from .training_rows import Timing, read_labelled

_WRITERS = {".csv": "to_csv", ".json": "to_json", ".md": "to_markdown", ".tex": "to_latex"}


def compare_files(
    files: list[Path],
    reading: dict[str, Any],
    *,
    methods: str,
    target: str,
    weight: str | None,
    counts: bool | None,
    groups: str | None,
    order: str | None,
    output: list[Path] | None,
    report: Path | None,
    folds: int,
    time: float | str | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    **settings: Any,
) -> Comparison:
    """The keywords are the command's flags. `settings` go to `compare` as they are."""
    check_outputs(files, table=(output := output or []), report=report)
    if unknown := [path for path in output if path.suffix.lower() not in _WRITERS]:
        raise InputError(
            f"Cannot tell the format of {unknown[0]}. End its name in one of {listed(_WRITERS)}."
        )
    settings |= {"cv": folds, "time_budget": time, "n_jobs": jobs, "random_state": seed}
    with on_cluster(scheduler):
        tables, in_order = {}, order == ROW_ORDER
        timing = Timing(None if in_order else order, in_order)
        for name, file in _named(files).items():
            X, y, weights, *_ = read_labelled(file, target, reading, weight, seed, timing, counts)
            splitting = match_names(list(X.columns), [*filter(None, [groups, order])])
            as_typed = {found: typed for typed, found in splitting.items()}
            tables[name] = X.rename(columns=as_typed), y, weights
        result = compare(methods, tables, groups=groups, order=order, screen=True, **settings)
    if result.scores["error"].notna().all():
        raise InputError(f"Every method failed. The first, with {result.scores['error'].iloc[0]}")
    for path in output:
        getattr(result, _WRITERS[path.suffix.lower()])(path)
    if report is not None:
        result.to_html(report)
    return result


def _named(files: list[Path]) -> dict[str, Path]:
    """By the files' names, or by their whole paths where names repeat."""
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("A file is given twice, and would count as two tables. Give each once.")
    stems = [Path(file.name.removesuffix(".gz")).stem for file in files]
    counts = Counter(stems)
    return {s if counts[s] == 1 else str(file): file for s, file in zip(stems, files, strict=True)}
