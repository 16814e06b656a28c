"""The related tables as the user gives them, and their events as arrays of numbers and codes."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.parallel import row_blocks, track
from ..errors import InputError, keeping_notes, listed, note, without_notes
from ..io.database import is_address
from ..io.for_model import read_events
from ..io.options import ReadOptions
from ..io.sources import is_path, whole_table
from ..io.training import read_training_file
from ..screening.identifiers import is_headed_as_key
from ..table.names import match_names, name_key
from ..table.schema import refuse_repeated
from .codes import NO_CODE, codes_of, first_spellings, refuse_rounded
from .recipe import TIME, Recipe, Related

Events = dict[str, Any]  # an array for each column

HEAD_ROWS = 1_000_000  # which show a table's types and links. A table of fewer is read only once
_SHARED_OPTIONS = ("sep", "encoding", "decimal", "na", "date_order")
_DATABASES = (".db", ".sqlite", ".sqlite3")
_ENDINGS = re.compile(r"(\.\w{2,7})?(\.(gz|bz2|xz|zip|zst))?$", re.IGNORECASE)
_NAMED = re.compile(r"([\w -]+)=(.+)")


class RelatedSource:
    def __init__(self, name: str, given: Any, options: ReadOptions) -> None:
        """`options` are the main table's, of which some say how the user's files are written."""
        self.name, self._given, self._frame = name, given, None
        self.cells: dict[str, list[pd.Series]] = {}  # the different ones of an undated table
        dropped = [one[len(name) + 1 :] for one in drops_in(options, [name])]
        shared = {one: getattr(options, one) for one in _SHARED_OPTIONS}
        self._options = ReadOptions(**shared, drop=dropped)
        if not is_path(given):
            try:
                self._frame = whole_table(_with_index(given), ReadOptions(drop=dropped))
                self._frame = self._frame.rename(columns=str)
                refuse_repeated([*self._frame])
            except InputError as error:
                raise InputError(f"In the related table {name!r}: {error}") from None
        elif isinstance(given, str | os.PathLike):
            self._given, part = _file_and_part(str(given))
            if is_address(self._given) or self._given.lower().endswith(_DATABASES):
                if not re.fullmatch(r"\w+(\.\w+)?", part := part or name):
                    raise InputError(f"{part!r} is no plain name of a table. Make a view of it.")
                self._options = replace(self._options, query=f"SELECT * FROM {part}")
            elif part:
                self._options = replace(self._options, sheet=part)

    @cached_property
    def head(self) -> pd.DataFrame:
        """The first rows, or all, with the types that their own cells show."""
        if self._frame is None:
            with without_notes(), keeping_notes() as notes:
                head = read_training_file(self._given, None, self._options, most_rows=HEAD_ROWS)[0]
            keys = tuple(f"Read column {name!r} as text" for name in head if is_headed_as_key(name))
            for text in (text for text in notes if not text.startswith(keys)):
                note(f"In {self.name!r}: {text}")
            self._frame = head if len(head) < HEAD_ROWS else None
            return head
        return self._frame.head(HEAD_ROWS)

    def chunks(self, table: Related, is_exact: bool) -> Iterator[Events]:
        """The table's own columns, with times as days."""
        if (frame := self._frame) is None:
            frames = read_events(self._given, table.schema, self._options, table.codes, is_exact)
        else:
            found = match_names(list(frame), wanted := [*table.schema.names, *table.codes])
            if absent := [name for name in wanted if name not in found]:
                raise InputError(f"The related table {self.name!r} lacks {listed(absent)}.")
            frame = frame[[*found.values()]].set_axis(wanted, axis=1)
            frames = (frame.iloc[rows] for rows in row_blocks(len(frame), HEAD_ROWS))
        self.cells = {} if table.is_dated else {name: [] for name in table.codes}
        for chunk in frames:
            for name, parts in self.cells.items():
                if sum(map(len, parts)) < HEAD_ROWS:
                    parts.append(chunk[name].drop_duplicates().astype(object))
            for name in table.keys.intersection(table.codes):
                refuse_rounded(chunk[name], repr(self.name))
            events = {name: codes_of(chunk[name], is_exact) for name in table.codes}
            if len(table.schema):
                numbers = table.schema.encode(chunk)
                events |= dict(zip(table.schema.names, numbers.matrix.T, strict=True))
                for name, clock in table.dates.items():
                    times = clock.times(numbers)
                    if shift := table.shifts.get(name):  # rounded, so that midnight stays whole
                        times = np.round(86_400e3 * (times + shift)) / 86_400e3
                    events[name] = np.where(np.isnan(events[name]), np.nan, times)
            yield events | {TIME: events.get(table.clock or TIME, np.full(len(chunk), -np.inf))}


