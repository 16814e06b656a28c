"""Selection by confusion entropy (EABC)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._runtime.storable import storable
from .._runtime.types import Floats, Ints
from ..errors import check_choice
from ..metrics.confusion import confusion, entropy_of, recalls
from .base import STEPWISE_FITTED, SelectionPath, StaticSelector
from .votes import Votes

_TIE = 1e-12  # differences this small are rounding


@storable("confusion_entropy", fitted=STEPWISE_FITTED)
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
