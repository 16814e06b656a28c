"""One table, checked and cut into the folds that every method shares."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._runtime.types import TableLike
from ..errors import InputError, check_count, note
from ..reports.findings import note_findings, second_figure
from ..screening.screen import Roles, screened
from ..table.clock import Horizon
from ..table.containers import as_table
from ..table.dataset import Dataset
from ..table.dependence import dependence_in, per_row, with_copies_together
from ..table.findings import Kind
from ..table.keys import groups_of
from ..table.splits import Dependence, Split


@dataclass(frozen=True)
class Protocol:
    """How to split. `groups` and `order` are each a column's name, or a value for each row."""

    cv: Any
    repeats: int
    groups: Any
    order: Any
    seed: int
    independent: bool = False
    screen: bool = False
    horizon: Horizon | None = None

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats)
        if self.horizon and self.independent:
            raise InputError("Give either --horizon or --independent, not both.")
        if self.order is not None and self.groups is not None:
            raise InputError("Folds are either grouped or in order. Give only one of the two.")
        if self.order is not None and not (isinstance(self.cv, Integral) and int(self.cv) >= 2):
            raise InputError(f"Folds in order need cv to be 2 or more, not {self.cv!r}.")
        if self.repeats > 1 and (self.order is not None or not isinstance(self.cv, Real)):
            raise InputError(
                "Folds in order, or from a splitter, would be the same in every repeat. "
                "Leave repeats at 1."
            )

    def wording(self, dependence: Dependence) -> str:
        """How a table with this dependence is split."""
        if not isinstance(self.cv, Real):
            return "the given splits"
        if dependence.times is not None and isinstance(self.cv, Integral):
            return f"{self.cv} folds in order, each trained on the rows before it"
        if dependence.times is not None:
            return f"a holdout of the latest {self.cv:.0%}"
        kind = "stratified" if dependence.groups is None else "grouped"
        once = f"{kind} {self.cv}-fold cross-validation"
        if not isinstance(self.cv, Integral):
            once = f"a {kind} holdout of {self.cv:.0%}"
        return once if self.repeats == 1 else f"{self.repeats} repeats of {once}"


def prepare(
    X: TableLike, y: Any, weight: Any, protocol: Protocol
) -> tuple[Dataset, dict[tuple[int, int], Split]]:
    """The checked table, and its training and test rows by repeat and fold."""
    X, dependence = dependence_in(as_table(X), protocol.groups, protocol.order, protocol.horizon)
    if isinstance(weight, str):
        weight, X = per_row(X, weight, "sample_weight"), X.drop(columns=weight)
    data = _screened(Dataset.of(X, y, weight, dependence), protocol)
    if data.dependence.times is None:
        seeds = np.random.default_rng(protocol.seed).integers(2**31, size=protocol.repeats)
        repeats = [data.splits(protocol.cv, seed) for seed in seeds.tolist()]
    elif isinstance(protocol.cv, Integral) and data.dependence.groups is None:
        # After the gap of a horizon, the earliest folds would have too little to learn from.
        share = 0.5 if data.dependence.horizon else None
        repeats = [data.dependence.backtest(int(protocol.cv), share)]
    else:
        repeats = [data.splits(protocol.cv, protocol.seed)]
    splits = {
        (repeat, fold): split
        for repeat, folds in enumerate(repeats, 1)
        for fold, split in enumerate(folds, 1)
    }
    if (weight := data.weight) is not None:  # a row of no weight is in no fold
        counted = {at: [rows[weight[rows] > 0] for rows in split] for at, split in splits.items()}
        splits = {at: (train, test) for at, (train, test) in counted.items() if len(test)}
    if not splits or any(np.isin(test, train).any() for train, test in splits.values()):
        raise InputError("cv must give test rows, and none that is also a training row.")
    return data, splits


def _screened(data: Dataset, protocol: Protocol) -> Dataset:
    """As for a fit, except that all things are tested as new: a comparison has one score."""
    schema = data.table.schema
    kept = () if protocol.screen or schema.sparse else schema.names
    independent = protocol.independent or not isinstance(protocol.cv, Real)
    data = screened(data, Roles(kept, independent=independent))
    note_findings(data.findings)
    for sentence in filter(None, map(second_figure, data.findings)):
        note(sentence.removeprefix("But "))
    if (found := data.found(Kind.ENTITIES)) is None or not found.names:
        return data
    [things] = found.names
    note(
        f"Rows that share a value of {things!r} are held out together, so the scores are for new "
        "ones. For known ones, add --independent (in Python, independent=True)."
    )
    column = data.table.matrix[:, data.table.schema.index(things)]
    return with_copies_together(replace(data, dependence=Dependence(groups_of(column))))
