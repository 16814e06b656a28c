"""Reading a file for a fitted model, whose schema and not the file decides each column's type."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError, listed, note, without_notes
from ..table.cells import as_text, factorized, spelling
from ..table.keys import FIRST_ROWS
from ..table.names import find_column, find_columns, is_position, match_names, missing_columns
from ..table.notation.base import NUMBER, TEXT, Notation
from ..table.notation.parsers import infer_column, numbers_in, read_each
from ..table.schema import Schema
from ..table.unseen import UnseenCategories
from .labels import labelled_rows
from .options import ReadOptions
from .parts import Location, concatenated, open_table
from .raw import FILE_WEIGHT, RawTable, Request

TYPED_LABEL, NUMBERS_OF = "\0label", "\0numbers of {}"  # names that no table has

Chunk = tuple[pd.DataFrame, pd.DataFrame]  # some rows' features, and their columns to copy

_AT_ONCE = 2**25  # bytes of text. Parsing more in one piece would hold several times its size


def read_chunks(
    path: Location,
    schema: Schema,
    options: ReadOptions,
    keep: Sequence[str] = (),
    label: str | None = None,
    if_present: Sequence[str] = (),
) -> Iterator[Chunk]:
    """A chunk at a time: the model's features, and the columns `keep` exactly as typed.

    If the file has the column `label`, that is among them too, under the name `TYPED_LABEL`.
    Those that the options call numeric are there as numbers as well, under `NUMBERS_OF` their name.
    """
    request = Request(schema.used_names, options, for_model=True, every_row=True)
    with open_table(path, request) as raw:
        kept = [*find_columns(raw.names, keep), *match_names(raw.names, if_present).values()]
        labels = list(match_names(raw.names, [] if label is None else [label]).values())
        features = _Features(raw, schema, options, kept=kept + labels)
        for frame in features.chunks():
            typed = {name: _as_kept(frame[name]) for name in kept}
            typed |= {TYPED_LABEL: _as_typed(frame[labels[0]])} if labels else {}
            parsed = features.parse(frame)
            for name in features.numeric.intersection(kept):
                typed[NUMBERS_OF.format(name)] = features.numbers(name, frame, parsed)
            yield parsed, pd.DataFrame(typed, index=frame.index)
        features.report()


def read_events(
    path: Location, schema: Schema, options: ReadOptions, codes: Sequence[str], as_typed: bool
) -> Iterator[pd.DataFrame]:
    """A chunk at a time: the schema's columns, and the columns `codes` as the format gives them."""
    with open_table(path, Request([*schema.names, *codes], options, for_model=True)) as raw:
        found = {name: find_column(raw.names, name) for name in codes}
        features = _Features(raw, schema, options, kept=[*found.values()] * as_typed)
        for frame in features.chunks():
            yield features.parse(frame).assign(**{name: frame[own] for name, own in found.items()})
        features.context.report()


def read_like(
    path: Location,
    schema: Schema,
    options: ReadOptions,
    target: str | int | None = None,
    classes: Sequence[object] = (),
    others: Sequence[str] | None = None,
    if_present: Sequence[str] = (),
) -> pd.DataFrame:
    """The model's columns as in training, then `others` and `if_present`, and last the `target`.

    Without `others`, the frame has every column of the file, in the file's order. The file may
    then lack some of the model's columns, as a table does that is yet to be merged with another.
    """
    wanted = schema.used_names + ([] if target is None or is_position(target) else [str(target)])
    request = Request(wanted, options, for_model=True, every_row=target is None, at_once=_AT_ONCE)
    with open_table(path, request) as raw:
        labels = [] if target is None else [find_column(raw.names, target)]
        features = _Features(raw, schema, options, labels=labels, partial=others is None)
        dropped = find_columns(raw.names, options.drop)
        skipped = {*features.sources.values(), *labels, *(dropped if others is None else ())}
        rest = raw.names if others is None else find_columns(raw.names, others)
        optional = match_names(raw.names, if_present).values()
        rest = [name for name in dict.fromkeys([*rest, *optional]) if name not in skipped]
        frame = concatenated(features.chunks(rest))
        for label in labels:
            frame = labelled_rows(frame, label, options.similar_labels, [*map(spelling, classes)])
        table = features.parse(frame)
        added = [
            features.numbers(name, frame, table)
            if name in features.numeric
            else _read_other(frame[name], raw, schema, options)
            for name in rest
        ]
        features.report()
    places = pd.Index(raw.names).get_indexer([*map(features.sources.get, table), *rest, *labels])
    weights = frame.filter([] if others is None else [FILE_WEIGHT])
    table = pd.concat([table, *added, weights, frame[labels]], axis=1)
    if others is not None and len(raw.first_rows) > 1:
        table.attrs[FIRST_ROWS] = json.dumps(raw.first_rows)
    return table.iloc[:, np.argsort(places)] if others is None else table


