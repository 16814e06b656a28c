"""What `evaluate` returns: a model's scores on labelled rows, and what they mean."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints, Json
from ..errors import percent
from ..heldout.skill import skill
from ..heldout.value import value_gains
from ..metrics.metric import (
    ACCURACY,
    LOG_LOSS,
    METRICS,
    Metric,
    calibration_metrics,
    confused_pairs,
    cost_metric,
    metrics_for,
    scores_by_class,
    scores_of,
    selection_metric,
)
from ..model.fitted import FittedModel
from ..model.scoring import AgainstFit, against_fit, held_out_of, share_in_training_period
from ..monitoring.review import weak_slices
from ..table.classes import need_positive
from .decision import counting, outcome_text
from .model import (
    choices_section,
    class_sheet,
    columns_of,
    curves,
    decision_of,
    method_section,
    notes_section,
    panel_section,
)
from .result import Result
from .review import opening, review_data, review_groups, review_sections
from .sections import Page, Picture, Section, columns_section, height_for, sheet_of
from .value import value_opening, value_section
from .verdict import verdict
from .wording import classes_text

_MOST_CLASSES_PRINTED = 12
_TRAINED_ON = (
    "It has learned from cases of this table or of its time, so all that follows is too good."
)
_WORSE = "It does clearly worse on this table than it did when it was made and tested."


class Evaluation(Result):
    """A model's scores on labelled rows.

    Attributes
    ----------
    verdict : str
        Whether the model has skill on these rows, and does as well as its fit estimated.
    scores : dict
        Every metric by name. One that these rows leave undefined is None.
    notes : list of str
        Every warning from reading and predicting the rows.
    trained_share : float
        Roughly what share of the rows the model trained on, or 0 unless some surely were. With a
        horizon, that includes rows that are dated before its last labels were known.
    """

    def __init__(
        self,
        model: FittedModel,
        X: pd.DataFrame,
        y: pd.Series,
        weight: Floats | None,
        by: pd.DataFrame,
        title: str,
        notes: list[str],
        groups: Ints | None = None,
        values: pd.Series | None = None,
    ) -> None:
        self._model, self._X, self._y, self._title, self.notes = model, X, y, title, notes
        table, trace, named = model.encode(X), model.record_.trace, model.named_positive_
        self.tested = rows = held_out_of(model, X, y, weight, table, groups)
        # A model that was fitted to lower a cost is judged on that cost.
        fitted_for = model.estimate_.get("skill", {}).get("costs") if model.estimate_ else None
        self._fitted_cost = self._cost(fitted_for)
        self._skill = skill(rows, self._fitted_cost or ACCURACY, named)
        same = 0.0 if trace is None else trace.trained_share(table)
        self.trained_share = trained = same or share_in_training_period(model, X, table)
        self._against_fit = {} if trained else against_fit(model, rows)
        on_new_rows = f"{verdict(self._skill)} {_against_fit_text(self._against_fit)}".strip()
        self.verdict = _on_trained_rows(trained, model, same > 0) if trained else on_new_rows
        self._metrics = [metric.of_class(named) for metric in metrics_for(rows.order).values()]
        self._metrics += calibration_metrics(rows, model.positive_index())
        self.scores = scores_of(rows, self._metrics)
        self._positive = rows.rarer_of_two if (own := model.positive_index()) is None else own
        self._groups = None if by.empty else review_groups(model, rows, by, self._positive)
        self._slices = weak_slices(rows, table, np.arange(len(table)))
        self._value = None
        if values is not None:
            label = need_positive(model.class_names_, self._positive, "A value")
            cases = round(counting(rows, label, True)[0] * rows.row_weights.sum())
            self._value = value_gains(
                rows, values.to_numpy(), str(values.name), label, cases, is_stored=False
            )

    def _cost(self, costs: Any) -> Metric | None:
        is_usable = costs is not None and len(costs) == len(self.tested.classes)
        return cost_metric(np.array(costs)) if is_usable else None

    def to_dict(self) -> Json:
        rows, positive = self.tested, self._model.named_positive_
        return {
            "rows": len(rows.y),
            **self.scores,
            "positive": None if positive is None else rows.classes[positive],
            "titles": self._titles,
            "majority_accuracy": self._majority_share,
            "classes": scores_by_class(rows),
            "confusion": rows.matrix.astype(int if rows.weight is None else float).tolist(),
            "confused_pairs": confused_pairs(rows),
            "skill": self._skill,
            "verdict": self.verdict,
            "against_fit": self._against_fit,
            "trained_share": self.trained_share,
            "decision": self._decision,
            "value": self._value,
            **review_data(self._groups, self._slices),
            "notes": self._model.shareable(self.notes, self._X.columns),
        }

    @property
    def aim(self) -> Metric:
        """What the model is meant to be good at: its costs, or its `metric`, or else log loss."""
        decision, named = self._model.decision_, self._model.metric
        if cost := self._fitted_cost if decision is None else self._cost(decision.costs):
            return cost
        return selection_metric(named) if isinstance(named, str) and named in METRICS else LOG_LOSS

    @property
    def page_notes(self) -> list[str]:
        """The notes of these rows and of the fit, without the cells that they quote."""
        notes = [*self.notes, *(f"From the fit: {note}" for note in self._model.notes_)]
        return self._model.shareable(notes, self._X.columns)

    def brief_sections(self, name: str) -> list[Section]:
        """What a page of several models says of this one."""
        return [
            Section(
                name,
                list(filter(None, [self.verdict, self._decision_text]))
                + value_opening(self._value),
            ),
            *(
                replace(section, title=f"{name}: {section.title}", is_plain=False)
                for section in review_sections(self._groups, self._slices)
            ),
        ]

    @property
    def _decision_text(self) -> str | None:
        decision = self._decision
        return None if decision is None else f"{decision['text']} {decision['tested_text']}".strip()

    def _page(self) -> Page:
        model, rows, text = self._model, self.tested, self._decision_text
        titles = self._titles
        scores = sheet_of([{"metric": titles[name], "score": x} for name, x in self.scores.items()])
        positive = self._positive
        by_class, drawn = [class_sheet(rows)], curves(rows, positive)
        if len(rows.classes) <= _MOST_CLASSES_PRINTED:
            scoring = [Section("Scores", [scores, *by_class], drawn)]
        else:
            scoring = [self._most_confused(), Section("Scores", [scores], chain(drawn, by_class))]
        sections = [
            notes_section(self.page_notes).only_on_the_page(),
            value_section(self._value),
            choices_section(model, rows, positive, as_they_are=True),
            Section("Decision", [text] if text else []),
            *review_sections(self._groups, self._slices),
            Section("Which columns matter", details=self._importance()),
            *scoring,
            panel_section(model).only_on_the_page(),
            method_section(model).only_on_the_page(),
            columns_section(columns_of(model)),
        ]
        facts = {
            "Rows": f"{len(rows.y):,}" + ", each counted by its weight" * (rows.weight is not None),
            "Classes": classes_text(rows.classes),
            "Share of the most common class": percent(self._majority_share, 2),
        }
        is_warning = self.trained_share > 0 or not self._skill["significant"]
        is_warning |= _is_worse(self._against_fit)
        said = opening(model, rows, positive, self._skill, as_they_are=True)
        said += value_opening(self._value)
        if self.trained_share:
            said.insert(1, _TRAINED_ON)
        elif _is_worse(self._against_fit):
            said.insert(1, _WORSE)
        return Page(self._title, self.verdict, sections, facts, is_warning, said)

    @property
    def _titles(self) -> dict[str, str]:
        return {metric.name: metric.title_for(self.tested) for metric in self._metrics}

    @property
    def _majority_share(self) -> float:
        totals = self.tested.class_totals
        return float(totals.max() / totals.sum())

    @cached_property
    def _decision(self) -> Json | None:
        """The model's decision as plain data, with what it does on these rows."""
        if (decision := self._model.decision_) is None:
            return None
        tested = decision.outcome(self.tested)
        text = outcome_text(decision, tested, self._model.class_names_)
        found = {"tested": tested, "tested_text": f"On this table it {text}." if text else ""}
        return (decision_of(self._model) or {}) | found

    def _most_confused(self) -> Section:
        pairs = [
            {name.replace("_", " "): cell for name, cell in pair.items()}
            | {"share of class": percent(pair["share_of_class"])}
            for pair in confused_pairs(self.tested)
        ]
        where = "Each class's own scores are in the report page and in the JSON."
        return Section("Most confused", [sheet_of(pairs) if pairs else "No row is wrong.", where])

    def _importance(self) -> Iterator[Picture]:
        from .plots.canvas import MOST_BARS
        from .plots.importance import plot_importance

        weight = self.tested.weight
        yield Picture(
            "Shuffling one column",
            "What is lost when one column is shuffled. Columns that repeat each other both look "
            "unimportant.",
            partial(plot_importance, self._model, self._X, self._y, sample_weight=weight),
            height_for(min(len(self._model.schema_), MOST_BARS)),
        )


