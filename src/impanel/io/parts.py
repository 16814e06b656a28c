"""One table from all of its parts: a file, its sheets, several files, or a database's answer.

Repeated headers with their titles and a closing row of totals are left out.
"""

import gzip
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from ..errors import InputError, counted, listed, note, without_notes
from ..table.cells import as_text, tidy
from ..table.names import default_name, match_names, name_key
from ..table.notation.numbers import ColumnReadings, parse_number
from .database import is_address, open_database
from .date_orders import DateOrders
from .formats import open_file
from .header import is_title
from .outputs import TABLE_NAME, is_aside, listed_files
from .raw import FILE_WEIGHT, RawTable, Request

Location = str | PathLike[str] | Sequence[str | PathLike[str]]

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|合计|总计):?", re.IGNORECASE)
_COMPARED_ROWS = 1_000


@contextmanager
def open_table(path: Location, request: Request) -> Iterator[RawTable]:
    """Open a table. Its chunks hold data rows alone, indexed by their position among all of them.

    Faults inside the block get the table's name.
    """
    with _naming_errors(_source_name(path)), closing(_parts(path, request)) as parts:
        first = next(parts)

        def chunks(as_typed: Collection[str], decimal: str) -> Iterator[pd.DataFrame]:
            count, decimal_marks, options = 0, set(), request.options
            dropped = match_names(first.names, [*map(str, options.drop)]).values()
            orders = DateOrders(options.date_order, dropped, first.mixed_dates)
            for part in chain([first], parts):
                with _naming_errors(part.place):
                    names = _shared_names(part, first)
                    first.first_rows.append(count)
                    decimal_marks.add(part.decimals.mark)
                    if decimal_marks >= {".", ","} and not options.decimal:
                        raise InputError(
                            "Some parts have decimal points and some decimal commas. Save them "
                            "all in one way."
                        )
                    typed = {own for own, name in names.items() if name in as_typed}
                    for frame in _data_rows(part.chunks(typed, decimal), request.every_row):
                        frame = frame if part is first else frame.rename(columns=names)
                        frame = orders.aligned(frame, part.place, as_typed)
                        yield frame.set_axis(pd.RangeIndex(count, count := count + len(frame)))
            if not count:
                raise InputError("There are no data rows.")

        yield replace(first, chunks=chunks)


def _parts(path: Location, request: Request) -> Generator[RawTable]:
    """Each part in turn. Its file stays open until the next part is asked for."""
    if request.options.query is not None or is_address(path):
        with open_database(str(path), request) as table:
            yield table
        return
    if not (files := _table_files(path, request)):
        raise InputError("No file here holds a table.")
    root = Path(path if isinstance(path, str | PathLike) else "").expanduser()
    if len(files) > 1:
        note(f"Read {len(files):,} files as one table: {listed(map(_source_name, files), most=4)}.")
    for file in files:
        below = file.relative_to(root) if file.is_relative_to(root) else file
        place = "" if file == root else _source_name(below)
        with _naming_errors(place), closing(open_file(file, request)) as tables:
            for table in tables:
                whole = f"{place} {table.place}".strip()
                yield _with_partition(replace(table, place=whole), below)


def _table_files(path: Location, request: Request) -> list[Path]:
    """The files to read. A note names those of a folder that are passed over.

    A file that is not named like a table is a part if it has most of the others' columns.
    """
    found = listed_files(path)

    def may_be_part(file: Path) -> bool:
        if not (below := found[file]):
            return True
        # Beside sales.csv, sales.csv.bak is a copy, but sales.csv.1 is an older log.
        original = file.with_name(re.sub(r"(\.[^\W\d]\w*|~)$", "", file.name))
        is_copy = original != file and original in found and TABLE_NAME.fullmatch(original.name)
        return not (is_aside(below) or is_copy) and file.is_file() and file.stat().st_size > 0

    files = [*filter(may_be_part, found)]
    sure = [file for file in files if not found[file] or TABLE_NAME.fullmatch(file.name)]
    if doubtful := {file: _header(file, request) for file in {*files}.difference(sure)}:
        known = [_header(f, request) for f in sure[:1] if f.is_file()] or doubtful.values()
        wanted, counts = {*map(name_key, request.wanted)}, Counter(known)
        usual = max(
            counts, key=lambda names: (len(names & wanted), bool(names), counts[names], len(names))
        )
        files = [f for f in files if f not in doubtful or 2 * len(doubtful[f] & usual) > len(usual)]
    others = (found[file] for file in found.keys() - files)
    if named := sorted(str(f) for f in others if f and not any(p[0] == "." for p in f.parts)):
        note(
            f"Passed over {counted(len(named), 'file')} in the folder: {listed(named, most=20)}. "
            "To read one all the same, list the files, or give a pattern that matches them."
        )
    return files


def _header(file: Path, request: Request) -> frozenset[str]:
    """The keys of a file's columns, or none if it is no table."""
    tables = open_file(file, request)
    with suppress(InputError), _naming_errors(""), without_notes(), closing(tables):
        return frozenset(map(name_key, next(tables).names))
    return frozenset()