def _read_other(
    column: pd.Series, raw: RawTable, schema: Schema, options: ReadOptions
) -> pd.Series:
    """Read a column that the model does not use. Where its type is in doubt, it stays text."""
    known = schema.described.get(str(column.name))
    if isinstance(column.dtype, pd.SparseDtype):
        return column
    # An identifier that was text in training stays text, so that it can be merged on.
    is_text = column.name in find_columns(raw.names, options.categorical)
    is_text = is_text or (known is not None and known.notation.form == TEXT)
    context = replace(options.context(raw.decimals), similar_labels="keep")
    with suppress(InputError), without_notes():
        read = infer_column(column, context, TEXT if is_text else "")[0]
        if not context.mistyped:
            return read
    return _as_typed(column)


def _as_typed(column: pd.Series) -> pd.Series:
    places, cells = factorized(column)
    return pd.Series(pd.Series([*map(as_text, cells), ""], dtype=str).array[places], column.index)


def _as_kept(column: pd.Series) -> pd.Series:
    """Binary keys stay bytes, so that the output can be joined on them."""
    if column.dtype == object and bytes in set(map(type, column)):
        return column.map(
            lambda cell: cell if type(cell) is bytes else as_text(cell) or None, "ignore"
        )
    return _as_typed(column)


class _Features:
    """Takes a model's columns from each chunk, and remembers what was odd about them."""

    def __init__(
        self,
        raw: RawTable,
        schema: Schema,
        options: ReadOptions,
        *,
        kept: Sequence[str] = (),
        labels: Sequence[str] = (),
        partial: bool = False,
    ) -> None:
        self._raw, self._schema = raw, schema
        self._copied = [*kept, *labels]
        self.context = options.context(raw.decimals)
        self.sources = _find_sources(raw, schema, [*options.drop, *labels], kept, partial)
        self._columns = {column.name: column for column in schema if column.name in self.sources}
        self._unseen = UnseenCategories(schema)
        self._first_empty = 0
        self.numeric = {*match_names(raw.names, [*map(str, options.numeric)]).values()}
        self._notations: dict[str, Notation | None] = {
            name: schema.number_notation(name) for name in self.numeric
        }

    def chunks(self, as_typed: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
        """The file's rows. Its format converts numbers only where their notation is in no doubt."""
        shown, given = self._raw.decimals, self.context.decimal
        notations = {self.sources[name]: one.notation for name, one in self._columns.items()}
        marks = {n: given or how.style or "." for n, how in notations.items() if how.form == NUMBER}
        usual = max(".,", key=list(marks.values()).count)
        mark_matters = usual == "," or shown.points or shown.commas or shown.ambiguous
        unproven = not given and shown.mark != usual and mark_matters
        text = {n for n, how in notations.items() if how.form == TEXT}
        text |= {n for n, mark in marks.items() if mark != usual or unproven}
        text |= {n for n in marks if n in shown.ambiguous and notations[n].high > 1_000}
        return self._raw.chunks(text.union(self._copied, as_typed), usual)

    def parse(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model's columns of a chunk, under the model's names."""
        schema = self._schema

        def read(name: str) -> object:
            return self._columns[name].parse(frame[self.sources[name]], self.context).array

        unused = dict.fromkeys([] if schema.named else schema.names, 0.0)
        table = pd.DataFrame(unused | read_each(self._columns, read), frame.index, copy=False)
        if len(self._columns) < len(schema):
            return table
        if not schema.sparse and (empty := table[schema.used_names].isna().all(axis=1)).any():
            self._first_empty = self._first_empty or empty.idxmax() + 1
        self._unseen.add(table)
        return table

    def numbers(self, name: str, frame: pd.DataFrame, parsed: pd.DataFrame) -> pd.Series:
        """A numeric column: as training wrote it, or else as the file's first chunk shows."""
        has_moved = any(own != source for own, source in self.sources.items())
        if self._raw.headerless and name in self._schema.described and has_moved:
            raise InputError(
                f"The columns are not where they stood in training, so {name!r} may be another "
                "one. Give the file a header."
            )
        own = next((own for own, source in self.sources.items() if source == name), None)
        if own is not None and self._notations[name] is not None:
            return parsed[own]
        numbers, self._notations[name] = numbers_in(
            frame[name], self._notations[name], self.context
        )
        return numbers

    def report(self) -> None:
        self.context.report()
        if self._first_empty:
            note(
                f"Data row {self._first_empty} has nothing in the model's columns, and is "
                "predicted all the same. If it is a footnote, delete it."
            )
        self._unseen.report()


def _find_sources(
    raw: RawTable,
    schema: Schema,
    no_features: Sequence[str | int],
    kept: Sequence[str],
    partial: bool,
) -> dict[str, str]:
    """The file's column for each of the model's: by name, or in order if either has no names."""
    sources = schema.find_in(raw.names)
    absent = [name for name in schema.used_names if name not in sources]
    if raw.headerless or (absent and not schema.named):
        left_out = set(find_columns(raw.names, no_features))
        candidates = [name for name in raw.names if name not in left_out]
        if absent or not left_out.isdisjoint(sources.values()):
            return _in_order(candidates, schema, kept, raw.headerless)
        _check_training_positions(sources, candidates, kept)
    if not absent or (sources and partial):
        return sources
    remedy = f" Its columns are {listed(raw.names)}. If that is data, pass --no-header."
    spare = sorted(set(raw.names).difference(sources.values()))
    raise missing_columns(absent, spare, "" if sources else remedy)


def _in_order(
    candidates: list[str], schema: Schema, kept: Sequence[str], headerless: bool
) -> dict[str, str]:
    for names in ([name for name in candidates if name not in kept], candidates):
        if len(names) == len(schema.names):
            if not headerless:
                note(f"The model has no column names, so it takes {listed(names)} in this order.")
            return dict(zip(schema.names, names, strict=True))
    remedy = " Leave others out with --drop and a position."
    raise InputError(
        f"Without names to go by, the file needs the model's {len(schema.names)} columns in "
        f"their order, but it has {len(candidates)}."
        + (remedy if len(candidates) > len(schema.names) else "")
    )


def _check_training_positions(
    sources: dict[str, str], candidates: list[str], kept: Sequence[str]
) -> None:
    """Check that a file without a header can be read at the positions of training's columns.

    With no names on either side, a spare column is the only sign that the others have moved.
    """
    taken = {*sources.values(), *kept}
    if not (spare := [name for name in candidates if name not in taken]):
        return
    if len(set(candidates).difference(kept)) == len(sources):
        raise InputError(
            f"Without names to go by, either {listed(n for n in kept if n in sources)} or "
            f"{listed(spare)} could be among the model's columns. Name the one that is not with "
            "--drop; --keep still copies it."
        )
    note(
        f"Took the model's columns from where they stood in training, passing over "
        f"{listed(spare)}. If they have moved, name the spare columns with --drop."
    )
