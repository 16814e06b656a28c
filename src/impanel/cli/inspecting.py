"""What `explain`, `drift` and `predict --reasons` share."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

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
