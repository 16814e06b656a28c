"""Training on a real cluster of two worker processes, all on loopback."""

import json
import os
import socket
import sys

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster, get_task_stream
from joblib import parallel_config
from samples import mixed_table
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from subjects import small_pool

import impanel
from impanel import MinMaxClassifier, SelectiveClassifier, load
from impanel._runtime import cluster as cluster_options
from impanel._runtime.parallel import tracking

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def table(tmp_path):
    X, y = mixed_table(120, n_classes=3)
    X.assign(answer=y).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "make",
    [
        lambda: MinMaxClassifier(block_size=30, n_features=4, score_func="relieff", clean=True),
        lambda: MinMaxClassifier(LogisticRegression(), block_size=30),
        lambda: SelectiveClassifier(small_pool(), cv=3),
        lambda: impanel.GranularClassifier(LogisticRegression()),
    ],
    ids=["SVM modules", "other modules", "pool members", "granules"],
)
def test_one_job_and_a_cluster_predict_identically(make, client):
    X, y = mixed_table(180, n_classes=3, missing=0.2)
    model = make().set_params(random_state=0)
    expected = clone(model).set_params(n_jobs=1).fit(X, y).predict_proba(X)
    before = tasks_done(client)
    with parallel_config(backend="dask"):
        model.fit(X, y)
    assert tasks_done(client) > before + 1
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_auto_sends_each_fold_of_each_member_to_the_workers(client):
    X, y = mixed_table(150)
    model = impanel.AutoClassifier(time_budget=None, portfolio=["svm"], cv=3, random_state=0)
    expected = clone(model).set_params(n_jobs=1).fit(X, y)
    with parallel_config(backend="dask"), get_task_stream(client) as stream:
        model.fit(X, y)
    assert len({task["worker"] for task in stream.data}) == 2
    assert len(stream.data) > 2 * len(model.tried_)
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


def test_fit_with_a_scheduler_writes_the_same_model(client, run, table, tmp_path):
    command = "fit", table, "--target", "answer", "--method", "m3-svm", "--json", "-o"
    here, before = run(*command, tmp_path / "here", "--jobs", 1), tasks_done(client)
    there = run(*command, tmp_path / "there", "--scheduler", client.scheduler.address)
    assert tasks_done(client) > before
    assert (there.status, there.err, there.out) == (0, "", here.out)
    X = mixed_table(seed=1)[0]
    np.testing.assert_array_equal(*(load(tmp_path / n).predict_proba(X) for n in ("here", "there")))


def test_features_with_a_scheduler_ranks_the_same(client, run, table):
    command = "features", table, "--target", "answer", "--block-size", 20, "--json"
    here, before = run(*command), tasks_done(client)
    there = run(*command, "--scheduler", client.scheduler.address)
    assert tasks_done(client) > before
    assert json.loads(there.out) == json.loads(here.out)


def test_a_worker_with_another_version_is_named(client, run, table, monkeypatch):
    monkeypatch.setattr(cluster_options, "VERSION", "99")
    result = run("fit", table, "--target", "answer", "--scheduler", client.scheduler.address)
    assert result.status == 2
    assert "Install the same version on every worker" in result.err


def test_a_worker_killed_during_the_fit_changes_nothing(client):
    X, y = make_classification(2400, random_state=0)
    model = MinMaxClassifier(block_size=150, random_state=0)
    expected = clone(model).fit(X, y).predict_proba(X)
    threaded = clone(model).set_params(n_jobs=2).fit(X, y)
    np.testing.assert_array_equal(threaded.predict_proba(X), expected)
    victim, killed = client.cluster.workers[0].pid, []

    def kill_after_a_few(steps, label, total):
        for done, step in enumerate(steps, 1):
            if done == 3 and not killed:
                psutil.Process(victim).kill()
                killed.append(total - done)
            yield step

    with parallel_config(backend="dask"), tracking(kill_after_a_few):
        model.fit(X, y)
    assert killed == [61]
    assert victim not in client.run(os.getpid).values()
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def refusal(run, table, address):
    result = run("fit", table, "--target", "answer", "--scheduler", address)
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
    return result.err


def test_an_address_where_nothing_listens_is_refused(run, table, monkeypatch):
    monkeypatch.setattr(cluster_options, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:  # holds its port, and never listens
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "No Dask scheduler answers" in refusal(run, table, f"tcp://{place}")
        assert "not a scheduler's address" in refusal(run, table, f"pigeon://{place}")
    assert "it is empty" in refusal(run, table, " ")


def test_a_scheduler_without_workers_is_refused(run, table, monkeypatch):
    monkeypatch.setattr(cluster_options, "SECONDS_FOR_A_WORKER", 0.2)
    with LocalCluster(n_workers=0, **LOOPBACK) as idle:
        assert "has no workers" in refusal(run, table, idle.scheduler_address)


def test_without_dask_the_extra_is_named(run, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "dask[distributed]" in refusal(run, table, "")
