"""Scores the columns in every module, and combines the modules' scores."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.metrics import pairwise_distances_chunked

from .._runtime.parallel import stream_tasks, track
from .._runtime.types import Floats, Ints, Matrix
from ..errors import InputError, check_choice
from .blocks import Grid, Partition
from .fisher import fisher_of, fisher_score
from .gain import gain_of, information_gain
from .relief import relieff, relieff_of
from .sample import Sample

ColumnScorer = Callable[[Sample], Floats]
ScoreChoice = str | Callable[[Matrix, Ints], Floats]

SCORES: dict[str, ColumnScorer] = {
    "fisher": fisher_of,
    "relieff": relieff_of,
    "gain": gain_of,
}
_NAMES = {fisher_score: "fisher", relieff: "relieff", information_gain: "gain"}


def scorer_for(setting: str, choice: ScoreChoice) -> ColumnScorer:
    """impanel's own scores also learn which columns are categories, however they are named."""
    choice = next((name for score, name in _NAMES.items() if score is choice), choice)
    if callable(choice):
        return partial(_foreign_scores, choice)
    check_choice(setting, choice, SCORES)
    return SCORES[choice]


def _foreign_scores(score: Callable[[Matrix, Ints], Floats], sample: Sample) -> Floats:
    result = score(sample.matrix, sample.y)
    scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
    if scores.shape != sample.categorical.shape:
        raise InputError(
            f"The score function must return {len(sample.categorical)} numbers, one for each "
            f"column, not an array of shape {scores.shape}."
        )
    # scikit-learn's tests give NaN for a column that is constant in this module.
    least = scores.min(initial=0, where=np.isfinite(scores))
    return np.nan_to_num(scores, nan=least, posinf=1e30, neginf=-1e30)


def score_in_modules(
    scorer: ColumnScorer,
    sample: Sample,
    partition: Partition,
    rule: str,
    n_features: int,
    n_jobs: int | None,
) -> Floats:
    """Each column's score by `rule` within a pair of classes, averaged over the pairs."""
    tasks = ((sample.take(partition[module]),) for module in range(len(partition)))
    scored = stream_tasks(scorer, tasks, n_jobs, prefer="threads")
    scores = list(track(scored, "Scoring columns", len(partition)))
    return combine_scores(np.array(scores), partition.grid, rule, n_features)


def combine_scores(scores: Floats, grid: Grid, rule: str, n_features: int) -> Floats:
    """From scores of shape (modules, columns)."""
    by_pair = []
    for modules in grid.pairs:
        own = scores[modules]
        if rule == "minmax":
            by_pair.append(np.minimum.reduceat(own, grid.positive_starts(modules)).max(axis=0))
        elif rule == "mean":
            by_pair.append(own.mean(axis=0))
        elif rule == "vote":
            by_pair.append(_vote_shares(own, n_features))
        else:
            sums = pairwise_distances_chunked(own, reduce_func=lambda rows, _: rows.sum(axis=1))
            by_pair.append(own[np.concatenate(list(sums)).argmin()])
    return np.mean(by_pair, axis=0)


def _vote_shares(scores: Floats, n_features: int) -> Floats:
    """The share of modules with a column in their top; the mean score breaks ties."""
    votes = np.zeros(scores.shape[1])
    for one in scores:
        votes[best_columns(one, n_features)] += 1
    standing = np.argsort(np.argsort(-scores.mean(axis=0), kind="stable")) / scores.shape[1]
    return (votes + 1e-6 * (1 - standing)) / (len(scores) + 1e-6)


def best_columns(scores: Floats, n_features: int) -> Ints:
    """The positions of the highest scores, in table order. A tie goes to the earlier column."""
    return np.sort(np.argsort(-scores, kind="stable")[:n_features])
