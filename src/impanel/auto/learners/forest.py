"""Forests that grow tree by tree until they are whole or time is up."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone

from ..._typing import Estimator, Floats, Ints, Matrix
from ...members.learner import Learner
from ...members.trees import from_tree, join


class Forest(Learner):
    """Takes no missing cells: on small tables, checking for them costs more than a tree."""

    def __init__(
        self,
        tree: Estimator = None,
        n_trees: int = 100,
        bootstrap: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.tree = tree
        self.n_trees = n_trees
        self.bootstrap = bootstrap
        self.random_state = random_state

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        random = np.random.RandomState(self.random_state)
        X = X.astype(np.float32)
        X = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        # One tree object serves for all: each fit draws on from the shared generator.
        tree, parts = clone(self.tree).set_params(random_state=random), []
        for _ in range(self.n_trees):
            drawn = np.bincount(random.randint(len(y), size=len(y)), minlength=len(y))
            with config_context(skip_parameter_validation=True, assume_finite=True):
                tree.fit(X, y, weight * drawn if self.bootstrap else weight, check_input=False)
            parts.append(from_tree(tree))
            if self.deadline.passed:
                break
        forest = join(parts, [0] * len(parts), parts[0].baseline)
        self.member_ = replace(forest, values=forest.values / len(parts))
        return self
