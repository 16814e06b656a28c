from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .console import progress_bars, say, show_json, show_table
from .inspecting import BackgroundFile, explainer_for, feature_chunks, read_sample
from .options import File, Jobs, Json, ModelFile, Report, Seed, check_outputs
from .reading import ReadingFlags, with_reading_flags

_ROWS, _MOST_SHOWN, _MOST_LISTED = 300, 15, 300


@with_reading_flags
def explain(
    model_file: ModelFile,
    file: File,
    reading: ReadingFlags,
    row: Annotated[
        int | None,
        typer.Option("--row", min=1, metavar="N", help="Explain this data row; the first is 1."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option("--positive", metavar="LABEL", help="The class to explain.")
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option("--sample", min=1, metavar="N", help=f"Rows to draw; {_ROWS} unless told."),
    ] = None,
    background: BackgroundFile = None,
    report: Report = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    as_json: Json = False,
) -> None:
    """Rank the columns by their effect on a model's answers, or say why one row gets its own."""
    from ..decisions.classes import find_class
    from ..inspection.summary import rows_to_explain
    from ..storage.model_file import read_model

    check_outputs([report], [model_file, file, *filter(None, [background])])
    model, about = read_model(model_file)
    options, label = (
        reading.as_in_training(about).options(),
        find_class(model.class_names_, positive),
    )
    explainer = explainer_for(model, background, options, seed, jobs)
    title = f"{model_file.name} on {file.name}"
    if row is not None:
        features = _read_row(file, model, options, row)
        _explain_row(model, explainer, features, label, report, title, as_json)
        return
    most = sample or rows_to_explain(model.schema_, len(model.classes_), _ROWS)
    features, n_rows = read_sample(file, model, options, most, seed)
    _explain_rows(model, explainer, features, n_rows, label, report, title, as_json)


def _read_row(file: Path, model: Any, options: Any, row: int) -> Any:
    n_rows = 0
    for features in feature_chunks(file, model, options):
        if row <= (n_rows := n_rows + len(features)):
            return features.loc[[row - 1]]
    raise InputError(f"There is no row {row:,}: {file} has {n_rows:,} data rows.")


def _explain_row(
    model: Any,
    explainer: Any,
    features: Any,
    label: int | None,
    report: Path | None,
    title: str,
    as_json: bool,
) -> None:
    from ..inspection.wording import NOT_CAUSES, signed
    from ..reports.explanations import explained_row, row_headline

    record = explained_row(model, explainer, features, label)
    if report is not None:
        from ..reports.of_explanation import write_row_report

        write_row_report(report, record, title)
    if as_json:
        show_json(record)
        return
    say(row_headline(record), style="bold")
    shown, rest = record["columns"][:_MOST_SHOWN], record["columns"][_MOST_SHOWN:]
    rows = [{key: one[key] for key in ("column", "value", "contribution")} for one in shown]
    if rest:
        total = sum(one["contribution"] for one in rest)
        rows.append({"column": f"{len(rest):,} more", "value": "", "contribution": total})
    if rows:
        show_table(rows)
    for one in (one for one in shown if one.get("words")):
        words = ", ".join(f'"{word}" ({signed(value)})' for word, value in one["words"].items())
        say(f"\nWords of {one['column']}: {words}")
    say(f"\n{NOT_CAUSES}")


def _explain_rows(
    model: Any,
    explainer: Any,
    features: Any,
    n_rows: int,
    label: int | None,
    report: Path | None,
    title: str,
    as_json: bool,
) -> None:
    from ..inspection.effects import effects_of
    from ..inspection.summary import column_records, explain_roughly
    from ..inspection.wording import NOT_CAUSES
    from ..reports.explanations import class_to_show, example_rows, rows_text

    label = class_to_show(model, label)
    with progress_bars():
        explanation = explain_roughly(explainer, model.encode(features), model.classes_)
    effects = effects_of(explanation, label, _MOST_LISTED)
    rows = column_records(effects)
    if report is not None:
        from ..reports.of_explanation import write_explanation_report

        examples = example_rows(model, explainer, features, label)
        write_explanation_report(report, effects, examples, n_rows, title)
    if as_json:
        show_json({"rows": n_rows, "rows_explained": len(features), "columns": rows})
        return
    of = "the probabilities" if label is None else f"the probability of {effects[0].class_name!r}"
    say(f"How far each column moves {of}, on {rows_text(len(features), n_rows)}", style="bold")
    if label is not None:
        rows = [{key: cell for key, cell in one.items() if key != "class"} for one in rows]
    show_table(rows[:_MOST_SHOWN])
    if (more := len(model.schema_.used) - _MOST_SHOWN) > 0:
        say(f"and {more:,} more")
    say(f"\n{NOT_CAUSES}")
