"""`impanel.predict`: each row's class, or a ranked list, with probabilities, sets and reasons."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..classifiers.base import TableClassifier
from ..errors import InputError, check_count, listed, note
from ..explanation.explainer import Explainer
from ..heldout.decisions import need_held_out
from ..heldout.sets import cutoffs, set_outcome, sets_of
from ..io.for_model import Chunk
from ..io.options import several
from ..io.outputs import check_outputs
from ..io.writing import check_table_name, within_row_limit, write_table
from ..related.sources import paths_of
from ..reports.decision import set_text
from ..reports.drift import noting_drift
from ..reports.reasons import reason_columns
from ..reports.scorecard import card_reasons
from ..table.classes import need_positive
from .inputs import NewTable, open_model
from .ranked_rows import highest_rows, rows_to_label
from .request import DecisionRequest
from .values import VALUE, is_among, value_column

ROWS_IN_A_PIECE = 1_000
_SLOW_SECONDS_A_ROW = 0.02


def predict(
    model: Any,
    table: Any,
    *,
    related: Any = None,
    as_of: Any = None,
    output: Any = None,
    proba: bool = False,
    explain: bool = False,
    keep: Any = None,
    top: int | None = None,
    unsure: int | None = None,
    coverage: float | None = None,
    per_class: bool | None = None,
    reasons: int | None = None,
    background: Any = None,
    positive: Any = None,
    recall: float | None = None,
    precision: float | None = None,
    share: float | None = None,
    threshold: float | None = None,
    costs: Any = None,
    accuracy: float | None = None,
    value: str | None = None,
    raw: bool = False,
    **reading: Any,
) -> Any:
    """Predict the class of each row, or list the likeliest rows of one class.

    Parameters
    ----------
    model : classifier or path
        A fitted classifier of impanel's, or its file.
    table : path or frame
        A file, which is read as the model's training table was, or a pandas or polars frame.
    output : path, optional
        Write the rows to a .csv, .xlsx or .parquet file, or to standard output for "-", and
        return nothing. A file of any length then streams through.
    proba : bool, default=False
        Add a column `p_<class>` for each class.
    explain : bool, default=False
        Add the column `voters`: the members that voted on the row, with their weights.
    keep : str or list of str, optional
        Columns to copy, such as an identifier. Those of a file stay text, exactly as typed.
    top : int, optional
        List only this many rows, the likeliest of the positive class first. The column `row`
        numbers the table's data rows from 1.
    unsure : int, optional
        List only this many rows: those whose labels would teach most, since the model is unsure of
        them and they are unlike each other. Rows that have a label already are passed over.
    coverage : float, optional
        Add a `set` of classes that holds the true one this often, and mark rows as `unsure`.
    per_class : bool, optional
        Whether that coverage holds within every class, as it does unless this is False.
    reasons : int, optional
        Add this many of the columns that move each row's probability most.
    background : path or frame, optional
        The rows that reasons compare with, in place of the model's own.
    positive, recall, precision, share, threshold, costs, accuracy : optional
        The class of interest and at most one goal, as for `with_decision`. `costs` may be a file.
        An `accuracy` adds the column `unsure`, and the other rows are right that often.
    value : str, optional
        The column of what each row is worth. It adds `expected_value`, the probability times the
        value, by which `top` then ranks. That is the default after such a fit, unless "none".
    raw : bool, default=False
        In a CSV `output`, do not escape text that a spreadsheet would run as a formula.
    related, as_of : optional
        The related tables of a model that was fitted with some, and the rows' date or its column.
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    DataFrame or None
        It has the index of a pandas `table`, and otherwise each row's position. A model of
        ordered classes adds the column `expected_level`.
    """
    check_outputs([model, table, costs, background, paths_of(related)], table=output)
    path = None if output is None or str(output) == "-" else Path(output)
    check_table_name(path)
    for name, count in {"top": top, "unsure": unsure, "reasons": reasons}.items():
        if count is not None:
            check_count(name, count)
    if top is not None and unsure is not None:
        raise InputError("Give either --top or --unsure, not both.")
    if per_class is not None and coverage is None:
        raise InputError("--per-class and --overall go with --coverage, such as --coverage 0.9.")
    if coverage is not None and accuracy is not None:
        raise InputError("Give either --coverage or --accuracy, since each marks rows as unsure.")
    if background is not None and reasons is None:
        raise InputError("--background goes with --reasons, such as --reasons 3.")
    request = DecisionRequest.of(
        positive,
        recall=recall,
        precision=precision,
        share=share,
        threshold=threshold,
        costs=costs,
        accuracy=accuracy,
    )
    model = request.applied(open_model(model))
    if coverage is not None and model.decision_ and model.decision_.sure_from is not None:
        model = model.with_decision()  # the sets overrule the saved goal
    value = value_column(value, model if top else None)
    new = NewTable(
        model, table, reading, background, related=related, as_of=as_of, value=value or "none"
    )
    is_a_list = bool(top or unsure)
    columns = _Columns(model, proba, explain, is_a_list)
    if top is not None:
        columns.ranked = need_positive(model.class_names_, model.positive_index(), "A ranked list")
        other = " To list another class, add --positive (in Python, positive=)." * (
            positive is None
        )
        label = model.class_names_[columns.ranked]
        by_value = f"with the highest probability of {label!r} times {value!r}"
        note(f"The list has the rows {by_value if value else f'likeliest to be {label!r}'}.{other}")
    if value is not None:
        columns.valued = need_positive(model.class_names_, model.positive_index(), "A value")
    if reasons is not None:
        columns.n_reasons = reasons
        if not model.abilities.has_card:  # whose reasons are its own points
            columns.explainer = model.explainer(new.background())
        elif background is not None:
            note("--background has no effect on a scorecard, whose reasons are its own points.")
    if model.decision_ is not None:
        note(model.decision_.text)
    if coverage is not None:
        rows = need_held_out(model.record_.held_out, "A prediction set")
        columns.cutoffs = cutoffs(rows, coverage, per_class is not False)
        note(set_text(set_outcome(rows, columns.cutoffs)))

    if keep is None and (recipe := model.record_.recipe) and recipe.outcome:
        keep = recipe.outcome.entity
    values = None if value is None else new.values(value)
    is_kept = value is None or is_among(value, several(keep))
    copied = several(keep) if is_kept or (values and values.feature) else (*several(keep), value)
    chunks: Iterable[Chunk] = new.chunks(copied, model.target_name_ if unsure else None)
    if values is not None:
        chunks = values.beside(chunks, is_kept)
    chunks = noting_drift(
        model,
        chunks if is_a_list else within_row_limit(chunks, path, lambda c: len(c[1])),
        new.like_training,
    )
    if top is not None:
        chunks = [highest_rows(chunks, columns.score, top)[1]]
    elif unsure is not None:
        chunks = [rows_to_label(model, chunks, unsure)]
    elif columns.explainer is not None:
        chunks = _in_pieces(chunks)
    parts = (columns.of(*chunk) for chunk in chunks)
    if output is not None:
        return write_table(parts, path, raw=raw)
    whole = pd.concat(parts)
    return whole if new.frame is None else whole.set_axis(new.frame.index[whole.index])


@dataclass
class _Columns:
    """Makes the columns of the output, a chunk of rows at a time."""

    model: TableClassifier
    with_proba: bool
    with_voters: bool
    is_a_list: bool  # of some rows, which then need their numbers
    ranked: int | None = None  # the class of a ranked list
    valued: int | None = None  # the class whose probability is multiplied by the value
    cutoffs: Floats | None = None  # of prediction sets
    explainer: Explainer | None = None
    n_reasons: int = 0
    has_told_the_pace: bool = False

    def score(self, features: pd.DataFrame, kept: pd.DataFrame) -> Floats:
        """What a list is ranked by. A missing value makes it NaN, which sorts last."""
        return self.model.predict_proba(features)[:, self.ranked] * np.asarray(kept.get(VALUE, 1))

    def of(self, features: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
        own = self._predictions(features, kept.get(VALUE)).set_axis(kept.index)
        kept = kept.drop(columns=VALUE, errors="ignore")
        if clashes := [name for name in kept if name in own]:
            raise InputError(f"The output has its own {listed(clashes)}. Rename it to --keep it.")
        is_numbered = self.is_a_list and "row" not in kept  # the user's own says as much
        numbers = pd.DataFrame({"row": kept.index + 1} if is_numbered else {}, kept.index)
        return pd.concat([numbers, kept, own], axis=1)

    def _predictions(self, features: pd.DataFrame, values: pd.Series | None) -> pd.DataFrame:
        model, ranked = self.model, self.ranked
        proba, columns = model.predict_proba(features), {}
        decided = model.decide(proba)
        # In a list of the likeliest rows of a rare class, most would be predicted another class.
        if ranked is None or model.decision_ is not None:
            columns["prediction"] = model.classes_[decided]
        if model.decision_ is not None and model.decision_.sure_from is not None:
            columns["unsure"] = model.decision_.unsure(proba)
        if (order := model.record_.order) is not None:
            columns["expected_level"] = model.level_from(proba)
        for i, label in enumerate(model.classes_):
            if self.with_proba or i in (ranked, self.valued):
                columns[f"p_{label}"] = proba[:, i]
        if values is not None:
            columns["expected_value"] = proba[:, self.valued] * values.to_numpy()
        if self.cutoffs is not None:
            listing = slice(None) if order is None else order
            sets = sets_of(proba, self.cutoffs, order)[:, listing]
            names = np.array(model.class_names_, dtype=object)[listing]
            distinct, places = np.unique(sets, axis=0, return_inverse=True)
            texts = np.array(["; ".join(names[one]) for one in distinct], dtype=object)
            columns |= {"set": texts[places.ravel()], "unsure": sets.sum(axis=1) != 1}
        if self.with_voters:
            members = model.members_
            columns["voters"] = [_voters(members, row) for row in model.member_weights(features)]
        if self.n_reasons and model.abilities.has_card:
            columns |= card_reasons(model, model.encode(features), self.n_reasons)
        elif self.explainer is not None:
            start, towards = time.monotonic(), decided if ranked is None else [ranked] * len(proba)
            table = model.encode(features)
            columns |= reason_columns(self.explainer, table, self.n_reasons, np.asarray(towards))
            if ranked is None and len(table) == ROWS_IN_A_PIECE:  # so more rows may follow
                self._tell_the_pace((time.monotonic() - start) / len(table))
        return pd.DataFrame(columns)

    def _tell_the_pace(self, seconds_a_row: float) -> None:
        if seconds_a_row > _SLOW_SECONDS_A_ROW and not self.has_told_the_pace:
            self.has_told_the_pace = True
            note(
                f"Reasons take about {1000 * seconds_a_row:,.0f} seconds for 1,000 rows. With "
                "--top N, only the N likeliest are explained."
            )


def _in_pieces(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Cut chunks small, since a whole chunk's reasons would be long in coming."""
    for features, kept in chunks:
        for start in range(0, len(kept), ROWS_IN_A_PIECE):
            rows = slice(start, start + ROWS_IN_A_PIECE)
            yield features.iloc[rows], kept.iloc[rows]


def _voters(names: list[str], weights: Floats) -> str:
    heaviest_first = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return "; ".join(f"{names[i]}={weights[i]:.4g}" for i in heaviest_first)
