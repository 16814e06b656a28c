"""Trains a member in every module. Each gives a margin, positive for its positive class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import SVC, NuSVC

from ..._parallel import run_tasks
from ..._storable import storable
from ..._typing import Bools, Estimator, Floats, Ints, TableLike
from ...features.blocks import Partition
from ...members.fitting import fit_member, fresh_copy
from ...members.kernel import KERNELS, Kernel, KernelMachine, resolved_gamma
from ...members.panel import Voter, ask
from ...tables.dataset import Dataset
from ...tables.schema import take
from .svm import fit_svm

_SURE = 6.0  # greater log odds are damped, or one certain member would decide every mean
_LABEL = "Training modules"


@storable("separate_modules")
@dataclass(frozen=True, eq=False)
class Separate:
    """Members that are asked one by one. A margin is their log odds."""

    voters: list[Voter]
    positive: Ints  # which of each voter's two classes

    def margins(self, X: TableLike) -> Floats:
        margins = np.empty((X.shape[0], len(self.voters)))
        for module, (voter, side) in enumerate(zip(self.voters, self.positive, strict=True)):
            logs = np.log(np.maximum(ask(voter, X), np.finfo(float).tiny))
            margins[:, module] = logs[:, side] - logs[:, 1 - side]
        plain = margins.clip(-_SURE, _SURE)
        return plain + np.sign(margins) * np.log1p(abs(margins - plain))


Modules = KernelMachine | Separate


@dataclass(frozen=True, eq=False)
class ModuleTrainer:
    estimator: Estimator
    X: TableLike  # what the members see of the rows of `data`
    data: Dataset
    partition: Partition
    own_labels: bool  # whether members get the user's labels, and not 0 and 1
    seed: int
    n_jobs: int | None

    def train(self) -> Modules:
        if type(self.estimator) in (SVC, NuSVC) and self.estimator.kernel in KERNELS:
            return self._shared_machine()
        tasks = ((*problem, self.own_labels, self.seed) for problem in self._problems())
        members = run_tasks(_fit_any, tasks, self.n_jobs, label=_LABEL, total=len(self.partition))
        names = self.partition.grid.names(self.data.classes)
        voters = [Voter(name, member, None) for name, member in zip(names, members, strict=True)]
        return Separate(voters, self._later_is_positive.astype(np.intp))

    @property
    def _later_is_positive(self) -> Bools:
        positive, negative = self.partition.grid.classes.T
        return positive > negative

    def _problems(self) -> Iterator[tuple[Any, ...]]:
        """Each module's estimator, rows, labels (1 for the later class), weights and classes."""
        data, grid = self.data, self.partition.grid
        for pair in grid.pairs:
            codes = np.sort(grid.classes[pair.start])
            classes = data.classes[codes]
            estimator = fresh_copy(self.estimator, self.seed, None if self.own_labels else classes)
            for module in range(pair.start, pair.stop):
                rows = self.partition[module]
                y = (data.y[rows] == codes[1]).astype(np.intp)
                weight = None if data.weight is None else data.weight[rows]
                yield estimator, take(self.X, rows), y, weight, classes

    def _shared_machine(self) -> KernelMachine:
        """All the SVMs as one coefficient matrix over the rows that support any of them."""
        svm, n_modules = self.estimator, len(self.partition)
        if type(svm) is SVC:  # scikit-learn checks the settings only in a fit
            clone(svm).set_params(class_weight=None, probability=SVC().probability).fit(
                [[0], [1]], [0, 1]
            )
        # One gamma for the table, since modules that differ in it could share nothing.
        kernel = Kernel(svm.kernel, resolved_gamma(svm.gamma, self.X), svm.coef0, svm.degree)
        tasks = ((*problem[:-1], kernel) for problem in self._problems())
        fits = run_tasks(
            fit_svm, tasks, self.n_jobs, label=_LABEL, total=n_modules, prefer="threads"
        )
        places, duals, intercepts = zip(*fits, strict=True)
        rows = np.concatenate([self.partition[module][at] for module, at in enumerate(places)])
        support, rows = np.unique(rows, return_inverse=True)
        modules = np.repeat(np.arange(n_modules), [len(at) for at in places])
        signs = np.where(self._later_is_positive, 1.0, -1.0)
        cells = signs[modules] * np.concatenate(duals), (rows, modules)
        return KernelMachine(
            self.X[support],
            sparse.csr_array(cells, (len(support), n_modules)),
            signs * intercepts,
            kernel.name,
            kernel.gamma,
            float(kernel.coef0),
            int(kernel.degree),
        )


def _fit_any(
    estimator: Estimator,
    X: TableLike,
    y: Ints,
    weight: Floats | None,
    classes: Any,
    own_labels: bool,
    seed: int,
) -> Any:
    labels = classes if own_labels else None
    return fit_member(
        clone(estimator), X, y, 2, weight=weight, seed=seed, labels=labels, calibrate=False
    )
