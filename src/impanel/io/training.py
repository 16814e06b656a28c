"""Reading a file to train on: its cells decide each column's type, and a large one is sampled."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice, takewhile
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.limits import MAX_CLASSES
from .._runtime.types import Floats
from ..errors import InputError
from ..table.keys import FIRST_ROWS
from ..table.names import default_name, find_column, find_columns, is_position
from ..table.notation.base import NUMBER, TEXT, attach_notations
from ..table.notation.parsers import infer_table
from .labels import labelled_rows
from .options import ReadOptions
from .parts import Location, concatenated, open_table
from .raw import FILE_WEIGHT, Request

# For each row of a chunk, a number between 0 and 1 that is the lower the newer the row is.
Ages = Callable[[pd.DataFrame], Floats]

SAMPLED_FROM = "impanel_sampled_from"  # in a frame's attrs: the rows of its whole file
SAMPLE_BYTES = 2**29
_SURELY_FITS = 2**25  # bytes of text
_BYTES_PER_ROW = 100  # what training adds to a row, however few its columns
_FEWEST_ROWS = 100  # of each class


def read_training_file(
    path: Location,
    target: str | int | None,
    options: ReadOptions,
    seed: int | None = None,
    ages: Ages | None = None,
    spared: Iterable[str | int] = (),
    most_rows: int | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The table as `read_table` gives it, and the names of all the file's columns.

    Given a `seed`, a file that is too large to train on is sampled. If the file weighs its rows,
    the weights are in the extra column `FILE_WEIGHT`. The columns `spared` are read even if the
    options drop them. Reading stops once it has `most_rows`.
    """
    wanted = [] if target is None or is_position(target) else [str(target)]
    request = Request(
        wanted, options, at_once=np.inf if seed is None and not most_rows else _SURELY_FITS
    )
    with open_table(path, request) as raw:
        label = None if target is None else find_column(raw.names, target)
        dropped = find_columns(raw.names, options.drop)
        if label in dropped:
            raise InputError(f"The column {label!r} is the target, so --drop cannot take it.")
        spared = find_columns(raw.names, spared)
        dropped = [name for name in dropped if name not in spared]
        forms = dict.fromkeys(find_columns(raw.names, options.numeric), NUMBER)
        forms |= dict.fromkeys(find_columns(raw.names, options.categorical), TEXT)
        as_typed = {label or "", *forms, *(raw.declared_text if raw.decimals.separator else ())}
        chunks = raw.chunks(as_typed, options.decimal or raw.decimals.mark or ".")
        chunks = (chunk.drop(columns=dropped) if dropped else chunk for chunk in chunks)
        if most_rows:
            chunks = takewhile(lambda chunk: chunk.empty or chunk.index[0] < most_rows, chunks)
        n_rows = None
        if seed is not None and label is not None:
            sample, n_rows = _sampled(chunks, label, seed, ages)
            chunks = iter(sample)
            del sample
        frame = concatenated(chunks)
        if label is not None:
            frame = labelled_rows(frame, label, options.similar_labels)
        features = frame if label is None else frame.drop(columns=label)
        inferred = infer_table(features, options.context(raw.decimals), forms, raw.declared_text)
    unnamed = {n for i, n in enumerate(raw.names) if n == default_name(i) and not raw.headerless}
    columns = {name: inferred[name][0] if name in inferred else frame[name] for name in frame}
    kept = {n: cells.array for n, cells in columns.items() if n not in unnamed or cells.count()}
    table = pd.DataFrame(kept, index=frame.index, copy=False)
    notations = {name: notation for name, (_, notation) in inferred.items()}
    for name in raw.mixed_dates.intersection(notations):  # so a later file must show its order
        notations[name] = replace(notations[name], style="")
    attach_notations(table, notations)
    if len(raw.first_rows) > 1:
        table.attrs[FIRST_ROWS] = json.dumps(raw.first_rows)
    if n_rows is not None:
        table.attrs[SAMPLED_FROM] = n_rows
    return table, raw.names


