"""Workbooks: xlsx, xlsb, xls and ods."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import InputError, did_you_mean, listed, note
from ...tables.names import is_position, name_key
from ...tables.notation.inference import Marks
from ...tables.notation.numbers import Percentage
from ...tables.notation.values import as_text
from .header import HEAD_ROWS, find_layout
from .options import ReadOptions
from .raw import RawTable


def open_excel(file: BinaryIO, wanted: Sequence[str], options: ReadOptions) -> RawTable:
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheet = _choose_sheet(book, wanted, options)
        rows: list[list[Any]] = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
        for row, column in _percent_cells(file, sheet):
            if row < len(rows) and column < len(rows[row]) and type(rows[row][column]) is float:
                rows[row][column] = Percentage(f"{rows[row][column] * 100:.15g}%")
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        raise InputError(
            f"Cannot open this as a workbook ({error}). If it is a zip archive, unpack it; if it "
            "has a password, save a copy without."
        ) from None
    rows = _trimmed(rows, options)
    layout = find_layout([list(map(as_text, row)) for row in rows[:HEAD_ROWS]], wanted, options)
    # Stored numbers stay numbers, so that no decimal mark is ever guessed for them.
    columns = dict(
        zip(layout.names, zip(*rows[layout.first_data_row :], strict=True), strict=False)
    )
    frame = pd.DataFrame({name: _column(cells) for name, cells in columns.items()})
    marks = Marks({name: cells[:HEAD_ROWS] for name, cells in columns.items()})
    return RawTable(
        layout.names, lambda *_: iter([frame]), marks, layout.text, options.header is False
    )


def _column(cells: Sequence[Any]) -> pd.Series:
    values = [
        int(c) if type(c) is float and c.is_integer() and abs(c) < 2**63 else c for c in cells
    ]
    if all(type(value) in (int, float) or value == "" for value in values):
        return pd.Series([float("nan") if value == "" else value for value in values])
    return pd.Series([str(v) if type(v) is bool else v for v in values], dtype=object)


def _trimmed(rows: list[list[Any]], options: ReadOptions) -> list[list[Any]]:
    """A sheet's cells, without its empty rows and the empty columns to the left."""
    rows = rows[options.skip_rows or 0 :]
    starts = [next((i for i, c in enumerate(row) if str(c).strip()), None) for row in rows]
    margin = min((start for start in starts if start is not None), default=0)
    return [row[margin:] for row, start in zip(rows, starts, strict=True) if start is not None]


def _percent_cells(file: BinaryIO, sheet: str) -> Iterator[tuple[int, int]]:
    """The cells of an xlsx sheet that are shown as percentages, which calamine does not tell."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if not {"xl/styles.xml", "xl/workbook.xml"} <= set(archive.namelist()):
            return

        def elements(part: str, path: str) -> list[dict[str, str]]:
            found = ElementTree.fromstring(archive.read(f"xl/{part}")).iterfind(path)
            return [{re.sub("{.*}", "", k): v for k, v in each.items()} for each in found]

        codes = {"9": "%", "10": "%"}  # built in
        codes |= {f["numFmtId"]: f["formatCode"] for f in elements("styles.xml", "*/{*}numFmt")}
        percent = {key for key, code in codes.items() if "%" in re.sub(r'".*?"|\\.', "", code)}
        styles = enumerate(elements("styles.xml", "{*}cellXfs/{*}xf"))
        if not (numbers := [str(i) for i, style in styles if style.get("numFmtId") in percent]):
            return
        from openpyxl.utils import coordinate_to_tuple

        links = {s["name"]: s["id"] for s in elements("workbook.xml", "{*}sheets/{*}sheet")}
        parts = {r["Id"]: r["Target"] for r in elements("_rels/workbook.xml.rels", "*")}
        text = archive.read("xl/" + parts[links[sheet]].removeprefix("/xl/")).decode()
        for name in re.findall(
            rf'<(?:\w+:)?c(?=[^>]* s="(?:{"|".join(numbers)})")[^>]* r="(\w+)', text
        ):
            row, column = coordinate_to_tuple(name)
            yield row - 1, column - 1


def _choose_sheet(book: CalamineWorkbook, wanted: Sequence[str], options: ReadOptions) -> str:
    """The sheet asked for; or else the first visible one with the wanted names, or with a table."""
    tables = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets, asked = [sheet.name for sheet in tables], options.sheet
    if asked is not None:
        for sheet in sheets:
            if isinstance(asked, str) and name_key(sheet) == name_key(asked):
                return sheet
        if is_position(asked) and -len(sheets) <= int(asked) < len(sheets):
            return sheets[int(asked)]
        raise InputError(
            f"There is no sheet {asked!r}.{did_you_mean(asked, sheets)} "
            f"The sheets are {listed(sheets)}."
        )
    sheets = [sheet.name for sheet in tables if sheet.visible == SheetVisibleEnum.Visible] or sheets
    if len(sheets) == 1:
        return sheets[0]
    keys = {name_key(name) for name in wanted}

    def promise(sheet: str) -> tuple[int, bool, bool]:
        top = book.get_sheet_by_name(sheet).to_python(False, HEAD_ROWS + (options.skip_rows or 0))
        rows = [{name_key(as_text(cell)) for cell in row} - {""} for row in _trimmed(top, options)]
        hits = [len(keys & row) for row in rows]
        header = max(range(len(rows)), key=lambda i: (hits[i], len(rows[i])), default=0)
        # A codebook names the columns too, but below a header of its own.
        leads = any(hits) and all(len(above) < len(rows[header]) for above in rows[:header])
        return max(hits, default=0), leads, len(rows) > 1 and max(map(len, rows)) > 1

    chosen = max(sheets, key=promise)
    note(f"Read the sheet {chosen!r}, one of {listed(sheets)}. To choose another, pass --sheet.")
    return chosen
