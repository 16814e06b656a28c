"""Gradient boosting, with LightGBM's trees or symmetric ones, stopped early on held-out folds."""

import re
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from .._kernels.trees import count_people, split_levels
from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Floats, Ints, Matrix
from .base import Directions, Learner, Member, Rows, Softmax, padded
from .convert import same_numbers, sample_rows
from .tree_libraries import from_lightgbm_text
from .trees import NO_CATEGORY_SETS, Trees

_ROUNDS_PER_CHECK = 5
_MOST_ROWS_ASKED_OF_A_LEAF = 50
_MOST_TREES = (2_000, 12_000)  # one for each row, within these bounds

_LOWEST = float(np.finfo(np.float32).min)  # a border that only missing cells stay under
_NOISE_DRAWN = 2**15
SYMMETRIC_SETTINGS = {
    "depth": 6,
    "learning_rate": 0.05,
    "penalty": 3.0,  # on the squares of the leaves' values
    "noise": 1.0,  # on the scores of the first trees' splits, in standard errors
    "n_bins": 64,  # at most 120
    "row_share": 0.66,
    "column_share": 0.6,
}


class _Booster(Protocol):
    """One model in the course of being boosted."""

    def update(self) -> bool:
        """Add one round, and say whether no more can be added."""

    def test_loss(self) -> float: ...

    def member(self, n_rounds: int) -> Member: ...


