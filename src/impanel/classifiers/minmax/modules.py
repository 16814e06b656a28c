"""Trains a member in every module. Each gives a margin, positive for its positive class.

SVMs get a solver of their own, since a module is small enough to hold its whole kernel matrix.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import SVC, NuSVC
from sklearn.utils.class_weight import compute_sample_weight

from ..._kernels.svm import MOST_ROWS, subtract_rows, take_steps
from ..._runtime.parallel import stream_tasks, track
from ..._runtime.storable import storable_dataclass
from ..._runtime.types import Bools, Estimator, Floats, Ints, Matrix, TableLike
from ...features.blocks import Partition
from ...members.base import Member
from ...members.fitting import fit_member, fresh_copy
from ...members.kernel import KERNELS, Kernel, KernelMachine, resolved_gamma
from ...members.panel import Voter, ask
from ...table.containers import dense, take
from ...table.dataset import Dataset

SURE_LOG_ODDS = 6.0  # larger ones are damped, or one certain member would decide a mean
_FEWEST_TASKS = 32
_MOST_MODULES_IN_A_TASK = 16

_MOST_ROUNDS = 100
_STEPS_PER_ROW = 20  # in a round

# The places of the support vectors, their coefficients, and the intercept.
Solution = tuple[Ints, Floats, float]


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
        clipped = margins.clip(-SURE_LOG_ODDS, SURE_LOG_ODDS)
        return clipped + np.sign(margins) * np.log1p(abs(margins - clipped))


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


def fit_svms(
    svm: Estimator, kernel: Kernel, X: Matrix, y: Ints, weight: Floats | None, modules: list[Ints]
) -> list[Solution]:
    """One SVM on each module's rows, with labels of 0 and 1."""
    room = np.empty(min(max(map(len, modules)), MOST_ROWS) ** 2, dtype=np.float32)
    return [
        _fit(svm, kernel, X[rows], y[rows], None if weight is None else weight[rows], room)
        for rows in modules
    ]


def _fit(
    svm: Estimator, kernel: Kernel, X: Matrix, y: Ints, weight: Floats | None, room: Floats
) -> Solution:
    """What `solve` is not made for, or cannot finish, goes to libsvm."""
    if type(svm) is SVC and svm.max_iter == -1 and len(y) <= MOST_ROWS:
        cost = np.full(len(y), float(svm.C)) * (1 if weight is None else weight)
        if svm.class_weight is not None:
            cost *= compute_sample_weight(svm.class_weight, y)
        if (solution := solve(kernel.gram(X, room), y, cost, float(svm.tol))) is not None:
            return solution
    svm = clone(svm).set_params(gamma=kernel.gamma).fit(X, y, sample_weight=weight)
    return svm.support_, dense(svm.dual_coef_)[0], float(svm.intercept_[0])


def solve(gram: Floats, y: Ints, cost: Floats, tol: float) -> Solution | None:
    """The dual problem of `SVC`, to the same tolerance, with a cost of error for each row."""
    low, high = np.where(y, 0, -cost), np.where(y, cost, 0)
    dual, residual = np.zeros(len(y)), 2.0 * y - 1
    for _ in range(_MOST_ROUNDS):
        is_optimal = take_steps(gram, low, high, dual, residual, tol, len(y))
        may_rise, may_fall = dual < high, dual > low
        greatest = residual.max(where=may_rise, initial=-np.inf)
        least = residual.min(where=may_fall, initial=np.inf)
        if not np.isfinite(greatest - least):
            return None
        if is_optimal:
            free, support = may_rise & may_fall, np.flatnonzero(dual)
            intercept = residual[free].mean() if free.any() else (greatest + least) / 2
            return support, dual[support], float(intercept)
        # Most rows have settled on a bound by now, and steps among the others are cheaper.
        rows = np.flatnonzero(
            (may_rise & (residual >= least)) | (may_fall & (residual <= greatest))
        )
        moved, change = dual[rows], np.zeros(len(y))
        part, most = gram[rows].take(rows, axis=1), _STEPS_PER_ROW * len(y)
        take_steps(part, low[rows], high[rows], moved, residual[rows], tol, most)
        change[rows], dual[rows] = moved - dual[rows], moved
        subtract_rows(gram, change, residual)
    return None
