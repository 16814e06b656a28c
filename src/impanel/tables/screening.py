"""Which columns are learned from, and which as text. Refuses targets that are not classes."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Floats
from ..errors import InputError, did_you_mean, listed, note
from .cells import CATEGORY, Lookup
from .dataset import Dataset
from .dependence import with_copies_together
from .schema import Schema, Table, take_columns
from .warning_signs import FEWEST_ROWS_TO_TELL, note_warning_signs

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no|number)$)|[a-z]I[dD]$")
_PERSONAL = re.compile(
    r"(?i)^(full|first|last|sur|customer|client|patient|passenger|person|user|contact|employee)?"
    r"[\W_]?name$|address$|url$"
)
_STRINGS_SAMPLED = 300


@dataclass(frozen=True)
class Roles:
    """The columns for which the user overrules the guess."""

    use: Any = ()
    text: Any = ()
    reads_text: bool = False  # whether the method can


GUESSED = Roles()


def screened(data: Dataset, roles: Roles = GUESSED) -> Dataset:
    """The data as it should be learned from. Notes name what is left out, or looks wrong."""
    table, schema = data.table, data.table.schema
    use, free = _named(schema, roles.use, "use"), _named(schema, roles.text, "text")
    if not schema.sparse:
        also: list[str] = []
        left_out: dict[str, list[str]] = {}
        for name, role in _guesses(table, skip=free):
            if role == "dirty":
                also.append(name)
            elif role == "text" and roles.reads_text:
                free.append(name)
            elif name not in use:
                left_out.setdefault(role, []).append(name)
        if roles.reads_text and (free or also):
            table = schema.with_texts(free, also).encode(table.source)
        data = replace(data, table=_without(table, left_out))
    data = with_copies_together(data)
    note_warning_signs(data)
    return data


_WHY_LEFT_OUT = {
    "constant": "Left out as constant: {}.",
    "identifier": "Left out as identifiers, since they differ in most rows: {}. To keep one, name "
    "it in --use (in Python, use=).",
    "text": "Left out as free text, which only the method auto reads: {}.",
    "huge": "Left out, since their numbers are too large to be told apart: {}. Subtract or divide "
    "to bring them under 15 digits.",
}


def _without(table: Table, left_out: dict[str, list[str]]) -> Table:
    """One column is always left."""
    gone = {name for names in left_out.values() for name in names}
    if len(gone) == len(table.schema.used):
        if "text" in left_out:
            note(f"Only the method auto reads free text, such as {listed(left_out['text'])}.")
        return table
    for role, why in _WHY_LEFT_OUT.items():
        if role in left_out:
            note(why.format(listed(left_out[role])))
    return table.of_columns(np.flatnonzero([n not in gone for n in table.schema.used_names]))


def _named(schema: Schema, wanted: Any, setting: str) -> list[str]:
    """The columns that were meant, by name or by position."""
    names, known = [], Lookup(schema.names)
    for one in [wanted] if isinstance(wanted, str) else () if wanted is None else wanted:
        position = known.find(str(one))
        if position < 0 and isinstance(one, int) and 0 <= one < len(schema.names):
            position = one
        if position < 0:
            raise InputError(
                f"There is no column {one!r} for {setting}.{did_you_mean(one, schema.names)}"
            )
        names.append(schema.names[position])
    return list(dict.fromkeys(names))


def _guesses(table: Table, skip: list[str]) -> Iterable[tuple[str, str]]:
    """Each column that is not plain numbers or categories, with what it seems to be."""
    schema, matrix = table.schema, table.matrix
    filled = np.nan_to_num(matrix, nan=np.inf)
    is_constant = (filled == filled[0]).all(axis=0)
    is_whole = (filled == np.rint(filled)).all(axis=0) & ~schema.dates
    for j in np.flatnonzero(is_constant | is_whole).tolist():
        name, present = schema.used_names[j], matrix[:, j][~np.isnan(matrix[:, j])]
        if name in skip:
            continue
        if is_constant[j]:
            yield name, "huge" if _differ_as_given(table, j) else "constant"
        elif len(present) < FEWEST_ROWS_TO_TELL:
            continue
        elif schema.kinds[schema.used[j]] == CATEGORY:
            if role := _guess_strings(name, present, schema.categories[schema.used[j]]):
                yield name, role
        elif _numbers_rows(present, name, schema):
            yield name, "identifier"


def _differ_as_given(table: Table, column: int) -> bool:
    if not abs(table.matrix[0, column]) >= 2**53:
        return False
    return len(pd.unique(np.ravel(take_columns(table.source, np.array([column]))))) > 1


def _guess_strings(name: str, codes: Floats, categories: list[str]) -> str | None:
    """Free text and identifiers differ in most rows. Dirty strings repeat, but many are rare."""
    counts = np.bincount(codes.astype(int))
    sample = categories[:: -(-len(categories) // _STRINGS_SAMPLED)]
    words = np.array([_count_words(string) for string in sample])
    if len(categories) > 0.7 * len(codes):
        is_named_so = words.mean() < 6 and (_PERSONAL.search(name) or _ID_NAME.search(name))
        return "text" if words.mean() >= 1.5 and not is_named_so else "identifier"
    has_a_tail = len(categories) >= FEWEST_ROWS_TO_TELL and np.mean(counts <= 2) >= 0.1
    return "dirty" if has_a_tail and np.mean(words >= 1) >= 0.7 else None


def _count_words(string: str) -> float:
    """Runs of letters without a digit. In a script without spaces, two letters count as one."""
    total = 0.0
    for token in string[:200].split():
        letters = [c for c in token if c.isalpha()]
        unspaced = sum(unicodedata.east_asian_width(c) == "W" or "ก" <= c <= "៿" for c in letters)
        is_word = len(letters) >= 2 and not any(c.isdigit() or c == "@" for c in token)
        total += max(unspaced / 2, is_word)
    return total


def _numbers_rows(values: Floats, name: str, schema: Schema) -> bool:
    """Whole numbers that count the rows, or that hardly repeat under a name such as `user_id`."""
    if abs(values).max() >= 2**53:  # such floats are all whole
        return bool(_ID_NAME.search(name))
    n_distinct = len(pd.unique(values))
    counts_rows = n_distinct == len(values) and np.ptp(values) < 1.1 * len(values)
    # A frame saved with its index has one column without a name, which readers make up.
    is_index = name == "Unnamed: 0" or (name == "column_0" and "column_1" not in schema.names)
    named_so = is_index or _ID_NAME.search(name)
    return bool(counts_rows or (named_so and n_distinct > 0.9 * len(values)))


def refuse_continuous(labels: pd.Series) -> None:
    """Stop where labels read from a file as text are measurements or identifiers."""
    distinct = pd.Series(labels.unique())
    numbers = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce")
    mostly_distinct = len(distinct) > max(FEWEST_ROWS_TO_TELL, len(labels) / 2)
    if numbers.notna().mean() > 0.9:
        fractional = (numbers.dropna() % 1 != 0).any()
        # Numbered classes are consecutive and each has many rows; ages and prices are not.
        scattered = len(distinct) > 30 and labels.value_counts().quantile(0.1) < 5
        if mostly_distinct or scattered or (fractional and len(distinct) > 12):
            raise InputError(
                f"The target {labels.name!r} looks continuous: it has {len(distinct):,} different "
                f"numbers, such as {listed(distinct[:3])}. impanel predicts classes, so cut it "
                "into ranges or choose another column."
            )
    elif mostly_distinct:
        raise InputError(
            f"The target {labels.name!r} has {len(distinct):,} different values in "
            f"{len(labels):,} rows, so it looks like a name and not a class. Choose another column."
        )
