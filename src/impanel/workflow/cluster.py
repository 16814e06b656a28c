"""`--scheduler`: training tasks go to a Dask cluster, through joblib."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .. import __version__
from ..errors import InputError, note

SECONDS_TO_CONNECT = 4.0
SECONDS_FOR_A_WORKER = 20.0


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run this block's parallel work on the cluster at `address`; with None, on this machine."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    with _quiet_dask(), _connect(address) as client:
        _check_workers(client, address)
        with parallel_config(backend="dask", client=client):
            yield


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
    try:
        client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise InputError(
            f"The scheduler at {address} has no workers. Start some with: dask worker {address}"
        ) from None

    def installed_version() -> str:  # nested, so that it travels to a worker without impanel
        try:
            return __import__("impanel").__version__
        except ImportError:
            return "no impanel"

    for worker, version in client.run(installed_version).items():
        if version != __version__:
            raise InputError(
                f"The worker at {worker} has {version}, and this machine has impanel "
                f"{__version__}. Install the same version on every worker."
            )
    if sum(client.nthreads().values()) == 1:  # joblib does not send work to a single thread
        note("The cluster has one thread in all, so training stays on this machine. Add a worker.")


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs tracebacks for what it recovers from, and for what is reported here in a line."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)