def _with_index(table: Any) -> Any:
    """A frame's index of dates or of named keys is one of its columns."""
    if not isinstance(table, pd.DataFrame):
        return table
    index = table.index
    is_meant = any(index.names) or isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
    return table.reset_index() if is_meant and not {*index.names} & {*table} else table


def drops_in(options: ReadOptions, names: list[str]) -> list[str]:
    """Those of the columns to drop that are written as TABLE.COLUMN."""
    starts = tuple(f"{name.casefold()}." for name in names)
    return [one for one in listed_drops(options) if str(one).casefold().startswith(starts)]


def listed_drops(options: ReadOptions) -> list[Any]:
    """One by one, where an item lists some that may be of different tables."""
    lists = (
        one.split(",") if isinstance(one, str) and "." in one else [one] for one in options.drop
    )
    return [one.strip() if isinstance(one, str) else one for some in lists for one in some]


def _file_and_part(text: str) -> tuple[str, str]:
    """`shop.db#invoices` names a database's table, and `shop.xlsx#Invoices` a sheet."""
    file, _, part = text.rpartition("#")
    return (file, part) if file and "@" not in part and not os.access(text, os.F_OK) else (text, "")


def related_sources(related: Any, options: ReadOptions) -> dict[str, RelatedSource]:
    """From a dict by name, or from paths that are named by their stems or as NAME=PATH."""
    if isinstance(related, Mapping):
        pairs = [(str(name), given) for name, given in related.items()]
    else:
        pairs = [*map(_named, related if isinstance(related, list | tuple) else [related])]
    if len({name_key(name) for name, _ in pairs}) < len(pairs):
        raise InputError(
            f"The related tables {listed(name for name, _ in pairs)} need different names. Give "
            "each as NAME=FILE (in Python, as a dict)."
        )
    return {name: RelatedSource(name, given, options) for name, given in pairs}


def _named(given: Any) -> tuple[str, Any]:
    if not isinstance(given, str | os.PathLike):
        raise InputError("Name each related frame, as in related={'invoices': frame}.")
    if not os.access(text := str(given), os.F_OK) and (named := _NAMED.fullmatch(text)):
        return named[1].strip(), named[2]
    file, part = _file_and_part(text)
    if not part and (is_address(file) or file.lower().endswith(_DATABASES)):
        raise InputError("Name the database's table after a #, as in --related shop.db#invoices.")
    stem = re.sub(r"[-_ ]*[*?[].*", "", _ENDINGS.sub("", Path(file).name, count=1))  # of a pattern
    return part.rpartition(".")[2] or stem or Path(file).resolve().parent.name, text


def paths_of(related: Any) -> list[Any]:
    """The files among them, which no output may overwrite."""
    given = [*related.values()] if isinstance(related, Mapping) else related
    given = given if isinstance(given, list | tuple) else [given]
    return [_file_and_part(str(_named(one)[1]))[0] for one in given if _is_a_file(one)]


def _is_a_file(given: Any) -> bool:
    return (
        isinstance(given, str | os.PathLike)
        and not str(given).lower().endswith(_DATABASES)
        and not is_address(given)
    )


