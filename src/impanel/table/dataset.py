"""A training table with its labels and weights, checked once for every estimator."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from .._runtime.limits import MAX_CLASSES
from .._runtime.types import Floats, Ints, TableLike
from ..errors import InputError, listed, note
from .categories import Lookup
from .cells import spelling
from .classes import level_ranks, usual_positive
from .constraints import column_directions, level_order
from .findings import Finding, Kind
from .keys import files_of
from .schema import Schema, Table
from .sentence_encoder import SentenceEncoder
from .splits import INDEPENDENT, Dependence, Split

_ROWS_TO_CHECK_DIRECTIONS = 5_000
_CLEARLY = 4  # standard errors


class Whole(NamedTuple):
    """The user's table, where only a sample of it is trained on."""

    X: TableLike
    class_rows: Ints
    class_totals: Floats  # by weight
    times: Floats | None  # of all its rows, if the sample is the newest


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    y: Ints  # each row's position in `classes`
    classes: Any  # sorted
    weight: Floats | None  # None where all rows count alike
    rows: Ints  # each row's position in the user's table
    dependence: Dependence = INDEPENDENT
    target_name: str | None = None
    files: Ints | None = None  # each row's file or sheet, if the table was read from several
    findings: tuple[Finding, ...] = ()
    kept_keys: Sequence[
        str
    ] = ()  # columns of few rows for each value, which the user wants learned
    sampled_from: Whole | None = None
    missing_cells: int | None = None  # of the user's frame, with the cells that are not trained on
    notes: Sequence[str] = ()  # from building it
    seconds_to_build: float = 0  # which count against a time budget
    sentence_encoder: SentenceEncoder | None = None  # which has encoded the table's texts
    levels: Any = None  # the labels from lowest to highest, if they have an order
    directions: dict[str, int] = field(default_factory=dict)  # 1 or -1, by constrained column
    positive: int | None = None  # of two classes; settled on the whole table, and kept by its parts

    @classmethod
    def of(
        cls, X: TableLike, y: Any, sample_weight: Any = None, dependence: Dependence = INDEPENDENT
    ) -> "Dataset":
        codes, classes = encode_labels(y)
        table = Schema.infer(X).encode(X)
        if len(codes) != len(table):
            raise InputError(
                f"X and y have inconsistent numbers of samples: {len(table)} and {len(codes)}."
            )
        dependence.check_length(len(table))
        name = None if getattr(y, "name", None) is None else str(y.name)
        weight = _checked_weights(sample_weight, len(table))
        return cls(
            table, codes, classes, weight, np.arange(len(table)), dependence, name, files_of(X)
        )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def people(self) -> Ints:
        """A number for the person behind each row."""
        return self.dependence.people(len(self))

    @property
    def class_names(self) -> list[str]:
        return [spelling(label) for label in self.classes.tolist()]

    @property
    def class_rows(self) -> Ints:
        """How many rows each class has in the user's table."""
        if self.sampled_from is not None:
            return self.sampled_from.class_rows
        return np.bincount(self.y, minlength=self.n_classes)

    @property
    def order(self) -> Ints | None:
        """The positions of the classes from the lowest level to the highest, if they have any."""
        return level_order(self.levels, self.class_names)

    @property
    def ranks(self) -> Floats | None:
        return level_ranks(self.levels, self.class_names)

    def with_positive(self, named: int | None = None) -> "Dataset":
        """Settle which of two classes is of interest, unless that is done and none is `named`."""
        if self.n_classes != 2:
            return replace(self, positive=None)
        if (positive := self.positive if named is None else named) is None:
            whole = self.sampled_from
            weight = None if self.weight is None else self.weight / self.weight.max()  # no overflow
            totals: Any = whole.class_totals if whole else np.bincount(self.y, weight, 2)
            if np.ptp(totals) < 0.01 * totals.sum():  # as by weights that are meant to even them
                totals = self.class_rows
            positive = usual_positive(self.class_names, totals)
        return replace(self, positive=positive)

    @property
    def used_directions(self) -> Ints:
        """For each column of the matrix, its direction, or 0 if it is free."""
        if not self.directions:  # a sparse table may have millions of names
            return np.zeros(self.table.matrix.shape[1], dtype=int)
        return np.array([self.directions.get(name, 0) for name in self.table.schema.used_names])

    @property
    def passing(self) -> Ints:
        """The columns whose values later rows cannot share: the clock, and then the other dates.

        There are none if the clock is all that there is to learn from, or is constrained.
        """
        clock, schema, is_free = self.dependence.clock, self.table.schema, self.used_directions == 0
        if clock is None or not {*clock.columns[:1]}.intersection(schema.used_names):
            return np.arange(0)
        first = schema.index(clock.columns[0])
        others = np.flatnonzero(schema.dates & is_free & schema.dates[first])
        passing = np.append(first, others[others != first])
        return passing if is_free[first] and len(schema) > 1 else passing[:0]

    def places_of(self, rows: Ints) -> Ints:
        """Where these rows of the user's table are in the dataset."""
        by_row = np.argsort(self.rows)  # a fold in time order has them unsorted
        return by_row[np.searchsorted(self.rows, rows, sorter=by_row)]

    def found(self, *kinds: Kind) -> Finding | None:
        return next((one for one in self.findings if one.kind in kinds), None)

    def with_findings(self, *findings: Finding) -> "Dataset":
        return replace(self, findings=(*self.findings, *findings))

    def constrained(self, monotonic_cst: Any, levels: Any) -> "Dataset":
        """Check what the user knows beforehand, and return the same rows with it."""
        directions = column_directions(monotonic_cst, self.table.schema)
        if level_order(levels, self.class_names) is None and directions and self.n_classes > 2:
            raise InputError(
                "A column can only increase or decrease with two classes, or with ordered ones. "
                f"If {listed(self.class_names)} have an order, list them from lowest to highest "
                "with --levels (in Python, levels=)."
            )
        data = replace(self, levels=levels, directions=directions)
        if levels is not None and len(levels) > self.n_classes:
            known = Lookup(self.class_names)
            absent = [name for name in map(spelling, levels) if known.find(name) < 0]
            note(
                f"No row has the level {listed(absent)}, so the model will never predict it. It "
                "still counts in the distance between levels."
            )
        if directions and (names := data._against_their_direction()):
            note(
                f"In these rows the label goes against the direction given for {listed(names)}. "
                "The constraint holds all the same, so check towards which class it points. To "
                "name that class, add --positive (in Python, monotonic_cst is of `classes_[1]`)."
            )
        return data

    def _against_their_direction(self) -> list[str]:
        """Return the constrained columns whose ranks clearly go against those of the label."""
        some = self.take(np.arange(0, len(self), 1 + len(self) // _ROWS_TO_CHECK_DIRECTIONS))
        columns, order = np.flatnonzero(directions := self.used_directions), self.order
        ranks = pd.DataFrame(some.table.dense(columns)).rank()
        level = pd.Series(some.y if order is None else np.argsort(order)[some.y])
        with np.errstate(all="ignore"):  # a constant column has no correlation
            evidence = ranks.corrwith(level) * np.sqrt(ranks.count()) * directions[columns]
        return [self.table.schema.used_names[j] for j in columns[evidence < -_CLEARLY]]

    def note_minus_one(self) -> None:
        """scikit-learn's mark for "no label" cannot be told from a class, as in -1, 0 and 1."""
        others = [name for name in self.class_names if name not in ("-1", "-1.0")]
        is_a_scale = (pd.to_numeric(pd.Series(others), errors="coerce") < 0).any()
        if 2 <= len(others) < self.n_classes and not is_a_scale:
            note(
                "The label -1 is learned as a class of its own. If it stands for no label, as in "
                "scikit-learn, leave those cells empty or drop their rows."
            )

    def take(self, rows: Ints) -> "Dataset":
        return replace(
            self,
            table=self.table.take(rows),
            y=self.y[rows],
            weight=None if self.weight is None else self.weight[rows],
            rows=self.rows[rows],
            dependence=self.dependence.take(rows),
            files=None if self.files is None else self.files[rows],
            sampled_from=None,
            missing_cells=None,
        )

    def splits(self, cv: Any, seed: int) -> list[Split]:
        return self.dependence.for_testing().splits(cv, self.table.matrix, self.y, seed)

    def without_zero_weights(self) -> "Dataset":
        return self if self.weight is None else self.take(np.flatnonzero(self.weight))

    def without_absent_classes(self) -> "Dataset":
        present, y = np.unique(self.y, return_inverse=True)
        return replace(self, y=y, classes=self.classes[present])

    def with_classes(self, more: Iterable[Any]) -> "Dataset":
        """The same rows, with room for classes that none of them has."""
        known = set(self.classes.tolist())
        if not (new := [label for label in more if label not in known]):
            return self
        classes = np.unique(np.concatenate([self.classes, np.array(new)]))
        return replace(self, y=np.searchsorted(classes, self.classes)[self.y], classes=classes)


def encode_labels(y: Any) -> tuple[Ints, Any]:
    """Each label's code, and the sorted classes that occur."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series | pd.Categorical):
        y = y.to_numpy()  # scikit-learn would turn nullable integers and booleans into floats
    if isinstance(y, list | tuple) and pd.isna(as_given := np.array(y, dtype=object)).any():
        y = as_given  # or among text, NumPy turns NaN into the label "nan"
    labels = column_or_1d(np.asarray(y), warn=True)
    if not len(labels):
        raise InputError("The table has no rows: found 0 sample(s) in y.")
    if labels.dtype == object:
        inferred = pd.Series(labels, dtype=object).infer_objects()
        labels = inferred.to_numpy() if inferred.dtype.kind in "biuf" else labels
    if (missing := pd.isna(labels)).any():
        raise InputError(
            f"Input y contains NaN: {missing.sum()} rows have no label, the first of them row "
            f"{missing.argmax() + 1}. Drop those rows."
        )
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise InputError(
            "Unknown label type: the target looks continuous. impanel predicts classes, so cut "
            "it into ranges or choose another column."
        )
    try:
        codes, classes = pd.factorize(labels)
        order = np.argsort(classes)
    except TypeError:
        raise InputError("The labels mix text with other types. Give them all one type.") from None
    _check_class_count(classes)
    return np.argsort(order)[codes], np.asarray(classes, dtype=labels.dtype)[order]


def _check_class_count(classes: Any) -> None:
    if len(classes) == 1:
        raise InputError(
            f"Every row has the label {listed(classes)}. With one class there is nothing to "
            "learn: add rows of another, or choose another column."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that it is the label column, or merge rare classes."
        )


def _checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weight = np.asarray(sample_weight).astype(float)
    if weight.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weight.shape}, but there are {n_rows} rows.")
    if not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError("Every sample_weight must be a finite number, zero or more.")
    if not weight.any():
        raise InputError("Every sample weight is zero. At least one must be non-zero.")
    return None if (weight == 1).all() else weight
