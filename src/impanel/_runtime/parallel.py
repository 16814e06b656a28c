"""Parallel work and its progress.

Every task runs on one core, so `n_jobs` is the number of cores in use and results do not
depend on it.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from threading import RLock
from typing import Any, Generic, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from .cluster import Cluster
from .deadline import NEVER, Deadline

T = TypeVar("T")

# Takes results, a label and their number, and passes the results on while it draws a bar.
Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


@contextmanager
def tracking(tracker: Tracker) -> Iterator[None]:
    """Report the progress of long work in this block to `tracker`."""
    token = _tracker.set(tracker)
    try:
        yield
    finally:
        _tracker.reset(token)


def track(steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Pass `steps` on, and report each to the tracker of the enclosing `tracking` block."""
    tracker = _tracker.get()
    if tracker is None or not label or _inside_task.get():
        return steps
    return tracker(steps, label, total)


class _ThreadLimits:
    """Limits the libraries' threads for as long as any of the user's threads needs that.

    OpenMP's and MKL's limits belong to a thread. The other BLAS libraries have one for the whole
    process, so the first thread to come sets it, and the last to leave restores it.
    """

    def __init__(self) -> None:
        self._lock, self._n_users = RLock(), 0

    @cached_property
    def _pools(self) -> list[ThreadpoolController]:
        import sklearn  # noqa: F401  (loads the BLAS and OpenMP libraries that are to be found)

        kinds = ["openmp", "mkl"], ["openblas", "blis", "flexiblas"]
        found = ThreadpoolController()
        return [found.select(internal_api=names) for names in kinds]

    @contextmanager
    def one_core(self) -> Iterator[None]:
        """A context in which BLAS and OpenMP use one thread."""
        of_thread, of_process = self._pools
        own_limit = ExitStack()
        with self._lock:
            own_limit.enter_context(of_thread.limit(limits=1))
            if not self._n_users:
                self._shared_limit = of_process.limit(limits=1)
            self._n_users += 1
        try:
            yield
        finally:
            # Both end under the lock: threadpoolctl lets no other thread change OpenBLAS's limit
            # until the thread that set it has left its own.
            with self._lock, own_limit:
                self._n_users -= 1
                if not self._n_users:
                    self._shared_limit.restore_original_limits()


one_core = _ThreadLimits().one_core


class _WarningFilters:
    """Puts the warning filters back once the last of several threads has finished its work.

    All threads share the filters, and `catch_warnings` restores those that it found on entry. When
    two threads overlap, in impanel or in scikit-learn, one restores what the other had set.
    """

    def __init__(self) -> None:
        self._lock, self._n_users, self._saved = RLock(), 0, ExitStack()

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """A context after which no thread's temporary warning filters remain."""
        with self._lock:
            # With this flag, from Python 3.14, each thread has filters of its own.
            if not self._n_users and not getattr(sys.flags, "context_aware_warnings", False):
                self._saved.enter_context(warnings.catch_warnings())
            self._n_users += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._saved.close()


restoring_warning_filters = _WarningFilters().restoring


def _run_task(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    token = _inside_task.set(True)
    try:
        with one_core():
            return function(*arguments)
    finally:
        _inside_task.reset(token)


def stream_tasks(
    function: Callable[..., T],
    tasks: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    prefer: str | None = None,
    budget: Deadline = NEVER,
) -> Iterator[T]:
    """Call `function(*task)` for each task on joblib's backend, or on the Dask cluster in use.

    Each result is yielded as soon as it and those before it are ready. Tasks within a task are a
    plain loop: on Dask they would go back to the cluster.

    A cluster that fails, or that is still at work well after `budget`, raises a `ClusterError`.
    """
    if _inside_task.get():
        yield from (function(*task) for task in tasks)
        return
    with one_core():
        if (cluster := Cluster.current()) is not None:
            yield from cluster.stream(_run_task, ((function, task) for task in tasks), budget)
            return
        return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
        parallel = Parallel(n_jobs=n_jobs, prefer=prefer, return_as=return_as)
        with restoring_warning_filters():
            yield from parallel(delayed(_run_task)(function, task) for task in tasks)


def n_workers(n_jobs: int | None) -> int:
    """How many tasks `stream_tasks` runs at once."""
    cluster = Cluster.current()
    return effective_n_jobs(n_jobs) if cluster is None else max(cluster.n_threads(), 1)


def n_threads(n_jobs: int | None) -> int:
    """How many of this machine's cores `map_blocks` uses. A cluster has no say in that."""
    if Cluster.current() is None:
        return effective_n_jobs(n_jobs)
    with parallel_config(backend="threading"):
        return effective_n_jobs(n_jobs)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def map_blocks(
    function: Callable[[slice], T], n_rows: int, size: int, n_jobs: int | None
) -> list[T]:
    """Call `function` on blocks of rows, in this process's threads whatever joblib's backend."""
    blocks = row_blocks(n_rows, size)
    if _inside_task.get():
        return [function(block) for block in blocks]
    if len(blocks) == 1 or n_threads(n_jobs) == 1:
        return [_run_task(function, (block,)) for block in blocks]
    with one_core(), restoring_warning_filters():
        threads = Parallel(n_jobs=n_threads(n_jobs), backend="threading")
        return threads(delayed(_run_task)(function, (block,)) for block in blocks)


class block_property(Generic[T]):
    """A cached property of an object that one thread owns, such as a block of rows.

    Python 3.11's `cached_property` has one lock for all instances, which makes threads queue.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
