"""Tables written as CSV, a workbook or Parquet, a chunk at a time. Users' text stays text."""

import gzip
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from importlib.util import find_spec
from itertools import chain
from math import isinf
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from ..errors import InputError, note
from ..table.cells import BINARY, hexadecimal
from .outputs import naming_failures, printable, replacing

T = TypeVar("T")

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's

# A signed number is no formula, and neither are labels such as + and --. A phone number such as
# +4930123456 or +1.555.0100 counts as one, since a spreadsheet would drop its + and round it.
_PHONE_NUMBER = r"\+(?:\d{7}|\d+\.\d+\.)[\d.]*\s*\Z"
_SIGNED_NUMBER = r"[-+]+(?:[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?)?\s*\Z"
_FORMULA = re.compile(rf"\s*(?:{_PHONE_NUMBER}|(?!{_SIGNED_NUMBER})[-+=@－＋＝＠])")
_QUOTED_OR_ROW_END = re.compile('("[^"]*")|\r\n')
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_OTHER_FORMATS = re.compile(
    r"(\.(xls[bm]?|ods|arff|json|tsv|feather|zip|bz2|xz|zst)(\.gz)?|\.(xlsx|parquet)\.gz)$", re.I
)


def write_table(chunks: Iterable[pd.DataFrame], path: Path | None, *, raw: bool = False) -> None:
    """Write to `path` in the format of its suffix, or to standard output as CSV.

    `path` changes only if every chunk arrives. `raw` leaves formulas in CSV unescaped.
    """
    if path is None:
        with naming_failures("standard output"):
            for text in _csv_pieces(chunks, raw):
                sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
            sys.stdout.buffer.flush()
        return
    check_table_name(path)
    with replacing(path, "table") as draft:
        if (suffix := path.suffix.lower()) == ".xlsx":
            _write_workbook(map(_without_bytes, within_row_limit(chunks, path)), draft, path.name)
        elif suffix == ".parquet":
            _write_parquet(iter(chunks), draft)
        else:
            with (
                draft.open("wb") as file,
                gzip.GzipFile(path.name, "wb", fileobj=file) if suffix == ".gz" else file as stream,
            ):
                stream.writelines(map(str.encode, _csv_pieces(chunks, raw)))


def check_table_name(path: Path | None) -> None:
    """Refuse, before any long work, a name that promises a format which cannot be written."""
    if path is None:
        return
    if _OTHER_FORMATS.search(path.name):
        raise InputError(
            f"The output is CSV, a workbook or Parquet, so name it "
            f"{_OTHER_FORMATS.sub('.csv', str(path))}, or end it in .csv.gz, .xlsx or .parquet."
        )
    if path.suffix.lower() == ".parquet" and not find_spec("pyarrow"):
        raise InputError("Writing Parquet needs pyarrow: pip install pyarrow.")


def _without_bytes(table: pd.DataFrame, but: Collection[str] = ()) -> pd.DataFrame:
    """The table with its binary cells as text, except in the columns `but`."""
    table = table.copy(deep=False)
    for name, column in table.items():
        may_hold = column.dtype.kind in "OS" and column.dtype != "str" and name not in but
        if may_hold and any(isinstance(cell, BINARY) for cell in column):
            cells = [hexadecimal(bytes(c)) if isinstance(c, BINARY) else c for c in column]
            table[name] = pd.Series(cells, column.index, object)
    return table


def escape_formulas(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table with an apostrophe before what a spreadsheet would run, and those formulas."""

    def escapes(values: Iterable[object]) -> dict[str, str]:
        return {v: f"'{v}" for v in values if isinstance(v, str) and _FORMULA.match(v)}

    table, found = table.copy(deep=False), escapes(table.columns)
    headings = dict(found)
    for name, column in table.items():
        if column.dtype.kind == "O" and (formulas := escapes(column.unique().tolist())):
            table[name] = column.astype(object).map(formulas).fillna(column)
            found |= formulas
    return table.rename(columns=headings), list(found)


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    """The table as CSV, whose rows end in a line feed on every system."""
    # Python spells a float as NumPy does, and in less time.
    table = table.astype({name: object for name, kind in table.dtypes.items() if kind == "float64"})
    text = table.to_csv(index=False, header=header, lineterminator="\n")
    if "\r" not in text:
        return text
    # Before Python 3.13, a cell with a carriage return is quoted only if rows end in one.
    text = table.to_csv(index=False, header=header, lineterminator="\r\n")
    return _QUOTED_OR_ROW_END.sub(lambda found: found[1] or "\n", text)


def _csv_pieces(chunks: Iterable[pd.DataFrame], raw: bool) -> Iterator[str]:
    escaped: list[str] = []
    for number, chunk in enumerate(map(_without_bytes, chunks)):
        if not raw:
            chunk, formulas = escape_formulas(chunk)
            escaped = escaped or formulas
        yield csv_text(chunk, header=not number)
    if escaped:
        note(
            f"Escaped text that a spreadsheet would run as a formula, such as {escaped[0]!r}, "
            "with an apostrophe in front. Write a workbook (.xlsx) to have the text as it is, or "
            "pass --raw."
        )


def _check_sheet(count: int, most: int, what: str, name: str) -> None:
    if count > most:
        raise InputError(
            f"A workbook holds at most {most:,} {what}, and {name} would have more. "
            "End the name in .csv or .parquet."
        )


def within_row_limit(
    chunks: Iterable[T], path: Path | None, length: Callable[[Any], int] = len
) -> Iterable[T]:
    """The chunks, all taken at once if `path` is a workbook, to refuse too many before any work."""
    if path is None or path.suffix.lower() != ".xlsx":
        return chunks
    taken, rows = [], 0
    for chunk in chunks:
        rows += length(chunk)
        _check_sheet(rows, MAX_SHEET_ROWS - 1, "rows below its header", path.name)
        taken.append(chunk)
    return taken


def _write_workbook(chunks: Iterator[pd.DataFrame], path: Path, name: str) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        rounded = type(value) is int and abs(value) >= 10**15  # Excel keeps 15 digits
        if not (isinstance(value, str) or rounded or (type(value) is float and isinf(value))):
            return value
        text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
        _check_sheet(len(text), MAX_CELL_CHARACTERS, "characters in a cell", name)
        written = WriteOnlyCell(sheet, text)
        written.data_type = "s"  # or =A1 is a formula, and #N/A an error
        return written

    book, first = Workbook(write_only=True), next(chunks)
    _check_sheet(first.shape[1], MAX_SHEET_COLUMNS, "columns", name)
    with closing(book.create_sheet("table")) as sheet:
        sheet.freeze_panes = "A2"
        sheet.append([cell(str(heading)) for heading in first])
        for chunk in chain([first], chunks):
            for row in chunk.astype(object).where(chunk.notna(), None).to_numpy():
                sheet.append([cell(value) for value in row])
    book.save(path)


def _write_parquet(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    first = next(chunks)
    # A column that is empty in the first chunk has no type yet. Only text can be so.
    schema = pyarrow.schema(
        field.with_type(pyarrow.string()) if field.type == pyarrow.null() else field
        for field in pyarrow.Schema.from_pandas(first, preserve_index=False)
    )
    binary = [field.name for field in schema if "binary" in str(field.type)]
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for chunk in chain([first], chunks):
            rows = _without_bytes(chunk, binary)
            writer.write_table(pyarrow.Table.from_pandas(rows, schema, preserve_index=False))
