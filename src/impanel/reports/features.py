"""What `impanel features` prints: a table's columns, from the most telling down."""

from dataclasses import dataclass

import pandas as pd

from .._runtime.types import Json
from .result import Result
from .sections import Page, Section, sheet_of

TITLES = {"fisher": "Fisher score", "relieff": "ReliefF", "gain": "Gain beyond chance in bits"}
_MOST_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class FeatureRanking(Result):
    scores: pd.Series  # by column
    score: str
    title: str
    labels: pd.Series
    top: int | None

    def to_dict(self) -> Json:
        rows = [
            {"rank": rank, "column": name, "score": value}
            for rank, (name, value) in enumerate(self.scores.items(), 1)
        ]
        about = {"score": self.score, "target": self.labels.name, "rows": len(self.labels)}
        return about | {"features": rows}

    def _page(self) -> Page:
        sheet = sheet_of(self.to_dict()["features"], self.top or _MOST_SHOWN)
        heading = f"{self.title}, for {self.labels.name!r} on {len(self.labels):,} rows"
        return Page(self.title, heading, [Section("", [sheet])])
