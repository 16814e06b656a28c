"""The methods by which a fitted classifier decides anew, without training again."""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .._runtime.storable import storable
from .._runtime.types import Floats, Ints, TableLike
from ..errors import InputError, listed
from ..heldout.choosing import choose, need_held_out, one_goal
from ..heldout.decision import Decision
from ..heldout.estimate import against_class_shares
from ..heldout.sets import cutoffs, sets_of
from ..heldout.stored import HeldOut
from ..metrics.levels import best_guess
from ..metrics.predictions import Predictions
from ..table.cells import spelling
from ..table.classes import find_class, label_codes
from ..table.constraints import level_values
from .record import FitRecord


@storable(None, defaults={"decision_": None, "named_positive_": None})
class DecisionMixin:
    classes_: Any
    decision_: Decision | None
    record_: FitRecord
    named_positive_: int | None

    if TYPE_CHECKING:

        def predict_proba(self, X: TableLike) -> Floats: ...

    def with_decision(
        self,
        *,
        positive: Any = None,
        recall: float | None = None,
        precision: float | None = None,
        share: float | None = None,
        threshold: float | None = None,
        costs: Any = None,
    ) -> Self:
        """A copy whose `predict` meets one goal. Nothing is trained, and no probability changes.

        `print(model.decision_)` says what to expect. With no goal, the copy predicts the
        likeliest class.

        Parameters
        ----------
        positive : label, default=None
            The class to flag. None means the one named before, or else the rarer of two.
        recall, precision, share : float, default=None
            The share of that class to catch, of flags that are right, or of all rows to flag.
            The threshold that gives it is chosen on held-out predictions.
        threshold : float, default=None
            The probability from which a row is flagged.
        costs : frame, array or dict, default=None
            A row for each true class and a column for each predicted one; or by label, what it
            costs to miss a class; or by (true, predicted) pair. A mistake that a dict leaves out
            costs 1.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from impanel import AutoClassifier
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> model = AutoClassifier(portfolio=["linear"], random_state=0).fit(X, y)
        >>> careful = model.with_decision(positive=0, recall=0.99)
        >>> round(careful.decision_.expected["recall"]["value"], 2)
        0.99
        """
        check_is_fitted(self)
        goal = one_goal(
            recall=recall, precision=precision, share=share, threshold=threshold, costs=costs
        )
        model, names = copy(self), self.class_names_
        if positive is not None:
            model.named_positive_ = find_class(names, positive)
        held_out = self.record_.held_out
        model.decision_ = goal and choose(*goal, names, model.positive_index(), held_out)
        return model

    def with_held_out(self, X: TableLike, y: Any) -> Self:
        """A copy that chooses decisions and sets on these rows, which it must never have seen.

        It serves a model that has no held-out predictions, and one whose rows have drifted.
        """
        proba, names = self.predict_proba(X), self.class_names_
        codes, unseen = label_codes(names, y)
        if unseen:
            raise InputError(f"Training never saw the labels {listed(unseen)}. Drop those rows.")
        if len(codes) != len(proba):
            raise InputError(f"X has {len(proba):,} rows, but y has {len(codes):,}.")
        model = copy(self)
        rows = Predictions(codes, proba, classes=names, order=self.record_.order)
        model.record_ = replace(self.record_, held_out=HeldOut.of(against_class_shares(rows)))
        return model

    def predict_set(
        self, X: TableLike, coverage: float = 0.9, *, per_class: bool = True
    ) -> NDArray[np.bool_]:
        """For each row and each of `classes_`, whether the class is in the row's conformal set.

        Within each class, the share `coverage` of new rows like the training rows have their true
        class in their set. Without `per_class` that holds only as a mean over all rows, and a rare
        class gets far less. A set always holds the likeliest class; with others, the row is unsure.
        With `levels`, a set has no gaps.
        """
        check_is_fitted(self)
        held_out = need_held_out(self.record_.held_out, "A prediction set")
        least = cutoffs(held_out.predictions(self.class_names_), coverage, per_class)
        return sets_of(self.predict_proba(X), least, self.record_.order)

    def expected_level(self, X: TableLike) -> Floats:
        """Return each row's mean level under its probabilities, if the fit was given `levels`.

        Levels that are numbers count as those. Others count as 1 for the lowest, 2, and so on.
        """
        check_is_fitted(self)
        if (order := self.record_.order) is None:
            raise InputError("The classes have no order. Fit with levels= to give them one.")
        return self.predict_proba(X) @ level_values(self.class_names_, order)

    def decide(self, proba: Floats) -> Ints:
        if self.decision_ is None:
            return best_guess(proba, self.record_.order)
        return self.decision_.decide(proba)

    def positive_index(self) -> int | None:
        """The class that was named, or else the rarer of two, where that is known."""
        if self.named_positive_ is not None or self.record_.held_out is None:
            return self.named_positive_
        return self.record_.held_out.predictions(()).rarer_of_two

    @property
    def class_names_(self) -> list[str]:
        return [spelling(label) for label in self.classes_.tolist()]
