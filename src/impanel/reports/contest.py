"""What `evaluate` returns for several models: which is best on the same rows, if any is."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, product
from math import isnan

import numpy as np
import pandas as pd

from .._runtime.types import Json, Row
from ..errors import listed, percent
from ..heldout.estimate import negligible_gap
from ..heldout.rows import LEVEL, Interval
from ..metrics.metric import ACCURACY, AUC, LOG_LOSS, Metric
from .evaluation import Evaluation
from .formats import Cell, Sheet, cell_text, records
from .result import Result
from .sections import Notes, Page, Section, sheet_of

_MOST_CHANGES_SHOWN = 12


class Contest(Result):
    """Several models' scores on the same labelled rows.

    Attributes
    ----------
    best : str or None
        The name of the model that clearly beats every other, or None if none does.
    verdict : str
        The same in plain words, with the gap and how many decisions change.
    models : dict
        Each model's own `Evaluation`, by name. The others are set against the first.
    """

    def __init__(self, models: Mapping[str, Evaluation], title: str) -> None:
        self.models, self._title = dict(models), title
        self._first, *self._others = models
        self._rows = {name: one.tested for name, one in models.items()}
        aims = [one.aim for one in models.values()]
        self._metric = metric = aims[0] if _are_alike(aims) else LOG_LOSS
        if any(isnan(metric.score(rows)) for rows in self._rows.values()):
            self._metric = metric = LOG_LOSS
        self._metrics = list({m.name: m for m in (metric, LOG_LOSS, ACCURACY, AUC)}.values())
        self._ranked = sorted(models, key=lambda name: metric.as_loss(self._score(metric, name)))
        self._trained = [name for name, one in models.items() if one.trained_share]
        self._tied = [name for name in self._ranked[1:] if not self._is_clearly_behind(name)]
        self.best = None if self._tied or self._trained else self._ranked[0]
        self.verdict = " ".join([self._standing(), *map(self._changes_text, self._others)])

    def to_dict(self) -> Json:
        models = [{"name": name} | one.to_dict() for name, one in self.models.items()]
        for model in models[1:]:
            gaps = {m.name: self._gap(m, model["name"], self._first) for m in self._metrics}
            changes = self._changes(model["name"])
            model["against_first"] = {
                "differences": {
                    k: None if isnan(x.value) else x.as_dict() for k, x in gaps.items()
                },
                "changed": sum(change["rows"] for change in changes),
                "changes": changes,
            }
        about = {"rows": len(self._rows[self._first].y), "metric": self._metric.name}
        return about | {"best": self.best, "verdict": self.verdict, "models": models}

    def _score(self, metric: Metric, name: str) -> float:
        return metric.score(self._rows[name])

    def _gap(self, metric: Metric, name: str, other: str, level: float = LEVEL) -> Interval:
        """If any of the models knows how the rows depend on each other, that holds for all."""
        known = min((one.dependence for one in self._rows.values()), key=lambda d: d.is_independent)
        return replace(self._rows[name], dependence=known).gap_to(self._rows[other], metric, level)

    def _is_clearly_behind(self, name: str) -> bool:
        """Whether the leader's gap is beyond chance, and beyond what another seed might bring."""
        n_pairs = len(self.models) * len(self._others) // 2  # any of which luck might have chosen
        gap = self._gap(self._metric, name, self._ranked[0], LEVEL / n_pairs)
        negligible = negligible_gap(self._metric, self._rows[name])
        return not gap.low <= 0 <= gap.high and abs(gap.value) > negligible

    def _standing(self) -> str:
        if self._trained:
            return (
                f"No model can be called best, as some of these rows or their period trained "
                f"{listed(self._trained)}, whose scores are too good. Use rows that no model saw, "
                "and with a horizon, that are dated after its last labels were known."
            )
        (leader, second, *_), metric = self._ranked, self._metric
        gap = self._gap(metric, leader, second)
        title = metric.title_for(self._rows[leader])
        own, other = (f"{self._score(metric, name):.3f}" for name in (leader, second))
        if self.best is None:
            is_small = abs(gap.value) <= negligible_gap(metric, self._rows[second])
            is_sure = not gap.low <= 0 <= gap.high
            why = "too small to count" if is_sure and is_small else "within chance"
            why += " among so many models" * (is_sure and not is_small)
            lead = f"{leader!r} ties for the lead with {listed(self._tied)}"
            marked = self._marked()
            if len(self._tied) == len(self._others):
                lead = "No model is clearly best" if marked else "The models tie"
            lead += f" in {title}, by which they are judged" * bool(marked)
            text = f"{lead}. The gap in {title}, from {own} for {leader!r} to {other}, is {why}."
            return f"{text} But {', and '.join(marked)}." if marked else text
        best = "better" if len(self._others) == 1 else "best"
        text = f"{leader!r} is {best}: its {title} is {own}, against {other} for {second!r}."
        if (accuracy := self._gap(ACCURACY, leader, second)).high < 0:
            text += f" But its accuracy is {-100 * accuracy.value:.1f} points lower."
        return text

    def _direction(self, metric: Metric, name: str) -> str:
        """How a model stands against the first."""
        gap = self._gap(metric, name, self._first)
        if isnan(gap.value) or gap.low <= 0 <= gap.high:
            return "unclear"
        if abs(gap.value) <= negligible_gap(metric, self._rows[name]):
            return "too small to count"
        return "better" if (gap.value > 0) == metric.higher_is_better else "worse"

    def _marked(self) -> list[str]:
        """The scores that the tables mark as better or worse among the leaders, in words."""
        leaders, found = [self._ranked[0], *self._tied], []
        others = [name for name in self._others if name in leaders and self._first in leaders]
        for name, direction in product(others, ("better", "worse")):
            metrics = [one for one in self._metrics if self._direction(one, name) == direction]
            if titles := " and ".join(one.title_for(self._rows[name]) for one in metrics):
                found.append(f"{name!r} is {direction} than {self._first!r} in {titles}")
        return found

    def _changes(self, name: str) -> list[Row]:
        """The rows that get another class than from the first model, by both classes."""
        first, own = self._rows[self._first], self._rows[name]
        was, now, true = (
            np.array(rows.classes)[codes]
            for rows, codes in [(first, first.predicted), (own, own.predicted), (own, own.y)]
        )
        pairs = pd.DataFrame({"from": was, "to": now, "rows": 1})
        pairs = pairs.assign(put_right=now == true, put_wrong=was == true)[was != now]
        totals = pairs.groupby(["from", "to"], as_index=False).sum()
        return records(totals.sort_values("rows", ascending=False, kind="stable"))

    def _changes_text(self, name: str) -> str:
        changes, n_rows = self._changes(name), len(self._rows[name].y)
        if not changes:
            return f"{name!r} decides every row as {self._first!r} does."
        rows, right, wrong = (
            sum(change[key] for change in changes) for key in ("rows", "put_right", "put_wrong")
        )
        return (
            f"Going from {self._first!r} to {name!r} changes {rows:,} of {n_rows:,} decisions "
            f"({percent(rows / n_rows)}): it puts {right:,} right and {wrong:,} wrong."
        )

    def _page(self) -> Page:
        titles = [metric.title_for(self._rows[self._first]) for metric in self._metrics]
        scores = [
            [
                Cell(name, name == self.best),
                *(Cell(cell_text(self._score(metric, name), 3)) for metric in self._metrics),
            ]
            for name in self.models
        ]
        notes = attributed({name: one.page_notes for name, one in self.models.items()})
        sections = [
            Section("Notes", details=[Notes(notes)] if notes else []),
            Section("Scores", [Sheet(["model", *titles], scores)]),
        ]
        for name in self._others:
            gaps = [self._gap(metric, name, self._first) for metric in self._metrics]
            lines = [
                {"score": title} | _gap_cells(gap, self._direction(metric, name))
                for title, gap, metric in zip(titles, gaps, self._metrics, strict=True)
                if not isnan(gap.value)
            ]
            sections.append(Section(f"{name} against {self._first}", [sheet_of(lines)]))
            if changes := self._changes(name):
                sheet = sheet_of(changes, _MOST_CHANGES_SHOWN)
                sections.append(Section(f"Decisions that {name} changes", [sheet]))
        for name, one in self.models.items():
            sections += one.brief_sections(name)
        facts = {"Rows": f"{len(self._rows[self._first].y):,}", "Judged by": titles[0]}
        return Page(self._title, self.verdict, sections, facts, bool(self._trained))


def attributed(notes: Mapping[str, list[str]]) -> list[str]:
    """Each model's notes, once. One that does not hold for all the models names those it is for."""
    owners = {
        text: [name for name in notes if text in notes[name]] for text in chain(*notes.values())
    }
    return [
        text if len(names) == len(notes) else f"For {listed(names)}: {text}"
        for text, names in owners.items()
    ]


def _are_alike(metrics: list[Metric]) -> bool:
    return all((one.name, one.costs) == (metrics[0].name, metrics[0].costs) for one in metrics)


def _gap_cells(gap: Interval, direction: str) -> dict[str, str]:
    return {
        "difference": f"{gap.value:+.3f}",
        "95% interval": f"{gap.low:+.3f} to {gap.high:+.3f}",
        "direction": direction,
    }
