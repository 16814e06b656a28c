"""Writes a scorecard as a table of its lines, or as one SQL expression."""

from pathlib import Path
from typing import Any

from ..classifiers.scorecard import ScorecardClassifier
from ..errors import InputError, listed, note
from ..io.outputs import check_outputs, replacing
from ..io.writing import write_table
from ..table.column import NUMBER
from ..table.notation.base import DURATION

CARD_SUFFIXES = (".sql", ".csv", ".gz", ".xlsx", ".parquet")


def write_card(model: Any, path: Path, positive: Any = None) -> str:
    """Write the form that the name's ending asks for, and return what its user should know."""
    if not isinstance(model, ScorecardClassifier):
        raise InputError(
            "Only a scorecard can be written as a table or as SQL. Fit one with --method "
            "scorecard, or end the name in .onnx."
        )
    if path.suffix.lower() != ".sql":
        check_outputs([], table=path)
        card = model.points().assign(formula="")
        card.loc[0, "formula"] = model.formula()
        write_table([card], path)
        return f"Wrote {path}. Add up one line's points from each column. {model.formula()}"
    check_outputs([], query=path)
    with replacing(path, "query") as draft:
        draft.write_text(f"{model.to_sql(positive)}\n", encoding="utf-8", newline="")
    notations = {one.name: one.notation for one in model.schema_ if one.kind == NUMBER}
    if written := [
        n for n, how in notations.items() if how.unit or how.style == "," or how.form == DURATION
    ]:
        note(
            f"The training table wrote {listed(written)} with units, decimal commas or as "
            "durations. The SQL cannot read those, so store them as plain numbers."
        )
    return (
        f"Wrote {path}, one expression for the probability of "
        f"{model.class_names_[model._sql_class(positive)]!r}. The database must hold numbers as "
        "plain numbers, and dates as dates or like 2024-01-31."
    )
