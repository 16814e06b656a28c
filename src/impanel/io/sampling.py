"""A sample of a file that is too large to train on, drawn while it streams past."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.limits import MAX_CLASSES
from .._runtime.types import Floats
from ..errors import note
from .raw import FILE_WEIGHT

SAMPLE_BYTES = 2**29
_BYTES_PER_ROW = 100  # what training adds to a row, however few its columns
_FEWEST_ROWS = 100  # of each class


def sampled(
    chunks: Iterable[pd.DataFrame], label: str, seed: int, in_order: bool = False
) -> list[pd.DataFrame]:
    """The chunks, thinned to about `SAMPLE_BYTES`: at random, or `in_order` to the newest rows.

    A very rare class keeps more rows than its share, and those get a lower `FILE_WEIGHT`.
    """
    chunks = iter(chunks)
    if len(start := list(islice(chunks, 2))) == 1:  # it has been read whole
        return start
    top = start[0].head(1_000)
    room = int(SAMPLE_BYTES / (top.memory_usage(deep=True).sum() / len(top) + _BYTES_PER_ROW))
    random, sample = np.random.default_rng(seed), _Lottery(label, room)
    for chunk in chain(start, chunks):
        places = sample.seen + np.arange(len(chunk))
        sample.add(chunk, 1 / (2 + places) if in_order else random.random(len(chunk)))
    frames = sample.weighted_frames()
    if sample.held < sample.seen:
        which = "the newest" if in_order else "a random"
        note(f"The file is large, so {which} {sample.held:,} of its {sample.seen:,} rows are used.")
    return frames


class _Lottery:
    """Each row has a lot. Those under the bar stay, and so do the lowest few of each class."""

    def __init__(self, label: str, room: int) -> None:
        self._label, self._room, self._bar = label, room, 1.0
        self._kept: list[tuple[pd.DataFrame, Floats]] = []
        self._class_rows = Counter[Any]()
        self._class_bars: dict[Any, float] = {}
        self.seen = self.held = 0

    def add(self, chunk: pd.DataFrame, lots: Floats) -> None:
        if self._has_classes:
            self._class_rows.update(chunk[self._label].value_counts().to_dict())
        self._kept.append(self._winners(chunk, lots))
        self.seen, self.held = self.seen + len(chunk), self.held + len(self._kept[-1][1])
        if self.held > 1.25 * self._room:
            self._thin()

    def weighted_frames(self) -> list[pd.DataFrame]:
        if self.held > self._room:
            self._thin()
        weights = {
            name: min(rows * self._room / self.seen / min(rows, _FEWEST_ROWS), 1)
            for name, rows in self._class_rows.items()
            if self._class_bars.get(name, 0) > self._bar
        }
        frames = [frame for frame, _ in self._kept if len(frame)]
        for i, frame in enumerate(frames if weights else ()):
            lowered = frame[self._label].map(weights).astype(float).fillna(1)
            frames[i] = frame.assign(**{FILE_WEIGHT: lowered * frame.get(FILE_WEIGHT, 1)})
        return frames

    @property
    def _has_classes(self) -> bool:
        """Or else the label is no class at all, which is refused later."""
        return len(self._class_rows) < 3 * MAX_CLASSES

    def _thin(self) -> None:
        lots = np.concatenate([lots for _, lots in self._kept])
        self._bar = min(self._bar, np.partition(lots, self._room)[self._room])
        self._class_bars = {}
        if self._has_classes:
            labels = pd.concat([frame[self._label] for frame, _ in self._kept]).array
            for name, own in pd.Series(lots).groupby(labels, sort=False):
                lowest = np.partition(np.append(own, [1.0] * _FEWEST_ROWS), _FEWEST_ROWS)
                self._class_bars[name] = max(lowest[_FEWEST_ROWS], self._bar)
        for i, part in enumerate(self._kept):  # one at a time, to free each before the next
            self._kept[i] = self._winners(*part)
        self.held = sum(len(lots) for _, lots in self._kept)

    def _winners(self, frame: pd.DataFrame, lots: Floats) -> tuple[pd.DataFrame, Floats]:
        if self._bar == 1:
            return frame, lots
        places, names = pd.factorize(frame[self._label])
        unknown = 1.0 if self._has_classes else self._bar
        bars = np.array([*(self._class_bars.get(name, unknown) for name in names), self._bar])
        stays = lots < bars[places]  # a row without a label has the place -1
        return frame[stays], lots[stays]
