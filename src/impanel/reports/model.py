"""The report of a fitted model, which `fit`, `show` and `model.report` all give."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Json
from ..errors import counted, listed, percent
from ..heldout.skill import Skill, ranks_better_than_chance
from ..metrics.metric import AUC, scores_by_class
from ..metrics.predictions import Predictions
from ..model.contents import rows_held
from ..model.fitted import FittedModel
from ..model.record import Summary
from ..table.privacy import FEWEST_ROWS_FOR_THE_RULE
from .backtest import backtest_section
from .explanation import reliance_details
from .formats import records
from .history import recipe_section
from .result import Result, as_text
from .review import misses_most, opening, review_data, review_sections
from .scorecard import card_data, card_section
from .sections import (
    Block,
    Notes,
    Page,
    Picture,
    Section,
    columns_section,
    height_for,
    kinds_text,
    sheet_of,
)
from .value import value_opening, value_section
from .verdict import calibration_text, titled_scores
from .wording import classes_text

_MOST_RELIED_ON, _MOST_MEMBERS = 5, 30
_MOSTLY_KEPT, _HARDLY_RANKS = 0.7, 0.55  # a share of the AUC above chance, and an AUC
_NOT_ESTIMATED = (
    "This model's fit held out no rows, so nothing is known of its skill. To find out, evaluate it "
    "on rows that it never saw."
)
_GIVEN_AWAY = (
    "But this rests on columns that give the answer away, which the technical details name. If "
    "those are not yet known when you have to act, expect much less."
)


@dataclass(frozen=True, eq=False, repr=False)
class ModelReport(Result):
    """Whether a model is any good, what to do with it, and how it is made.

    It needs nothing but the model. Every score and curve is of rows that the fit held out.
    """

    model: FittedModel

    @property
    def verdict(self) -> str:
        """Whether the model has skill, in plain words."""
        return self.model.estimate_["verdict"] if self.model.estimate_ else _NOT_ESTIMATED

    def to_dict(self) -> Json:
        model, record, positive = self.model, self.model.record_, self.model.positive_index()
        columns = columns_of(model)
        return {
            "method": method_of(model),
            "target": model.target_name_,
            "rows": record.rows,
            "rows_held": rows_held(model),
            "features": len(columns),
            "columns": columns,
            "missing_cells": record.missing_cells,
            "classes": json.loads(json.dumps(model.classes_.tolist(), default=str)),
            "class_rows": None if record.class_rows is None else record.class_rows.tolist(),
            "members": records(model.describe()),
            "facts": model.facts(),
            "estimate": record.estimate,
            "reliance": self._reliance().head(_MOST_RELIED_ON).to_dict(),
            "notes": record.notes,
            "positive": None if positive is None else model.class_names_[positive],
            "decision": decision_of(model),
            "value": record.value,
            "levels": None if record.order is None else _levels(model),
            "monotonic_cst": record.directions,
            **card_data(model),
            **review_data(record.groups, record.weak_slices),
        }

    def _page(self) -> Page:
        model, estimate, rows = self.model, self.model.estimate_, self.model.record_.held_out
        skill = estimate.get("skill") if estimate else None
        if rows is not None:
            rows = replace(rows, decided=model.decide(rows.support))
        positive = model.positive_index()
        advice = model.decision_.text if model.decision_ else _advice(skill)
        sections = [
            notes_section(model.notes_),
            value_section(model.record_.value),
            choices_section(model, rows, positive),
            # In place of advice on flags, the page shows what each threshold would give.
            Section("Decision", [advice] if advice else [], is_on_page=bool(model.decision_)),
            Section("Constraints", [*_constraints(model)], is_plain=True),
            self._backtest_section(),
            *review_sections(model.record_.groups, model.record_.weak_slices),
            self._reliance_section(skill),
            Section("Scores", details=self._held_out_scores(rows)),
            panel_section(model),
            *([] if estimate is None else [_estimate_section(model, estimate)]),
            recipe_section(model.record_.recipe),
            method_section(model),
            Section("Privacy", [privacy_text(model)]),
            columns_section(columns_of(model)),
        ]
        said = [] if rows is None else opening(model, rows, positive, skill)
        said += _for_strangers(estimate)
        said += value_opening(model.record_.value)
        if has_giveaways := bool(estimate and "without" in estimate.get("alternatives", ())):
            said.append(_GIVEN_AWAY)
        is_alarming = has_giveaways or (skill is not None and not skill["significant"])
        return Page(self._title(), self.verdict, sections, self._table_facts(), is_alarming, said)

    def in_brief(self, path: object = None) -> str:
        """What `impanel fit` prints: the verdict, what was found, and what to do with `path`."""
        model, estimate, record = self.model, self.model.estimate_, self.model.record_
        skill = estimate.get("skill") if estimate else None
        advice = model.decision_.text if model.decision_ else _advice(skill)
        is_private = not rows_held(model) and not record.kept_keys
        sections = [
            Section("Decision", [advice] if advice else []),
            Section("By value", value_opening(record.value)),
            Section("Constraints", [*_constraints(model)]),
            *review_sections(record.groups, record.weak_slices and record.weak_slices[:1]),
            self._backtest_section(),
            self._reliance_section(skill),
            Section("", [*filter(None, [estimate and estimate["comparison"]])]),
            Section("Privacy", [] if is_private else [privacy_text(model)]),
            Section("", [_next_steps(model, path)]),
        ]
        return as_text(Page("", self.verdict, sections, self._table_facts()), notes=False)

    def _backtest_section(self) -> Section:
        positive, names = self.model.positive_index(), self.model.class_names_
        return backtest_section(self.model.estimate_, names[-1 if positive is None else positive])

    def _title(self) -> str:
        model, target = self.model, self.model.target_name_
        if (positive := model.positive_index()) is None:
            return f"Telling apart {classes_text(model.class_names_, 5)}"
        if (recipe := model.record_.recipe) and recipe.outcome:
            return f"Finding the cases with {('no', 'at least one')[positive]} {target}"
        which = "that are" if target is None else f"where {target} is"
        return f"Finding the cases {which} {model.class_names_[positive]!r}"

    def _table_facts(self) -> dict[str, str]:
        model, record, columns = self.model, self.model.record_, columns_of(self.model)
        table = [
            None if record.rows is None else f"{record.rows:,} rows",
            f"{counted(len(columns), 'feature')} ({kinds_text(columns)})",
            f"{record.missing_cells:,} missing cells" if record.missing_cells else None,
        ]
        classes = model.class_names_
        if record.class_rows is not None:
            classes = [f"{c} ({n:,})" for c, n in zip(classes, record.class_rows, strict=True)]
        of_target = "" if model.target_name_ is None else f" of {model.target_name_!r}"
        facts = {
            "Table": ", ".join(filter(None, table)),
            f"Classes{of_target}": classes_text(classes),
        }
        if (positive := model.positive_index()) is not None:
            other = "; --positive names another" * (model.named_positive_ is None)
            facts["Positive class"] = f"{model.class_names_[positive]!r}{other}"
        return facts

    def _reliance(self) -> pd.Series:
        """Each column's share in the predictions, from the largest down, where it has any."""
        shares = pd.Series(self.model.reliance(), self.model.schema_.used_names, dtype=float)
        return shares[shares > 0].sort_values(ascending=False, kind="stable")

    def _reliance_section(self, skill: Skill | None) -> Section:
        title, shares = "What the model relies on", self._reliance()
        # What a model without skill relies on is noise, and would be read as a finding.
        if shares.empty or (skill is not None and not ranks_better_than_chance(skill)):
            return Section(title)
        named = [f"{name} ({percent(x)})" for name, x in shares.head(_MOST_RELIED_ON).items()]
        return Section(
            title, [{"Relies on": ", ".join(named)}], reliance_details(self.model, shares)
        )

    def _held_out_scores(self, rows: Predictions | None) -> Iterator[Block]:
        if rows is not None:
            how = ", under the decision" if (decision := self.model.decision_) else ""
            is_partial = decision is not None and decision.sure_from is not None
            yield f"From the held-out rows{', unsure ones included' if is_partial else how}."
            yield class_sheet(rows)
            yield from curves(rows, self.model.positive_index())


