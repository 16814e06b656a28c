"""Linear, additive and naive Bayes members, and the learners of the first two."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from .._runtime.storable import storable_dataclass
from .._runtime.types import Estimator, Floats, Ints, Matrix
from ..encoding.sparse_logistic import fit_sparse_logistic
from ..table.containers import dense
from .base import Directions, Learner, Member, Rows, Softmax, padded, per_class
from .network import Network, Ramps


@storable_dataclass("linear")
class Linear:
    weights: Floats  # (columns, classes), or (columns, 1) for two classes
    intercept: Floats

    def scores(self, X: Matrix) -> Floats:
        return per_class(X @ self.weights + self.intercept)


def from_margins(model: Estimator) -> Linear:
    coef = np.atleast_2d(dense(model.coef_))
    return Linear(np.ascontiguousarray(coef.T, dtype=float), np.array(model.intercept_, ndmin=1))


def from_logits(model: Estimator) -> Softmax:
    return Softmax(from_margins(model))


def logistic_regression(C: float, **settings: Any) -> Estimator:
    from sklearn.linear_model import LogisticRegression

    return with_strength(LogisticRegression(**settings), C)


def with_strength(model: Estimator, C: float) -> Estimator:
    """From scikit-learn 1.10 on, the penalty is given as `alpha`, which is 1 / `C`."""
    return model.set_params(**{"alpha": 1 / C} if "alpha" in model.get_params() else {"C": C})


def strength_of(model: Estimator, otherwise: float) -> float:
    C = getattr(model, "C", otherwise)
    return 1 / model.alpha if isinstance(C, str) else C


@dataclass(eq=False, repr=False)
class SparseLinear(Learner):
    """Logistic regression for n-grams, indicators or very many classes. `strength` is its `C`."""

    strength: float = 1.0
    n_epochs: int = 6
    random_state: int = 0

    def learn(self, rows: Rows, n_classes: int) -> Member:
        fitted = fit_sparse_logistic(
            rows.X,
            rows.y,
            n_classes,
            rows.weight,
            strength=self.strength,
            n_epochs=self.n_epochs,
            seed=self.random_state,
            deadline=self.deadline,
        )
        return Softmax(Linear(*fitted))


@dataclass(eq=False, repr=False)
class Additive(Learner):
    """Logistic regression on ramps: a sum of one curve for each column. `strength` is its `C`."""

    strength: float = 0.1
    n_ramps: int = 12

    def learn(self, rows: Rows, n_classes: int) -> Member:
        ramps = Ramps(rows.X, self.n_ramps)
        linear = logistic_regression(self.strength, max_iter=100)
        linear.fit(ramps.inputs, rows.y, rows.unit_weight)
        return ramps.before(Network([linear.coef_.T], [linear.intercept_], "relu"))

    def monotone(self, directions: Directions) -> Learner:
        return MonotoneLogistic(directions, self.strength, self.n_ramps)


@dataclass(eq=False, repr=False)
class MonotoneLogistic(Learner):
    """Logistic regression with weights of a given sign, on the columns or on `n_ramps` of each.

    `strength` is its `C`.
    """

    directions: Directions = ()
    strength: float = 0.1
    n_ramps: int = 0

    def learn(self, rows: Rows, n_classes: int) -> Member:
        signs = padded(self.directions, rows.X.shape[1])
        if not self.n_ramps:
            return Softmax(self._linear(rows, signs))
        ramps = Ramps(rows.X, self.n_ramps)
        linear = self._linear(replace(rows, X=ramps.inputs), signs[ramps.columns])
        return ramps.before(Network([linear.weights], [linear.intercept], "relu"))

    def _linear(self, rows: Rows, signs: Ints) -> Linear:
        from scipy.optimize import Bounds, minimize

        X, y = rows.X, rows.y
        weight = np.ones(len(y)) if (unit := rows.unit_weight) is None else unit

        def loss_and_slopes(numbers: Floats) -> tuple[float, Floats]:
            slopes, intercept = numbers[:-1], numbers[-1]
            log_odds, pull = X @ slopes + intercept, slopes / self.strength
            loss = weight @ (np.logaddexp(0, log_odds) - y * log_odds) + slopes @ pull / 2
            errors = weight * (expit(log_odds) - y)
            return loss, np.append(errors @ X + pull, errors.sum())

        def stop_if_late(_: Floats) -> None:
            if self.deadline.passed:
                raise StopIteration

        signs = np.append(signs, 0)
        found = minimize(
            loss_and_slopes,
            np.zeros(len(signs)),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)),
            callback=stop_if_late,
            options={"maxiter": 200, "ftol": 1e-7},
        ).x
        return Linear(found[:-1, None], found[-1:])


@storable_dataclass("gaussian_bayes")
class GaussianBayes:
    means: Floats  # (classes, columns)
    variances: Floats
    log_prior: Floats

    def scores(self, X: Matrix) -> Floats:
        surprise = [
            (np.subtract(X, mean, order="C") ** 2 / variance).sum(axis=1)
            + np.log(2 * np.pi * variance).sum()
            for mean, variance in zip(self.means, self.variances, strict=True)
        ]
        return self.log_prior - np.column_stack(surprise) / 2


@storable_dataclass("bernoulli_bayes")
class BernoulliBayes:
    threshold: float
    linear: Linear

    def scores(self, X: Matrix) -> Floats:
        return self.linear.scores((self.threshold < X).astype(float))


def from_gaussian(model: Estimator) -> Softmax:
    variances = np.where(model.var_ > 0, model.var_, 1.0)  # zero only if every column is constant
    return Softmax(GaussianBayes(model.theta_, variances, np.log(model.class_prior_)))


def from_multinomial(model: Estimator) -> Softmax:
    return Softmax(Linear(model.feature_log_prob_.T.copy(), model.class_log_prior_))


def from_bernoulli(model: Estimator) -> Softmax:
    absent = np.log1p(-np.exp(model.feature_log_prob_))
    weights = (model.feature_log_prob_ - absent).T.copy()
    linear = Linear(weights, model.class_log_prior_ + absent.sum(axis=1))
    return Softmax(linear if model.binarize is None else BernoulliBayes(model.binarize, linear))
