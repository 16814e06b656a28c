"""Faults that users report in other libraries, tried on every estimator and selector."""

import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from sklearn.base import clone
from subjects import ESTIMATORS, SUBJECTS, fitted, most_classes, name_of
from threadpoolctl import threadpool_info

from impanel import load, save
from impanel.errors import InputError

every_subject = pytest.mark.parametrize("subject", SUBJECTS, ids=name_of)
every_estimator = pytest.mark.parametrize("subject", ESTIMATORS, ids=name_of)
NEW, _ = mixed_table(40, n_classes=3, seed=1)


def assert_sound(model, X):
    proba = model.predict_proba(X)
    assert proba.shape == (len(X), len(model.classes_))
    assert (proba >= 0).all()
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(X), model.classes_[proba.argmax(axis=1)])
    return proba


@every_subject
def test_a_row_alone_predicts_as_in_its_batch(subject):
    model = fitted(subject)
    # Rebuilt from its cells, a row has types and categories of its own.
    rows = [pd.DataFrame([row]) for row in NEW.to_dict("records")]
    alone = np.vstack([model.predict_proba(row) for row in rows])
    np.testing.assert_allclose(alone, model.predict_proba(NEW), atol=1e-6)


@every_subject
@pytest.mark.parametrize(
    "change",
    [
        {"income": np.nan},
        {"income": None},
        {"income": np.inf, "noise": -np.inf},
        {"income": 1e300},
        {"colour": np.nan, "size": None, "member": np.nan},
        {"colour": "mauve", "size": "huge"},
        dict.fromkeys(NEW, np.nan),
    ],
    ids=["first missing", "empty", "infinite", "huge", "empty text", "unseen", "all missing"],
)
def test_cells_that_training_never_saw(subject, change):
    assert_sound(fitted(subject), NEW.assign(**change))


@every_subject
def test_columns_are_found_by_name(subject):
    model = fitted(subject)
    shuffled = NEW[NEW.columns[::-1]].assign(extra="x").rename(columns={"income": "INCOME"})
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(NEW))
    with pytest.raises(InputError, match="lacks 'height'.*Did you mean 'hieght'"):
        model.predict(NEW.rename(columns={"height": "hieght"}))


@every_subject
def test_probabilities_are_sound_and_not_flat(subject):
    assert assert_sound(fitted(subject), NEW).max(axis=1).mean() > 0.55


@every_subject
@pytest.mark.parametrize(
    "labels",
    [
        ["007", "None"],
        [False, True],
        [-1, 1],
        pd.Categorical(["b", "c"], categories=["a", "b", "c"]),
    ],
    ids=["text", "booleans", "signs", "unused level"],
)
def test_labels_come_back_as_given(subject, labels):
    X, y = mixed_table(90)
    y = pd.Series(labels).take((y == "yes").astype(int))
    model = clone(subject).fit(X, y)
    assert model.classes_.tolist() == list(labels)
    assert [type(label) for label in model.classes_.tolist()] == [type(label) for label in labels]
    assert (model.predict(X) == y.to_numpy()).mean() > 0.7


@every_subject
def test_a_class_of_one_row_is_kept_though_some_members_never_see_it(subject):
    X, y = mixed_table(90)
    y[0] = "a rarity"
    levels = {} if most_classes(subject) > 2 else {"levels": ["a rarity", "no", "yes"]}
    model = clone(subject).set_params(**levels).fit(X, y)
    assert model.classes_.tolist() == ["a rarity", "no", "yes"]
    assert_sound(model, X)
    assert model.score(X, y) > 0.7


@every_subject
def test_a_reloaded_model_is_the_same_and_holds_no_path(subject, tmp_path):
    model, path = fitted(subject), tmp_path / "model.impanel"
    save(model, path)
    loaded = load(path)
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW))
    np.testing.assert_array_equal(loaded.member_weights(NEW), model.member_weights(NEW))
    pd.testing.assert_frame_equal(loaded.describe(), model.describe())
    assert loaded.facts() == model.facts()
    manifest = zipfile.ZipFile(path).read("model.json").decode()
    assert not [word for word in (str(tmp_path), str(Path.cwd()), "sklearn") if word in manifest]


@every_subject
@pytest.mark.parametrize("seed", [0, None])
def test_fit_changes_neither_its_input_nor_global_state(subject, seed):
    X, y = mixed_table(90)
    before = X.copy(), y.copy(), repr(subject.get_params())
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    clone(subject).set_params(random_state=seed).fit(X, y).predict(X)
    pd.testing.assert_frame_equal(X, before[0])
    pd.testing.assert_series_equal(y, before[1])
    assert repr(subject.get_params()) == before[2]
    np.testing.assert_equal(np.random.get_state(), numpy_state)  # noqa: NPY002
    assert random.getstate() == python_state
    assert threads.items() <= {(p["filepath"], p["num_threads"]) for p in threadpool_info()}


@pytest.mark.parametrize(
    "subject", [s for s in SUBJECTS if "n_jobs" in s.get_params()], ids=name_of
)
def test_results_do_not_depend_on_n_jobs(subject):
    parallel = (
        clone(subject).set_params(n_jobs=2).fit(*mixed_table(n_classes=most_classes(subject)))
    )
    many = pd.concat([NEW] * 120)  # more than one block
    np.testing.assert_array_equal(parallel.predict_proba(many), fitted(subject).predict_proba(many))


@every_estimator
def test_dates_nullable_types_and_an_empty_column_train(subject):
    X, y = mixed_table(90)
    X = X.convert_dtypes().assign(day=pd.date_range("2024-01-01", periods=90), empty=np.nan)
    model = clone(subject).fit(X, y)
    assert_sound(model, X)
    assert model.score(X, y) > 0.7