@dataclass(eq=False, repr=False)
class BoostedTrees(Learner):
    """`settings` are LightGBM's. The last `n_categorical` columns hold category codes."""

    settings: dict[str, Any] | None = None
    n_categorical: int = 0
    n_rounds: int = 100
    random_state: int | None = None
    most_rounds: int | None = None  # in the folds

    fits_folds_together = True

    def monotone(self, directions: Directions) -> Learner:
        """Always LightGBM, since only its trees take constraints."""
        settings = (self.settings or {}) | {"monotone_constraints": directions}
        return BoostedTrees(settings, self.n_categorical, self.n_rounds, self.random_state)

    def with_effort(self, effort: float) -> Self:
        """Smaller steps, and more of them, as far as the number of trees allows."""
        effort = np.clip(_MOST_TREES[0] / self.n_rounds / 2, 1, effort)
        settings = self.settings or {}
        slower = settings | {"learning_rate": float(settings.get("learning_rate", 0.1) / effort)}
        return replace(
            self, settings=slower, n_rounds=round(self.n_rounds * effort), most_rounds=None
        )

    def learn(self, rows: Rows, n_classes: int) -> Member:
        booster = self._booster(rows, None, n_classes)
        for done in range(1, self.n_rounds + 1):
            if booster.update() or self.deadline.passed:
                self.is_cut_short_ = self.deadline.passed and done < 0.7 * self.n_rounds
                break
        return booster.member(self.n_rounds)

    def fit_folds(self, folds: list[tuple[Rows, Rows]], n_classes: int) -> list[Member]:
        """A member for each pair of training and test rows. Sets `n_rounds` for a later `fit`.

        The folds are boosted in step. Each is cut at the round that was best for the others, so
        its own test rows have no say. A lone fold gives up some training rows to stop on.
        """
        if lone := len(folds) == 1:
            train = folds[0][0]
            if not (
                splits := train.dependence.inner_splits(min(0.1, 2e4 / len(train.y)), train.y, 0)
            ):
                return [self.learn(train, n_classes)]
            [(kept, held)] = splits
            folds = [(train.take(kept), train.take(held))]
        boosters = [self._booster(train, test, n_classes) for train, test in folds]
        most_trees = int(np.clip(len(folds[0][0].y), *_MOST_TREES))
        losses = self._boost(
            boosters, min(max(most_trees // n_classes, 200), self.most_rounds or most_trees)
        )
        total = losses.sum(axis=1, keepdims=True)
        # The refit has more rows than a fold, and so overfits a little later.
        self.n_rounds = int(1.1 * (total.argmin() + 1) * _ROUNDS_PER_CHECK)
        best_checks = (total if lone else total - losses).argmin(axis=0)
        return [
            booster.member((check + 1) * _ROUNDS_PER_CHECK)
            for booster, check in zip(boosters, best_checks.tolist(), strict=True)
        ]

    def _boost(self, boosters: list[_Booster], most_rounds: int) -> Floats:
        """Each fold's test loss at each check, until the sum stops falling."""
        losses: list[list[float]] = []
        lowest, best = np.inf, 0
        for check in range(max(most_rounds // _ROUNDS_PER_CHECK, 1)):
            for _ in range(_ROUNDS_PER_CHECK):
                for booster in boosters:
                    booster.update()
                if self.deadline.passed:
                    break
            losses.append([booster.test_loss() for booster in boosters])
            if (mean := float(np.mean(losses[-1]))) < 0.9997 * lowest - 2e-5:
                lowest, best = mean, check
            if check - best > 6 + best // 8 or self.deadline.passed:
                break
        return np.array(losses)

    def _booster(self, train: Rows, test: Rows | None, n_classes: int) -> _Booster:
        many = {"objective": "multiclass", "num_class": n_classes}
        settings: dict[str, Any] = {
            **({"objective": "binary"} if n_classes == 2 else many),
            "seed": self.random_state,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "bin_construct_sample_cnt": 50_000,
            "verbosity": -1,
            **(self.settings or {}),
        }
        if train.dependence.fewest_people > 1:  # so that few leaves need to be given up afterwards
            rows_each = len(train.y) / len(np.unique(train.people))
            least = int(min(FEWEST_PEOPLE * rows_each, _MOST_ROWS_ASKED_OF_A_LEAF))
            settings["min_data_in_leaf"] = max(settings.get("min_data_in_leaf", 20), least)
        if "monotone_constraints" in settings:
            directions = padded(settings["monotone_constraints"], train.X.shape[1])
            settings["monotone_constraints"] = list(directions)
        return _LightGBM(train, test, settings, self.n_categorical)


class _LightGBM:
    def __init__(
        self, train: Rows, test: Rows | None, settings: dict[str, Any], n_categorical: int
    ) -> None:
        import lightgbm

        width = train.X.shape[1]

        def dataset(rows: Rows, reference: Any = None) -> Any:
            return lightgbm.Dataset(
                _readable(rows.X),
                rows.y,
                weight=rows.weight,
                reference=reference,
                categorical_feature=list(range(width - n_categorical, width)),
                params=settings,
            )

        training, self._some_rows, self._train = dataset(train), sample_rows(train.X), train
        self._booster = lightgbm.Booster(settings, training)
        if test is not None:
            self._booster.add_valid(dataset(test, training), "test")

    def update(self) -> bool:
        return self._booster.update()

    def test_loss(self) -> float:
        return self._booster.eval_valid()[0][2]

    def member(self, n_rounds: int) -> Member:
        booster, rows = self._booster, self._some_rows
        member = from_lightgbm_text(text := booster.model_to_string(num_iteration=n_rounds))
        own = booster.predict(_readable(rows), num_iteration=n_rounds, num_threads=1)
        own = np.reshape(own, (rows.shape[0], -1))
        if member is None or not same_numbers(member.predict_proba(rows)[:, -own.shape[1] :], own):
            raise ValueError("its trees could not be read")
        if self._train.dependence.fewest_people == 1:
            return member
        assert isinstance(member.scorer, Trees)
        sizes = re.findall(r"^leaf_count=(.*)", text, re.MULTILINE)
        fewest_rows = np.array([min(map(int, one.split()), default=0) for one in sizes])
        return Softmax(member.scorer.without_small_leaves(self._train, fewest_rows))


def _readable(X: Matrix) -> Matrix:
    return sparse.csr_matrix(X) if sparse.issparse(X) else X


class SymmetricTrees(BoostedTrees):
    """Boosted symmetric trees, the idea behind CatBoost (Prokhorenkova and others, 2018).

    A symmetric tree makes the same split in all the nodes of a level. It cannot chase the noise in
    one corner of the table, so on small and noisy tables it errs otherwise than LightGBM's do.
    `settings` are as `SYMMETRIC_SETTINGS`. The table must be dense, without category codes.
    """

    def _booster(self, train: Rows, test: Rows | None, n_classes: int) -> _Booster:
        settings = self.settings or SYMMETRIC_SETTINGS
        return _SymmetricBooster(train, test, n_classes, settings, self.random_state)


class _SymmetricBooster:
    """The test rows follow the training rows in every array, and are scored as the trees grow."""

    def __init__(
        self, train: Rows, test: Rows | None, n_classes: int, settings: dict[str, Any], seed: Any
    ) -> None:
        self._settings, self._random, self._test = settings, np.random.default_rng(seed), test
        self._borders = [_borders(column, settings["n_bins"]) for column in train.X.T]
        X = train.X if test is None else np.vstack([train.X, test.X])
        self._bins = np.array([*map(_binned, X.T, self._borders)], dtype=np.uint8)
        self._n_bins = np.array([len(borders) + 1 for borders in self._borders])
        weight = np.ones(len(train.y)) if train.weight is None else train.weight
        self._weight, totals = weight / weight.mean(), np.bincount(train.y, weight, n_classes)
        prior = np.log(totals / weight.mean() + 0.5)
        self._baseline = prior[1:] - prior[0] if n_classes == 2 else prior
        self._truth = np.eye(n_classes)[-len(self._baseline) :, train.y]
        self._scores = np.repeat(self._baseline[:, None], len(X), axis=1)
        self._noise = self._random.standard_normal(2 * _NOISE_DRAWN, np.float32)
        self._by_person, self._lone_leaves = np.argsort(train.people, kind="stable"), 0
        self._people, self._fewest = train.people[self._by_person], train.dependence.fewest_people
        self._splits: list[Ints] = []
        self._values: list[Floats] = []

    def update(self) -> bool:
        settings, random, n_rows = self._settings, self._random, len(self._weight)
        proba = _proba(self._scores[:, :n_rows])
        gradient = (self._truth - proba) * self._weight
        curvature = proba * (1 - proba) * self._weight
        rows = np.flatnonzero(random.random(n_rows) < settings["row_share"]).astype(np.uint32)
        n_columns = int(np.ceil(settings["column_share"] * len(self._bins)))
        slopes = np.vstack([gradient, curvature.mean(axis=0)], dtype=np.float32).take(rows, axis=1)
        # Early trees choose their splits loosely, which keeps the later ones varied.
        spread = settings["noise"] / (1 + len(self._splits) * settings["learning_rate"] / 5)
        splits = np.zeros((settings["depth"], 2), np.intp)
        leaf = np.empty(self._scores.shape[1], np.intp)
        split_levels(
            self._bins,
            self._n_bins,
            random.permutation(len(self._bins))[:n_columns],
            rows,
            slopes,
            np.float32(settings["penalty"]),
            self._noise[random.integers(_NOISE_DRAWN) :][:_NOISE_DRAWN] * np.float32(spread),
            splits,
            leaf,
        )
        gradients, curvatures = (
            np.array([np.bincount(leaf[:n_rows], one, 2 ** len(splits)) for one in of_outputs])
            for of_outputs in (gradient, curvature)
        )
        values = settings["learning_rate"] * gradients / (curvatures + settings["penalty"])
        last, counts = np.full(values.shape[1], -1), np.zeros(values.shape[1], np.intp)
        count_people(leaf[self._by_person, None], self._people, last, counts)
        values *= counts >= self._fewest
        self._lone_leaves += int(np.sum(counts == 1)) * (self._fewest == 1)
        self._scores += values.take(leaf, axis=1)
        self._splits.append(splits)
        self._values.append(values.T)
        return False

    def test_loss(self) -> float:
        assert self._test is not None
        proba, y = _proba(self._scores[:, len(self._weight) :]), self._test.y
        on_truth = np.abs(1 - y - proba[0]) if len(proba) == 1 else proba[y, np.arange(len(y))]
        return float(np.average(-np.log(on_truth + 1e-15), weights=self._test.weight))

    def member(self, n_rounds: int) -> Member:
        splits, values = np.array(self._splits[:n_rounds]), np.vstack(self._values[:n_rounds])
        n_trees, depth, _ = splits.shape
        n_nodes = 2**depth - 1
        thresholds = np.array([[self._borders[j][at] for j, at in tree] for tree in splits])
        levels = np.repeat(np.arange(depth), 2 ** np.arange(depth))
        children = 2 * np.arange(n_nodes)[:, None] + [1, 2]
        tree = np.arange(n_trees)[:, None, None]
        leaves = ~(tree * (n_nodes + 1) + children - n_nodes)
        children = np.where(children < n_nodes, tree * n_nodes + children, leaves)
        return Softmax(
            Trees(
                roots=n_nodes * np.arange(n_trees, dtype=np.int32),
                offsets=np.zeros(n_trees, np.int32),
                feature=splits[:, levels, 0].ravel().astype(np.int32),
                threshold=thresholds[:, levels].ravel(),
                flags=np.zeros(n_trees * n_nodes, np.uint8),
                children=children.reshape(-1, 2).astype(np.int32),
                category_sets=NO_CATEGORY_SETS,
                values=values,
                baseline=self._baseline,
                lone_leaves=self._lone_leaves,
            )
        )


def _proba(scores: Floats) -> Floats:
    return expit(scores) if len(scores) == 1 else softmax(scores, axis=0)


def _borders(column: Floats, n_bins: int) -> Floats:
    """Where a column may be cut: halfway between neighbouring values, near its quantiles."""
    present = np.sort(column[~np.isnan(column)])
    values = np.unique(present)
    below = np.arange(len(values) - 1)
    if len(values) > n_bins:
        # Both sides of each quantile, if it is a common value such as zero.
        at = np.searchsorted(values, present[np.arange(1, n_bins) * len(present) // n_bins])
        below = np.union1d(at, at[1:][at[1:] == at[:-1]] - 1).clip(0, len(values) - 2)
    borders = (values[below] + values[below + 1]) / 2
    return np.append(_LOWEST, borders) if len(present) < len(column) or not len(below) else borders


def _binned(column: Matrix, borders: Floats) -> Ints:
    return np.where(np.isnan(column), 0, np.searchsorted(borders, column))
