"""Trains a member in every module. Each gives a margin, positive for its positive class."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import SVC, NuSVC

from ..._runtime.parallel import stream_tasks, track
from ..._runtime.storable import storable_dataclass
from ..._runtime.types import Bools, Estimator, Floats, Ints, TableLike
from ...features.blocks import Partition
from ...members.base import Member
from ...members.fitting import fit_member, fresh_copy
from ...members.kernel import KERNELS, Kernel, KernelMachine, resolved_gamma
from ...members.panel import Voter, ask
from ...table.containers import take
from ...table.dataset import Dataset
from .svm import Solution, fit_svms

_SURE = 6.0  # greater log odds are damped, or one certain member would decide every mean
_FEWEST_TASKS = 32
_MOST_MODULES_IN_A_TASK = 16


@storable_dataclass("separate_modules")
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
        members = self._run(partial(_fit_members, self.own_labels, self.seed))
        names = self.partition.grid.names(self.data.classes)
        voters = [Voter(name, member, None) for name, member in zip(names, members, strict=True)]
        return Separate(voters, self._later_is_positive.astype(np.intp))

    @property
    def _later_is_positive(self) -> Bools:
        positive, negative = self.partition.grid.classes.T
        return positive > negative

    def _run(self, fit: Callable[..., list[Any]], prefer: str | None = None) -> list[Any]:
        """Each module's result."""
        results = chain.from_iterable(stream_tasks(fit, self._tasks(), self.n_jobs, prefer))
        return list(track(results, "Training modules", len(self.partition)))

    def _tasks(self) -> Iterator[tuple[Any, ...]]:
        """Neighbouring modules share blocks, so a task takes a few, and their rows only once.

        It has their estimator, classes, rows, labels (1 for the later class) and weights, and the
        places of each module's rows.
        """
        data, grid = self.data, self.partition.grid
        size = min(1 + len(grid) // _FEWEST_TASKS, _MOST_MODULES_IN_A_TASK)
        template = fresh_copy(self.estimator, self.seed, None if self.own_labels else data.classes)
        for pair in grid.pairs:
            codes = np.sort(grid.classes[pair.start])
            classes = data.classes[codes]
            estimator = fresh_copy(template, self.seed, None if self.own_labels else codes)
            for first in range(pair.start, pair.stop, size):
                modules = [self.partition[i] for i in range(first, min(first + size, pair.stop))]
                is_used = np.bincount(np.concatenate(modules)) > 0
                rows, places = np.flatnonzero(is_used), is_used.cumsum(dtype=np.int32) - 1
                y = (data.y[rows] == codes[1]).astype(np.intp)
                weight = None if data.weight is None else data.weight[rows]
                own_rows = [places[module] for module in modules]
                yield estimator, classes, take(self.X, rows), y, weight, own_rows

    def _shared_machine(self) -> KernelMachine:
        """All the SVMs as one coefficient matrix over the rows that support any of them."""
        svm, n_modules = self.estimator, len(self.partition)
        if type(svm) is SVC:  # scikit-learn checks the settings only in a fit
            fresh_copy(svm, self.seed).set_params(class_weight=None).fit([[0], [1]], [0, 1])
        # One gamma for the table, since modules that differ in it could share nothing.
        kernel = Kernel(svm.kernel, resolved_gamma(svm.gamma, self.X), svm.coef0, svm.degree)
        fits = self._run(partial(_fit_svms, kernel), prefer="threads")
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


def _fit_svms(kernel: Kernel, svm: Estimator, _: Any, *problems: Any) -> list[Solution]:
    return fit_svms(svm, kernel, *problems)


def _fit_members(
    own_labels: bool,
    seed: int,
    estimator: Estimator,
    classes: Any,
    X: TableLike,
    y: Ints,
    weight: Floats | None,
    modules: list[Ints],
) -> list[Member]:
    fit = partial(fit_member, seed=seed, labels=classes if own_labels else None, calibrate=False)
    weights = [None if weight is None else weight[rows] for rows in modules]
    return [
        fit(clone(estimator), take(X, rows), y[rows], 2, weight=own)
        for rows, own in zip(modules, weights, strict=True)
    ]
