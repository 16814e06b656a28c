"""`--scheduler`: training tasks go to a Dask cluster."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._runtime import VERSION
from .._runtime.deadline import Deadline
from ..errors import InputError

SECONDS_TO_CONNECT = 4.0
SECONDS_FOR_A_WORKER = 20.0
_SECONDS_TO_CLOSE = 1.0


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run this block's parallel work on the cluster at `address`; with None, on this machine."""
    if address is None:
        yield
        return
    from .._runtime.cluster import Cluster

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
    from .._runtime.cluster import SECONDS_OF_SILENCE, Cluster, ClusterError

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
