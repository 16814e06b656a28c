"""What `evaluate` returns: a model's scores on labelled rows, and what they mean."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..classifiers.base import TableClassifier
from ..heldout.estimate import against_class_shares
from ..heldout.skill import skill
from ..metrics.metric import (
    LOG_LOSS,
    METRICS,
    Metric,
    all_scores,
    cost_metric,
    metrics_for,
    selection_metric,
)
from ..monitoring.groups import by_group
from ..monitoring.slices import weak_slices
from ..table.splits import IN_TIME, Dependence
from . import of_model
from .against_fit import against_fit, against_fit_text, is_worse
from .of_review import opening, review_data, review_sections
from .predictions import confused_pairs, predictions_of, scores_by_class
from .sections import (
    Page,
    Picture,
    Result,
    Section,
    classes_text,
    columns_section,
    height_for,
    sheet_of,
)
from .verdict import percent, verdict

_MOST_CLASSES_PRINTED = 12
_TRAINED_ON = "It has learned from cases of this table, so all that follows is too good."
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
        Roughly what share of the rows the model trained on, or 0 unless some surely were.
    """

    def __init__(
        self,
        model: TableClassifier,
        X: pd.DataFrame,
        y: pd.Series,
        weight: Floats | None,
        title: str,
        notes: list[str],
        by: pd.DataFrame | None = None,
    ) -> None:
        self._model, self._X, self._y, self._title, self.notes = model, X, y, title, notes
        table, trace = model.encode(X), model.record_.trace
        rows, positive = predictions_of(model, table, y, weight), model.named_positive_
        estimate = against_class_shares(rows)
        # A model that was fitted to lower a cost is judged on that cost.
        costs = (model.estimate_ or {}).get("skill", {}).get("costs")
        if costs is not None and len(costs) == len(rows.classes):
            estimate = replace(estimate, metric=cost_metric(np.array(costs)))
        self._estimate, self._skill = estimate, skill(estimate, positive)
        self.trained_share = trained = 0.0 if trace is None else trace.trained_share(table)
        # Rows that come in time have their luck in spells, which widens any gap's interval.
        in_time = (model.estimate_ or {}).get("split") == IN_TIME
        self.tested = replace(
            estimate, dependence=Dependence(times=estimate.rows if in_time else None)
        )
        self._against_fit = {} if trained else against_fit(model, self.tested)
        on_new_rows = f"{verdict(self._skill)} {against_fit_text(self._against_fit)}".strip()
        self.verdict = _on_trained_rows(trained, model) if trained else on_new_rows
        scores = all_scores(rows, positive)
        self.scores = {name: None if isnan(score) else score for name, score in scores.items()}
        self._positive = rows.rarer_of_two if (own := model.positive_index()) is None else own
        self._groups = (
            None if by is None or by.empty else by_group(model, estimate, by, self._positive)
        )
        self._slices = weak_slices(estimate, table, estimate.rows)

    def to_dict(self) -> dict[str, Any]:
        rows, positive = self._estimate.panel, self._model.named_positive_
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
            **review_data(self._groups, self._slices),
            "notes": self.notes,
        }

    @property
    def aim(self) -> Metric:
        """What the model is meant to be good at: its costs, or its `metric`, or else log loss."""
        decision, named = self._model.decision_, getattr(self._model, "metric", None)
        costs = self._estimate.metric.costs if decision is None else decision.costs
        if costs is not None and len(costs) == len(self._estimate.panel.classes):
            return cost_metric(np.array(costs))
        return selection_metric(named) if isinstance(named, str) and named in METRICS else LOG_LOSS

    @property
    def page_notes(self) -> list[str]:
        """The notes of these rows and of the fit, without the cells that they quote."""
        notes = [*self.notes, *(f"From the fit: {note}" for note in self._model.notes_)]
        return self._model._without_cells(notes, self._X.columns)

    def brief_sections(self, name: str) -> list[Section]:
        """What a page of several models says of this one."""
        return [
            Section(name, list(filter(None, [self.verdict, self._decision_text]))),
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
        model, rows, text = self._model, self._estimate.panel, self._decision_text
        titles = self._titles
        scores = sheet_of([{"metric": titles[name], "score": x} for name, x in self.scores.items()])
        positive = self._positive
        by_class, curves = [of_model.class_sheet(rows)], of_model.curves(rows, positive)
        if len(rows.classes) <= _MOST_CLASSES_PRINTED:
            scoring = [Section("Scores", [scores, *by_class], curves)]
        else:
            scoring = [self._most_confused(), Section("Scores", [scores], chain(curves, by_class))]
        sections = [
            of_model.notes_section(self.page_notes).only_on_the_page(),
            of_model.choices_section(model, rows, positive, as_they_are=True),
            Section("Decision", [text] if text else []),
            *review_sections(self._groups, self._slices),
            Section("Which columns matter", details=self._importance()),
            *scoring,
            of_model.panel_section(model).only_on_the_page(),
            of_model.method_section(model).only_on_the_page(),
            columns_section(of_model.columns_of(model)),
        ]
        facts = {
            "Rows": f"{len(rows.y):,}" + ", each counted by its weight" * (rows.weight is not None),
            "Classes": classes_text(rows.classes),
            "Share of the most common class": percent(self._majority_share, 2),
        }
        is_warning = self.trained_share > 0 or not self._skill["significant"]
        is_warning |= is_worse(self._against_fit)
        said = opening(model, rows, positive, self._skill, as_they_are=True)
        if self.trained_share:
            said.insert(1, _TRAINED_ON)
        elif is_worse(self._against_fit):
            said.insert(1, _WORSE)
        return Page(self._title, self.verdict, sections, facts, is_warning, said)

    @property
    def _titles(self) -> dict[str, str]:
        rows, positive = self._estimate.panel, self._model.named_positive_
        metrics = metrics_for(rows.order).values()
        return {metric.name: metric.of_class(positive).title_for(rows) for metric in metrics}

    @property
    def _majority_share(self) -> float:
        totals = self._estimate.panel.class_totals
        return float(totals.max() / totals.sum())

    @cached_property
    def _decision(self) -> dict[str, Any] | None:
        """The model's decision as plain data, with what it does on these rows."""
        if (decision := self._model.decision_) is None:
            return None
        tested = decision.outcome(self._estimate)
        text = decision.outcome_text(tested, self._model.class_names_)
        found = {"tested": tested, "tested_text": f"On this table it {text}." if text else ""}
        return (of_model.decision_of(self._model) or {}) | found

    def _most_confused(self) -> Section:
        pairs = [
            {name.replace("_", " "): cell for name, cell in pair.items()}
            | {"share of class": percent(pair["share_of_class"])}
            for pair in confused_pairs(self._estimate.panel)
        ]
        where = "Each class's own scores are in the report page and in the JSON."
        return Section("Most confused", [sheet_of(pairs) if pairs else "No row is wrong.", where])

    def _importance(self) -> Iterator[Picture]:
        from .plots.canvas import MOST_BARS
        from .plots.importance import plot_importance

        weight = self._estimate.panel.weight
        yield Picture(
            "Shuffling one column",
            "What is lost when one column is shuffled. Columns that repeat each other both look "
            "unimportant.",
            partial(plot_importance, self._model, self._X, self._y, sample_weight=weight),
            height_for(min(len(self._model.schema_), MOST_BARS)),
        )


def _on_trained_rows(share: float, model: TableClassifier) -> str:
    """The verdict where the rows can show no skill, because the model has learned them."""
    some = "all or most" if share == 1 else f"about {percent(share)}"
    text = (
        f"The model was trained on {some} of these rows, so the scores here are too good and say "
        "little about new rows. Evaluate it on rows that it never saw."
    )
    if model.estimate_ is None:
        return text
    return f"{text} This is what its fit found on held-out rows: {model.estimate_['verdict']}"