def _sampled(
    chunks: Iterable[pd.DataFrame], label: str, seed: int, ages: Ages | None
) -> tuple[list[pd.DataFrame], int | None]:
    """The chunks, thinned to about `SAMPLE_BYTES`: at random, or by their `ages` to the newest.

    A very rare class keeps more rows than its share, and those get a lower `FILE_WEIGHT`. If any
    were dropped, the number of all rows comes second.
    """
    chunks = iter(chunks)
    if len(start := list(islice(chunks, 2))) == 1:  # it has been read whole
        return start, None
    top = start[0].head(1_000)
    row_bytes = top.memory_usage(deep=True).sum() / len(top) + _BYTES_PER_ROW
    random, sample = np.random.default_rng(seed), _Reservoir(label, int(SAMPLE_BYTES / row_bytes))
    for chunk in chain(start, chunks):
        keys = random.random(len(chunk))  # which, beside ages, only break their ties
        sample.add(chunk, keys if ages is None else ages(chunk) * (1 - 1e-12 * keys))
    frames = sample.weighted_frames()
    return frames, sample.seen if sample.held < sample.seen else None


class _Reservoir:
    """A sample of a stream: each row gets a key, and those with the lowest keys stay.

    A class whose rows would be too few gets a higher cutoff of its own.
    """

    def __init__(self, label: str, capacity: int) -> None:
        self._label, self._capacity, self._cutoff = label, capacity, 1.0
        self._kept: list[tuple[pd.DataFrame, Floats]] = []
        self._class_rows = Counter[Any]()
        self._class_cutoffs: dict[Any, float] = {}
        self.seen = self.held = 0

    def add(self, chunk: pd.DataFrame, keys: Floats) -> None:
        if self._has_classes:
            self._class_rows.update(chunk[self._label].value_counts().to_dict())
        self._kept.append(self._below_cutoff(chunk, keys))
        self.seen, self.held = self.seen + len(chunk), self.held + len(self._kept[-1][1])
        if self.held > 1.25 * self._capacity:
            self._thin()

    def weighted_frames(self) -> list[pd.DataFrame]:
        if self.held > self._capacity:
            self._thin()
        weights = {
            name: min(rows * self._capacity / self.seen / min(rows, _FEWEST_ROWS), 1)
            for name, rows in self._class_rows.items()
            if self._class_cutoffs.get(name, 0) > self._cutoff
        }
        frames = [frame for frame, _ in self._kept if len(frame)]
        for i, frame in enumerate(frames if weights else ()):
            lowered = frame[self._label].map(weights).astype(float).fillna(1)
            frames[i] = frame.assign(**{FILE_WEIGHT: lowered * frame.get(FILE_WEIGHT, 1)})
        return frames

    @property
    def _has_classes(self) -> bool:
        """Whether the labels are few enough to be classes. Others are refused later."""
        return len(self._class_rows) < 3 * MAX_CLASSES

    def _thin(self) -> None:
        keys = np.concatenate([keys for _, keys in self._kept])
        self._cutoff = min(self._cutoff, np.partition(keys, self._capacity)[self._capacity])
        self._class_cutoffs = {}
        if self._has_classes:
            labels = pd.concat([frame[self._label] for frame, _ in self._kept], ignore_index=True)
            for name, own in pd.Series(keys).groupby(labels, sort=False):
                lowest = np.partition(np.append(own, [1.0] * _FEWEST_ROWS), _FEWEST_ROWS)
                self._class_cutoffs[name] = max(lowest[_FEWEST_ROWS], self._cutoff)
        for i, part in enumerate(self._kept):  # one at a time, to free each before the next
            self._kept[i] = self._below_cutoff(*part)
        self.held = sum(len(keys) for _, keys in self._kept)

    def _below_cutoff(self, frame: pd.DataFrame, keys: Floats) -> tuple[pd.DataFrame, Floats]:
        if self._cutoff == 1:
            return frame, keys
        places, names = pd.factorize(frame[self._label])
        unknown = 1.0 if self._has_classes else self._cutoff
        cutoffs = [self._class_cutoffs.get(name, unknown) for name in names]
        stays = keys < np.array([*cutoffs, self._cutoff])[places]  # -1 is for no label
        return frame[stays], keys[stays]
