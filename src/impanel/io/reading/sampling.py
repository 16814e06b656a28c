"""A random sample of a file that is too large to train on, drawn while it streams past."""

from collections.abc import Iterable
from itertools import chain, islice

import numpy as np
import pandas as pd

from ...errors import note
from ...limits import MAX_CLASSES

SAMPLE_BYTES = 2**29
_BYTES_PER_ROW = 100  # what training adds to a row, however few its columns
_FAVOURED_ROWS = 100  # of each class


def sampled(chunks: Iterable[pd.DataFrame], label: str, seed: int) -> list[pd.DataFrame]:
    """The chunks, thinned to about `SAMPLE_BYTES`: each row draws a lot, and the lowest stay."""
    chunks = iter(chunks)
    if len(start := list(islice(chunks, 2))) == 1:  # it has been read whole
        return start
    top = start[0].head(1_000)
    room = int(SAMPLE_BYTES / (top.memory_usage(deep=True).sum() / len(top) + _BYTES_PER_ROW))
    random, seen = np.random.default_rng(seed), dict[object, int]()
    kept: list[tuple[pd.DataFrame, np.ndarray]] = []
    rows, held, bar = 0, 0, 1.0

    def thin() -> None:
        nonlocal bar, held
        bar, held = np.partition(np.concatenate([lots for _, lots in kept]), room)[room], room
        for i, (frame, lots) in enumerate(kept):  # one at a time, to free each before the next
            kept[i] = frame[lots < bar], lots[lots < bar]

    for chunk in chain(start, chunks):
        lots, (places, labels) = random.random(len(chunk)), pd.factorize(chunk[label])
        for place, name in enumerate(labels if len(seen) + len(labels) < 3 * MAX_CLASSES else ()):
            if (wanted := _FAVOURED_ROWS - seen.setdefault(name, 0)) > 0:
                favoured = np.flatnonzero(places == place)[:wanted]
                lots[favoured] *= 1e-6
                seen[name] += len(favoured)
        kept.append((chunk, lots) if bar == 1 else (chunk[lots < bar], lots[lots < bar]))
        rows, held = rows + len(chunk), held + len(kept[-1][1])
        if held > 1.25 * room:
            thin()
    if held > room:
        thin()
    if held < rows:
        note(
            f"The file is large, so a random {held:,} of its {rows:,} rows are used. They include "
            f"the first {_FAVOURED_ROWS} of each class, so a very rare one may seem commoner."
        )
    return [frame for frame, _ in kept if len(frame)]
