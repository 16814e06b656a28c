"""Named members, each with its view of the table, run together."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from .._kernels.trees import deal_columns
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats, Matrix
from ..encoding.categories import Indicators
from ..encoding.encoder import Encoder, Unjoined
from ..encoding.step import Step
from ..encoding.text import NGrams
from ..errors import InputError
from ..table.schema import Table
from .base import Average, Member, Softmax
from .calibration import Calibrated
from .linear import Linear
from .trees import Trees, join


@storable_dataclass("voter")
class Voter:
    name: str
    member: Member
    encoder: Encoder | None  # None where the member reads the user's own table


def view(table: Table, encoder: Encoder | None, done: dict[Step, Matrix] | None = None) -> Matrix:
    return table.source if encoder is None else encoder.transform(table, done)


@storable_dataclass("panel")
class Panel:
    voters: list[Voter]
    n_classes: int

    def __post_init__(self) -> None:
        require(self.n_classes >= 1, "a panel has no classes")

    @property
    def names(self) -> list[str]:
        return [voter.name for voter in self.voters]

    def predict_proba(self, table: Table) -> Floats:
        """Every voter's probabilities, of shape (voters, rows, classes)."""
        proba = np.empty((len(self.voters), len(table), self.n_classes))
        done: dict[Step, Matrix] = {}
        for encoder, (forest, in_forest, others) in self._plan.items():
            if encoder in self._only_multiplied:
                X: Matrix = Unjoined(encoder, table)
            else:
                X = view(table, encoder, done)
            if forest is not None:
                sums = forest.sums(X).reshape(len(table), len(in_forest), self.n_classes)
                deal_columns(sums, np.array(in_forest), proba)
            for index in others:
                proba[index] = ask(self.voters[index], X)
        return proba

    @cached_property
    def _plan(self) -> dict[Encoder | None, tuple[Trees | None, list[int], list[int]]]:
        """By encoder: its bare trees joined for one kernel call, their places, and the rest.

        That pays for a bagged pool of hundreds. Calibrated members are few, and run one by one.
        """
        trees: dict[Encoder | None, dict[int, Trees]] = defaultdict(dict)
        others: dict[Encoder | None, list[int]] = {voter.encoder: [] for voter in self.voters}
        for index, voter in enumerate(self.voters):
            if isinstance(voter.member, Trees):
                trees[voter.encoder][index] = voter.member
            else:
                others[voter.encoder].append(index)
        return {
            encoder: (self._joined(list(trees[encoder].values())), list(trees[encoder]), rest)
            for encoder, rest in others.items()
        }

    @cached_property
    def _only_multiplied(self) -> set[Encoder]:
        """The sparse encoders that only linear members read. Their matrix is slow to build."""
        encoders = {voter.encoder for voter in self.voters if voter.encoder}
        sparse = {
            one for one in encoders if any(isinstance(s, NGrams | Indicators) for s in one.steps)
        }
        return sparse - {v.encoder for v in self.voters if not _is_linear(v.member)}

    def _joined(self, parts: list[Trees]) -> Trees | None:
        if len(parts) <= 1:
            return parts[0] if parts else None
        baseline = np.concatenate([part.baseline for part in parts])
        return join(parts, range(0, len(baseline), self.n_classes), baseline)


def _is_linear(member: Member) -> bool:
    if isinstance(member, Calibrated):
        return _is_linear(member.member)
    if isinstance(member, Average):
        return all(map(_is_linear, member.members))
    return isinstance(member, Softmax) and isinstance(member.scorer, Linear)


def ask(voter: Voter, X: Matrix) -> Floats:
    try:
        return checked_proba(voter.member, X)
    except ValueError as error:
        raise InputError(f"The member {voter.name!r} cannot predict these rows: {error}") from error


def checked_proba(member: Member, X: Matrix) -> Floats:
    proba = member.predict_proba(X)
    if not np.isfinite(proba).all():
        raise ValueError("its probabilities are not numbers")
    return proba
