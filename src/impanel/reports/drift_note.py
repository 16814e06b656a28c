"""One note from `predict`, where a column that matters has clearly changed."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..errors import listed, note
from ..model.inspection import InspectionMixin
from ..monitoring.drift import DriftCheck, DriftFindings
from ..monitoring.shifts import SMALLEST_SIZE

_ROWS_OF_A_CHUNK, _FEWEST_ROWS = 2_000, 30
_CLEAR_SIZE, _RELIANCE_THAT_MATTERS = 1.5 * SMALLEST_SIZE, 0.02


def noting_drift(
    model: InspectionMixin, chunks: Iterable[tuple[Any, Any]]
) -> Iterator[tuple[Any, Any]]:
    """Pass on chunks that start with their features, and check a sample of their rows."""
    if (profile := model.record_.profile) is None:
        yield from chunks
        return
    check, random, share = DriftCheck(model.schema_, profile), np.random.default_rng(0), 0.0
    for chunk in chunks:
        features = chunk[0]
        share = share or _ROWS_OF_A_CHUNK / len(features)  # the same for every chunk
        if len(rows := np.flatnonzero(random.random(len(features)) < share)):
            if model.schema_.sparse:  # taking rows of so many columns costs more than encoding all
                check.add(model.encode(features).take(rows))
            else:
                check.add(model.encode(features.iloc[rows]))
        yield chunk
    if check.counts is not None and check.counts.rows >= _FEWEST_ROWS:
        _note_clear_changes(model, DriftFindings(check))


def _note_clear_changes(model: InspectionMixin, findings: DriftFindings) -> None:
    changed = np.flatnonzero(findings.drifted & (findings.size >= _CLEAR_SIZE))
    if not len(changed) or (reliance := model.reliance()) is None:
        return
    reliance = reliance[findings.columns]
    changed = changed[reliance[changed] >= min(_RELIANCE_THAT_MATTERS, 1 / len(reliance))]
    if len(changed):
        first, *others = changed[np.argsort(-reliance[changed], kind="stable")].tolist()
        also = listed([findings.names[i] for i in others], most=4)
        note(
            f"The model relies on {findings.names[first]!r}, which has changed since training: "
            f"{findings.change(first)}. {f'Also changed: {also}. ' if others else ''}"
            "Run `impanel drift` before you trust these predictions."
        )
