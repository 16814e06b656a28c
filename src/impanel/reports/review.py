"""The part of a report for the person who decides: what acting gives, and for whom it fails."""

from collections.abc import Iterator

import pandas as pd

from .._runtime.types import Json
from ..errors import counted, percent
from ..heldout.rows import HeldOut
from ..heldout.skill import TOP_SHARE, RareClass, Skill, in_top
from ..model.fitted import FittedModel
from ..monitoring.review import ColumnGaps, Group, GroupReview, Slice, by_group
from .decision import counting, rule_text, worst_class_text
from .formats import Cell, Sheet
from .sections import Block, Section
from .wording import auc_text

_HEADINGS = {
    "base_rate": "base rate",
    "flagged": "flagged",
    "recall": "recall",
    "precision": "precision",
    "accuracy": "accuracy",
    "auc": "AUC",
    "calibration": "calibration",
}
_GAPS = {
    "flagged": "It flags {} of the group {} and {} of {}, whose base rates are {rates}.",
    "recall": "It catches {} of the {label!r} cases in the group {} and {} in {}.",
    "precision": "{} of its flags are right in the group {} and {} in {}.",
    "accuracy": "It is right on {} of the group {} and {} of {}.",
    "auc": "It ranks with an AUC of {} in the group {} and {} in {}.",
    "calibration": "Its probabilities are off by {} points in the group {} and by {} in {}.",
}
_OF_A_CLASS = (
    "The base rate is the share of a group that is {0!r}. Recall is the share of those that is "
    "flagged, and precision the share of flags that are right. Calibration is by how many points "
    "the probabilities of {0!r} are too high (+) or too low (-)."
)
_OF_ALL_CLASSES = (
    "Accuracy is the share of a group that gets the right class. Calibration is by how many points "
    "the model is too sure (+) or too unsure (-) of the likeliest class."
)
_HOW_SLICES_ARE_FOUND = (
    "A weak slice is a kind of case on which the model does clearly worse than its own "
    "probabilities promise. Half of the cases are searched, and the other half must confirm it."
)


def misses_most(skill: Skill | None) -> RareClass | None:
    """The rare class, if the model ranks it well but seldom finds it the likeliest."""
    rare = skill.get("rare_class") if skill and skill["significant"] else None
    return rare if rare and 2 * rare["caught"] < rare["rows"] else None


def opening(
    model: FittedModel,
    rows: HeldOut,
    positive: int | None,
    skill: Skill | None,
    as_they_are: bool = False,
) -> list[str]:
    """What the model is for, and what acting on it gives among the `rows`, in numbers of cases."""
    n_columns, totals = len(model.schema_), rows.class_totals
    target = "the class" if model.target_name_ is None else repr(model.target_name_)
    purpose = f"This model predicts {target} from {counted(n_columns, 'column')}."
    purpose += " It was tested on cases that it had not learned from." * (not as_they_are)
    scale, cases = counting(rows, positive, as_they_are)
    if positive is None:
        right, commonest = round(scale * rows.matrix.trace()), int(totals.argmax())
        gives = (
            f"Of {cases}, it gives {right:,} the right class and "
            f"{round(scale * totals.sum()) - right:,} a wrong one. Always saying "
            f"{rows.classes[commonest]!r} would get {scale * totals[commonest]:,.0f} right."
        )
    else:
        label, flags, acting = rows.classes[positive], rows.predicted == positive, "that it flags"
        if model.decision_ is None and (rare := misses_most(skill)) and rare["class"] == label:
            flags, acting = in_top(rows, positive, TOP_SHARE), "that it ranks highest"
        weight, is_own = rows.row_weights, rows.y == positive
        own, flagged, caught = (
            round(scale * (weight @ x)) for x in (is_own, flags, flags * is_own)
        )
        by_lot = flagged * totals[positive] / totals.sum()
        gives = f"Of {cases}, {own:,} are {label!r}. " + (
            f"Acting on the {flagged:,} {acting} reaches {caught:,} of those and misses "
            f"{own - caught:,}, with {flagged - caught:,} false alarms. Picking {flagged:,} at "
            f"random would reach {by_lot:,.0f}."
            if flagged
            else "It flags next to none."
        )
    costs = model.decision_.costs if model.decision_ else None
    if costs is not None and len(costs) == len(totals):
        constants = scale * totals @ costs
        gives += (
            f" Following the model costs {scale * (rows.matrix * costs).sum():,.0f} in all, "
            f"against {constants.min():,.0f} for always saying "
            f"{rows.classes[int(constants.argmin())]!r}."
        )
    if (decision := model.decision_) and decision.sure_from is not None:
        outcome = decision.outcome(rows) if as_they_are else decision.expected or {}
        n_cases = scale * totals.sum()
        answered = round(n_cases * outcome["answered"]["value"])
        wrong = round(answered * (1 - outcome["accuracy"]["value"])) if answered else 0
        gives = (
            f"Of {cases}, it is sure enough to answer {answered:,}, and gets {wrong:,} of those "
            f"wrong. It leaves {round(n_cases) - answered:,} to a person. Answering all would get "
            f"{n_cases - scale * rows.matrix.trace():,.0f} wrong."
        ) + "".join(f" {text}." for text in worst_class_text(outcome))
    if skill is None or skill["significant"]:
        return [purpose, gives]
    return [purpose, "Do not act on it yet: the test cannot show that it does any good.", gives]


