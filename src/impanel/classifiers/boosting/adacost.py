"""Boosting in which some mistakes cost more: AdaCost, its costs, and cluster undersampling."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from ..._runtime.parallel import one_core
from ..._runtime.storable import storable
from ..._runtime.types import Estimator, Floats, Ints, Matrix, Seed, TableLike
from ...encoding.encoder import Encoder
from ...encoding.step import Encoding
from ...errors import InputError, check_choice, listed
from ...members.fitting import by_class
from ...metrics.metric import Metric, cost_metric
from ...table.dataset import Dataset
from ...table.splits import seed_from
from .base import BoostedClassifier, first_weights
from .damped import DampedAdaBoostClassifier
from .loop import CostSensitive

_FEWEST_ROWS_LEFT = 30
_ROWS_AT_ONCE = 2_000  # k-means with a centre for every few rows takes quadratic time


@storable("adacost_classifier", fitted=("_rows_kept",))
@dataclass(eq=False, repr=False)
class AdaCostClassifier(BoostedClassifier):
    """AdaCost: a costly row starts heavier, gains more when wrong, and loses less when right.

    The probabilities lean towards the costly classes, as the predictions do.

    Parameters
    ----------
    estimator : classifier, default=None
        The member, as for `DampedAdaBoostClassifier`.
    n_estimators : int, default=50
        The most rounds.
    costs : "balanced", dict, array or None, default="balanced"
        What it costs to get a row wrong: in inverse proportion to the size of its class, by
        label (1 where not named), by sorted class or by row, or the same for all. Only the
        ratios matter.
    undersample : bool, default=False
        Whether to thin the larger classes first, to the rows nearest their clusters' centres
        (CU-AdaCost). "balanced" then goes by the rows that are left.
    learning_rate, early_stopping, validation_fraction, n_iter_no_change, warm_members
        As for `DampedAdaBoostClassifier`. Early stopping weighs its rows by their costs.
    random_state : int, RandomState or None, default=None
        Seeds the held-out rows, the clusters, and every member afresh.

    Attributes
    ----------
    stop_reason_ : str
    estimator_weights_, estimator_errors_ : array of float
        Each round's say, and its weighted training error.

    Examples
    --------
    >>> X, y = [[0]] * 4 + [[1]] * 4, ["well"] * 7 + ["ill"]
    >>> AdaCostClassifier(costs={"ill": 10}, n_estimators=3).fit(X, y).predict([[1]]).tolist()
    ['ill']
    """

    estimator: Estimator = None
    _: KW_ONLY
    n_estimators: int = 50
    costs: Any = "balanced"
    undersample: bool = False
    learning_rate: float = 1.0
    early_stopping: bool = False
    validation_fraction: float = 0.2
    n_iter_no_change: int = 10
    warm_members: bool = False
    random_state: Seed = None

    def fit(  # type: ignore[override]
        self,
        X: TableLike,
        y: Any,
        sample_weight: Any = None,
        sample_cost: Any = None,
        groups: Any = None,
    ) -> Self:
        """Boost. `sample_cost` gives each row a factor on the cost that it has by `costs`."""
        self.train(self.prepare(X, y, sample_weight, groups), sample_cost=sample_cost)
        return self

    def _fit(self, data: Dataset, sample_cost: Any = None) -> None:
        stated = stated_costs(self.costs, data)
        if sample_cost is not None:
            if (factors := positive("sample_cost", sample_cost)).shape != stated.shape:
                raise InputError(
                    f"sample_cost has shape {factors.shape}, but there are {len(data)} rows."
                )
            stated = stated * factors
        rows, held_rows = self._split(data)
        offered = len(rows)
        if self.undersample:
            rows = rows[undersampled(data.take(rows), seed_from(self.random_state))]
        self._rows_kept = [len(rows), offered]
        train, costs = self._costed(data, rows, stated)
        held = self._costed(data, held_rows, stated)[0] if len(held_rows) else data.take(held_rows)
        columns = np.arange(data.table.matrix.shape[1])
        self._boost(train, held, CostSensitive(costs), columns, "standard")
        self._remember(data)

    def _costed(self, data: Dataset, rows: Ints, stated: Floats) -> tuple[Dataset, Floats]:
        """Some rows with weights in proportion to their costs, and those costs."""
        part, costs = data.take(rows), stated[rows]
        weight = first_weights(part)
        if isinstance(self.costs, str):
            costs = costs * balancing(part.y, weight)
        return replace(part, weight=weight * costs), costs

    def facts(self) -> dict[str, str]:
        kept, offered = self._rows_kept
        thinned = {"Undersampled": f"to {kept:,} of {offered:,} rows"} if kept < offered else {}
        return super().facts() | thinned

    def _aim(self, data: Dataset) -> Metric:
        """The cost, with the cheapest mistake as its unit."""
        if self.costs is None:
            return super()._aim(data)
        costs = stated_costs(self.costs, data)
        if isinstance(self.costs, str):
            costs = balancing(data.y, first_weights(data))
        by_class = np.bincount(data.y, costs) / np.bincount(data.y)
        return cost_metric(by_class[:, None] / by_class.min() * (1 - np.eye(data.n_classes)))

    def _rivals(self) -> dict[str, Estimator]:
        settings = self.get_params(deep=False)
        del settings["costs"], settings["undersample"]
        plain = DampedAdaBoostClassifier(**settings, cap=None, scale="standard")
        return {"AdaBoost without costs": plain}


def stated_costs(costs: Any, data: Dataset) -> Floats:
    """What the parameter `costs` says of each row. "balanced" is left to `balancing`."""
    if isinstance(costs, str):
        check_choice("costs", costs, ["balanced"])
    if costs is None or isinstance(costs, str):
        return np.ones(len(data))
    classes = data.classes.tolist()
    if isinstance(costs, pd.Series) and len(costs) != len(data):
        costs = costs.to_dict()  # its index says whose each cost is, and its order does not
    if isinstance(costs, Mapping):
        return positive("costs", by_class("costs", costs, classes))[data.y]
    values = positive("costs", costs)
    if values.shape == (len(data),):
        return values
    if values.shape == (len(classes),):
        return values[data.y]
    raise InputError(
        f"costs has shape {values.shape}. Give one for each of the classes {listed(classes)}, or "
        f"for each of the {len(data):,} rows. In cross-validation, pass rows' costs to fit as "
        "sample_cost."
    )


def positive(name: str, costs: Any) -> Floats:
    """The costs as shares of the largest."""
    try:
        values = np.asarray(costs, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not (values.size and np.all(np.isfinite(values) & (values > 0))):
        raise InputError(f"{name} must be finite numbers above zero.")
    return values / values.max()


def balancing(y: Ints, weight: Floats) -> Floats:
    """The costs that give every class the same total."""
    return 1 / np.bincount(y, weight)[y]


def undersampled(data: Dataset, seed: int) -> Ints:
    """The rows that are left when no class is larger than the median one: of two, the smaller."""
    sizes = np.bincount(data.y)
    most = max(int(np.quantile(sizes[sizes > 0], 0.5, method="lower")), _FEWEST_ROWS_LEFT)
    X, random = Encoder.fit_transform(data, Encoding())[1], np.random.default_rng(seed)
    kept = [np.flatnonzero(sizes[data.y] <= most)]
    for label in np.flatnonzero(sizes > most):
        rows = random.permutation(np.flatnonzero(data.y == label))
        n_parts = min(-(-len(rows) // _ROWS_AT_ONCE), most)
        for i in range(n_parts):
            part = rows[i::n_parts]
            kept.append(part[central_rows(X[part], len(range(i, most, n_parts)), seed)])
    return np.sort(np.concatenate(kept))


def central_rows(X: Matrix, count: int, seed: int) -> Ints:
    """The row nearest each of `count` centres; where repeats leave fewer, the next nearest too."""
    # k-means++ would seek out the outliers, and take longer than the clustering.
    clusters = KMeans(count, init="random", n_init=1, max_iter=20, random_state=seed)
    with one_core(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        distance = pd.Series(clusters.fit_transform(X).min(axis=1))
    rank = distance.groupby(clusters.labels_).rank(method="first").to_numpy()
    # By their rank in proportion to the cluster, large clusters give the further rows.
    turn = (rank - 1) / np.bincount(clusters.labels_)[clusters.labels_]
    return np.argsort(turn, kind="stable")[:count]
