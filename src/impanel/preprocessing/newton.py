"""Newton's divided-difference polynomials, and curves that are pieced together from them."""

import numpy as np
import pandas as pd

from .._storable import require, storable_dataclass
from .._typing import Floats

MOST_KNOTS = 16
NEAREST_KNOTS = 4


def divided_differences(x: Floats, y: Floats) -> Floats:
    """The coefficients of the polynomial through the knots on the last axis, in Newton's form."""
    coefficients = np.array(y, dtype=float)
    for order in range(1, x.shape[-1]):
        rise = np.diff(coefficients[..., order - 1 :])
        coefficients[..., order:] = rise / (x[..., order:] - x[..., :-order])
    return coefficients


def interpolate(x: Floats, y: Floats, at: Floats) -> Floats:
    """The polynomial through the knots `x, y` at some places, by Horner's rule.

    Each place may have its own row of knots.

    Examples
    --------
    >>> interpolate(np.array([0, 1, 2, 4]), np.array([0, 1, 8, 64]), np.array([3, 5]))
    array([ 27., 125.])
    """
    coefficients, value = divided_differences(x, y), np.zeros(np.shape(at))
    for order in reversed(range(x.shape[-1])):
        value = value * (at - x[..., order]) + coefficients[..., order]
    return value


@storable_dataclass("newton_curve")
class Curve:
    """One column's medians against another's, in that one's quantile bins."""

    x: Floats  # rising
    y: Floats

    def __post_init__(self) -> None:
        require(self.x.shape == self.y.shape and len(self.x) > 0, "a curve's knots disagree")

    @classmethod
    def fit(cls, guide: Floats, values: Floats) -> "Curve":
        """From one or more pairs of present numbers."""
        _, places, equal = np.unique(guide, return_inverse=True, return_counts=True)
        if len(equal) > MOST_KNOTS:  # by middle rank, so that equal numbers share a bin
            places = ((2 * equal.cumsum() - equal) * MOST_KNOTS // (2 * len(guide)))[places]
        x, y = (pd.Series(one).groupby(places).median().to_numpy() for one in (guide, values))
        return cls(x, y)

    def at(self, places: Floats) -> Floats:
        """Through the nearest knots, and kept within their range: a cubic soon runs away."""
        n = min(NEAREST_KNOTS, len(self.x))
        places = places.clip(self.x[0], self.x[-1])
        first = np.searchsorted((self.x[:-n] + self.x[n:]) / 2, places)
        nearest = first[:, None] + np.arange(n)
        x, y = self.x[nearest], self.y[nearest]
        return interpolate(x, y, places).clip(y.min(axis=1), y.max(axis=1))
