"""One table from all of its parts: a file, its sheets, several files, or a database's answer.

Repeated headers and a closing row of totals are left out.
"""

import gzip
import re
import zlib
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from ..errors import InputError, counted, listed, note
from ..table.cells import as_text, tidy
from ..table.names import default_name, match_names
from ..table.notation.numbers import ColumnReadings, parse_number
from .database import is_address, open_database
from .formats import open_file
from .outputs import table_files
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
            count, decimal_marks = 0, set()
            for part in chain([first], parts):
                with _naming_errors(part.place):
                    names = _shared_names(part, first)
                    first.first_rows.append(count)
                    decimal_marks.add(part.decimals.mark)
                    if decimal_marks >= {".", ","} and not request.options.decimal:
                        raise InputError(
                            "Some parts have decimal points and some decimal commas. Save them "
                            "all in one way."
                        )
                    typed = {own for own, name in names.items() if name in as_typed}
                    for frame in _data_rows(part.chunks(typed, decimal), request.every_row):
                        frame = frame if part is first else frame.rename(columns=names)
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
    if not (files := table_files(path)):
        raise InputError("No file here holds a table.")
    root = Path(path if isinstance(path, str | PathLike) else "").expanduser()
    if len(files) > 1:
        note(f"Read {len(files):,} files as one table: {listed(map(_source_name, files), most=4)}.")
    for file in files:
        below = file.relative_to(root) if file.is_relative_to(root) else file
        place = "" if file == root else _source_name(below)
        with _naming_errors(place), closing(open_file(file, request)) as tables:
            for table in tables:
                yield _with_partition(replace(table, place=place), below)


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
    except (EOFError, gzip.BadGzipFile, zlib.error):
        message = "The gzip file is damaged or cut short."
    except OSError as error:
        message = f"{error.strerror or error}."
    raise InputError(f"{name}: {message}" if name else message) from None


def _data_rows(chunks: Iterable[pd.DataFrame], every_row: bool) -> Iterator[pd.DataFrame]:
    """The data rows of one file or sheet. With `every_row`, totals count among them."""
    repeats = 0
    for frame, following in pairwise(chain((chunk for chunk in chunks if len(chunk)), [None])):
        assert frame is not None
        if len(repeated := _repeated_headers(frame)):
            frame, repeats = frame.drop(index=repeated), repeats + len(repeated)
        if following is None and _ends_in_totals(frame):
            done = "It is predicted all the same." if every_row else "It is skipped."
            note(f"The last row holds totals. {done}")
            frame = frame if every_row else frame.iloc[:-1]
        if len(frame):
            yield frame
    if repeats:
        note(f"Skipped {counted(repeats, 'row')} where the header is repeated.")


def concatenated(chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One frame, in which a column that is numbers in one chunk and text in another has both."""
    first, *rest = chunks
    return pd.concat([first, *rest]).fillna({FILE_WEIGHT: 1}) if rest else first


def _repeated_headers(frame: pd.DataFrame) -> pd.Index:
    named = [name for i, name in enumerate(frame) if name != default_name(i)]
    if len(named) < 2 or any(dtype.kind != "O" for dtype in frame.dtypes[named]):
        return frame.index[:0]
    for name in named:
        spellings = [cell for cell in frame[name].unique() if tidy(as_text(cell)) == name]
        if (frame := frame[frame[name].isin(spellings)]).empty:
            break
    return frame.index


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
