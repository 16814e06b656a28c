"""Writing CSV that is safe to open in a spreadsheet."""

import gzip
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from .._files import replacing
from ..errors import InputError, note

# A signed number is no formula, and neither are labels such as + and --.
_FORMULA = re.compile(r"(?!\s*[-+]+(?:[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?)?\s*\Z)\s*[-+=@－＋＝＠]")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".json", ".tsv")


def write_csv(chunks: Iterable[pd.DataFrame], path: Path | None, *, raw: bool) -> None:
    """Write to `path`, which changes only if every chunk arrives; or to standard output."""
    escaped: list[str] = []
    with _opened(path) as stream:
        for number, chunk in enumerate(chunks):
            if not raw:
                chunk, formulas = _escape(chunk)
                escaped = escaped or formulas
            stream.write(chunk.to_csv(index=False, header=not number, lineterminator="\n").encode())
        stream.flush()
    if escaped:
        note(
            f"Escaped text that a spreadsheet would run as a formula, such as {escaped[0]!r}, "
            "with an apostrophe in front. Pass --raw to write it unchanged."
        )


def check_csv_name(path: Path) -> None:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"The output is CSV, so name it {path.with_suffix('.csv')}.")


@contextmanager
def _opened(path: Path | None) -> Iterator[Any]:
    if path is None:
        yield sys.stdout.buffer
        return
    check_csv_name(path)
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with replacing(path) as draft, opener(draft, "wb") as stream:
        yield stream


def _escape(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table with an apostrophe before each formula, and those formulas."""

    def escapes(values: Iterable[object]) -> dict[str, str]:
        return {v: f"'{v}" for v in values if isinstance(v, str) and _FORMULA.match(v)}

    table, found = table.copy(deep=False), escapes(table.columns)
    headings = dict(found)
    for name, column in table.items():
        if column.dtype.kind == "O" and (formulas := escapes(column.unique().tolist())):
            table[name] = column.map(formulas).fillna(column)
            found |= formulas
    return table.rename(columns=headings), list(found)
