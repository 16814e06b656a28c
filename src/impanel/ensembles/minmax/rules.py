"""The four ways to combine the margins of one pair of classes' modules.

Each rule turns margins of shape (rows, modules) into each module's weight on each row, and the
pair's margin is the weighted sum. So what explains a prediction is what made it.
"""

import numpy as np

from ..._typing import Bools, Floats, Ints


def combine(
    rule: str, margins: Floats, starts: Ints, in_reach: Bools | None
) -> tuple[Floats, Floats]:
    """The pair's margin on each row, and the modules' weights in it.

    `starts` is where each positive block's modules start, and `in_reach` says on which rows
    each of those blocks has a say, if not on all.
    """
    if rule == "minmax":
        weights = _deciders(margins, starts, in_reach)
    elif rule == "medoid":
        weights = _middlemost(margins)
    else:
        weights = np.full(margins.shape, 1 / margins.shape[1])
    if rule == "vote":  # the mean margin is worth less than a vote, so it only breaks ties
        tie_break = np.tanh(margins.mean(axis=1, keepdims=True)) / margins.shape[1]
        margins = np.sign(margins) + tie_break / 2
    return (weights * margins).sum(axis=1), weights


def _deciders(margins: Floats, starts: Ints, in_reach: Bools | None) -> Floats:
    """The module that does worst for the positive block that does best."""
    least = np.minimum.reduceat(margins, starts, axis=1)
    best = (least if in_reach is None else np.where(in_reach, least, -np.inf)).argmax(axis=1)
    block = np.repeat(np.arange(len(starts)), np.diff(starts, append=margins.shape[1]))
    decider = np.where(block == best[:, None], margins, np.inf).argmin(axis=1)
    return (np.arange(margins.shape[1]) == decider[:, None]).astype(float)


def _middlemost(margins: Floats) -> Floats:
    """The margin nearest to all the others is the median, which two share in an even number."""
    n = margins.shape[1]
    middle = np.unique([(n - 1) // 2, n // 2])
    weights = np.zeros(margins.shape)
    places = np.argsort(margins, axis=1, kind="stable")[:, middle]
    np.put_along_axis(weights, places, 1 / len(middle), axis=1)
    return weights
