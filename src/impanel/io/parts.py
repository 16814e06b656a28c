"""One table from all of its parts: a file, its sheets, several files, or a database's answer."""

from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from ..errors import InputError, listed, note
from ..table.names import match_names
from .database import open_database
from .formats import open_file
from .outputs import table_files
from .raw import RawTable, Request
from .rows import data_rows
from .source import Location, is_address, naming_errors, source_name


@contextmanager
def open_table(path: Location, request: Request) -> Iterator[RawTable]:
    """Open a table. Its chunks hold data rows alone, indexed by their position among all of them.

    Faults inside the block get the table's name.
    """
    with naming_errors(source_name(path)), closing(_parts(path, request)) as parts:
        first = next(parts)

        def chunks(as_typed: Collection[str], decimal: str) -> Iterator[pd.DataFrame]:
            count, marks = 0, set()
            for part in chain([first], parts):
                with naming_errors(part.place):
                    names = _shared_names(part, first)
                    marks.add(part.marks.decimal)
                    if marks >= {".", ","} and not request.options.decimal:
                        raise InputError(
                            "Some parts have decimal points and some decimal commas. Save them "
                            "all in one way."
                        )
                    typed = {own for own, name in names.items() if name in as_typed}
                    for frame in data_rows(part.chunks(typed, decimal), request.every_row):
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
        note(f"Read {len(files):,} files as one table: {listed(map(source_name, files), most=4)}.")
    for file in files:
        below = file.relative_to(root) if file.is_relative_to(root) else file
        place = "" if file == root else source_name(below)
        with naming_errors(place), closing(open_file(file, request)) as tables:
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
