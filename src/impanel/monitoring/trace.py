"""Tells whether a table's rows are the training rows, and next to nothing of any one row.

It is a Bloom filter with one bit for each row, after which a quarter of all bits are flipped at
random, as in randomised response. A row's bit is then about twice as likely to be set if it was
trained on, which confirms nothing. Some dozens of rows together do tell.

Where new rows are likely to repeat training rows, finding them tells nothing. But a new table will
seldom repeat each as often, so some rows leave their one bit in a second filter instead, together
with their number of copies.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Bools, Ints
from ..table.dataset import Dataset
from ..table.dependence import RECURRING, rare_copies, row_hashes
from ..table.schema import Table

_FLIPPED = 0.25
_BITS_PER_ROW, _MOST_BITS = 4, 2**17  # of a larger table, only some rows leave a trace
_MOST_ROWS_OF_A_GROUP = 3  # or one person's many rows would tell together
_ROWS_AT_ONCE = 20_000
_SAME_NUMBER = 0.4  # the most that a Poisson count gives to one number, with some room
_SURE = 3.3  # in standard errors: new rows go this far once in 2,000 tables


@storable_dataclass("trace")
class Trace:
    bits: Any  # packed; those of the first of the `n_places`
    n_places: int
    traced_share: float  # of the distinct training rows
    chance_share: float  # of new rows, those that equal a training row anyway
    tally: "Trace | None" = None  # of half the rows that have copies, each with its number

    def __post_init__(self) -> None:
        is_bytes = self.bits.dtype == np.uint8 and self.bits.ndim == 1 and len(self.bits) > 0
        require(is_bytes and 0 < self.n_places < 2**63 and self.traced_share > 0, "no trace")

    @classmethod
    def of(cls, data: Dataset) -> "Trace":
        distinct, first, copy, copies = np.unique(
            _hashes(data.table), return_index=True, return_inverse=True, return_counts=True
        )
        is_traced = np.ones(len(distinct), bool)
        if (groups := data.dependence.groups) is not None:
            place_in_group = pd.Series(distinct).groupby(groups[first]).cumcount().to_numpy()
            is_traced = place_in_group < _MOST_ROWS_OF_A_GROUP
        chance = copies[copies > 1].sum() / len(data)  # after Good and Turing
        # Copies that chance explains may be of a design, which has them as often in every table.
        rare = len(rare_copies(data.table, copy)) / len(data) if chance > _SAME_NUMBER else 0
        if rare > RECURRING[1]:  # such copies were made, and are not met again
            return cls._of(distinct, is_traced, chance - rare)
        in_tally, tallied = _tallied(distinct, copies)
        if rare <= _SAME_NUMBER or not is_traced[in_tally].any() or not is_traced[~in_tally].any():
            return cls._of(distinct, is_traced, chance)
        tally = cls._of(tallied, is_traced[in_tally], _SAME_NUMBER)
        return replace(cls._of(distinct, is_traced & ~in_tally, chance), tally=tally)

    @classmethod
    def _of(cls, distinct: Any, is_traced: Bools, chance: float) -> "Trace":
        traced = distinct[is_traced]
        n_places = 8 * (_BITS_PER_ROW * len(traced) // 8 + 32)
        bits, places = np.zeros(min(n_places, _MOST_BITS), bool), traced % np.uint64(n_places)
        bits[places[places < len(bits)]] = True
        # Seeded by all the rows: the same for the same table, and unknown to anyone without it.
        bits ^= np.random.default_rng(distinct.sum()).random(len(bits)) < _FLIPPED
        return cls(np.packbits(bits), n_places, len(traced) / len(distinct), float(chance))

    def trained_share(self, table: Table) -> float:
        """Roughly what share of these rows were trained on, or 0 unless some surely were."""
        distinct, copies = np.unique(_hashes(table), return_counts=True)
        if (share := self._share(distinct)) or self.tally is None:
            return share
        return self.tally._share(_tallied(distinct, copies)[1])

    def _share(self, distinct: Any) -> float:
        bits, places = np.unpackbits(self.bits), distinct % np.uint64(self.n_places)
        if not len(hits := bits[places[places < len(bits)]]):
            return 0.0
        usual = bits.mean()
        if (lift := (1 - _FLIPPED - usual) * self.traced_share) <= 0:
            return 0.0
        share, error = (hits.mean() - usual) / lift, 0.5 / np.sqrt(len(hits)) / lift
        if share - _SURE * error <= self.chance_share:
            return 0.0
        return 1.0 if share + 2 * error > 1 else float(share)


def _tallied(distinct: Any, copies: Ints) -> tuple[Bools, Any]:
    """Which rows belong in the tally, and their hashes there."""
    belongs = (copies > 1) & (distinct >> np.uint64(63) > 0)
    return belongs, pd.util.hash_array((distinct + copies.astype(np.uint64))[belongs])


def _hashes(table: Table) -> Any:
    """Readers differ in a number's last digits, which single precision leaves out."""
    blocks = map(table.take, row_blocks(len(table), _ROWS_AT_ONCE))
    rounded = (replace(one, matrix=one.matrix.astype(np.float32).astype(float)) for one in blocks)
    return pd.util.hash_array(np.concatenate(list(map(row_hashes, rounded))))
