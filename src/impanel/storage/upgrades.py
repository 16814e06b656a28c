"""Rewrites what earlier releases stored into today's forms. No other code knows of old files."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.storable import FORMS, Fields, require
from ..classifiers.base import TableClassifier
from ..encoding.dates import DateParts
from ..encoding.numbers import MissingFlags, Numbers
from ..encoding.step import Step
from ..members.trees import n_pure_leaves
from ..model.record import FitRecord
from ..related.periods import Period
from ..related.recipe import TIME
from ..table.clock import Clock
from ..table.column import IGNORED, Column
from ..table.notation.base import DATE, NUMBER, TEXT, Notation
from ..table.spellings import ANY_CASE
from ..table.splits import Dependence
from ..table.texts import WORDS, digests

Upgrade = Callable[[Fields], Fields]

_ONCE_ATTRIBUTES = (
    "estimate",
    "notes",
    "held_out",
    "profile",
    "background",
    "class_rows",
    "reliance",
)


def _renamed(**new_names: str) -> Upgrade:
    return lambda fields: {new_names.get(name, name): value for name, value in fields.items()}


def _as_columns(old: Fields) -> Fields:
    """Version 0 described the columns in parallel lists, and in dicts by name."""
    names, kinds, salt = old["names"], np.array(old["kinds"]), old.get("salt", 0)
    require(len(names) == len(kinds) == len(old["categories"]), "columns disagree")
    notations, matching = old.get("notations", {}), old.get("matching", {})
    described = {
        name: Column(
            name,
            kind,
            notations.get(name, Notation(kind if kind in (NUMBER, DATE) else TEXT)),
            categories,
            matching.get(name, ANY_CASE),
            is_text=name in old.get("texts", ()) and kind != IGNORED,
            analyzer=WORDS if name in matching else "word",
            stand_ins=old.get("stand_ins", {}).get(name),
            salt=salt,
        )
        for name, kind, categories in zip(names, old["kinds"], old["categories"], strict=True)
        if name in notations or kind not in (NUMBER, IGNORED)
    }
    kept = {name: old[name] for name in ("names", "named", "sparse")}
    return kept | {"used": np.flatnonzero(kinds != IGNORED), "described": described, "salt": salt}


def _with_dependence(old: Fields) -> Fields:
    """Version 0 held small integers and bare blocks. `take_in` adds the names of the classes."""
    kept = {"weight": old["weight"], "order": old.get("order"), "support": old["proba"]}
    y, blocks = (old[name].astype(np.intp, casting="same_kind") for name in ("y", "blocks"))
    return kept | {"y": y, "dependence": Dependence(blocks)}


def _as_steps(old: Fields) -> Fields:
    """Version 0 filled and scaled the numbers and the parts of dates as one block."""

    def number_step(kind: type[Numbers], columns: Any, part: slice) -> Step:
        fill, scaler = old["fill"], old["scaler"]
        if scaler is not None:
            scaler = type(scaler)(*(array[part] for array in vars(scaler).values()))
        return kind(columns, None if fill is None else fill[part], scaler)

    steps: list[Any] = [
        number_step(Numbers, old["numbers"], slice(len(old["numbers"]))),
        number_step(DateParts, old["dates"], slice(len(old["numbers"]), None)),
        MissingFlags(old["flagged"]),
    ]
    return {
        "steps": [s for s in steps if len(s.columns)] + old["categories"],
        "dense": old["dense"],
    }


def _with_periods(old: Fields) -> Fields:
    """Version 0 knew no period but the day."""
    kept = {name: old[name] for name in old.keys() - {"is_daily"}}
    return kept | {"periods": {TIME: Period()} if old.get("is_daily") else {}}


def _with_own_dates(old: Fields) -> Fields:
    """Version 0 had them only in its schema, after the rows' date."""
    return old | {"own_dates": {name: Clock([name], DATE) for name in old["schema"].names[1:]}}


# For each kind, the steps from each of its versions to the next. Their number is today's version.
UPGRADES: dict[str, list[Upgrade]] = {
    "adacost_classifier": [_renamed(sharpness="inverse_temperature", view="subsets")],
    "calibration": [_renamed(sharpness="inverse_temperature")],
    "cross": [lambda old: old | {"hashed": False}],
    "damped_adaboost_classifier": [_renamed(sharpness="inverse_temperature", view="subsets")],
    "encoder": [_as_steps],
    "granular_classifier": [_renamed(view="subsets")],
    "held_out": [_with_dependence],
    "minmax_classifier": [_renamed(sharpness="inverse_temperatures")],
    "ngrams": [lambda old: old | {"vocabulary": digests(old["vocabulary"], salt=0)}],
    "notation": [lambda old: {name: old[name] for name in old.keys() - {"assumed"}}],
    "recipe": [_with_own_dates],
    "related_table": [_with_periods],
    "rrc": [_renamed(chances="sources")],
    "schema": [_as_columns],
    "softmax": [_renamed(sharpness="inverse_temperature")],
    "trees": [lambda old: old | {"lone_leaves": n_pure_leaves(old["values"])}],
}


def version_of(kind: str) -> int:
    return len(UPGRADES.get(kind, ()))


def upgraded(cls: type, fields: Fields, version: int) -> Fields:
    """Today's form of the fields that were stored at `version`."""
    for upgrade in UPGRADES.get(FORMS[cls].kind, [])[version:]:
        fields = upgrade(fields)
    fields = deepcopy(FORMS[cls].defaults) | fields
    if issubclass(cls, TableClassifier) and "record" not in fields:
        # Up to format 2, the parts of the record were attributes of the classifier.
        parts = {name: fields.pop(name) for name in _ONCE_ATTRIBUTES if name in fields}
        parts["estimate"] = _estimate(parts.get("estimate"))
        fields["record"] = FitRecord(**parts)
    return fields


def take_in(model: TableClassifier, about: Fields) -> None:
    """Up to format 2, `impanel fit` wrote what only it knew beside the model, as `about`."""
    if (markers := about.pop("na", None)) is not None:
        model.schema_ = model.schema_.with_columns(
            replace(column, notation=replace(column.notation, na=column.notation.na or markers))
            for column in model.schema_
        )
    if "estimate" in about:
        about["estimate"] = _estimate(about["estimate"])
    if "class_rows" in about:
        about["class_rows"] = np.array(about["class_rows"])
    if (rows := model.record_.held_out) is not None:
        about["held_out"] = replace(rows, classes=model.class_names_)
    model.record_ = replace(model.record_, **about)


def _estimate(stored: Fields | None) -> Fields | None:
    """Format 1 made no test of skill. Its verdict was the comparison with the best member."""
    return stored and {"titles": {}, "comparison": stored["verdict"]} | stored