def _next_steps(model: FittedModel, path: object) -> dict[str, str]:
    if path is None:
        return {
            "Next": "The model is not saved. Add -o MODEL to keep it, and --report HTML for a page."
        }
    saved, recipe = shlex.quote(str(path)), model.record_.recipe
    flags = "".join(f" --related {one.name}.csv" for one in (recipe.tables if recipe else ()))
    flags += " --as-of DATE" * bool(recipe and recipe.outcome)
    if model.decision_ is None:
        flags += " --proba" if model.positive_index() is None else " --top 100 --reasons 2"
    has_skill = model.estimate_ is None or model.estimate_["skill"]["significant"]
    steps = {"To predict": f"impanel predict {saved} NEW.csv{flags}"} if has_skill else {}
    return steps | {"For the scores, the members and the rest": f"impanel show {saved}"}


def _for_strangers(estimate: Summary | None) -> list[str]:
    """A warning, if the opening's figures hold only for values that the model has learned."""
    if not estimate or not (other := estimate.get("alternatives", {}).get("groups")):
        return []
    [scores], skill = other["scores"].values(), estimate["skill"]
    known, new = skill.get("auc", skill)["value"], scores.get(AUC.name)
    if known is None or new is None or new - 0.5 > _MOSTLY_KEPT * (known - 0.5):
        return []
    which = f"a new {listed(other['columns'])}" if other["columns"] else "cases unlike those"
    how = "far worse" if new > _HARDLY_RANKS else "hardly better than chance"
    return [f"That is for cases like those that it has learned from. For {which}, it does {how}."]


