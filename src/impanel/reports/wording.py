"""Cells and contributions in a reader's words."""

import numpy as np

from .._runtime.types import Floats
from ..explanation.explainer import string_at
from ..monitoring.profile import source_column
from ..table.categories import is_hidden
from ..table.cells import are_unseen, as_dates
from ..table.notation.record import DURATION, TRUTH
from ..table.notation.values import spelling, tidy
from ..table.schema import Schema, Table

NOT_CAUSES = "This describes the model, not causes: it is no promise of what a change would do."
_LONGEST_TEXT = 60


def value_text(schema: Schema, column: int, value: float) -> str:
    """A number of the matrix as the user would write it."""
    if np.isnan(value):
        return "missing"
    if schema.categorical[column]:
        return schema.categories[schema.used[column]][int(value)]
    if schema.dates[column]:
        moment = as_dates(np.array(value))
        return str(moment).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")
    notation = schema.notation(schema.used[column])
    if notation.form == TRUTH and value in (0, 1):
        return "true" if value else "false"
    number = f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0.0:.6g}"
    return f"{number} s" if notation.form == DURATION else number


def describe_cell(table: Table, row: int, column: int) -> str:
    schema, value = table.schema, float(table.matrix[row, column])
    if column in table.texts and (string := " ".join(string_at(table, row, column).split())):
        return string if len(string) <= _LONGEST_TEXT else f"{string[: _LONGEST_TEXT - 1]}…"
    text = value_text(schema, column, value)
    is_unseen = schema.categorical[column] and are_unseen(table.matrix[row, column])
    if is_unseen or is_hidden(text):  # the model has no name for it, but the row has
        text = tidy(spelling(source_column(table, column).iloc[row]))
    return f"{text}, unseen in training" if is_unseen else text


def signed(contribution: float) -> str:
    """Two decimals, and as many more as show a digit."""
    if not contribution:
        return "0"
    return f"{contribution:+.{np.clip(-np.floor(np.log10(abs(contribution))), 2, 6):.0f}f}"


def strongest_words(words: dict[str, Floats], label: int, towards: float, most: int = 3) -> str:
    """The words that push a class most in the direction of `towards`, quoted."""
    pushes = {word: np.sign(towards) * values[label] for word, values in words.items()}
    least = max([0.3 * push for push in pushes.values()] + [0.0])
    strongest = sorted(pushes, key=lambda word: -pushes[word])[:most]
    return ", ".join(f'"{word}"' for word in strongest if pushes[word] > least)
