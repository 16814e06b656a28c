"""What `drift` returns: how new rows differ from those that a model knows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Json, TableLike
from ..errors import counted, listed, note, percent
from ..explanation.background import MOST_ROWS
from ..metrics.metric import COST, LOG_LOSS
from ..model.fitted import FittedModel, sample_of_rows
from ..model.scoring import find_drift, times_in
from ..monitoring.drift import PREDICTIONS, DriftCheck, DriftFindings
from ..monitoring.profile import LEVELS
from ..monitoring.shifts import SMALLEST_SIZE
from .formats import records
from .result import Result
from .sections import Block, Page, Picture, Section, sheet_of

_MOST_SHOWN, _MOST_DRAWN, _STEADY_DRAWN, _MOST_CLASSES = 30, 12, 4, 10
_ROWS_TO_TELL, _EXAMPLES = 200, 3
_OF_CHANGES = (
    "These changes are too large for chance and large enough to matter. Reliance is a column's "
    "share in the model's predictions. Only labels can show whether the model has got worse: give "
    "some to impanel evaluate."
)
_BLIND = (
    "These figures come from the model's probabilities, calibrated on its held-out rows. They "
    "cannot see a change in how the labels follow from the columns."
)
_USUAL = "It differs from training as a whole, in keeping with training's own periods and trends."
_OF_THE_REST = "Those that the model relies on most. A date may move on without counting as drift."

_ROWS_OF_A_CHUNK, _FEWEST_ROWS = 2_000, 30
_CLEAR_SIZE, _RELIANCE_THAT_MATTERS = 1.5 * SMALLEST_SIZE, 0.02
_MOST_OUTSIDE = 0.1  # of the model's reliance over all rows, that may be on cells unlike any it saw


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Result):
    """How a table differs from a model's training table.

    Attributes
    ----------
    columns : DataFrame
        What `model.drift` returns: a row for each column, and one for the predicted class.
    """

    columns: pd.DataFrame
    _findings: DriftFindings
    _class_names: list[str]
    _against: str  # what the rows were compared with
    _title: str
    _reliance: Floats  # by column of the profile

    @classmethod
    def of(
        cls,
        model: FittedModel,
        chunks: Iterable[TableLike],
        background: TableLike = None,
        against: str = "the training table",
        title: str = "the model",
    ) -> "Drift":
        findings = find_drift(model, chunks, background)
        if (reliance := model.reliance()) is None:
            rows = sample_of_rows(model.encode(background), MOST_ROWS)
            reliance = model.explainer(rows).reliance()
        changes = [_change(findings, i) if yes else "" for i, yes in enumerate(findings.drifted)]
        columns = findings.frame(reliance, changes, _change_of_class(findings, model.classes_))
        return cls(
            columns, findings, model.class_names_, against, title, reliance[findings.columns]
        )

    @property
    def drifted(self) -> bool:
        """Whether any column, or the predicted class, has changed."""
        return bool(self.columns["drifted"].any())

    @cached_property
    def expected(self) -> Json | None:
        """The scores to expect once labels arrive, or None if they are `withheld`."""
        expected = self._findings.check.expected
        return None if expected is None or self.withheld else expected.to_dict()

    @property
    def withheld(self) -> str | None:
        """Why no score is expected, or None if one is."""
        findings = self._findings
        if (expected := findings.check.expected) is None:
            return "The model has no held-out rows, so no score is estimated."
        outside = findings.outside
        if expected.in_time:
            # A test on later rows had later dates and grown numbers too, and speaks for them while
            # the model answers as it did there. It never had a column beyond all its periods.
            is_as_tested = expected.is_like_a_block and not findings.is_far_ahead
            outside = np.where(findings.drifted, 1, outside * (not is_as_tested))
        if (unknown := outside * self._reliance).sum() <= _MOST_OUTSIDE:
            return None
        place = unknown.argmax()
        how = f"lies beyond its training values in {percent(findings.outside[place])} of them"
        how = "has drifted" if findings.drifted[place] else how
        return (
            "No score is estimated, as these rows lie outside what the model knows. It relies on "
            f"{findings.names[place]!r}, which {how}. "
            "Only labels can tell: give some to impanel evaluate."
        )

    @property
    def verdict(self) -> str:
        """How much has changed, in plain words."""
        features, n_rows = self.columns.dropna(subset="reliance"), self._findings.now.rows
        changed, rows = features[features["drifted"]], counted(n_rows, "row")
        if len(changed):
            return (
                f"Drift in {rows}: {len(changed):,} of {len(features):,} "
                f"column{'s' * (len(features) != 1)}, with "
                f"{percent(changed['reliance'].sum())} of the model's reliance, "
                f"{'differs' if len(changed) == 1 else 'differ'} from {self._against}."
            )
        if self.drifted:
            return f"Drift in {rows}: the predicted classes have shifted, though no one column has."
        if usual := int(features["usual_change"].sum()):
            return (
                f"No drift found in {rows}. They differ from the whole of {self._against} in "
                f"{counted(usual, 'column')}, in keeping with its own periods and trends."
            )
        doubt = " So few rows show only a gross change." if n_rows < _ROWS_TO_TELL else ""
        return f"No drift found in {rows}, against {self._against}.{doubt}"

    def to_dict(self) -> Json:
        about = {"rows": self._findings.now.rows, "drifted": self.drifted}
        return about | {
            "expected": self.expected,
            "withheld": self.withheld,
            "columns": records(self.columns),
        }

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
            Section("What to expect", self._expectations()),
            Section("No drift found", details=self._drawn(_OF_THE_REST, steady, _STEADY_DRAWN)),
            Section("Every column", (), [sheet_of(every)] if every else [], len(every) > 20),
        ]
        facts = {"Rows compared with": f"{findings.before.rows:,}"}
        return Page(f"Drift of {self._title}", self.verdict, sections, facts, self.drifted)

    def _expectations(self) -> list[Block]:
        if self._findings.check.has_training_rows:
            return ["The model trained on some of these rows, so no score is estimated for them."]
        if (expected := self.expected) is None:
            return [str(self.withheld)]
        of_class = repr(expected["positive"])
        titles = {
            "accuracy": "accuracy",
            LOG_LOSS.name: LOG_LOSS.title,
            "share": f"rows flagged as {of_class}",
            "recall": f"{of_class} rows caught",
            "precision": "flags that are right",
            COST: "cost per row",
            "answered": "rows answered",
            "accuracy_when_sure": "answers that are right",
        }
        lines = [
            {
                "score": titles[name],
                "expected": _score_text(name, expected[name]),
                "95% interval": " to ".join(_score_text(name, bound) for bound in interval),
                "on held-out rows": _score_text(name, expected["held_out"][name]),
            }
            for name, interval in expected["intervals"].items()
        ]
        exact = titles["share"], titles["answered"]
        lines = [x | {"95% interval": "exact"} if x["score"] in exact else x for x in lines]
        doubt = " If a changed column is broken, such as by a new unit, they are wrong too."
        lead = f"The model should be right on about {percent(expected['accuracy'])} of these rows."
        return [lead, sheet_of(lines), _BLIND + doubt * self.drifted]

    def _drawn(self, text: str, rows: pd.DataFrame, most: int) -> Iterator[Block]:
        """Draw the first of these rows before and now, beginning with the predicted class."""
        from .plots.drift import draw_column, draw_shares, draw_word_shares

        findings = self._findings
        if len(rows):
            yield text
        rows = rows.sort_values("reliance", key=pd.notna, kind="stable")
        for name, change, is_usual in rows[["column", "change", "usual_change"]].to_numpy()[:most]:
            if name == PREDICTIONS:
                draw = partial(draw_shares, *self._predicted())
                yield Picture("Predicted class", _sentence([change]), draw)
                continue
            place, kinds = findings.names.index(name), [k for k in findings.kinds if k != "word"]
            of_words, of_rest = (_sentence(_changes(findings, place, k)) for k in (["word"], kinds))
            if of_words:
                yield Picture(name, of_words, partial(draw_word_shares, findings, place))
            if of_rest or not of_words:
                yield Picture(
                    name, _USUAL if is_usual else of_rest, partial(draw_column, findings, place)
                )

    def _predicted(self) -> tuple[list[str], list[float], list[float]]:
        """The classes whose shares have moved most, with those shares before and now."""
        before, now = self._findings.check.predicted_before, self._findings.check.predicted
        before, now = before / before.sum(), now / now.sum()
        shown, rest = np.split(np.argsort(-np.abs(now - before), kind="stable"), [_MOST_CLASSES])
        names = [self._class_names[i] for i in shown] + ["(others)"] * bool(len(rest))
        was, now_is = ([*rows[shown], rows[rest].sum()][: len(names)] for rows in (before, now))
        return names, was, now_is


def _sentence(phrases: Iterable[str]) -> str:
    text = "; ".join(phrases)
    return f"{text[:1].upper()}{text[1:]}." if text else ""


def _score_text(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.3f}" if name in (LOG_LOSS.name, COST) else percent(round(value, 5), 1)


def _figures(row: pd.Series) -> dict[str, str]:
    shares = ("reliance", "missing_before", "missing", "unseen")
    drifted = "yes" if row.drifted else "as usual" if row.usual_change else "no"
    about = {"column": row.column, "drifted": drifted}
    return about | {name: percent(getattr(row, name)) for name in shares}


def noting_drift(
    model: FittedModel, chunks: Iterable[tuple[Any, Any]], checked: Callable[[Any], Any]
) -> Iterator[tuple[Any, Any]]:
    """Pass on chunks that start with their features, and sample the rows that are `checked`."""
    if (profile := model.record_.profile) is None:
        yield from chunks
        return
    check, random, share = DriftCheck(model.schema_, profile), np.random.default_rng(0), 0.0
    for chunk in chunks:
        features = checked(chunk[0])
        share = share or _ROWS_OF_A_CHUNK / len(features)  # the same for every chunk
        if len(rows := np.flatnonzero(random.random(len(features)) < share)):
            some = features.iloc[rows] if not model.schema_.sparse else None
            # Taking rows of so many columns as a sparse table's costs more than encoding all.
            table = model.encode(features).take(rows) if some is None else model.encode(some)
            check.add(table, times=times_in(model, some, table))
        yield chunk
    if check.counts is not None and check.counts.rows >= _FEWEST_ROWS:
        _note_clear_changes(model, DriftFindings(check))


def _note_clear_changes(model: FittedModel, findings: DriftFindings) -> None:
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
            f"{_change(findings, first)}. {f'Also changed: {also}. ' if others else ''}"
            "Run `impanel drift` before you trust these predictions."
        )


def _change(findings: DriftFindings, column: int) -> str:
    """What happened to a drifted column, which is given by its place in the profile."""
    return "; ".join(_changes(findings, column, findings.shown_by))


def _changes(findings: DriftFindings, column: int, kinds: Iterable[str]) -> Iterator[str]:
    """A phrase for each of these kinds of change that the column shows."""
    schema, j = findings.check.schema, int(findings.columns[column])
    noun = "values" if findings.before.missing[column] or findings.now.missing[column] else "rows"
    for kind in (kind for kind in kinds if findings.shown_by[kind][column]):
        shifts = findings.kinds[kind]
        i = shifts.clearest(column)
        now, before = shifts.now[column, i], shifts.before[column, i]
        if kind == "missing":
            yield f"missing in {_of_rows(now, before, 'rows')}"
        elif kind == "unseen":
            commonest = findings.check.unseen.get(j, Counter()).most_common(_EXAMPLES)
            examples = listed(name for name, _ in commonest)
            such_as = f", such as {examples}," if examples else ""
            yield f"unseen categories{such_as} in {percent(now)} of {noun}"
        elif kind == "word":
            word = listed([findings.check.profile.words[j][i]])
            yield f"the word {word} in {_of_rows(now, before, noun)}"
        elif kind == "category" and i == len(LEVELS):
            yield f"rare categories in {_of_rows(now, before, noun)}"
        elif kind == "category":
            name = listed([schema[j].text_of(findings.marks[column, i])])
            yield f"{name} in {_of_rows(now, before, noun)}"
        else:
            side = [["at least", "above"], ["below", "at most"]][int(now > before)]
            mark = schema[j].text_of(findings.marks[column, i % len(LEVELS)])
            mark += " characters" * bool(schema.free_text[j])
            shares = (now, before) if now > before else (1 - now, 1 - before)
            yield f"{side[i // len(LEVELS)]} {mark} in {_of_rows(*shares, noun)}"


def _change_of_class(findings: DriftFindings, classes: Any) -> str:
    if findings.check.predicted_before is None:
        return ""
    shifts = findings.predicted
    # Two classes move alike, so name the one that has grown.
    i = int((shifts.now - shifts.before).argmax()) if len(classes) == 2 else shifts.clearest(0)
    return f"{listed([classes[i]])} for {_of_rows(shifts.now[0, i], shifts.before[0, i], 'rows')}"


def _of_rows(now: float, before: float, noun: str) -> str:
    return f"{percent(now)} of {noun} ({percent(before)} before)"
