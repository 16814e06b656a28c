"""How alike two members are, by the measures of Kuncheva and Whitaker (2003) and by kappa."""

import numpy as np

from .._runtime.types import Floats, Ints
from ..errors import check_choice
from .votes import Votes

MEASURES = ("q", "correlation", "disagreement", "double_fault", "kappa")


def diversity(votes: Votes, measure: str) -> Floats:
    """A measure for every pair of members, of shape (members, members), by sample weight.

    "disagreement" is the share of rows on which just one of the two is right, and "double_fault"
    the share on which neither is. "q" (Yule's) and "correlation" compare their hits, from -1 to 1,
    and are NaN for a member that is always right or always wrong. "kappa" (Cohen's) compares
    their answers, and is 1 where those are the same. Only for "disagreement" is higher more
    diverse.
    """
    check_choice("measure", measure, MEASURES)
    if measure == "kappa":
        return kappas(votes.labels, votes.labels, votes.shares)
    hits, misses = votes.hits.astype(float), (~votes.hits).astype(float)
    neither = misses * votes.shares @ misses.T
    if measure == "double_fault":
        return neither
    both, only_first = hits * votes.shares @ hits.T, hits * votes.shares @ misses.T
    if measure == "disagreement":
        return only_first + only_first.T
    alike, unlike = both * neither, only_first * only_first.T
    deviation = np.sqrt(np.diag(both) * np.diag(neither))
    scale = alike + unlike if measure == "q" else np.outer(deviation, deviation)
    return (alike - unlike) / np.where(scale > 0, scale, np.nan)


def kappas(first: Ints, second: Ints, shares: Floats) -> Floats:
    """Cohen's kappa between each row of answers in `first` and each in `second`."""
    observed, expected = np.zeros((2, len(first), len(second)))
    for label in np.unique(second):
        ours, theirs = (first == label) * shares, (second == label).astype(float)
        observed += ours @ theirs.T
        expected += np.outer(ours.sum(axis=1), theirs @ shares)
    one_answer = expected > 1 - 1e-12
    return 1 - np.where(one_answer, 0, 1 - observed) / np.where(one_answer, 1, 1 - expected)
