"""Reading a file for a fitted model, whose schema and not the file decides each column's type."""

from collections.abc import Iterator, Sequence
from os import PathLike

import pandas as pd

from ...errors import InputError, did_you_mean, listed, note
from ..cells import CATEGORY
from ..schema import Schema
from .columns import ColumnReader
from .formats import open_table
from .labels import labelled_rows
from .names import find_column, find_columns, is_position, match_names
from .options import ReadOptions
from .raw import RawTable, as_typed
from .rows import counted, data_rows
from .source import open_source

_EXAMPLES = 4


def read_chunks(
    path: str | PathLike[str], schema: Schema, options: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """A chunk at a time: the model's features, and the columns `keep` exactly as typed."""
    with open_source(path, chunked=True) as source:
        raw = open_table(source, schema.used_names, options, for_model=True)
        kept = find_columns(raw.names, keep)
        features = _Features(raw, schema, options, others=kept)
        for frame in data_rows(raw.chunks({*kept, *features.text_columns})):
            typed = {name: as_typed(frame[name]) for name in kept}
            yield features.of(frame), pd.DataFrame(typed, index=frame.index)
        features.report_unseen()


def read_test_table(
    path: str | PathLike[str],
    schema: Schema,
    options: ReadOptions,
    target: str,
    classes: Sequence[str],
) -> tuple[pd.DataFrame, pd.Series]:
    """The model's features and the labels, of the rows that have a label."""
    with open_source(path, chunked=False) as source:
        wanted = schema.used_names + ([] if is_position(target) else [target])
        raw = open_table(source, wanted, options, for_model=True)
        label = find_column(raw.names, target)
        features = _Features(raw, schema, options, others=[label])
        (frame,) = data_rows(raw.chunks({label, *features.text_columns}))
        frame = labelled_rows(frame, label, options.similar_labels, classes)
        table = features.of(frame)
        features.report_unseen()
        return table, frame[label]


class _Features:
    """Takes a model's columns from each chunk, and remembers the categories that it never saw."""

    def __init__(
        self, raw: RawTable, schema: Schema, options: ReadOptions, others: Sequence[str]
    ) -> None:
        self._schema = schema
        self._reader = ColumnReader(raw, options)
        self._sources = _find_sources(raw, schema, options, others)
        self._unseen: dict[str, tuple[int, list[str]]] = {}
        self.text_columns = [
            self._sources[schema.names[i]] for i in schema.used if schema.kinds[i] == CATEGORY
        ]

    def of(self, frame: pd.DataFrame) -> pd.DataFrame:
        schema = self._schema
        self._reader.learn_date_order(frame)
        columns: dict[str, object] = dict.fromkeys([] if schema.named else schema.names, 0.0)
        for i in schema.used:
            cells = frame[self._sources[schema.names[i]]]
            typed = self._reader.read(cells, schema.kinds[i], schema.categories[i])
            columns[schema.names[i]] = typed.array
        table = pd.DataFrame(columns, index=frame.index, copy=False)
        for name, new in schema.unseen(table).items():
            rows, examples = self._unseen.get(name, (0, []))
            examples = list(dict.fromkeys(examples + new))[: _EXAMPLES + 1]
            self._unseen[name] = rows + table[name].isin(new).sum(), examples
        return table

    def report_unseen(self) -> None:
        for name, (rows, examples) in self._unseen.items():
            more = " and others" if len(examples) > _EXAMPLES else ""
            note(
                f"Column {name!r} has categories unseen in training, which count as missing: "
                f"{listed(examples[:_EXAMPLES])}{more}, in {counted(rows, 'row')}."
            )


def _find_sources(
    raw: RawTable, schema: Schema, options: ReadOptions, others: Sequence[str]
) -> dict[str, str]:
    """The file's column for each of the model's: by name, or in order if either has no names."""
    sources = match_names(raw.names, schema.used_names)
    absent = [name for name in schema.used_names if name not in sources]
    if not absent:
        return sources
    if raw.headerless or not schema.named:
        dropped = find_columns(raw.names, options.drop)
        for left_out in ({*dropped, *others}, set(dropped)):
            rest = [name for name in raw.names if name not in left_out]
            if len(rest) == len(schema.names):
                return dict(zip(schema.names, rest, strict=True))
        raise InputError(
            f"Without names to go by, the file needs the model's {len(schema.names)} columns in "
            f"their order, but it has {len(rest)}. Leave others out with --drop and a position."
        )
    spare = sorted(set(raw.names).difference(sources.values()))[:5000]
    remedy = " Add each, even if its cells are empty."
    if not sources:
        remedy = f" Its columns are {listed(raw.names)}. If that is data, pass --no-header."
    raise InputError(
        f"The table lacks {listed(absent)}, which the model was trained on."
        + (did_you_mean(absent[0], spare) if sources else "")
        + remedy
    )