def _levels(model: FittedModel) -> list[str]:
    order = model.record_.order
    return model.class_names_ if order is None else [model.class_names_[i] for i in order]


def _constraints(model: FittedModel) -> Iterator[str]:
    """State the order of the classes and the directions of columns, whichever were given."""
    levels, directions = _levels(model), model.record_.directions
    if model.record_.order is not None:
        rising = " < ".join(model.record_.levels or levels)
        predicts = "" if model.decision_ else " It predicts the median level, which misses least."
        yield f"The model takes the classes in the order {rising}.{predicts}"
    for direction, start, end in ((1, levels[0], levels[-1]), (-1, levels[-1], levels[0])):
        if names := [repr(name) for name, own in directions.items() if own == direction]:
            yield (
                f"On every row, a higher {' or '.join(names)} can only move the probability "
                f"towards {end!r}, and never towards {start!r}."
            )


def _advice(skill: Skill | None) -> str | None:
    """For a model that ranks a rare class, and without a decision would miss most of it."""
    if not (rare := misses_most(skill)):
        return None
    caught = f"only {rare['caught']:,}" if rare["caught"] else "none"
    return (
        f"None is set. Predicting the likeliest class catches {caught} of "
        f"{rare['rows']:,} tested {rare['class']!r} rows. To catch more without fitting again, "
        "give `impanel predict` --recall 0.8, --share 0.1, --costs FILE or --top 100."
    )


def _estimate_section(model: FittedModel, estimate: Summary) -> Section:
    scores = titled_scores(estimate)
    if model.abilities.has_card:  # which is no panel
        scores[0]["model"] = "scorecard"
    blocks: list[Block] = [
        sheet_of(scores),
        *filter(None, [estimate["comparison"], calibration_text(estimate)]),
    ]
    return Section(f"Estimated by {estimate['method']}", blocks)


# What follows is shared with the report of an evaluation.


def method_of(model: FittedModel) -> str:
    return model.record_.method or type(model).__name__


def columns_of(model: FittedModel) -> dict[str, str]:
    """How each column of the training table was read."""
    return model.schema_.kinds | dict.fromkeys(model.record_.left_out, "ignored")


