"""One table, checked and cut into the folds that every method shares."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._typing import TableLike
from ..errors import InputError, check_count
from ..folds import Split, forward_splits
from ..tables.dataset import Dataset
from ..tables.dependence import dependence_in, with_copies_together
from ..tables.schema import as_table


@dataclass(frozen=True)
class Protocol:
    """How to split. `groups` and `order` are each a column's name, or a value for each row."""

    cv: Any
    repeats: int
    groups: Any
    order: Any
    seed: int

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats)
        if self.order is not None and self.groups is not None:
            raise InputError("Folds are either grouped or in order. Give only one of the two.")
        if self.order is not None and not (isinstance(self.cv, Integral) and int(self.cv) >= 2):
            raise InputError(f"Folds in order need cv to be 2 or more, not {self.cv!r}.")
        if self.repeats > 1 and (self.order is not None or not isinstance(self.cv, Real)):
            raise InputError(
                "Folds in order, or from a splitter, would be the same in every repeat. "
                "Leave repeats at 1."
            )

    def __str__(self) -> str:
        if self.order is not None:
            return f"{self.cv} folds in order, each trained on the rows before it"
        if not isinstance(self.cv, Real):
            return "the given splits"
        kind = "stratified" if self.groups is None else "grouped"
        once = f"{kind} {self.cv}-fold cross-validation"
        if not isinstance(self.cv, Integral):
            once = f"a {kind} holdout of {self.cv:.0%}"
        return once if self.repeats == 1 else f"{self.repeats} repeats of {once}"


def prepare(
    X: TableLike, y: Any, protocol: Protocol
) -> tuple[Dataset, dict[tuple[int, int], Split]]:
    """The checked table, and its training and test rows by repeat and fold."""
    X, dependence = dependence_in(as_table(X), protocol.groups, protocol.order)
    data = with_copies_together(Dataset.of(X, y, None, dependence))
    if dependence.times is not None:
        repeats = [forward_splits(dependence.times, protocol.cv)]
    else:
        seeds = np.random.default_rng(protocol.seed).integers(2**31, size=protocol.repeats)
        repeats = [data.splits(protocol.cv, seed) for seed in seeds.tolist()]
    splits = {
        (repeat, fold): split
        for repeat, folds in enumerate(repeats, 1)
        for fold, split in enumerate(folds, 1)
    }
    if not splits or any(np.isin(test, train).any() for train, test in splits.values()):
        raise InputError("cv must give test rows, and none that is also a training row.")
    return data, splits
