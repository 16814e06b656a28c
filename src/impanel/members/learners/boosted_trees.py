"""LightGBM, stopped early without a look at the rows that judge it."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ..._runtime.types import Floats, Ints, Matrix
from ..base import Member
from ..convert import same_numbers, sample_rows
from ..learner import FoldLearner, Rows
from ..lightgbm import from_text

_ROUNDS_PER_CHECK = 5
_MOST_TREES = (2_000, 12_000)  # one for each row, within these bounds


class BoostedTrees(FoldLearner):
    """`settings` are LightGBM's. The last `n_categorical` columns hold category codes."""

    def __init__(
        self,
        settings: dict[str, Any] | None = None,
        n_categorical: int = 0,
        n_rounds: int = 100,
        random_state: int | None = None,
    ) -> None:
        self.settings = settings
        self.n_categorical = n_categorical
        self.n_rounds = n_rounds
        self.random_state = random_state

    def with_effort(self, effort: float) -> Self:
        """Smaller steps, and more of them, as far as the number of trees allows."""
        effort, settings = (
            np.clip(_MOST_TREES[0] / self.n_rounds / 2, 1, effort),
            self.settings or {},
        )
        slower = settings | {"learning_rate": float(settings.get("learning_rate", 0.1) / effort)}
        return clone(self).set_params(settings=slower, n_rounds=round(self.n_rounds * effort))

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        classes, codes = np.unique(y, return_inverse=True)
        booster = self._booster(Rows(X, codes, sample_weight), None, len(classes))
        for done in range(1, self.n_rounds + 1):
            if booster.update() or self.deadline.passed:
                self.is_cut_short_ = self.deadline.passed and done < 0.7 * self.n_rounds
                break
        self.member_ = booster.member(self.n_rounds)
        return self

    def fit_folds(self, folds: list[tuple[Rows, Rows]], n_classes: int) -> list[Member]:
        """A member for each pair of training and test rows. Sets `n_rounds` for a later `fit`.

        The folds are boosted in step. Each is cut at the round that was best for the others, so
        its own test rows have no say. A lone fold gives up some training rows to stop on.
        """
        if lone := len(folds) == 1:
            train = folds[0][0]
            kept, held = train.dependence.holdout(train.y, min(0.1, 2e4 / len(train.y)), 0)
            folds = [(train.take(kept), train.take(held))]
        boosters = [self._booster(train, test, n_classes) for train, test in folds]
        most_trees = int(np.clip(len(folds[0][0].y), *_MOST_TREES))
        losses = self._boost(boosters, max(most_trees // n_classes, 200))
        total = losses.sum(axis=1, keepdims=True)
        # More rows bear a few more rounds.
        self.n_rounds = int(1.1 * (total.argmin() + 1) * _ROUNDS_PER_CHECK)
        best_checks = (total if lone else total - losses).argmin(axis=0)
        return [
            booster.member((check + 1) * _ROUNDS_PER_CHECK)
            for booster, check in zip(boosters, best_checks.tolist(), strict=True)
        ]

    def _boost(self, boosters: list[Any], most_rounds: int) -> Floats:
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

    def _booster(self, train: Rows, test: Rows | None, n_classes: int) -> Any:
        """An object with `update()`, `test_loss()` and `member(n_rounds)`."""
        many = {"objective": "multiclass", "num_class": n_classes}
        settings = {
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

        training, self._some_rows = dataset(train), sample_rows(train.X)
        self._booster = lightgbm.Booster(settings, training)
        if test is not None:
            self._booster.add_valid(dataset(test, training), "test")

    def update(self) -> bool:
        """Add one round, and say whether no more can be added."""
        return self._booster.update()

    def test_loss(self) -> float:
        return self._booster.eval_valid()[0][2]

    def member(self, n_rounds: int) -> Member:
        booster, rows = self._booster, self._some_rows
        member = from_text(booster.model_to_string(num_iteration=n_rounds))
        own = booster.predict(_readable(rows), num_iteration=n_rounds, num_threads=1)
        own = np.reshape(own, (rows.shape[0], -1))
        if member is None or not same_numbers(member.predict_proba(rows)[:, -own.shape[1] :], own):
            raise ValueError("its trees could not be read")
        return member


def _readable(X: Matrix) -> Matrix:
    return sparse.csr_matrix(X) if sparse.issparse(X) else X
