"""`partial_fit`: what it retrains, what it leaves alone, and what it retains."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from impanel import GranularClassifier, load, save
from impanel.classifiers.granular.granules import BaggedNetworks
from impanel.errors import InputError

X, Y = mixed_table(300, n_classes=3, missing=0.15)
NEW, NEW_Y = mixed_table(400, n_classes=3, seed=1, missing=0.15)
PIPELINE = make_pipeline(
    make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour", "size"])),
    LogisticRegression(),
)


def fed(X, y, n_batches, *member, **settings):
    model = GranularClassifier(*member, random_state=0, **settings)
    for rows in np.array_split(np.arange(len(y)), n_batches):
        model.partial_fit(X[rows[0] : rows[-1] + 1], y[rows[0] : rows[-1] + 1])
    return model


def members_of(model):
    return {granule.name: granule.member for granule in model._granules}


@pytest.mark.parametrize("member", [LogisticRegression(tol=1e-9), PIPELINE], ids=["bare", "piped"])
def test_a_member_that_is_retrained_ends_as_in_one_fit(member):
    whole, grown = GranularClassifier(member, random_state=0).fit(X, Y), fed(X, Y, 3, member)
    pd.testing.assert_frame_equal(grown.describe(), whole.describe())
    np.testing.assert_allclose(grown.predict_proba(NEW), whole.predict_proba(NEW), atol=1e-4)


def test_networks_that_go_on_end_near_one_fit():
    whole, grown = GranularClassifier(random_state=0).fit(X, Y), fed(X, Y, 6)
    exact = ["member", "rows", "information"]
    pd.testing.assert_frame_equal(grown.describe()[exact], whole.describe()[exact])
    assert grown.score(NEW, NEW_Y) > whole.score(NEW, NEW_Y) - 0.02
    assert members_of(grown)["fallback"].estimator.first_rows_ == 50


def test_only_the_granules_that_cover_a_new_row_are_trained():
    model = fed(X, Y, 1)
    before, complete = members_of(model), NEW.dropna()
    proba = {name: vote_of(model, name, complete) for name in before}
    model.partial_fit(complete[:9].assign(height=np.nan, colour="mauve", income=9e6), NEW_Y[:9])
    untouched = [name for name, member in members_of(model).items() if member is before[name]]
    assert sorted(untouched) == ["complete", "without colour"]
    for name in untouched:
        np.testing.assert_allclose(vote_of(model, name, complete), proba[name])
    assert np.isfinite(model.predict_proba(complete.assign(colour="mauve"))).all()


def vote_of(model, name, rows):
    alone = pickle.loads(pickle.dumps(model))
    alone._weights = lambda table: np.tile(np.array(model.members_) == name, (len(table), 1))
    return alone.predict_proba(rows)


def test_one_wild_row_rescales_a_column_and_the_networks_follow():
    model = fed(X, Y, 1, max_granules=0)
    before = model.predict(NEW)
    model.partial_fit(X.dropna()[:1].assign(income=1e6, height=900), Y[:1])
    assert np.mean(model.predict(NEW) == before) > 0.95


def test_a_new_pattern_trains_on_the_earlier_rows_too():
    complete = X.notna().all(axis=1)
    model = fed(X[complete], Y[complete], 1)
    assert model.members_ == ["complete", "fallback"]
    model.partial_fit(X[complete][:2].assign(noise=np.nan), Y[complete][:2])
    rows = dict(zip(model.members_, model.describe()["rows"] - complete.sum(), strict=True))
    assert rows == {"complete": 0, "without noise": 2, "fallback": 2}


def test_a_new_category_is_learned():
    shops = pd.DataFrame({"shop": ["b", "c"] * 40 + ["a", "d"] * 40})
    model = fed(shops, np.array([0, 1] * 40 + [1, 0] * 40), 2)
    assert model.predict(pd.DataFrame({"shop": list("abcd")})).tolist() == [1, 0, 1, 0]


def test_new_classes_in_batches_of_one_class_each():
    model = GranularClassifier(random_state=0)
    model.partial_fit(X[Y == "no"], Y[Y == "no"], classes=["yes", "no"])
    for label in ("yes", "maybe"):
        model.partial_fit(X[label == Y], Y[label == Y])
    assert (model.classes_.tolist(), model.target_name_) == (["maybe", "no", "yes"], "answer")
    assert model.score(NEW, NEW_Y) > 0.8


def test_a_column_that_was_empty_turns_out_to_be_text():
    model = fed(X[:30].assign(told=np.nan), Y[:30], 1)
    model.partial_fit(X[30:].assign(told=Y[30:]), Y[30:])
    assert model.set_params(fallback_weight=1).score(NEW.assign(told=NEW_Y), NEW_Y) > 0.97


def test_sparse_batches_and_weights():
    numbers, weight = X[["height", "income"]].to_numpy() / [170, 3e4], np.arange(300) % 3
    grown = GranularClassifier(LogisticRegression(tol=1e-9), random_state=0)
    whole = clone(grown).fit(sparse.csr_array(numbers), Y, weight)
    for rows in (slice(100), slice(100, None)):
        grown.partial_fit(sparse.csr_array(numbers[rows]), Y[rows], sample_weight=weight[rows])
    np.testing.assert_allclose(grown.predict_proba(numbers), whole.predict_proba(numbers))
    assert fed(sparse.csr_array(numbers), Y, 2).describe()["rows"].iloc[-1] == 300


def test_a_row_stays_out_of_the_same_bags():
    networks = BaggedNetworks()
    networks.first_rows_ = 20
    fewer, more = (networks._bags(n, np.random.default_rng(0)) for n in (30, 70))
    np.testing.assert_array_equal(more[:, :30], fewer)


def test_a_saved_model_grows_as_the_original_does(tmp_path):
    model = fed(X, Y, 2).partial_fit(X[:5].assign(height=np.nan), Y[:5])
    save(model, tmp_path / "model")
    expected, *copies = (
        one.partial_fit(NEW[:50], NEW_Y[:50]).predict_proba(NEW)
        for one in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), model)
    )
    np.testing.assert_allclose(copies, [expected] * 2)


def test_after_fit_the_rows_stay_in_memory_only(tmp_path):
    model = GranularClassifier(max_granules=1, random_state=0).fit(X, Y)
    model.record_.profile = None  # its quantiles are training values
    save(model, path := tmp_path / "model", background=False)
    incomes = X["income"].to_numpy()
    with zipfile.ZipFile(path) as file:
        written = pickle.dumps(model.without_background()) + b"".join(
            map(file.read, file.namelist())
        )
    assert sum(income.tobytes() in written for income in incomes) <= 1  # the median
    with pytest.raises(InputError, match="saved without its training rows"):
        load(path).partial_fit(X, Y)
    assert model.partial_fit(X[:7], Y[:7]).describe()["rows"].iloc[-1] == 307


@pytest.mark.parametrize(
    ("batch", "labels", "message"),
    [
        (X.drop(columns="noise"), Y, "lacks 'noise'"),
        (X.assign(income="much"), Y, "held numbers in training"),
        (X, Y[:9], "inconsistent numbers"),
        (X, np.arange(300) % 2, "mix text with other types"),
        (X, Y.mask(Y.index == 2), "first of them row 3"),
    ],
    ids=["column", "cell", "length", "type", "no label"],
)
def test_a_refused_batch_changes_nothing(batch, labels, message):
    model = fed(X, Y, 1, max_granules=1)
    before = pickle.dumps(model.predict_proba(NEW)), len(model._seen)
    with pytest.raises(InputError, match=message):
        model.partial_fit(batch, labels)
    assert (pickle.dumps(model.predict_proba(NEW)), len(model._seen)) == before
