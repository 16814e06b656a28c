"""What `explain`, `drift` and `predict --reasons` share."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from .console import show_note

ROWS_IN_A_PIECE = 200
_SLOW_SECONDS_A_ROW = 0.02

BackgroundFile = Annotated[
    Path | None,
    typer.Option(
        "--background", metavar="FILE", help="Compare with these rows, in place of training's."
    ),
]
NoBackground = Annotated[
    bool,
    typer.Option("--no-background", help="Keep no training rows in the file to explain against."),
]
Reasons = Annotated[
    int | None,
    typer.Option("--reasons", min=1, metavar="N", help="Add each row's N strongest columns."),
]


@dataclass
class ReasonWriter:
    """Reasons towards the class `ranked`, or else towards each row's predicted one."""

    model: Any
    explainer: Any
    most: int
    ranked: int | None
    has_told_the_pace: bool = False

    @classmethod
    def of(
        cls, model: Any, most: int | None, ranked: int | None, background: Path | None, options: Any
    ) -> "ReasonWriter | None":
        if most is None:
            return None
        return cls(model, explainer_for(model, background, options), most, ranked)

    def columns(self, features: Any) -> Any:
        import numpy as np

        from ..inspection.reasons import reason_columns

        model, start, n_rows = self.model, time.monotonic(), len(features)
        if self.ranked is None:
            labels = model.decide(model.predict_proba(features))
        else:
            labels = np.full(n_rows, self.ranked)
        columns = reason_columns(self.explainer, model.encode(features), self.most, labels)
        pace = (time.monotonic() - start) / n_rows
        may_go_on = self.ranked is None and n_rows == ROWS_IN_A_PIECE
        if may_go_on and pace > _SLOW_SECONDS_A_ROW and not self.has_told_the_pace:
            show_note(
                f"Reasons take about {1000 * pace:,.0f} seconds for 1,000 rows. With --top N, only "
                "the N likeliest are explained."
            )
            self.has_told_the_pace = True
        return columns


def in_pieces(chunks: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """A whole chunk's reasons would be long in coming."""
    for chunk in chunks:
        for start in range(0, len(chunk[0]), ROWS_IN_A_PIECE):
            yield tuple(frame.iloc[start : start + ROWS_IN_A_PIECE] for frame in chunk)


def explainer_for(
    model: Any, background: Path | None, options: Any, seed: int = 0, jobs: int | None = None
) -> Any:
    explainer = model._explainer(read_background(background, model, options), seed)
    return explainer if jobs is None else replace(explainer, n_jobs=jobs)


def feature_chunks(file: Path, model: Any, options: Any) -> Iterator[Any]:
    from ..io.reading.for_model import read_chunks

    return (features for features, _ in read_chunks(file, model.schema_, options))


def read_sample(file: Path, model: Any, options: Any, most: int, seed: int = 0) -> tuple[Any, int]:
    """At most `most` rows, drawn evenly as the file streams by, and how many it has in all."""
    import numpy as np
    import pandas as pd

    random, kept, lots, n_rows = np.random.default_rng(seed), None, np.empty(0), 0
    for features in feature_chunks(file, model, options):
        kept = features if kept is None else pd.concat([kept, features])
        lots, n_rows = np.append(lots, random.random(len(features))), n_rows + len(features)
        if len(lots) > most:
            drawn = np.sort(np.argsort(lots)[:most])
            kept, lots = kept.iloc[drawn], lots[drawn]
    return kept, n_rows


def read_background(file: Path | None, model: Any, options: Any, most: int = 50_000) -> Any:
    return None if file is None else read_sample(file, model, options, most)[0]
