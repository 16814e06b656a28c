"""Workbooks: xlsx, xlsb, xls and ods.

calamine reads the cells. Percent formats, and the merged cells of ods, come from the XML or
from xlrd.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, BinaryIO
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import InputError, did_you_mean, listed, note, without_notes
from ..table.cells import as_text
from ..table.names import is_position, match_names, name_key
from ..table.notation.numbers import DecimalEvidence, Percentage
from .header import HEAD_ROWS, PREAMBLE_ROWS, find_layout, note_preamble, preamble_length
from .raw import RawTable, Request, stored_column

Cells = list[list[Any]]

Span = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cell
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PREAMBLE_CELLS = 100_000
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
# In a number format: quoted text, a bracket, and the character after \, _ (padding) or * (filling).
_LITERAL = re.compile(r'".*?"|\[.*?\]|[\\_*].')


def open_excel(file: BinaryIO, request: Request) -> list[RawTable]:
    """The sheet that holds the table, and the other visible ones that have the same header."""
    try:
        book, ods = CalamineWorkbook.from_filelike(file), _is_ods(file)
        names = _sheet_names(book, request)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=not ods) for name in names}
        same = _same_table(sheets, request) if len(sheets) > 1 else [*sheets]
        cells = {name: _cells(file, sheets[name]) for name in same}
        merged = {n: _merged_in_ods(file, n) if ods else sheets[n].merged_cell_ranges for n in same}
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        raise InputError(
            f"Cannot open this as a workbook ({error}). If it has a password, save a copy without."
        ) from None
    if len(sheets) > 1:
        which = f"sheets {listed(same)} as one table" if same[1:] else f"sheet {same[0]!r}"
        others = f", but not {listed(n for n in sheets if n not in same)}" * (same != [*sheets])
        note(f"Read the {which}{others}. To choose one, pass --sheet.")
    tables = {name: _table(cells[name], merged[name], request) for name in same}
    return [replace(t, place=f"sheet {n!r}") if same[1:] else t for n, t in tables.items()]


def _cells(file: BinaryIO, sheet: CalamineSheet) -> Cells:
    rows: Cells = sheet.to_python(skip_empty_area=False)
    for row, column in _percent_cells(file, sheet.name):
        if row < len(rows) and column < len(rows[row]) and type(rows[row][column]) is float:
            rows[row][column] = Percentage(f"{rows[row][column] * 100:.15g}%")
    return rows


def _filled(rows: Cells, request: Request) -> tuple[list[int], int, list[list[str]]]:
    """The rows that are not blank, the first column that is not, and the first rows' text."""
    texts = (
        [
            [*map(as_text, row)]
            for row in rows[: min(PREAMBLE_ROWS, _PREAMBLE_CELLS // len(rows[0]))]
        ]
        if rows
        else []
    )
    if preamble := preamble_length(texts, request):
        note_preamble(preamble)
    starts = {
        i: next((at for at, cell in enumerate(row) if str(cell).strip()), None)
        for i, row in enumerate(rows)
        if i >= (request.options.skip_rows or preamble or 0)
    }
    filled = {i: start for i, start in starts.items() if start is not None}
    places, margin = [*filled], min(filled.values(), default=0)
    return places, margin, [[*map(as_text, rows[i][margin:])] for i in places[:HEAD_ROWS]]


def _table(rows: Cells, merged: list[Span], request: Request) -> RawTable:
    places, margin, top = _filled(rows, request)
    layout = find_layout(top, request)
    first = places[layout.first_data_row - 1] + 1 if layout.first_data_row else places[0]
    kept = set(places)
    # Copy each merged cell over its span. Go from the bottom and fill only blanks, because pandas
    # writes spans that reach too far in ods.
    for (upper, left), (lower, right) in sorted(merged, reverse=True):
        # A cell that spans the whole table is a heading or a footnote.
        if first <= upper < len(rows) and (left >= right or right - left < len(layout.names) - 1):
            for i, row in enumerate(rows[upper : lower + 1], upper):
                own = row[left : right + 1]
                row[left : right + 1] = [rows[upper][left] if cell == "" else cell for cell in own]
                kept |= {i} if upper in kept else set()
    data = (rows[i][margin:] for i in range(first, len(rows)) if request.every_row or i in kept)
    columns = dict(zip(layout.names, zip(*data, strict=True), strict=False))
    frame = pd.DataFrame({name: stored_column(cells) for name, cells in columns.items()})
    decimals = DecimalEvidence({name: cells[:HEAD_ROWS] for name, cells in columns.items()})
    headerless = request.options.header is False
    return RawTable(layout.names, lambda *_: iter([frame]), decimals, layout.text, headerless)


def _sheet_names(book: CalamineWorkbook, request: Request) -> list[str]:
    """The sheet that is asked for, or else the visible ones."""
    tables = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names, asked = [sheet.name for sheet in tables], request.options.sheet
    if asked is None:
        return [s.name for s in tables if s.visible == SheetVisibleEnum.Visible] or names
    if isinstance(asked, str) and (found := match_names(names, [asked])):
        return [found[asked]]
    if is_position(asked) and -len(names) <= int(asked) < len(names):
        return [names[int(asked)]]
    raise InputError(
        f"There is no sheet {asked!r}.{did_you_mean(asked, names)} The sheets are {listed(names)}."
    )


def _same_table(sheets: dict[str, CalamineSheet], request: Request) -> list[str]:
    """The first sheet with the wanted columns, or with a table, and those that have its header."""
    keys, ranks, headers = {*map(name_key, request.wanted)}, {}, {}
    for name, sheet in sheets.items():
        rows = sheet.to_python(False, PREAMBLE_ROWS + (request.options.skip_rows or 0))
        try:
            with without_notes():
                top = _filled(rows, request)[2]
                layout = find_layout(top, request)
            names, above = layout.names, top[: layout.first_data_row][:-1]
        except InputError:  # it is raised again if this sheet is chosen
            names, above = top[0] if top else [], []
        header = headers[name] = {*map(name_key, names)}
        # A codebook names the columns too, but below a header of its own.
        leads = all(sum(map(bool, row)) < len(header) for row in above)
        ranks[name] = len(keys & header), leads, len(top) > 1 and len(header) > 1
    chosen = max(ranks, key=ranks.__getitem__)
    same = [name for name in sheets if headers[name] == headers[chosen]]
    return [chosen] if request.options.header is False else same


def _is_ods(file: BinaryIO) -> bool:
    return "content.xml" in _archive_names(file)


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_ODS}number-{what}", 1)), 1)


def _ods_cells(file: BinaryIO, sheet: str, sign: bytes) -> Iterator[tuple[range, range, Any]]:
    """Each cell's rows, columns and XML. There are none if the file lacks the `sign`."""
    if sign not in (content := zipfile.Path(file, "content.xml").read_bytes()):
        return
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    table = next(table for table in tables if table.get(f"{_ODS}name") == sheet)
    upper = 0
    for row in table.iter(f"{_ODS}table-row"):
        rows, left = range(upper, upper := upper + _count(row, "rows-repeated")), 0
        for cell in row:
            yield rows, range(left, left := left + _count(cell, "columns-repeated")), cell


def _merged_in_ods(file: BinaryIO, sheet: str) -> list[Span]:
    spans = []
    for rows, columns, cell in _ods_cells(file, sheet, b"-spanned="):
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            spans.append(((rows[0], columns[0]), (rows[0] + height - 1, columns[0] + width - 1)))
    return spans


def _percent_cells(file: BinaryIO, sheet: str) -> Iterator[tuple[int, int]]:
    """The cells of a sheet that are shown as percentages."""
    file.seek(0)
    if file.read(2) != b"PK":
        yield from _percent_in_xls(file, sheet)
    elif _is_ods(file):
        for rows, columns, cell in _ods_cells(file, sheet, b'"percentage"'):
            yield from product(rows, columns) if cell.get(_ODS_TYPE) == "percentage" else ()
    elif {"xl/styles.xml", "xl/workbook.xml"} <= _archive_names(file):
        yield from _percent_in_xlsx(file, sheet)


def _is_percent(code: str) -> bool:
    return "%" in _LITERAL.sub("", code)


def _percent_in_xls(file: BinaryIO, sheet: str) -> Iterator[tuple[int, int]]:
    import xlrd

    file.seek(0)
    book = xlrd.open_workbook(
        file_contents=file.read(),
        formatting_info=True,
        on_demand=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    percent = {key for key, form in book.format_map.items() if _is_percent(form.format_str or "")}
    if styles := {i for i, style in enumerate(book.xf_list) if style.format_key in percent}:
        cells = book.sheet_by_name(sheet)
        places = product(range(cells.nrows), range(cells.ncols))
        yield from (place for place in places if cells.cell_xf_index(*place) in styles)


def _percent_in_xlsx(file: BinaryIO, sheet: str) -> Iterator[tuple[int, int]]:
    folder = zipfile.Path(file, "xl/")

    def elements(part: str, path: str) -> list[dict[str, str]]:
        found = ElementTree.fromstring((folder / part).read_bytes()).iterfind(path)
        return [{re.sub("{.*}", "", k): v for k, v in each.items()} for each in found]

    codes = {"9": "%", "10": "%"}  # built in
    codes |= {f["numFmtId"]: f["formatCode"] for f in elements("styles.xml", "*/{*}numFmt")}
    percent = {key for key, code in codes.items() if _is_percent(code)}
    styles = enumerate(elements("styles.xml", "{*}cellXfs/{*}xf"))
    if not (numbers := [str(i) for i, style in styles if style.get("numFmtId") in percent]):
        return
    from openpyxl.utils import coordinate_to_tuple

    links = {s["name"]: s["id"] for s in elements("workbook.xml", "{*}sheets/{*}sheet")}
    parts = {r["Id"]: r["Target"] for r in elements("_rels/workbook.xml.rels", "*")}
    text = (folder / parts[links[sheet]].removeprefix("/xl/")).read_bytes().decode()
    for name in re.findall(
        rf'<(?:\w+:)?c(?=[^>]* s="(?:{"|".join(numbers)})")[^>]* r="(\w+)', text
    ):
        row, column = coordinate_to_tuple(name)
        yield row - 1, column - 1


def _archive_names(file: BinaryIO) -> set[str]:
    return set(zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else ())
