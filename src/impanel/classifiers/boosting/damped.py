"""AdaBoost that stops chasing rows which it keeps getting wrong, and its filter of columns."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
from sklearn.base import clone

from ..._runtime.storable import storable
from ..._runtime.types import Estimator, Floats, Ints, Seed
from ...errors import check_choice, check_number, check_share, listed, note, without_notes
from ...features.scores import Sample, gain_of
from ...table.dataset import Dataset
from ...table.splits import seed_from
from .base import BoostedClassifier, first_weights
from .loop import Damped

_MOST_COLUMNS_TO_DROP_SINGLY = 50

# Trains on some rows and columns, and gives its predictions for other rows.
Trial = Callable[[Dataset, Ints, Dataset], Ints]


@storable("damped_adaboost_classifier")
@dataclass(eq=False, repr=False)
class DampedAdaBoostClassifier(BoostedClassifier):
    """AdaBoost (SAMME) in which a row that is wrong and already heavy loses weight.

    Plain AdaBoost gives a mislabelled row ever more weight. Here a wrong row above the cap is
    multiplied by (min(FN, FP) + 1) / (max(FN, FP) + 1), counted for its class in that round.

    Parameters
    ----------
    estimator : classifier, default=None
        The member, which must take `sample_weight`. A pipeline gets the table and labels as
        given; others get encoded numbers. None means a stump, or with more than two classes a
        tree just deep enough to have two leaves for each.
    n_estimators : int, default=50
        The most rounds.
    cap : float or None, default=2.0
        The multiple of its first weight above which a wrong row is damped. None gives
        scikit-learn's `AdaBoostClassifier`.
    learning_rate : float, default=1.0
        A factor on each member's say.
    min_gain : float or "auto", default=0.0
        Drop the columns with less than this share of all the information gain. "auto" means a
        tenth of an equal share.
    min_accuracy : float, default=None
        Then drop the weakest columns for as long as 3-fold accuracy stays at or above this.
    scale : {"auto", "standard", "unit", "none"}, default="auto"
        Whether members that need it get numbers standardised or in [0, 1], and weights that
        average 1. With "none", as in scikit-learn, they get raw numbers and weights that sum to
        1, which starves a regularised member. "auto" is "standard", or "none" with no cap.
    early_stopping : bool, default=False
        Whether to hold out `validation_fraction` of the rows, stop when `n_iter_no_change`
        rounds have not improved on them, and keep the rounds up to the best.
    validation_fraction : float, default=0.2
    n_iter_no_change : int, default=10
    warm_members : bool, default=False
        Whether each member starts from the one before. It needs the parameter `warm_start`.
    random_state : int, RandomState or None, default=None
        Seeds the held-out rows, and every member afresh.

    Attributes
    ----------
    suspicion_ : array of float
        For each training row, the share of the vote that goes against its label. Damping leaves
        a mislabelled row wrong round after round, so it scores high. A model file omits this.
    selected_features_ : list of str
        The columns that passed the filter.
    stop_reason_ : str
    estimator_weights_, estimator_errors_ : array of float
        Each round's say, and its weighted training error.

    Examples
    --------
    >>> X, y = [[i] for i in range(20)], [0] * 10 + [1] * 10
    >>> y[3] = 1
    >>> int(DampedAdaBoostClassifier().fit(X, y).suspicion_.argmax())
    3
    """

    estimator: Estimator = None
    _: KW_ONLY
    n_estimators: int = 50
    cap: float | None = 2.0
    learning_rate: float = 1.0
    min_gain: float | str = 0.0
    min_accuracy: float | None = None
    scale: str = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.2
    n_iter_no_change: int = 10
    warm_members: bool = False
    random_state: Seed = None

    suspicion_: Floats = field(init=False)

    @property
    def selected_features_(self) -> list[str]:
        return [self.schema_.used_names[j] for j in self._columns]

    def _fit(self, data: Dataset) -> None:
        rows, held = self._split(data)
        train = data if len(rows) == len(data) else data.take(rows)
        votes = self._damped(train, data.take(held), self._filtered(train))
        if train is not data:
            votes = self._votes(data.table)
        self.suspicion_ = 1 - votes[np.arange(len(data)), data.y] / votes.sum(axis=1)
        self._remember(data)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("cap", self._cap, 1)
        if isinstance(self.min_gain, str):
            check_choice("min_gain", self.min_gain, ["auto"])
        else:
            check_share("min_gain", self.min_gain)
        if self.min_accuracy is not None:
            check_share("min_accuracy", self.min_accuracy)
        check_choice("scale", self.scale, ["auto", "standard", "unit", "none"])

    @property
    def _cap(self) -> float:
        return np.inf if self.cap is None else self.cap

    @property
    def _scale(self) -> str:
        if self.scale != "auto":
            return self.scale
        return "standard" if self._cap < np.inf else "none"

    def _damped(self, train: Dataset, held: Dataset, columns: Ints) -> Floats:
        # Weights are never below machine precision, and an infinite cap times zero is NaN.
        update = Damped(self._cap * np.maximum(first_weights(train), np.finfo(float).eps))
        return self._boost(train, held, update, columns, self._scale)

    def _filtered(self, train: Dataset) -> Ints:
        columns = np.arange(train.table.matrix.shape[1])
        if self.min_gain:
            columns = above_threshold(gain_shares(train), self.min_gain)
        if self.min_accuracy is None:
            return columns
        seed = seed_from(self.random_state)
        return above_floor(train, columns, self.min_accuracy, self._trial, seed)

    def _trial(self, train: Dataset, columns: Ints, test: Dataset) -> Ints:
        model = clone(self)
        with without_notes():
            model._damped(train, train.take(np.arange(0)), columns)
        return model._votes(test.table).argmax(axis=1)

    def facts(self) -> dict[str, str]:
        dropped = np.delete(self.schema_.used_names, self._columns)
        return super().facts() | ({"Filtered out": listed(dropped)} if len(dropped) else {})

    def _rivals(self) -> dict[str, Estimator]:
        same_members = clone(self).set_params(min_gain=0.0, min_accuracy=None, scale=self._scale)
        return {
            "undamped AdaBoost": clone(same_members).set_params(cap=None),
            "first member alone": same_members.set_params(n_estimators=1),
        }


def gain_shares(data: Dataset) -> Floats:
    """Each column's part of all the columns' information gain."""
    gains = gain_of(Sample.of_dataset(data))
    return gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))


def above_threshold(shares: Floats, threshold: float | str) -> Ints:
    """The columns whose share reaches the threshold, or else the best."""
    least = 0.1 / len(shares) if isinstance(threshold, str) else threshold
    if least > shares.max():
        note(f"No column has {least:g} of the information gain, so only the best is kept.")
    return np.flatnonzero(shares >= min(least, shares.max()))


def above_floor(data: Dataset, columns: Ints, floor: float, trial: Trial, seed: int) -> Ints:
    """Drop the weakest of `columns` for as long as cross-validated accuracy stays at `floor`."""
    if not (splits := data.dependence.inner_splits(3, data.y, seed)):
        note("min_accuracy dropped no column, since no rows could be held out.")
        return columns
    folds = [(data.take(train), data.take(test)) for train, test in splits]
    # Each fold ranks the columns for itself, or its test rows would have helped to choose them.
    shares = [gain_shares(train) for train, _ in folds]

    def strongest(of: Floats, count: int) -> Ints:
        return np.sort(columns[np.argsort(-of[columns], kind="stable")[:count]])

    def accuracy(count: int) -> float:
        hits = [
            np.average(trial(train, strongest(own, count), test) == test.y, weights=test.weight)
            for (train, test), own in zip(folds, shares, strict=True)
        ]
        return float(np.mean(hits))

    count = len(columns)
    while count > 1:
        fewer = count - (1 if count <= _MOST_COLUMNS_TO_DROP_SINGLY else count // 10)
        if (reached := accuracy(fewer)) < floor:
            if count == len(columns):
                note(f"min_accuracy dropped no column: the first drop left {reached:.3f}.")
            break
        count = fewer
    return strongest(gain_shares(data), count)
