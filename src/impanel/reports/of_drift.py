"""What `drift` returns: how new rows differ from those that a model knows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..estimation.verdict import percent
from ..inspection.drift import PREDICTIONS, Findings
from .formats import records
from .sections import Block, Page, Picture, Result, Section, sheet_of

_MOST_SHOWN, _MOST_DRAWN, _STEADY_DRAWN, _MOST_CLASSES = 30, 12, 4, 10
_ROWS_TO_TELL = 200
_OF_CHANGES = (
    "These changes are too large for chance and large enough to matter. Reliance is a column's "
    "share in the model's predictions. Only labels can show whether the model has got worse: give "
    "some to impanel evaluate."
)
_OF_THE_REST = "Those that the model relies on most. A date may move on without counting as drift."


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Result):
    """How a table differs from a model's training table.

    Attributes
    ----------
    columns : DataFrame
        What `model.drift` returns: a row for each column, and one for the predicted class.
    """

    columns: pd.DataFrame
    _findings: Findings
    _class_names: list[str]
    _against: str  # what the rows were compared with
    _title: str

    @property
    def drifted(self) -> bool:
        """Whether any column, or the predicted class, has changed."""
        return bool(self.columns["drifted"].any())

    @property
    def verdict(self) -> str:
        """How much has changed, in plain words."""
        features, n_rows = self.columns.dropna(subset="reliance"), self._findings.now.rows
        changed, rows = features[features["drifted"]], f"{n_rows:,} row{'s' * (n_rows != 1)}"
        if len(changed):
            return (
                f"Drift in {rows}: {len(changed):,} of {len(features):,} "
                f"column{'s' * (len(features) != 1)}, with "
                f"{percent(changed['reliance'].sum())} of the model's reliance, "
                f"{'differs' if len(changed) == 1 else 'differ'} from {self._against}."
            )
        if self.drifted:
            return f"Drift in {rows}: the predicted classes have shifted, though no one column has."
        doubt = " So few rows show only a gross change." if n_rows < _ROWS_TO_TELL else ""
        return f"No drift found in {rows}, against {self._against}.{doubt}"

    def to_dict(self) -> dict[str, Any]:
        rows = self._findings.now.rows
        return {"rows": rows, "drifted": self.drifted, "columns": records(self.columns)}

    def _page(self) -> Page:
        frame, findings = self.columns, self._findings
        drifted, steady = frame[frame["drifted"]], frame[~frame["drifted"]]
        changes = [
            {"column": name, "reliance": "" if np.isnan(share) else percent(share), "change": how}
            for name, share, how in drifted[["column", "reliance", "change"]].to_numpy()
        ]
        every = [_figures(row) for row in frame.dropna(subset="reliance").itertuples()]
        sections = [
            Section(
                "What has changed",
                [sheet_of(changes, _MOST_SHOWN)] if changes else [],
                self._drawn(_OF_CHANGES, drifted, _MOST_DRAWN),
            ),
            Section("No drift found", details=self._drawn(_OF_THE_REST, steady, _STEADY_DRAWN)),
            Section("Every column", (), [sheet_of(every)] if every else [], len(every) > 20),
        ]
        facts = {"Rows compared with": f"{findings.before.rows:,}"}
        return Page(f"Drift of {self._title}", self.verdict, sections, facts, self.drifted)

    def _drawn(self, text: str, rows: pd.DataFrame, most: int) -> Iterator[Block]:
        """Draw the first of these rows before and now, beginning with the predicted class."""
        from .plots.drift import draw_column, draw_shares

        findings = self._findings
        if len(rows):
            yield text
        rows = rows.sort_values("reliance", key=pd.notna, kind="stable")
        for name, change in rows[["column", "change"]].to_numpy()[:most]:
            caption = f"{change[:1].upper()}{change[1:]}." if change else ""
            if name == PREDICTIONS:
                yield Picture("Predicted class", caption, partial(draw_shares, *self._predicted()))
            else:
                place = findings.names.index(name)
                yield Picture(name, caption, partial(draw_column, findings, place))

    def _predicted(self) -> tuple[list[str], list[float], list[float]]:
        """The classes whose shares have moved most, with their rows before and now."""
        before, now = self._findings.check.predicted_before, self._findings.check.predicted
        moved = np.abs(now / now.sum() - before / before.sum())
        shown, rest = np.split(np.argsort(-moved, kind="stable"), [_MOST_CLASSES])
        names = [self._class_names[i] for i in shown] + ["(others)"] * bool(len(rest))
        was, now_is = ([*rows[shown], rows[rest].sum()][: len(names)] for rows in (before, now))
        return names, was, now_is


def _figures(row: pd.Series) -> dict[str, str]:
    shares = ("reliance", "missing_before", "missing", "unseen")
    about = {"column": row.column, "drifted": "yes" if row.drifted else "no"}
    return about | {name: percent(getattr(row, name)) for name in shares}
