"""A sample of the events before a date, which neither later ones nor the table's order can sway.

It has all the events of some keys, which show how a key's follow each other, and some of many keys.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .recipe import TIME
from .sources import Events, concatenated, of_rows

_EVENTS_ASKED = 200_000  # of either sort
_HASHES = ("\0hash of the key", "\0hash of the key and the time")


def events_before(chunks: Iterable[Events], key: str, dates: list[float]) -> list[Events]:
    """A sample for each date. That of a small table is all its earlier events."""
    samples = [_Lowest() for _ in dates]
    for events in chunks:
        by_key = pd.util.hash_array(events[key])
        by_event = pd.util.hash_array(by_key ^ pd.util.hash_array(events[TIME]))
        events = events | dict(zip(_HASHES, (by_key, by_event), strict=True))
        for sample, date in zip(samples, dates, strict=True):
            sample.add(events, events[TIME] < date)
    return [sample.events() for sample in samples]


class _Lowest:
    """Keeps the events with the lowest of either hash."""

    def __init__(self) -> None:
        self._parts: list[Events] = []
        self._limits = dict.fromkeys(_HASHES, np.uint64(2**64 - 1))

    def add(self, events: Events, may_count: np.ndarray) -> None:
        is_low = np.any([events[name] <= limit for name, limit in self._limits.items()], axis=0)
        self._parts.append(of_rows(events, is_low & may_count))
        if sum(len(part[TIME]) for part in self._parts) > 6 * _EVENTS_ASKED:
            self._parts = [self._thinned()]

    def events(self) -> Events:
        return {name: values for name, values in self._thinned().items() if name not in _HASHES}

    def _thinned(self) -> Events:
        events = concatenated(self._parts)
        if len(events[TIME]) <= _EVENTS_ASKED:
            return events
        is_kept = np.zeros(len(events[TIME]), dtype=bool)
        for name in _HASHES:
            hashes = events[name]
            self._limits[name] = limit = np.partition(hashes, _EVENTS_ASKED)[_EVENTS_ASKED]
            is_kept[hashes < limit] = True
            is_kept[np.flatnonzero(hashes == limit)[:_EVENTS_ASKED]] = True  # of one busy key
        return of_rows(events, is_kept)