def _with_partition(table: RawTable, file: Path) -> RawTable:
    """The table with a column for each of its file's folders that is named like `year=2024`."""
    pairs = [map(unquote, folder.split("=", 1)) for folder in file.parent.parts if "=" in folder]
    cells = {name: cell.replace("__HIVE_DEFAULT_PARTITION__", "") for name, cell in pairs}
    cells = {name: cell for name, cell in cells.items() if name not in table.names}

    def chunks(*given: Any) -> Iterator[pd.DataFrame]:
        return (chunk.assign(**cells) for chunk in table.chunks(*given))

    return replace(table, names=[*table.names, *cells], chunks=chunks) if cells else table


def _shared_names(part: RawTable, first: RawTable) -> dict[str, str]:
    """For each of a part's columns, its name in the first part."""
    names = {own: name for name, own in match_names(part.names, first.names).items()}
    if odd := sorted({*part.names}.difference(names) | {*first.names}.difference(names.values())):
        raise InputError(
            f"This part and the first, {first.place}, do not both have {listed(odd)}. Give all "
            'parts the same columns, or choose some with a pattern such as "data/2024-*.csv".'
        )
    return names


def _source_name(path: Location) -> str:
    """What to call a table in a message or a report. It never shows a password."""
    if not isinstance(path, str | PathLike):
        return f"{_source_name(path[0])} and {len(path) - 1} more" if path else "The list"
    return (
        "The database" if is_address(path) else "Standard input" if str(path) == "-" else str(path)
    )


@contextmanager
def _naming_errors(name: str) -> Iterator[None]:
    """Turn each fault of reading into an `InputError` that starts with `name`, if there is one."""
    try:
        yield
        return
    except InputError as error:
        message = str(error)
    except FileNotFoundError:
        message = "There is no such file."
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "charmap").replace("charmap", "in one encoding")
        message = (
            f"Some of the text is not {encoding}. Name its encoding with --encoding, such as "
            "cp1252 or gbk."
        )
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        message = "The compressed file is damaged or cut short."
    except OSError as error:
        message = f"{error.strerror or error}."
    raise InputError(f"{name}: {message}" if name else message) from None


def _data_rows(chunks: Iterable[pd.DataFrame], every_row: bool) -> Iterator[pd.DataFrame]:
    """The data rows of one file or sheet. With `every_row`, totals count among them."""
    repeats, titles = 0, list[str]()
    for frame, following in pairwise(chain((chunk for chunk in chunks if len(chunk)), [None])):
        assert frame is not None
        if len(repeated := _repeated_headers(frame)):
            above = _titles(frame, repeated)
            titles += filter(None, above.values())
            frame, repeats = frame.drop(index=[*repeated, *above]), repeats + len(repeated)
        if following is None and _ends_in_totals(frame):
            done = "It is predicted all the same." if every_row else "It is skipped."
            note(f"The last row holds totals. {done}")
            frame = frame if every_row else frame.iloc[:-1]
        if len(frame):
            yield frame
    if repeats:
        also = f", and what stands above: {listed(titles)}" if titles else ""
        note(f"Skipped {counted(repeats, 'row')} where the header is repeated{also}.")


def concatenated(chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One frame, in which a column that is numbers in one chunk and text in another has both."""
    first, *rest = chunks
    return pd.concat([first, *rest]).fillna({FILE_WEIGHT: 1}) if rest else first


def _repeated_headers(frame: pd.DataFrame) -> pd.Index:
    named = [name for i, name in enumerate(frame) if name != default_name(i)]
    if len(named) < 2 or any(dtype.kind != "O" for dtype in frame.dtypes[named]):
        return frame.index[:0]
    folded = {name.casefold() for name in named}
    for name in named:
        spellings = [c for c in frame[name].unique() if tidy(as_text(c)).casefold() in folded]
        if (frame := frame[frame[name].isin(spellings)]).empty:
            return frame.index
    rows = {
        at: [tidy(as_text(c)).casefold() for c in row] for at, *row in frame[named].itertuples()
    }
    headers = {at: row for at, row in rows.items() if {*row} == folded}
    if moved := [row for row in headers.values() if row != [name.casefold() for name in named]]:
        raise InputError(
            f"The header is repeated with its columns in another order: {listed(moved[0])}. Give "
            "all blocks the same order, or put each in a file of its own."
        )
    return pd.Index(headers)


def _titles(frame: pd.DataFrame, headers: pd.Index) -> dict[Any, str]:
    """The titles and blank rows just above these repeated headers, by their index."""
    found = {}
    for start in frame.index.get_indexer(headers):
        for at in reversed(range(start)):
            row = ["" if pd.isna(cell) else tidy(as_text(cell)) for cell in frame.iloc[at]]
            if not is_title(row, frame.shape[1]):
                break
            found[frame.index[at]] = " ".join(row).strip()
    return found


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether the last row has a word like `Total`, and then numbers too large for a data row."""
    if len(frame) < 2 or isinstance(frame.iloc[:, 0].dtype, pd.SparseDtype):
        return False
    cells = {name: tidy(as_text(cell)) for name, cell in frame.iloc[-1].dropna().items()}
    word, *filled = [name for name, text in cells.items() if text] or [""]
    if not _TOTAL.fullmatch(cells.get(word, "")) or not all(parse_number(cells[n]) for n in filled):
        return False
    ends = ([*map(tidy, map(as_text, frame[name].tail(_COMPARED_ROWS)))] for name in filled)
    sizes = (np.nan_to_num(abs(np.fmin(*ColumnReadings.of(end)[:2]))) for end in ends)
    return any(size[-1] > 1.5 * size[:-1].max() for size in sizes)
