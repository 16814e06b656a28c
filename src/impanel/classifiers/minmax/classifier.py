"""The estimator, which learns on rows that its network did not see how far to trust the scores."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from ..._runtime.parallel import map_blocks, one_core
from ..._runtime.storable import storable
from ..._runtime.types import Estimator, Floats, Ints, Seed
from ...errors import InputError, check_choice, check_classifier, check_count, listed
from ...features.blocks import N_OPPONENTS, Blocking
from ...features.selector import ScoreChoice, scorer_for
from ...members.calibration import fit_inverse_temperature
from ...members.fitting import encoding_for
from ...members.kernel import KernelMachine
from ...table.dataset import Dataset
from ...table.schema import Table
from ...table.splits import seed_from
from ..base import TableClassifier
from .network import MinMaxNetwork, Recipe

_ROWS_FOR_MEAN_WEIGHTS = 128
_MARGINS_AT_ONCE = 2**22
_MOST_ROWS_FOR_A_RIVAL = 8_000  # beyond, one member takes the minutes that modules are to save
_HELD_ROWS = 500
_ROWS_PER_THREAD = 256
_FEWEST_ROWS_TO_SPARE = 20 * _HELD_ROWS  # a table this large hardly misses them
_FEWEST_CLASS_ROWS_TO_SPARE = 20
_FEWEST_ROWS_FOR_OWN_TEMPERATURE = 30


@storable(
    "minmax_classifier",
    fitted=("_network", "_inverse_temperatures", "_mean_weights"),
)
@dataclass(eq=False, repr=False)
class MinMaxClassifier(TableClassifier):
    """Cut each class into blocks, train a member on each two opposing blocks, and combine them.

    The modules are small, balanced and independent, so a kernel SVM scales to large and skewed
    tables, and trains on many cores or machines. After Lu and Ito (1999), and Zhou and Wang
    (2016).

    Parameters
    ----------
    estimator : classifier, default=None
        The member of each module. None means `SVC()`. A pipeline gets the table and labels as
        given; other members get encoded numbers.
    block_size : int, default=1000
        Each class is cut into blocks of about this many rows.
    split : {"hyperplane", "random"}, default="hyperplane"
        Whether a class is sorted by the sum of its scaled columns, or shuffled, before the cut.
    combine : {"minmax", "mean", "vote", "medoid"}, default="minmax"
        The least margin over the commoner class's blocks and then the greatest over the rarer
        one's; the mean margin; the majority; or the median margin.
    n_opponents : int or None, default=10
        The most opposing blocks that a block meets, on average over two classes, so that the
        work grows with the rows and not with their square. None means all.
    n_features : int, default=None
        Keep this many columns, scored in the same modules and combined by the same rule.
        None keeps all.
    score_func : {"fisher", "relieff", "gain"} or callable, default="fisher"
        What scores the columns, as in `BlockFeatureSelector`.
    clean : bool, default=False
        Whether outliers are masked and missing numbers interpolated first, as by
        `OutlierMasker` and `NewtonImputer`.
    scale : {"unit", "standard", "none"}, default="unit"
        Whether numbers are scaled to [0, 1], standardised or left, for members that need it.
    n_jobs : int, default=None
        Cores for training and prediction. -1 means all.
    random_state : int, RandomState or None, default=None
        Seeds the blocks, the calibration rows, and a member that has no seed of its own.

    Attributes
    ----------
    members_ : list of str
        The modules, each named by its two blocks.
    selected_features_ : list of str
        The columns that the members see.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> MinMaxClassifier(block_size=200, random_state=0).fit(X, y).members_
    ['0 #1 vs 1 #1', '0 #1 vs 1 #2']
    """

    estimator: Estimator = None
    _: KW_ONLY
    block_size: int = 1000
    split: str = "hyperplane"
    combine: str = "minmax"
    n_opponents: int | None = N_OPPONENTS
    n_features: int | None = None
    score_func: ScoreChoice = "fisher"
    clean: bool = False
    scale: str = "unit"
    n_jobs: int | None = None
    random_state: Seed = None

    def _check_settings(self) -> None:
        check_choice("scale", self.scale, ("unit", "standard", "none"))
        if self.estimator is not None:
            check_classifier(self.estimator)
        if self.n_features is not None:
            check_count("n_features", self.n_features)

    def _fit(self, data: Dataset) -> None:
        recipe, data = self._recipe(), data.without_zero_weights()
        if len(np.unique(data.y)) < 2:
            raise InputError("Only one class has rows of weight above zero. Two must have.")
        with one_core():
            self._network, self._inverse_temperatures = fit_calibrated(recipe, data)
            some_rows = slice(None, None, -(-len(data) // _ROWS_FOR_MEAN_WEIGHTS))
            self._mean_weights = self._weights(data.table.take(some_rows)).mean(axis=0)
        self._remember(data)

    def _recipe(self) -> Recipe:
        estimator = SVC() if self.estimator is None else self.estimator
        encoding = encoding_for(estimator)
        if encoding is None and self.clean:
            raise InputError(
                "clean=True does not reach a member that reads the table itself. Put "
                "OutlierMasker and NewtonImputer in a pipeline with it."
            )
        if encoding is not None and encoding.scale != "none":
            encoding = replace(encoding, scale=self.scale)  # type: ignore[arg-type]
        return Recipe(
            estimator,
            encoding,
            Blocking.checked(self.block_size, self.split, self.combine, self.n_opponents),
            bool(self.clean),
            self.n_features,
            scorer_for("score_func", self.score_func),
            seed_from(self.random_state),
            self.n_jobs,
        )

    @property
    def members_(self) -> list[str]:
        check_is_fitted(self)
        return self._network.grid.names(self.classes_)

    @property
    def selected_features_(self) -> list[str]:
        check_is_fitted(self)
        names, columns = self.schema_.used_names, self._network.columns
        return list(names) if columns is None else [names[j] for j in columns]

    @property
    def _rows_per_block(self) -> int:  # type: ignore[override]
        return min(2048, _MARGINS_AT_ONCE // len(self._network.grid))

    def _proba(self, table: Table) -> Floats:
        return probabilities(self._network.scores(table), self._inverse_temperatures)

    def _weights(self, table: Table) -> Floats:
        return self._network.weights(table)

    def _member_columns(self) -> dict[str, Any]:
        return {"weight": self._mean_weights, "rows": self._network.grid.sizes.sum(axis=1)}

    def facts(self) -> dict[str, str]:
        network = self._network
        facts = {"Modules": f"{len(network.grid):,}, {self.split} split, {network.rule} rule"}
        if isinstance(network.modules, KernelMachine):
            facts["Support vectors"] = f"{network.modules.support.shape[0]:,}"
        if network.columns is not None:
            facts[f"Chosen features ({len(network.columns):,})"] = listed(self.selected_features_)
        return facts

    def _rivals(self) -> dict[str, Estimator]:
        grid = self._network.grid
        if len(grid) == len(grid.pairs) or grid.n_rows > _MOST_ROWS_FOR_A_RIVAL:
            return {}
        return {"member without blocks": clone(self).set_params(block_size=grid.n_rows)}


def probabilities(scores: Floats, factors: Floats) -> Floats:
    """The predicted class's inverse temperature sets the confidence, and not the prediction."""
    return softmax(scores * factors[scores.argmax(axis=1), None], axis=1)


