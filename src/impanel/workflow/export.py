"""`impanel export`: a model as an ONNX graph, or a scorecard as SQL or as a table."""

from pathlib import Path
from typing import Any

from ..errors import InputError, listed, note
from ..export import to_onnx
from ..io.outputs import check_outputs, replacing
from ..io.writing import write_table
from ..reports.model import privacy_text
from ..reports.wording import in_words
from ..table.notation.base import NUMBER
from .inputs import open_model

_CARD_SUFFIXES = (".sql", ".csv", ".gz", ".xlsx", ".parquet")


_ON_TELEMETRY = (
    "Where it runs, set ORT_DISABLE_TELEMETRY=1. Otherwise ONNX Runtime may send its makers the "
    "graph's metadata, which has your column and class names."
)


def export_model(model: Path, output: Path, positive: str | None) -> str:
    """Write the form that the name's ending asks for, and return what its user should know."""
    if positive is not None and output.suffix.lower() != ".sql":
        raise InputError("--positive goes with a name that ends in .sql.")
    if output.suffix.lower() in _CARD_SUFFIXES:
        return _write_card(open_model(model), output, positive)
    check_outputs([model], graph=output)
    graph = to_onnx(classifier := open_model(model), output)
    outputs = in_words(one.name for one in graph.graph.output)
    lines = [
        f"Wrote {output} ({graph.ByteSize() / 1000:,.0f} kB). It answered probe rows as the model "
        f"does. Pass each column under its name; the outputs are {outputs}."
    ]
    said = (one for one in graph.metadata_props if one.key not in ("classes", "columns"))
    lines += [f"  {one.key}: {one.value}" for one in said]
    return "\n".join([*lines, privacy_text(classifier, in_graph=True), _ON_TELEMETRY])


def _write_card(model: Any, path: Path, positive: Any = None) -> str:
    if not model.abilities.has_card:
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
    if written := [n for n, how in notations.items() if how.unit or how.style == ","]:
        note(
            f"The training table wrote {listed(written)} with units or decimal commas. The SQL "
            "cannot read those, so store them as plain numbers."
        )
    return (
        f"Wrote {path}, one expression for the probability of "
        f"{model.class_names_[model.sql_class(positive)]!r}. The database must hold numbers as "
        "plain numbers, times like 14:30:00, and dates like 2024-01-31 in UTC."
    )