def decision_of(model: FittedModel) -> Json | None:
    """The model's decision as plain data."""
    if (decision := model.decision_) is None:
        return None
    return {
        "goal": decision.goal,
        "wanted": decision.wanted,
        "positive": None if decision.positive is None else model.class_names_[decision.positive],
        "threshold": decision.threshold,
        "sure_from": decision.sure_from,
        "costs": None if decision.costs is None else decision.costs.tolist(),
        "expected": decision.expected,
        "text": decision.text,
    }


def notes_section(notes: list[str]) -> Section:
    return Section("Warnings", [Notes(notes)] if notes else [])


def choices_section(
    model: FittedModel,
    rows: Predictions | None,
    positive: int | None,
    as_they_are: bool = False,
) -> Section:
    """Show what acting on more or fewer of the `rows` would give."""

    def details() -> Iterator[Block]:
        from .decision import decision_details

        if rows is not None:
            held_out = model.record_.held_out
            yield from decision_details(rows, positive, model.decision_, held_out, as_they_are)

    return Section("Acting on more or fewer", (), details(), side_by_side=True, is_plain=True)


def class_sheet(rows: Predictions) -> Block:
    """Each class's scores. Weighted rows are given as shares, since their count would mislead."""
    by_class = scores_by_class(rows)
    if rows.weight is not None:
        for row, total in zip(by_class, rows.class_totals, strict=True):
            row["rows"] = percent(total / rows.class_totals.sum(), 1)
    return sheet_of(by_class)


def curves(rows: Predictions, positive: int | None) -> Iterator[Picture]:
    from .plots.curves import curve_pictures, draw_confusion

    caption = "Numbers count rows, and shades are shares of the true class."
    yield Picture("Confusion matrix", caption, partial(draw_confusion, rows))
    yield from curve_pictures({"": rows}, positive)


def panel_section(model: FittedModel) -> Section:
    if model.abilities.has_card:
        return card_section(model)
    members = model.describe().sort_values("weight", ascending=False, kind="stable")

    def pictures() -> Iterator[Picture]:
        from .plots.canvas import MOST_BARS
        from .plots.panel import path_of, plot_member_weights, plot_selection_path

        yield Picture(
            "Member weights",
            "Each member's share of the vote, or its mean share where that varies by row.",
            partial(plot_member_weights, model),
            height_for(min(len(members), MOST_BARS)),
        )
        if path_of(model) is not None:
            how = "A selection score: it chose the members, so it flatters them. Lower is better."
            yield Picture("Selection path", how, partial(plot_selection_path, model))

    sheet = sheet_of(members.to_dict("records"), _MOST_MEMBERS)
    return Section(f"Panel of {len(members):,}", [sheet], pictures())


def method_section(model: FittedModel) -> Section:
    return Section("Method", [{"Method": method_of(model)} | model.facts()])


def privacy_text(model: FittedModel, in_graph: bool = False) -> str:
    """What the model, or its graph, holds of single people."""
    record, holder = model.record_, "graph" if in_graph else "model"
    said = [f"The {holder} holds no training rows."]
    if n_rows := rows_held(model, in_graph=in_graph):
        said = [
            f"The {holder} holds up to {n_rows:,} training rows, which can be read back from it."
        ]
    elif record.fewest_people is None:
        said.append("An earlier release made it, so it may know rare values and their labels.")
    elif record.fewest_people < FEWEST_PEOPLE:
        few = "one person" if record.fewest_people == 1 else f"{record.fewest_people} groups"
        is_small = record.fewest_people > 1 or (record.rows or 0) < FEWEST_ROWS_FOR_THE_RULE
        cause = (
            "Its table is too small for the rule of five people" if is_small else "It may keep rows"
        )
        said.append(f"{cause}, so a value or a leaf in it may rest on {few}.")
    if record.kept_keys:
        said.append(f"It lists the values of {listed(record.kept_keys)}, and knows their labels.")
    if n_rows or len(said) > 1:
        said.append("Share it only with those who may see the table.")
    return " ".join(said)
