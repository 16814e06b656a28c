"""`compare` for the tables of files, without the columns that `fit` would leave out."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..tables.names import match_names
from .compare import compare
from .comparison import Comparison


def compare_files(
    methods: str,
    files: list[Path],
    read: Callable[[Path], Any],
    groups: str | None,
    order: str | None,
    **settings: Any,
) -> Comparison:
    """`read` gives a file's features, its labels and any weights."""
    tables = {}
    for name, file in _named(files).items():
        X, y, weight = read(file)
        splitting = match_names(list(X.columns), [*filter(None, [groups, order])])
        tables[name] = (
            X.rename(columns={found: typed for typed, found in splitting.items()}),
            y,
            weight,
        )
    result = compare(methods, tables, groups=groups, order=order, screen=True, **settings)
    if result.scores["error"].notna().all():
        raise InputError(f"Every method failed. The first, with {result.scores['error'].iloc[0]}")
    return result


def _named(files: list[Path]) -> dict[str, Path]:
    """By the files' names, or by their whole paths where names repeat."""
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("A file is given twice, and would count as two tables. Give each once.")
    stems = [Path(file.name.removesuffix(".gz")).stem for file in files]
    counts = Counter(stems)
    return {s if counts[s] == 1 else str(file): file for s, file in zip(stems, files, strict=True)}
