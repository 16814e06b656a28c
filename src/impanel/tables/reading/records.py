"""Delimited text, record by record: slow, but it knows each record's line and length."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import clevercsv

from ...errors import InputError
from .header import Layout

SAMPLE_CHARS = 20_000
_SAMPLE_LINES = 100


@dataclass
class Dialect:
    """The keyword arguments that the `csv` module and pandas share."""

    delimiter: str
    quotechar: str
    escapechar: str | None
    skipinitialspace: bool = True

    @property
    def arguments(self) -> dict[str, Any]:
        return vars(self)


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]

    @property
    def blank(self) -> bool:
        return not any(map(str.strip, self.cells))


def detect_dialect(sample: str, sep: str | None) -> Dialect:
    whole_lines = sample[: sample.rfind("\n", 0, SAMPLE_CHARS) + 1 or SAMPLE_CHARS]
    top = "\n".join(whole_lines.replace("\0", "").split("\n")[:_SAMPLE_LINES])
    found = clevercsv.Detector().detect(top, delimiters=[sep] if sep else list(",;\t| "))
    if found is None and sep is None:
        raise InputError(
            "Cannot tell what separates the cells. Name it with --sep, as in --sep ';'."
        )
    return Dialect(
        sep or (found and found.delimiter) or ",",  # a single column has none
        # The sample may end before the first quoted cell.
        quotechar="'" if found and found.quotechar == "'" else '"',
        escapechar="\\" if found and found.escapechar == "\\" else None,
    )


def records(lines: Iterable[str], dialect: Dialect, first_line: int) -> Iterator[Record]:
    """The records of `lines`, blank ones too. It takes no more lines than it has yielded."""
    ran_out = False

    def watched() -> Iterator[str]:
        nonlocal ran_out
        yield from (line.replace("\0", "") for line in lines)
        ran_out = True

    reader = csv.reader(watched(), **dialect.arguments)
    line = first_line
    try:
        for cells in reader:
            if ran_out:
                raise csv.Error
            yield Record(line, first_line + reader.line_num - 1, cells)
            line = first_line + reader.line_num
    except csv.Error:
        raise InputError(
            f"Line {line} opens a quote that is never closed, or has a cell of over "
            f"{csv.field_size_limit():,} characters."
        ) from None


def checked_cells(record: Record, layout: Layout, dialect: Dialect) -> list[str]:
    """One cell for each column. Nobody can tell which cell a ragged row lacks or has too many."""
    cells, width = record.cells, len(layout.names)
    if len(cells) == width:
        return cells
    may_trail = len(cells) == layout.row_length or (dialect.delimiter == " " and len(cells) > width)
    if may_trail and not "".join(cells[width:]).strip():
        return cells[:width]
    remedy = (
        f"Put quotes around cells that hold {dialect.delimiter!r}"
        if len(cells) > width
        else "Complete or delete the line"
    )
    raise InputError(
        f"Line {record.line} has {len(cells)} cell{'s' * (len(cells) > 1)}, but the table has "
        f"{width} column{'s' * (width > 1)}. {remedy}. If the separator is not "
        f"{dialect.delimiter!r}, pass --sep; to pass over lines at the top, --skip-rows."
    )
