"""The rules as users meet them: on frames, with their own members, and on the command line."""

import io
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from subjects import SELECTORS, small_pool

from impanel import SelectiveClassifier, load, save
from impanel.classifiers.methods import METHODS, make_method
from impanel.errors import InputError
from impanel.selection import DynamicSelector, KnoraE, Ola
from impanel.selection.pruning import Pruning

RULES = [selector for selector in SELECTORS if isinstance(selector, DynamicSelector)]
every_rule = pytest.mark.parametrize("rule", RULES, ids=repr)


@every_rule
@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_members_that_saw_different_classes(rule, voting):
    labels = np.array(["a", "b", "c", "d"]).repeat(30)
    X = (np.arange(4).repeat(30) * 10 + np.random.default_rng(0).normal(size=120))[:, None]
    members = [
        FrozenEstimator(LogisticRegression().fit(X[rows], labels[rows]))
        for rows in (slice(0, 60), slice(60, 120))
    ]
    if "n_neighbors" in rule.get_params():
        rule = clone(rule).set_params(n_neighbors=7)
    model = SelectiveClassifier(members, rule, voting=voting).fit(X[::2], labels[::2])
    assert model.score(X[1::2], labels[1::2]) == 1


def test_a_text_column_decides_who_is_near():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": random.choice(["north", "south"], 200), "x": random.random(200)})
    X.loc[::10, "x"] = np.nan
    y = np.where(X["shop"] == "north", "yes", "no")
    always = [
        DecisionTreeClassifier(min_samples_split=999, class_weight={label: 99})
        for label in ("no", "yes")
    ]
    model = SelectiveClassifier(always, Ola(1), cv="train").fit(X, y)
    new = pd.DataFrame({"shop": ["south", "north", "south", "north"], "x": [0.5, 0.5, None, None]})
    np.testing.assert_array_equal(model.member_weights(new), [[1, 0], [0, 1]] * 2)


def test_every_rule_and_way_of_pruning_is_a_method():
    named = {type(getattr(make_method(name), "selector", None)) for name in METHODS}
    assert {type(s) for s in SELECTORS if isinstance(s, DynamicSelector | Pruning)} <= named


@every_rule
def test_working_memory_does_not_grow_with_the_queries(rule):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 2)), random.integers(2, size=100)
    trees = [DecisionTreeClassifier(max_depth=3, splitter="random") for _ in range(20)]
    model = SelectiveClassifier(trees, rule, cv="train", random_state=0).fit(X, y)
    model.predict(X)
    peaks = []
    for n_rows in (4096, 4 * 4096):
        queries = random.normal(size=(n_rows, 2))
        tracemalloc.start()
        model.predict(queries)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_threads_search_at_the_same_time():
    class Meeting(KnoraE):
        def _search(self, opinions):
            if opinions.n_rows == 4096:
                both_inside.wait()
            return super()._search(opinions)

    both_inside = threading.Barrier(2, timeout=20)
    X, y = mixed_table(64)
    model = SelectiveClassifier(small_pool(), Meeting(), random_state=0).fit(X, y)
    many = model.set_params(n_jobs=2).predict(pd.concat([X] * 128))
    np.testing.assert_array_equal(many, np.tile(model.predict(X), 128))


def test_explain_says_who_voted_on_each_row(run, tmp_path):
    X, y = mixed_table(60)
    X.assign(answer=y).to_csv(table := tmp_path / "table.csv", index=False)
    model = SelectiveClassifier(small_pool(), KnoraE(), random_state=0).fit(X, y)
    save(model, path := tmp_path / "model")
    output = pd.read_csv(io.StringIO(run("predict", path, table, "--explain").out))
    said = pd.DataFrame([dict(v.split("=") for v in row.split("; ")) for row in output["voters"]])
    weights = said[model.members_].astype(float).fillna(0)
    np.testing.assert_allclose(weights, model.member_weights(X), atol=1e-4)
    assert output["voters"].nunique() > 1


def test_a_users_rule_works_but_a_model_file_refuses_its_code(tmp_path):
    class Nearest(DynamicSelector):
        def choose(self, region):
            return region.hits[:, 0]

    X, y = mixed_table(60)
    own, built_in = (
        SelectiveClassifier(small_pool(), rule, random_state=0).fit(X, y)
        for rule in (Nearest(), KnoraE(1))
    )
    np.testing.assert_array_equal(own.member_weights(X), built_in.member_weights(X))
    with pytest.raises(InputError, match="Cannot store Nearest.*joblib"):
        save(own, tmp_path / "model")


def test_a_stored_rule_whose_parts_disagree_is_refused(tmp_path):
    X, y = mixed_table(60)
    model, narrow = (
        SelectiveClassifier(small_pool(), KnoraE(), random_state=0).fit(table, y)
        for table in (X, X[["height"]])
    )
    save(model, tmp_path / "model")  # the first save predicts, to find what the model relies on
    model.selector_.space_ = narrow.selector_.space_
    save(model, tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")
