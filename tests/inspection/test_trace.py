"""The trace tells a table of training rows from a new one, and confirms no single row."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import impanel
from impanel.monitoring import trace
from impanel.monitoring.trace import Trace
from impanel.table.dataset import Dataset
from impanel.table.splits import Dependence


def dataset(X, groups=None):
    return Dataset.of(X, np.arange(X.shape[0]) % 2, None, Dependence(groups))


def numbers(n_rows, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, 3))


def share(data, X):
    return Trace.of(data).trained_share(data.table.schema.encode(X))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_training_rows_are_told_in_any_order_and_new_ones_are_not(form):
    X = numbers(200)
    assert share(dataset(form(X)), form(np.nextafter(X[:100:-1], 9))) == 1
    assert share(dataset(form(X)), form(numbers(200, seed=1))) == 0


def test_a_mixed_table_gets_its_share_even_if_few_rows_left_a_trace(monkeypatch):
    monkeypatch.setattr(trace, "_MOST_BITS", 8_000)
    X = numbers(20_000)
    assert share(dataset(X[:8_000]), X) == pytest.approx(0.4, abs=0.07)


def test_a_table_with_some_copies_is_told():
    X = numbers(400)[np.arange(500) % 400]
    assert share(dataset(X), X) == 1


@pytest.mark.parametrize("n_levels", [2, 5, 10, 20])
def test_new_rows_that_equal_old_ones_by_chance_raise_no_alarm(n_levels):
    X = np.random.default_rng(0).integers(n_levels, size=(4_000, 3))
    assert share(dataset(X[:2_000]), X[2_000:]) == 0


def set_bits(found, table):
    return np.unpackbits(found.bits)[trace._hashes(table) % np.uint64(found.n_places)]


def test_one_row_moves_the_odds_by_under_three():
    data = dataset(numbers(5_000))
    found, new = Trace.of(data), data.table.schema.encode(numbers(5_000, seed=1))
    trained, others = set_bits(found, data.table).mean(), set_bits(found, new).mean()
    assert 1.5 < trained / others < 3
    assert 1.5 < (1 - others) / (1 - trained) < 3


def test_all_of_one_persons_rows_tell_no_more_than_a_few():
    data = dataset(numbers(5_000), groups=np.arange(5_000) // 100)
    found = Trace.of(data)
    usual = np.unpackbits(found.bits).mean()
    assert found.traced_share == 0.03
    assert set_bits(found, data.table).mean() == pytest.approx(usual, abs=0.04)


@pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
def test_evaluate_says_when_a_saved_model_trained_on_the_rows(run, tmp_path):
    random, model = np.random.default_rng(0), tmp_path / "model"
    words = np.array([f"word{letter}" for letter in "abcdefghijklmnopqrst"])
    table = pd.DataFrame(numbers(600), columns=["a", "b", "c"]).assign(
        shop=[f"Shop {i}" for i in random.zipf(1.5, 600)],  # many of them rare
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(900, size=600), "D"),
        remark=[" ".join(random.choice(words, 8)) for _ in range(600)],
        y=random.choice(["no", "yes"], 600),
    )
    table.loc[::7, "a"] = np.nan
    for name, part in {"old": table[:300], "new": table[300:], "both": table}.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    fitted = impanel.fit(tmp_path / "old.csv", target="y", time=0.2, use=["shop"], output=model)

    shown = " ".join(run("evaluate", model, tmp_path / "old.csv").out.split())
    assert shown.startswith("The model was trained on all or most of these rows")
    assert fitted.estimate_["verdict"] in shown
    assert impanel.evaluate(fitted, table[:300]).trained_share == 1
    assert impanel.evaluate(model, tmp_path / "both.csv").trained_share == pytest.approx(
        0.5, abs=0.2
    )
    assert "trained on" not in impanel.evaluate(model, tmp_path / "new.csv").verdict
