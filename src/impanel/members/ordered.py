"""A member for ordered classes, which climbs the levels one step at a time."""

import numpy as np
from scipy import sparse

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats, Ints, Matrix
from ..metrics.confusion import is_an_order
from .base import Member


@storable_dataclass("ladder")
class Ladder:
    """One member of two classes says, at every level, whether a row that got there goes higher.

    This is the continuation-ratio model. The chance of reaching a level is the product of the
    steps below it, so it rises with a column wherever the chance of each step does.
    """

    member: Member  # reads a step's code, and then the row
    codes: Floats  # a row for each step up
    order: Ints  # the classes from the lowest level to the highest

    def __post_init__(self) -> None:
        require(is_an_order(self.order, len(self.codes) + 1), "levels disagree")

    def predict_proba(self, X: Matrix) -> Floats:
        proba, reached = np.empty((X.shape[0], len(self.order))), np.ones(X.shape[0])
        for label, code in zip(self.order, self.codes, strict=False):
            stays, rises = self.member.predict_proba(beside(np.tile(code, (len(proba), 1)), X)).T
            proba[:, label], reached = reached * stays, reached * rises
        proba[:, self.order[-1]] = reached
        return proba


def beside(codes: Floats, X: Matrix) -> Matrix:
    """Put the codes first, since LightGBM's member looks for categories in the last columns."""
    if sparse.issparse(X):
        return sparse.hstack([sparse.csr_array(codes), X], format="csr")
    return np.hstack([codes, X])
