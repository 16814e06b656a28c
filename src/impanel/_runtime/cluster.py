"""Runs tasks on a Dask cluster, and notices when the cluster fails.

joblib's own Dask backend waits for ever on a task that Dask has given up. Dask's blocking calls do
the same when the scheduler falls silent. So every call here runs on the client's event loop, while
the caller's thread watches the clock.
"""

import asyncio
import logging
import pickle
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

from joblib.parallel import get_active_backend

from ..errors import InputError
from . import VERSION
from .deadline import Deadline

SECONDS_OF_SILENCE = 10.0  # after which the scheduler counts as lost
SECONDS_WITHOUT_WORKERS = 8.0  # enough for Dask to restart workers that died
SECONDS_PAST_BUDGET = 8.0
_SECONDS_BETWEEN_CHECKS = 0.25
_TASKS_PER_THREAD = 2  # sent ahead, so that no worker waits for its next
_LOST_SCHEDULER = "The cluster's scheduler no longer answers."

_current: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)

SECONDS_TO_CONNECT = 4.0
SECONDS_FOR_A_WORKER = 20.0
_SECONDS_TO_CLOSE = 1.0


class ClusterError(InputError):
    """The cluster could not finish its tasks. `cause` is one sentence that says why."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause} Look at the cluster's logs and run this again, or train without it."


class Cluster:
    """A Dask client's cluster. `backend` is joblib's, if the user chose the cluster through it."""

    def __init__(self, client: Any, backend: Any = None) -> None:
        self._client, self._backend = client, backend
        self._options = getattr(backend, "submit_kwargs", {})
        # joblib's setting gives a cluster that grows on demand the time to start its workers.
        self._patience = getattr(backend, "wait_for_workers_timeout", 0) or SECONDS_WITHOUT_WORKERS

    @staticmethod
    def current() -> "Cluster | None":
        """The cluster of the enclosing `in_use` block, or of joblib's configuration."""
        backend = get_active_backend()[0]
        if _current.get() is None and type(backend).__name__ == "DaskDistributedBackend":
            return Cluster(backend.client, backend)
        return _current.get()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Send this block's tasks to the cluster."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def n_threads(self) -> int:
        """How many tasks the workers can run at once."""
        answer = self._start(self._client.nthreads)
        try:
            return sum(answer.result(SECONDS_OF_SILENCE).values())
        except Exception:  # a closed connection and a closed client raise many kinds
            answer.cancel()
            raise ClusterError(_LOST_SCHEDULER) from None

    def stream(
        self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], budget: Deadline
    ) -> Iterator[Any]:
        """Yield `function(*task)` for each task, in order, or raise a `ClusterError`."""
        unsent = (_sealed((function, task)) for task in tasks)
        sent: deque[Future[bytes]] = deque()
        checks = self._checks(budget)
        try:
            # A fit that is itself a task must give up its thread while it waits.
            with nullcontext() if self._backend is None else self._backend.retrieval_context():
                while True:
                    running = {one for one in sent if not one.done()}
                    has_room = len(running) < _TASKS_PER_THREAD * max(next(checks), 1)
                    if has_room and (call := next(unsent, None)):
                        sent.append(self._submit(call))
                    elif not sent:
                        return
                    elif not sent[0].done():
                        wait(running, _SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED)
                    while sent and sent[0].done():
                        yield self._result(sent.popleft())
        finally:
            for abandoned in sent:
                abandoned.cancel()

    def _checks(self, budget: Deadline) -> Iterator[int]:
        """Yield the number of threads for as long as it is worth waiting for the cluster."""
        had_workers = had_time = time.monotonic()
        while True:
            n_threads, now = self.n_threads(), time.monotonic()
            had_workers = now if n_threads else had_workers
            had_time = had_time if budget.passed else now
            if now - had_workers > self._patience:
                raise ClusterError("The cluster has lost all of its workers.")
            if now - had_time > SECONDS_PAST_BUDGET:
                raise ClusterError("The cluster had not finished its tasks when the time was up.")
            while time.monotonic() - now < _SECONDS_BETWEEN_CHECKS:
                yield n_threads

    def _submit(self, call: bytes) -> Future[bytes]:
        return self._start(
            lambda: self._client.submit(_run_sealed, call, **{"pure": False} | self._options)
        )

    def _start(self, request: Callable[[], Awaitable[Any]]) -> Future[Any]:
        """Make a request on the client's event loop, where its methods do not block."""

        async def answer() -> Any:
            return await request()

        if self._client.status != "running":
            raise ClusterError(_LOST_SCHEDULER)
        return asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)

    def _result(self, done: Future[bytes]) -> Any:
        try:
            sealed = done.result()
        except Exception as error:
            self.n_threads()  # which raises if the loss of the scheduler is the real cause
            why = f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0].rstrip(".")
            if type(error).__name__ == "KilledWorker":
                why = "each worker that ran it died, perhaps for lack of memory"
            raise ClusterError(f"The cluster gave up on a task ({why}).") from None
        result, raised = pickle.loads(sealed)
        if raised is not None:
            raise raised
        return result


def _sealed(value: Any) -> bytes:
    """Pickle a value. Dask delivers bare arrays unaligned, which NumPy sums in another order."""
    import cloudpickle  # comes with Dask

    return cloudpickle.dumps(value)


def _run_sealed(call: bytes) -> bytes:
    """Run a task on a worker. Its own error is returned, to tell it from one of the cluster."""
    function, arguments = pickle.loads(call)
    try:
        return _sealed((function(*arguments), None))
    except Exception as error:
        return _sealed((None, error))


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run this block's parallel work on the cluster at `address`; with None, on this machine."""
    if address is None:
        yield
        return

    with _quiet_dask():
        client = _connect(address)
        try:
            _check_workers(client, address)
            with Cluster(client).in_use():
                yield
        finally:
            with suppress(Exception):  # a scheduler that is lost takes no farewell
                client.close(timeout=_SECONDS_TO_CLOSE)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install 'dask[distributed]'"
        ) from None
    remedy = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("it is empty")
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"{address!r} is not a scheduler's address ({error}). {remedy}") from None
    except OSError:
        raise InputError(f"No Dask scheduler answers at {address}. {remedy}") from None


def _check_workers(client: Any, address: str) -> None:
    """Wait for a first worker, and refuse a cluster on which any has another version of impanel."""

    cluster, deadline = Cluster(client), Deadline(SECONDS_FOR_A_WORKER)
    while not cluster.n_threads():
        if deadline.passed:
            raise InputError(
                f"The scheduler at {address} has no workers. Start some with: dask worker {address}"
            )
        time.sleep(0.1)

    def installed_version() -> str:  # nested, so that it travels to a worker without impanel
        try:
            return __import__("impanel").__version__
        except ImportError:
            return "no impanel"

    try:
        versions = client.run(installed_version, callback_timeout=SECONDS_OF_SILENCE)
    except OSError:
        raise ClusterError(f"A worker of the scheduler at {address} does not answer.") from None
    for worker, version in versions.items():
        if version != VERSION:
            raise InputError(
                f"The worker at {worker} has {version}, and this machine has impanel "
                f"{VERSION}. Install the same version on every worker."
            )


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs tracebacks for what it recovers from, and for what is reported here in a line."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)
