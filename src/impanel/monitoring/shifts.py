"""Whether shares of rows have moved by more than chance, and by enough to care."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc, rel_entr

from .._runtime.types import Bools, Floats
from ..heldout.rows import LEVEL

SMALLEST_SIZE = 0.2  # from 50% to 60% of the rows, from 5% to 10%, or from none to 1%


def angle(share: Any) -> Floats:
    """The scale on which a share's chance variation is the same at any level."""
    return 2 * np.arcsin(np.sqrt(np.clip(share, 0, 1)))


@dataclass(frozen=True, eq=False)
class Shifts:
    """Shares of rows, each before and now. All have the shape (columns, comparisons)."""

    before: Floats
    now: Floats
    size: Floats  # Cohen's h: the difference of the shares' angles
    p_value: Floats

    @classmethod
    def of(cls, before: Any, of_before: Any, now: Any, of_now: Any, valid: Any = True) -> "Shifts":
        """From counts and their totals. Where not `valid`, nothing counts as moved."""
        valid = valid & (of_before > 0) & (of_now > 0)
        of_before, of_now = np.maximum(of_before, 1), np.maximum(of_now, 1)
        old, new = np.clip(before / of_before, 0, 1), np.clip(now / of_now, 0, 1)
        size = np.abs(angle(new) - angle(old))
        # The G test of a 2 × 2 table, with Yates's half a row taken off the difference.
        pooled = (old * of_before + new * of_now) / (of_before + of_now)
        excess = (new - pooled) * of_now
        excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
        g = sum(
            2 * rows * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
            for rows, share in [
                (of_before, pooled - excess / of_before),
                (of_now, pooled + excess / of_now),
            ]
        )
        return cls(old, new, size * valid, np.where(valid, chdtrc(1, np.maximum(g, 0)), 1.0))

    def beyond(self, swings: Floats, room: Floats, of_before: Any, of_now: Any) -> "Shifts":
        """Only the shifts that pass earlier periods' `swings`, down and up, by more than `room`."""
        (down, up), start = swings, angle(self.before)
        nearest = np.clip(angle(self.now), start - down - room, start + up + room)
        is_beyond = (self.size > 0) & (nearest != angle(self.now))
        usual = np.sin(nearest / 2) ** 2
        rest = Shifts.of(usual * of_before, of_before, self.now * of_now, of_now, is_beyond)
        return replace(self, size=self.size * (rest.p_value < LEVEL), p_value=rest.p_value)

    @property
    def evidence(self) -> Floats:
        """Each column's least p-value among its shifts that are large enough."""
        return np.where(self.size >= SMALLEST_SIZE, self.p_value, 1.0).min(axis=1)

    def clearest(self, column: int) -> int:
        """The comparison that shows the column's shift best."""
        size = self.size[column]
        return int(np.lexsort((-size, self.p_value[column], size < SMALLEST_SIZE))[0])


def rank_test(before: Any, now: Any) -> tuple[Bools, Floats]:
    """Whether values have risen, and the p-value, from counts in bins of shape (columns, bins).

    It sees a shift of the whole column in fewer rows than any one share does. This is Wilcoxon's
    test with the larger of the two samples' variances, which keeps it safe where most values tie.
    """
    both = before + now
    ranks = both.cumsum(axis=1) - both / 2
    sizes = np.maximum([before.sum(axis=1), now.sum(axis=1)], 1)
    shares = np.array([before, now]) / sizes[:, :, None]
    means = (shares * ranks).sum(axis=2)
    variance = (shares * (ranks - means[:, :, None]) ** 2).sum(axis=2).max(axis=0)
    noise = variance * (1 / sizes).sum(axis=0)
    rise = means[1] - means[0]
    enough = (sizes.min(axis=0) >= 20) & (noise > 0)  # for the normal approximation
    return rise > 0, np.where(enough, chdtrc(1, rise**2 / np.where(enough, noise, 1)), 1.0)
