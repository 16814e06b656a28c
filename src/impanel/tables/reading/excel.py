"""Workbooks: xlsx, xlsb, xls and ods."""

import io
from collections.abc import Sequence

import pandas as pd

from ...errors import InputError, did_you_mean, listed, note
from .header import HEAD_ROWS, find_layout
from .names import is_position, name_key
from .numbers import decimal_mark
from .options import ReadOptions
from .raw import RawTable, as_text


def open_excel(data: bytes, wanted: Sequence[str], options: ReadOptions) -> RawTable:
    try:
        with pd.ExcelFile(io.BytesIO(data), engine="calamine") as book:
            grid = _grid(book, _choose_sheet(book, wanted, options), options)
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        raise InputError(
            f"Cannot open this as a workbook ({error}). If it is a zip archive, unpack it; if it "
            "has a password, save a copy without."
        ) from None
    head = [[as_text(cell) for cell in row] for row in grid.head(HEAD_ROWS).to_numpy()]
    layout = find_layout(head, wanted, options)
    body = grid.iloc[layout.first_data_row :, : len(layout.names)].set_axis(layout.names, axis=1)
    # Stored numbers stay numbers, so that no decimal mark is ever guessed for them.
    body = body.map(lambda cell: cell if type(cell) in (int, float) else as_text(cell))
    return RawTable(
        layout.names,
        lambda as_typed: iter([body]),
        options.decimal or decimal_mark(body.head(HEAD_ROWS).to_numpy().T),
        headerless=options.header is False,
    )


def _grid(
    book: pd.ExcelFile, sheet: str, options: ReadOptions, rows: int | None = None
) -> pd.DataFrame:
    """A sheet's cells, without its empty rows and the empty columns to the left."""
    grid = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False, nrows=rows)
    grid = grid.iloc[options.skip_rows or 0 :].astype(object)
    grid = grid.where(grid.notna(), "")
    filled = grid.map(lambda cell: not isinstance(cell, str) or bool(cell.strip())).astype(bool)
    return grid.loc[filled.any(axis=1), filled.any().cummax()]


def _choose_sheet(book: pd.ExcelFile, wanted: Sequence[str], options: ReadOptions) -> str:
    """The sheet asked for; or else the first with the wanted names, or with anything on it."""
    sheets, asked = book.sheet_names, options.sheet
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
    if len(sheets) == 1:
        return sheets[0]
    keys = {name_key(name) for name in wanted}

    def promise(sheet: str) -> tuple[int, bool, bool]:
        top = _grid(book, sheet, options, HEAD_ROWS + (options.skip_rows or 0)).to_numpy()
        rows = [{name_key(as_text(cell)) for cell in row} - {""} for row in top]
        hits = [len(keys & row) for row in rows]
        header = max(range(len(rows)), key=lambda i: (hits[i], len(rows[i])), default=0)
        # A codebook names the columns too, but below a header of its own.
        leads = any(hits) and all(len(above) < len(rows[header]) for above in rows[:header])
        return max(hits, default=0), leads, min(top.shape) > 1

    chosen = max(sheets, key=promise)
    note(f"Read the sheet {chosen!r}, one of {listed(sheets)}. To choose another, pass --sheet.")
    return chosen