def _on_trained_rows(share: float, model: FittedModel, are_the_same: bool) -> str:
    """The verdict where the rows can show no skill, because the model has learned them."""
    some = "all or most" if share == 1 else f"about {percent(share)}"
    text = (
        f"The model was trained on {some} of these rows, so the scores here are too good and say "
        "little about new rows. Evaluate it on rows that it never saw."
    )
    if (
        not are_the_same
        and (clock := model.record_.clock)
        and (until := model.record_.labels_until)
    ):
        text = (
            f"The model learned what happened until {clock.text_of(until)}, and {some} of these "
            "rows are dated before then, so the scores here may be too good. Evaluate it on rows "
            "from then on."
        )
    if model.estimate_ is None:
        return text
    return f"{text} This is what its fit found on held-out rows: {model.estimate_['verdict']}"


def _against_fit_text(found: dict[str, AgainstFit]) -> str:
    """Such as "It does worse here than its fit estimated: log loss 0.553 against 0.476."."""
    if not found:
        return ""
    standings = {score["standing"] for score in found.values()}
    lead = "It does about as well here as"
    if "worse" in standings:
        lead = f"It does {'partly ' * ('better' in standings)}worse here than"
    elif "better" in standings:
        lead = "It does better here than"
    elif "unclear" in standings:
        lead = "The intervals are too wide to tell whether it does as well here as"
    scores = (
        f"accuracy {percent(x['value'], 1)} against {percent(x['estimate'], 1)}"
        if name == ACCURACY.name
        else f"log loss {x['value']:.3f} against {x['estimate']:.3f}"
        for name, x in found.items()
    )
    return f"{lead} its fit estimated: {', and '.join(scores)}."


def _is_worse(found: dict[str, AgainstFit]) -> bool:
    return any(score["standing"] == "worse" for score in found.values())
