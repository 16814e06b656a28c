"""Static selectors that search for a panel: the baselines, forward selection, EABC and genetic."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from .._kernels.voting import first_largest
from .._runtime.parallel import row_blocks
from .._runtime.storable import storable
from .._runtime.types import Bools, Floats, Ints, Seed
from ..errors import check_choice, check_count, check_share
from ..metrics.calibration import SMALLEST_PROBABILITY
from ..metrics.confusion import confusion, entropy_of, recalls
from ..metrics.metric import LOG_LOSS, Metric, selection_metric
from ..table.splits import seed_from, stratified_folds
from .base import SelectionPath, StaticSelector, member_losses
from .votes import DECIMALS, Votes

_TIE = 1e-12  # losses this close differ only by rounding
_CELLS_AT_ONCE = 2**15  # which stay in the cache

_ROUNDS_FOR_A_HALF = 15
_MOST_HALVINGS, _ROWS_IN_ALL_HALVINGS = 8, 16_000
_LEAST_WEIGHT = 0.015  # a member below this costs time and reading, and changes nothing

_BLOCK_CELLS = 2**18


@storable("all")
class All(StaticSelector):
    """Every member, with equal weight."""

    def choose(self, votes: Votes) -> Floats:
        return np.ones(votes.n_members)


@storable("single_best", fitted=("path_",))
@dataclass(eq=False, repr=False)
class SingleBest(StaticSelector):
    """The one member with the least loss; of equals, the first.

    Parameters
    ----------
    metric : str or callable, default="error"
        As for `Greedy`.
    """

    metric: str | Metric | Callable[..., float] = "error"

    def choose(self, votes: Votes) -> Floats:
        losses = member_losses(votes, self.metric)
        best = np.argmin(losses)
        self.path_ = SelectionPath.of([(best, losses[best])], self.metric)
        return np.eye(votes.n_members)[best]


@storable("greedy", fitted=("path_",))
@dataclass(eq=False, repr=False)
class Greedy(StaticSelector):
    """Add, round by round, the member that leaves the panel with the least loss.

    The best panel of any round is kept, and of equals the earliest. A tie between members goes
    to one that is selected, then to the first. Members that repeat an earlier one, or that give
    every row the same probabilities, are never added.

    Parameters
    ----------
    metric : str or callable, default="log_loss"
        "log_loss", "error", "balanced_error", "auc", "f1", "g_mean" or "cen". F1 is of the rarer
        of two classes, or the mean over more. A callable `metric(y, proba)` gets class codes and
        returns a loss, so lower is better. It also gets `sample_weight=` if the rows have weights.
    replace : bool, default=True
        Whether a member can be added again, which raises its weight. With replacement this is
        the ensemble selection of Caruana and others (2004). Without it, on "error", it is
        reduce-error pruning (Margineantu and Dietterich, 1997).
    max_rounds : int, default=50
    max_members : int or None, default=None
        Once this many members are selected, only they are added again.

    Attributes
    ----------
    path_ : SelectionPath
        The `members` in the order that they were added, and the selection `losses` after each.
    """

    metric: str | Metric | Callable[..., float] = "log_loss"
    _: KW_ONLY
    replace: bool = True
    max_rounds: int = 50
    max_members: int | None = None

    def choose(self, votes: Votes) -> Floats:
        check_count("max_rounds", self.max_rounds)
        most = votes.n_members if self.max_members is None else self.max_members
        check_count("max_members", most)
        ballots, losses_of = self._ballots_and_losses(votes)
        eligible = _informative(votes)
        times_added, total = np.zeros(votes.n_members), np.zeros(ballots.shape[1:])
        steps, best_size, best_loss = [], 1, np.inf
        for size in range(1, self.max_rounds + 1):
            selected = np.flatnonzero(times_added)
            newcomers = np.flatnonzero(eligible & (times_added == 0) & (len(selected) < most))
            choices = np.concatenate([selected, newcomers]) if self.replace else newcomers
            if not len(choices):
                break
            blocks = row_blocks(len(choices), _CELLS_AT_ONCE // total.size)
            losses = np.hstack([losses_of((total + ballots[choices[b]]) / size) for b in blocks])
            member = choices[np.argmax(losses <= losses.min() + _TIE)]
            times_added[member] += 1
            total += ballots[member]
            steps.append((member, losses.min()))
            if losses.min() < best_loss - _TIE:
                best_size, best_loss = size, losses.min()
        self.path_ = SelectionPath.of(steps[:best_size], self.metric)
        return np.bincount(self.path_.members, minlength=votes.n_members).astype(float)

    def _ballots_and_losses(self, votes: Votes) -> tuple[Floats, Callable[[Floats], Any]]:
        """What each member adds to a panel, and the function that scores several panels."""
        metric = selection_metric(self.metric)
        if metric is LOG_LOSS:  # needs only each row's true class
            on_truth = votes.ballots[:, np.arange(votes.n_rows), votes.y]
            floored = np.ascontiguousarray(np.maximum(on_truth, SMALLEST_PROBABILITY))
            return floored, lambda panels: -np.log(panels) @ votes.shares
        loss = metric.loss
        return votes.ballots, lambda panels: [loss(votes.y, p, votes.sample_weight) for p in panels]


def _informative(votes: Votes) -> Bools:
    """Members that vary between rows and copy no earlier member; all, if that leaves none."""
    informative = np.zeros(votes.n_members, dtype=bool)
    seen = set()
    for member, proba in enumerate(votes.proba):
        fingerprint = hash(proba.tobytes())
        informative[member] = fingerprint not in seen and (proba != proba[0]).any()
        seen.add(fingerprint)
    return informative if informative.any() else ~informative


@storable("steady_greedy", fitted=("path_",))
@dataclass(eq=False, repr=False)
class BaggedGreedy(StaticSelector):
    """The mean weights of `Greedy` on many halves of the rows, for the heaviest members.

    Averaging keeps a few lucky rows from swaying the choice.
    """

    max_members: int = 10

    def choose(self, votes: Votes) -> Floats:
        greedy = Greedy(max_rounds=_ROUNDS_FOR_A_HALF, max_members=self.max_members)
        n_halvings = int(np.clip(_ROWS_IN_ALL_HALVINGS // votes.n_rows, 1, _MOST_HALVINGS))
        halves = [half for i in range(n_halvings) for _, half in stratified_folds(votes.y, 2, i)]
        # Log loss needs only the true class, which saves much where there are many.
        on_truth = votes.ballots[:, np.arange(votes.n_rows), votes.y]
        votes = replace(votes, proba=on_truth[:, :, None], y=0 * votes.y, rows=None, voting="soft")
        picks = [greedy.choose(votes.of_rows(half)) for half in halves]
        weights = np.mean([counts / counts.sum() for counts in picks], axis=0)
        heaviest = np.argsort(-weights, kind="stable")[: self.max_members]
        kept = heaviest[weights[heaviest] >= min(_LEAST_WEIGHT, weights.max())]
        totals = np.cumsum(weights[kept, None, None] * votes.ballots[kept], axis=0)
        panels = totals / np.cumsum(weights[kept])[:, None, None]
        losses = [LOG_LOSS.loss(votes.y, panel, votes.sample_weight) for panel in panels]
        self.path_ = SelectionPath.of(list(zip(kept, losses, strict=True)), "log_loss")
        return np.where(np.isin(np.arange(votes.n_members), kept), weights, 0)


@storable("confusion_entropy", fitted=("path_",))
@dataclass(eq=False, repr=False)
class ConfusionEntropy(StaticSelector):
    """Visit the members from the least confusion entropy up, and keep each that lowers the panel's.

    Members no better than chance are set aside first, unless all are: one that always gives the
    same answer has a lower entropy than many good ones. Kept members weigh the same.

    Parameters
    ----------
    criterion : {"coverage", "vote"}, default="coverage"
        With "coverage" a row counts as right once any kept member gets it right. That is the
        paper's update, as reconstructed. It looks at the labels, so it is no score of the panel.
        With "vote" the panel's real vote is judged.
    modified : bool, default=False
        Use the modified confusion entropy, MCEN.

    Attributes
    ----------
    path_ : SelectionPath
        The `members` in the order that they were added, and the selection `losses` after each.
    """

    criterion: str = "coverage"
    _: KW_ONLY
    modified: bool = False

    def choose(self, votes: Votes) -> Floats:
        check_choice("criterion", self.criterion, ("coverage", "vote"))
        first, *others = self._ranked(votes)
        answers, total = votes.labels[first], votes.ballots[first]
        entropy = self._entropy(votes, answers)
        steps = [(first, entropy)]
        for member in others:
            if entropy == 0:
                break
            new_total = total + votes.ballots[member]
            if self.criterion == "coverage":
                new_answers = np.where(votes.hits[member], votes.y, answers)
            else:
                new_answers = new_total.argmax(axis=1)
            if (new_entropy := self._entropy(votes, new_answers)) < entropy - _TIE:
                steps.append((member, new_entropy))
                answers, total, entropy = new_answers, new_total, new_entropy
        metric = "mcen" if self.modified else "cen"
        covering = self.criterion == "coverage"
        self.path_ = SelectionPath.of(steps, f"coverage_{metric}" if covering else metric)
        return np.bincount(self.path_.members, minlength=votes.n_members).astype(float)

    def _ranked(self, votes: Votes) -> list[int]:
        members = range(votes.n_members)
        rates = [recalls(_matrix(votes, answers)) for answers in votes.labels]
        skilled = [m for m in members if rates[m].mean() > 1 / len(rates[m]) + _TIE]
        return sorted(skilled or members, key=lambda m: self._entropy(votes, votes.labels[m]))

    def _entropy(self, votes: Votes, answers: Ints) -> float:
        return entropy_of(_matrix(votes, answers), self.modified)


def _matrix(votes: Votes, answers: Ints) -> Floats:
    return confusion(votes.y, answers, votes.n_classes, votes.sample_weight)


@storable("genetic")
@dataclass(eq=False, repr=False)
class Genetic(StaticSelector):
    """Breed panels, one bit per member, for the accuracy of their equal vote.

    Parents win tournaments of two, children take each bit from either parent, and the fittest
    panel always survives. The first generation holds the whole pool and its best member, so on
    the selection rows the result is no worse than either. Of equally accurate panels the larger
    wins, as it owes less to luck.

    Parameters
    ----------
    population_size : int, default=50
    n_generations : int, default=50
    mutation_rate : float or None, default=None
        The chance that a child's bit flips. None means one over the number of members.
    random_state : int, RandomState or None, default=None
    """

    _: KW_ONLY
    population_size: int = 50
    n_generations: int = 50
    mutation_rate: float | None = None
    random_state: Seed = None

    def choose(self, votes: Votes) -> Floats:
        rate = 1 / votes.n_members if self.mutation_rate is None else self.mutation_rate
        check_count("population_size", self.population_size, least=2)
        check_count("n_generations", self.n_generations, least=0)
        check_share("mutation_rate", rate)
        random = np.random.RandomState(seed_from(self.random_state))
        fitness = PanelAccuracy(votes)

        panels = random.random((self.population_size, votes.n_members)) < 0.5
        panels[0] = True
        panels[1] = np.arange(votes.n_members) == np.argmax(votes.hits @ votes.shares)
        panels = _fittest_first(panels, fitness)
        for _ in range(self.n_generations):
            children = _children(panels, rate, random)
            children[0] = panels[0]
            panels = _fittest_first(children, fitness)
        return panels[0].astype(float)


class PanelAccuracy:
    """Scores many panels at once, by one matrix product over the rows that are in dispute."""

    def __init__(self, votes: Votes) -> None:
        disputed = (votes.labels != votes.labels[0]).any(axis=0)
        self._settled = votes.shares[~disputed] @ votes.hits[0, ~disputed]
        self._votes = votes.of_rows(np.flatnonzero(disputed))
        self._disputed_shares = votes.shares[disputed]
        self._ballots = np.ascontiguousarray(self._votes.ballots).reshape(votes.n_members, -1)

    def __call__(self, panels: Bools) -> Floats:
        """The accuracy of each panel's equal vote; -1 for an empty panel."""
        chosen, n_classes = panels.astype(float), self._votes.n_classes
        accuracy = np.full(len(panels), self._settled)
        for rows in row_blocks(self._votes.n_rows, _BLOCK_CELLS // (len(panels) * n_classes)):
            totals = chosen @ self._ballots[:, rows.start * n_classes : rows.stop * n_classes]
            answers = first_largest(totals.reshape(len(panels), -1, n_classes))
            accuracy += (answers == self._votes.y[rows]) @ self._disputed_shares[rows]
        return np.where(panels.any(axis=1), accuracy.round(DECIMALS), -1)


def _fittest_first(panels: Bools, fitness: PanelAccuracy) -> Bools:
    return panels[np.lexsort((-panels.sum(axis=1), -fitness(panels)))]


def _children(ranked: Bools, mutation_rate: float, random: np.random.RandomState) -> Bools:
    mothers, fathers = ranked[random.randint(len(ranked), size=(2, 2, len(ranked))).min(axis=0)]
    children = np.where(random.random(ranked.shape) < 0.5, mothers, fathers)
    return children ^ (random.random(ranked.shape) < mutation_rate)
