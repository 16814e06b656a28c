"""The events of some keys, in parts that each hold whole keys. Many events wait on the disk."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.parallel import stream_tasks, track
from .._runtime.types import Floats, Ints
from .codes import NO_CODE
from .recipe import TIME
from .sources import Events, concatenated, of_rows

KEY = "\0key"  # an event's place among the wanted keys
MOST_BYTES_HELD, _N_PARTS = 2**26, 64


class Partitions:
    """Only the `columns` of the events whose `column` is among `keys`. `files` ends their life."""

    def __init__(
        self,
        chunks: Iterable[Events],
        column: str,
        columns: list[str],
        keys: Ints,
        files: ExitStack,
    ) -> None:
        self._keys, self._files = pd.Index(pd.unique(keys[keys != NO_CODE])), files
        self._folder: Path | None = None
        self._held: list[Events] = []
        self.n_events = self.n_matched = self.n_undated = 0
        self.days = pd.Series(dtype=float)  # how many events each has, whatever their keys
        for events in chunks:
            places, times = self._keys.get_indexer(events[column]), events[TIME]
            self.n_events, self.n_matched = (
                self.n_events + len(times),
                self.n_matched + np.sum(places >= 0),
            )
            self.n_undated += np.isnan(times).sum()
            days = pd.Series(np.floor(times[np.isfinite(times)])).value_counts(sort=False)
            self.days = self.days.add(days, fill_value=0)
            wanted = {KEY: places} | {name: events[name] for name in (TIME, *columns)}
            self._held.append(of_rows(wanted, (places >= 0) & ~np.isnan(times)))
            if sum(one.nbytes for part in self._held for one in part.values()) > MOST_BYTES_HELD:
                self._write()
        self.days = self.days.sort_index()
        if self._folder is not None and self._held:
            self._write()

    def _write(self) -> None:
        folder = self._folder or Path(self._files.enter_context(TemporaryDirectory()))
        events, self._held, self._folder = concatenated(self._held), [], folder
        self._names = [*events]
        parts = (events[KEY] % _N_PARTS).astype(np.uint8)
        records = np.rec.fromarrays([*events.values()])[np.argsort(parts, kind="stable")]
        self._dtype, ends = records.dtype, np.bincount(parts, minlength=_N_PARTS).cumsum()
        for part, some in enumerate(np.split(records, ends[:-1])):
            with (folder / str(part)).open("ab") as file:
                some.tofile(file)

    def _read(self, part: int) -> Events:
        if self._folder is None:
            return concatenated(self._held)
        records = np.fromfile(self._folder / str(part), self._dtype)
        return {name: records[f"f{i}"] for i, name in enumerate(self._names)}

    def columns(
        self,
        task: Callable[[Events, Ints, Floats], Events],
        keys: Ints,
        times: Floats,
        n_jobs: int | None,
        label: str,
    ) -> Events:
        """The columns that `task` makes of each part's events, and of its rows' keys and times."""
        places, n_parts = self._keys.get_indexer(keys), 1 if self._folder is None else _N_PARTS
        rows = pd.Series(places).groupby(places % n_parts).indices

        def tasks() -> Iterator[tuple[Any, ...]]:
            for part, own in rows.items():
                yield self._read(part), places[own], times[own]

        results = stream_tasks(task, tasks(), n_jobs if n_parts > 1 else 1, "threads")
        columns: Events = {}
        for own, result in zip(rows.values(), track(results, label, len(rows)), strict=True):
            for name, values in result.items():
                if name not in columns:
                    columns[name] = np.empty(len(keys), values.dtype)
                columns[name][own] = values
        return columns
