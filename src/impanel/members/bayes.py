"""Naive Bayes as its class statistics."""

import numpy as np

from .._runtime.storable import storable_dataclass
from .._runtime.types import Estimator, Floats, Matrix
from .base import Softmax
from .linear import Linear


@storable_dataclass("gaussian_bayes")
class GaussianBayes:
    means: Floats  # (classes, columns)
    variances: Floats
    log_prior: Floats

    def scores(self, X: Matrix) -> Floats:
        surprise = [
            ((X - mean) ** 2 / variance).sum(axis=1) + np.log(2 * np.pi * variance).sum()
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
