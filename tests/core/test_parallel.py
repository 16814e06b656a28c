"""Thread limits end when the work does, and any of joblib's backends serves."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import ThreadpoolController

from impanel import AutoClassifier, GranularClassifier, MinMaxClassifier, SelectiveClassifier
from impanel._runtime.parallel import one_core
from impanel.errors import ImpanelWarning, note, without_notes

X, Y = load_iris(return_X_y=True)


@pytest.fixture
def blas_threads():
    """Gives BLAS two threads, and yields a function that reads their number."""
    blas = ThreadpoolController().select(user_api="blas")
    # In a thread that ends, since threadpoolctl reserves OpenBLAS for the thread that limited it.
    with ThreadPoolExecutor(1) as thread:
        limit = thread.submit(blas.limit, limits=2).result()
    yield lambda: {library["num_threads"] for library in blas.info()}
    with ThreadPoolExecutor(1) as thread:
        thread.submit(limit.restore_original_limits).result()


class Waiting(GaussianNB):
    """Once it has `events`, it tells that it predicts, and waits for leave to finish."""

    events = None

    def predict_proba(self, X):
        if self.events:
            arrived, may_leave = self.events.pop()
            arrived.set()
            assert may_leave.wait(30)
        return super().predict_proba(X)


def test_blas_is_limited_until_the_last_of_two_threads_has_predicted(blas_threads, monkeypatch):
    model = SelectiveClassifier([Waiting()]).fit(X, Y)
    first, second = (Event(), Event()), (Event(), Event())
    monkeypatch.setattr(Waiting, "events", [second, first])
    with ThreadPoolExecutor(2) as threads:
        calls = []
        for arrived, _ in (first, second):
            calls.append(threads.submit(model.predict, X))
            assert arrived.wait(30)
        seen = []
        for call, (_, may_leave) in zip(calls, (first, second), strict=True):
            may_leave.set()
            call.result()
            seen.append(blas_threads())
    assert seen == [{1}, {2}]


def test_the_limit_ends_with_an_error(blas_threads):
    with pytest.raises(ZeroDivisionError), one_core(), one_core():
        _ = blas_threads() == {1} and 1 / 0
    assert blas_threads() == {2}


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize(
    "model",
    [
        AutoClassifier(time_budget=None, portfolio=["linear", "bayes"], cv=2),
        SelectiveClassifier([GaussianNB(), DecisionTreeClassifier()]),
        GranularClassifier(GaussianNB()),
        MinMaxClassifier(block_size=25),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_multiprocessing_backend_gives_the_same_model(model):
    expected = model.set_params(random_state=0, n_jobs=1).fit(X, Y).predict_proba(X)
    with parallel_config(backend="multiprocessing"):
        found = model.set_params(n_jobs=2).fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(found, expected)


class Overlapping(GaussianNB):
    """Sets a warning filter, tells of that, and keeps it until it has leave to go on."""

    events = None

    def fit(self, X, y):
        if self.events:
            arrived, may_leave = self.events.pop()
            with warnings.catch_warnings(action="ignore", category=BytesWarning):
                arrived.set()
                assert may_leave.wait(30)
        return super().fit(X, y)


def test_fits_in_two_threads_leave_no_warning_filter_behind(monkeypatch):
    first, second = (Event(), Event()), (Event(), Event())
    monkeypatch.setattr(Overlapping, "events", [second, first])
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as threads:
        fits = []
        for arrived, _ in (first, second):
            fits.append(threads.submit(SelectiveClassifier([Overlapping()], cv=2).fit, X, Y))
            assert arrived.wait(30)
        for fit, (_, may_leave) in zip(fits, (first, second), strict=True):
            may_leave.set()
            fit.result()
    assert warnings.filters == before


def test_one_threads_silence_hides_no_note_of_another():
    with ThreadPoolExecutor(1) as other, pytest.warns(ImpanelWarning) as said, without_notes():  # noqa: PT031
        note("repeated")
        other.submit(note, "new").result()
    assert [str(warning.message) for warning in said] == ["new"]