def as_in_recipe(sources: dict[str, RelatedSource], recipe: Recipe) -> dict[str, RelatedSource]:
    """Under the recipe's names. `invoices-2025` may stand for `invoices`."""
    names = [table.name for table in recipe.tables]
    found = match_names(list(sources), names)
    for name in sorted({*names} - {*found}, key=len, reverse=True):
        spare = [one for one in sources if one not in found.values()]
        if len(alike := [one for one in spare if name_key(name) in name_key(one)]) == 1:
            found[name] = alike[0]
    if absent := [name for name in names if name not in found]:
        raise InputError(
            f"The model needs the related table{'s' * (len(absent) > 1)} {listed(absent)}. Give "
            f"each with --related, as in --related {absent[0]}=FILE (in Python, related=)."
        )
    if spare := [one for one in sources if one not in found.values()]:
        raise InputError(
            f"The model was fitted without {listed(spare)}. Leave it out, or fit again."
        )
    return {name: sources[given] for name, given in found.items()}


class EventReader:
    """Gives each table's events with what they take from other tables.

    Small tables are kept. Given `files`, large ones wait in a temporary one, and are parsed once.
    """

    def __init__(
        self, sources: dict[str, RelatedSource], recipe: Recipe, files: ExitStack | None = None
    ) -> None:
        self._sources, self._recipe, self._files = sources, recipe, files
        self._kept: dict[str, list[Events | Path]] = {}

    def chunks(self, name: str) -> Iterator[Events]:
        if name in self._kept:
            yield from (_loaded(one) if isinstance(one, Path) else one for one in self._kept[name])
            return
        table, n_rows, folder = self._recipe[name], 0, None
        kept: list[Events | Path] = []
        parents = [self._by_key(join.table, join.key, join.taken) for join in table.joins]
        chunks = self._sources[name].chunks(table, self._recipe.is_exact)
        for events in track(chunks, f"Reading {name}"):
            for join, (keys, parent) in zip(table.joins, parents, strict=True):
                places = keys.get_indexer(events[join.column])
                events |= {join.name_of(one): _taken(parent[one], places) for one in join.taken}
                if self._recipe[join.table].is_dated:
                    events[TIME] = np.maximum(events[TIME], _taken(parent[TIME], places))
            n_rows += len(events[TIME])
            if n_rows <= HEAD_ROWS:
                kept.append(events)
            elif self._files is not None:
                folder = folder or Path(self._files.enter_context(TemporaryDirectory()))
                kept.append(_saved(events, folder / str(len(kept))))
            yield events
        if n_rows <= HEAD_ROWS or folder:
            self._kept[name] = kept

    def categories(self, name: str) -> dict[str, list[str]]:
        """The categories of an undated table that has been read, each in its first spelling."""
        return {
            column: [*first_spellings(pd.concat(parts), self._recipe.is_exact).values()]
            for column, parts in self._sources[name].cells.items()
        }

    def _by_key(self, name: str, key: str, taken: list[str]) -> tuple[pd.Index, Events]:
        wanted = (key, TIME, *taken)
        with without_notes():
            events = concatenated(
                [{one: part[one] for one in wanted} for part in self.chunks(name)]
            )
        events = of_rows(events, events[key] != NO_CODE)
        if not (keys := pd.Index(events[key])).is_unique:
            raise InputError(
                f"Another table is joined to {name!r} by {key!r}, but some of its values have "
                "several rows. Keep one row for each."
            )
        return keys, events


def _saved(events: Events, path: Path) -> Path:
    with path.open("wb") as file:
        np.savez(file, np.array([*events], dtype=str), *events.values())
    return path


def _loaded(path: Path) -> Events:
    with np.load(path) as arrays:
        names, *columns = arrays.values()
    return dict(zip(names.tolist(), columns, strict=True))


def _taken(values: Any, places: Any) -> Any:
    return np.append(values, np.nan if values.dtype.kind == "f" else NO_CODE)[places]


def of_rows(events: Events, rows: Any) -> Events:
    return {name: values[rows] for name, values in events.items()}


def concatenated(parts: list[Events]) -> Events:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