def review_groups(
    model: FittedModel, rows: HeldOut, columns: pd.DataFrame, positive: int | None
) -> GroupReview:
    """The figures of the groups in these `columns`, with the model's rule in words."""
    decision = model.decision_  # unsure rows count too, so a goal of accuracy changes no figure
    has_rule = decision is not None and decision.sure_from is None
    rule = rule_text(decision, model.class_names_) if decision and has_rule else None
    if rule is None and model.record_.order is not None:
        rule = "Predict the median level."
    return by_group(rows, columns, model.schema_, positive, rule)


def review_data(found: GroupReview | None, slices: list[Slice] | None) -> Json:
    """The keys that a result's JSON has for what `by_group` and `weak_slices` found."""
    found = found or GroupReview(groups=[], gaps=[], positive=None, rule=None)
    return {
        "groups": found["groups"],
        "gaps": [{**one, "text": _gaps_text(found, one)} for one in found["gaps"]],
        "weak_slices": [{**one, "text": _slice_text(one)} for one in slices or ()],
    }


def review_sections(found: GroupReview | None, slices: list[Slice] | None) -> Iterator[Section]:
    for place, column in enumerate(found["gaps"] if found else ()):
        assert found is not None
        blocks: list[Block] = [_gaps_text(found, column)]
        if groups := _groups_of(found, column):
            blocks.append(_group_sheet(groups, found["positive"] is not None))
        if hidden := column["rows_not_shown"]:
            blocks.append(
                f"Groups of very few people are not shown. They hold {hidden:,} of the rows."
            )
        is_last = place == len(found["gaps"]) - 1
        yield Section(f"By {column['column']}", blocks + [_legend(found)] * is_last, is_plain=True)
    if slices is not None:
        how = _HOW_SLICES_ARE_FOUND if slices else f"None was found. {_HOW_SLICES_ARE_FOUND}"
        yield Section("Weak slices", [*map(_slice_text, slices)], [how], is_plain=True)


def _groups_of(found: GroupReview, column: ColumnGaps) -> list[Group]:
    return [group for group in found["groups"] if group["column"] == column["column"]]


def _gaps_text(found: GroupReview, column: ColumnGaps) -> str:
    groups = {group["value"]: group for group in _groups_of(found, column)}
    use = f"The model uses {column['column']!r}."
    if not column["used"]:
        use = f"The model does not use {column['column']!r}, but other columns may stand in for it."
    if len(groups) < 2:
        return f"{use} Too few of its groups are large enough to compare."
    if not column["beyond_chance"]:
        return f"{use} No gap between its groups is beyond chance, though the intervals allow some."
    sentences = [use, "Some gaps between its groups are beyond chance."]
    for figure, pair in column["beyond_chance"].items():
        parts = [x for name in pair for x in (_number(figure, groups[name][figure]), repr(name))]
        rates = " and ".join(percent(groups[name]["base_rate"] or 0, 1) for name in pair)
        sentences.append(_GAPS[figure].format(*parts, label=found["positive"], rates=rates))
    return " ".join(sentences)


def _number(figure: str, value: float) -> str:
    if figure == "calibration":
        return f"{100 * value:+.1f}"
    return auc_text(value, 2) if figure == "auc" else f"{value:.1%}"


def _group_sheet(groups: list[Group], of_a_class: bool) -> Sheet:
    shares = ["base_rate", "flagged", "recall", "precision"] if of_a_class else ["accuracy"]
    figures = [*shares, "auc", "calibration"]

    def cell(group: Group, figure: str) -> Cell:
        if group[figure] is None:
            return Cell("-")
        low, high = (
            percent(end).rstrip("%") if figure in shares else _number(figure, end)
            for end in group["intervals"][figure]
        )
        between = " to " if figure == "calibration" else "-"
        return Cell(f"{_number(figure, group[figure])} ({low}{between}{high})")

    rows = [
        [Cell(one["value"]), Cell(f"{one['rows']:,}"), *(cell(one, x) for x in figures)]
        for one in groups
    ]
    return Sheet([groups[0]["column"], "rows", *map(_HEADINGS.__getitem__, figures)], rows)


def _legend(found: GroupReview) -> str:
    words = _OF_ALL_CLASSES if found["positive"] is None else _OF_A_CLASS.format(found["positive"])
    return (
        f"The groups' figures follow this rule: {found['rule'] or 'Predict the likeliest class.'} "
        f"{words} Brackets hold 95% intervals. No figure here can show that a model is fair."
    )


def _slice_text(found: Slice) -> str:
    pairs = zip(found["columns"], found["values"], strict=True)
    low, high = (f"{100 * (1 - end):.0f}" for end in reversed(found["interval"]))
    return (
        f"Where {' and '.join(f'{column!r} is {value}' for column, value in pairs)}, the model's "
        f"likeliest class is wrong in {percent(1 - found['accuracy'])} of cases ({low} to {high}), "
        f"though its probabilities promise {percent(1 - found['promised_accuracy'])}. Such cases "
        f"are {percent(found['share'])} of all."
    )