def fit_calibrated(recipe: Recipe, data: Dataset) -> tuple[MinMaxNetwork, Floats]:
    """The network, and each class's inverse temperature."""
    if len(held := _rows_to_spare(data, recipe.seed)):
        train: Ints = np.delete(np.arange(len(data)), held)
        network = recipe.for_share(len(train) / len(data)).fit(data.take(train))
        return network, _inverse_temperatures(
            _scores(network, data, held, recipe.n_jobs), data.take(held)
        )

    network = recipe.fit(data)
    scores: list[Floats] = [np.empty((0, data.n_classes))]
    rows: Ints = np.empty(0, dtype=np.intp)
    for train, test in data.dependence.inner_splits(3, data.y, recipe.seed):
        if len(rows) < _HELD_ROWS and len(np.unique(data.y[train])) > 1:
            smaller = recipe.for_share(len(train) / len(data)).fit(data.take(train))
            scores.append(_scores(smaller, data, test, recipe.n_jobs))
            rows = np.append(rows, test)
    return network, _inverse_temperatures(np.vstack(scores), data.take(rows))


def _rows_to_spare(data: Dataset, seed: int) -> Ints:
    """Rows that the network can do without. A large group or the newest rows are never such."""
    if len(data) < _FEWEST_ROWS_TO_SPARE or data.dependence.times is not None:
        return np.arange(0)
    held = data.dependence.holdout(data.y, _HELD_ROWS / len(data), seed)[1]
    held = held[np.bincount(data.y)[data.y[held]] >= _FEWEST_CLASS_ROWS_TO_SPARE]
    held = data.dependence.apart((np.delete(np.arange(len(data)), held), held))[1]
    return held if len(held) <= 2 * _HELD_ROWS else held[:0]


def _scores(network: MinMaxNetwork, data: Dataset, rows: Ints, n_jobs: int | None) -> Floats:
    def of_part(part: slice) -> Floats:
        return network.scores(data.table.take(rows[part]))

    blocks = map_blocks(of_part, len(rows), _ROWS_PER_THREAD, n_jobs)
    return np.vstack([np.empty((0, data.n_classes)), *blocks])


def _inverse_temperatures(scores: Floats, held: Dataset) -> Floats:
    """Balanced modules predict a rare class more often than it occurs, so each has its own."""
    if not len(held):
        return np.ones(held.n_classes)
    known = np.isfinite(scores)
    scores = np.where(known, scores, scores.min(axis=1, where=known, initial=0, keepdims=True))

    def of_rows(rows: Ints) -> float:
        weight = None if held.weight is None else held.weight[rows]
        return fit_inverse_temperature(scores[rows], held.y[rows], weight)

    factors = np.full(held.n_classes, of_rows(np.arange(len(held))))
    predicted = scores.argmax(axis=1)
    for label in np.flatnonzero(np.bincount(predicted) >= _FEWEST_ROWS_FOR_OWN_TEMPERATURE):
        factors[label] = of_rows(np.flatnonzero(predicted == label))
    return factors
