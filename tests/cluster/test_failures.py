"""A cluster that fails ends the fit. Each test breaks a real one, which it starts on loopback."""

import os
import threading
import time
from contextlib import contextmanager, suppress

import dask
import pytest
from distributed import Client, LocalCluster, get_worker
from joblib import parallel_config
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import impanel
from impanel import AutoClassifier
from impanel._runtime import cluster as _cluster
from impanel._runtime.cluster import on_cluster
from impanel._runtime.deadline import stoppable
from impanel._runtime.parallel import stream_tasks, tracking
from impanel.errors import ImpanelWarning, InputError

pytestmark = pytest.mark.usefixtures("few_trees")

X, Y = load_iris(return_X_y=True, as_frame=True)
LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(_cluster, "SECONDS_WITHOUT_WORKERS", 0.3)
    monkeypatch.setattr(_cluster, "SECONDS_PAST_BUDGET", 0.3)
    monkeypatch.setattr("impanel._runtime.cluster.SECONDS_TO_CONNECT", 2)


@contextmanager
def local_cluster(processes=False):
    cluster = LocalCluster(n_workers=1, threads_per_worker=1, processes=processes, **LOOPBACK)
    try:
        yield cluster
    finally:
        with suppress(Exception):  # the test has broken it
            cluster.close(timeout=5)


def after_tasks(count, happen):
    def tracker(steps, label, total):
        for done, step in enumerate(steps, 1):
            yield step
            if done == count:
                happen()

    return tracking(tracker)


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


def lose_workers(cluster):
    cluster.sync(cluster.workers[0].close)


def lose_scheduler(cluster):
    cluster.sync(cluster.scheduler.close)


FAILURES = pytest.mark.parametrize(
    ("fail", "cause"),
    [(lose_workers, "lost all of its workers"), (lose_scheduler, "scheduler no longer answers")],
)


def auto(*later_members):
    members = [("first", GaussianNB()), *((f"later {i}", m) for i, m in enumerate(later_members))]
    return AutoClassifier(portfolio=members, cv=3, random_state=0)


@FAILURES
def test_auto_keeps_the_best_model_so_far(fail, cause, tmp_path):
    model = auto(*[GaussianNB()] * 9)
    with (
        local_cluster() as cluster,
        on_cluster(cluster.scheduler_address),
        after_tasks(3, lambda: fail(cluster)),
        pytest.warns(ImpanelWarning, match=f"{cause}.*best model so far.*100 of the 150"),
    ):
        model.fit(X, Y)
    assert 1 <= len(model.tried_) < 10
    impanel.save(model, tmp_path / "model")
    assert impanel.load(tmp_path / "model").score(X, Y) > 0.9


@FAILURES
def test_with_no_model_yet_the_command_gives_one_message(fail, cause, run, tmp_path):
    X.assign(y=Y).to_csv(table := tmp_path / "table.csv", index=False)
    with local_cluster() as cluster, after_tasks(1, lambda: fail(cluster)):
        flags = "--method", "greedy", "--scheduler", cluster.scheduler_address
        result = run("fit", table, "--target", "y", *flags)
    assert (result.status, result.err.count("Error:")) == (2, 1)
    assert cause in result.err.splitlines()[-1]


def test_a_task_that_dask_gives_up_on_ends_the_fit(tmp_path):
    class Deadly(GaussianNB):
        def fit(self, X, y):
            get_worker()  # raises anywhere else, so that only the worker dies
            while not (tmp_path / "fetched").exists():  # or earlier results die with the worker
                time.sleep(0.01)
            os._exit(1)

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_cluster(processes=True) as cluster,
        Client(cluster),
        parallel_config(backend="dask"),
        after_tasks(3, (tmp_path / "fetched").touch),
        pytest.warns(ImpanelWarning, match="gave up on a task.*lack of memory"),
    ):
        assert auto(Deadly()).fit(X, Y).tried_ == ["first"]


def test_ctrl_c_ends_the_wait_for_a_task_that_never_ends(tmp_path):
    class Stuck(GaussianNB):
        def fit(self, X, y):
            (tmp_path / "started").touch()
            wait_for(tmp_path / "released")

    def interrupt():
        wait_for(tmp_path / "started")
        deadline.expire()

    # In a thread, since the fit may still have to send the task that this waits for.
    ctrl_c = threading.Thread(target=interrupt, daemon=True).start
    with local_cluster() as cluster, on_cluster(cluster.scheduler_address), stoppable() as deadline:
        try:
            with after_tasks(2, ctrl_c), pytest.warns(ImpanelWarning, match="had not finished"):
                model = auto(Stuck()).set_params(cv=2).fit(X, Y)
        finally:
            (tmp_path / "released").touch()
    assert model.tried_ == ["first"]


def test_a_tasks_own_error_is_raised_as_it_is():
    def refuse(number):
        raise InputError(f"not {number}")

    with local_cluster() as cluster, on_cluster(cluster.scheduler_address):
        assert list(stream_tasks(pow, [(n, 2) for n in range(9)], 1)) == [n * n for n in range(9)]
        with pytest.raises(InputError, match="^not 3$"):
            list(stream_tasks(refuse, [(3,)], 1))
