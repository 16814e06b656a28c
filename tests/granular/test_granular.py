import io
import json

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table, needs_data, real_table
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from impanel import GranularClassifier, load, save
from impanel.errors import ImpanelWarning, InputError
from impanel.features import tolerance_information
from impanel.presets import ntmiseca


class Spy(ClassifierMixin, BaseEstimator):
    """Logs what it is shown. Its probability of class 1 is a tenth of its number of columns."""

    def __init__(self, log=None):
        self.log = log

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.log("fit", X)
        return self

    def predict_proba(self, X):
        self.log("predict", X)
        return np.tile([1 - X.shape[1] / 10, X.shape[1] / 10], (len(X), 1))


def spied(X, y, **settings):
    calls = []
    member = make_pipeline(Spy(lambda *call: calls.append(call)))
    return GranularClassifier(member, random_state=0, **settings).fit(X, y), calls


def holey(n_rows=200, share=0.15, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    X = pd.DataFrame(random.normal(size=(n_rows, 4)) + 2 * y[:, None], columns=list("abcd"))
    return X.mask(random.random(X.shape) < share), y


def paper_table():
    X = pd.DataFrame(np.arange(24.0).reshape(6, 4), range(1, 7), ["a1", "a2", "a3", "a4"])
    X.loc[2, "a4"] = X.loc[3, ["a2", "a3"]] = X.loc[6, ["a3", "a4"]] = np.nan
    return X, [0, 0, 1, 1, 0, 1]


def test_the_papers_granules():
    model, calls = spied(*paper_table())
    trained = {(tuple(X.index), tuple(X)) for step, X in calls if step == "fit"}
    assert trained >= {
        ((1, 4, 5), ("a1", "a2", "a3", "a4")),
        ((1, 2, 4, 5), ("a1", "a2", "a3")),
        ((1, 3, 4, 5), ("a1", "a4")),
        ((1, 2, 4, 5, 6), ("a1", "a2")),
    }
    rows = model.describe().set_index("missing columns")["rows"][:-1]
    assert rows.to_dict() == {"": 3, "a4": 4, "a2, a3": 4, "a3, a4": 5}
    assert not any(X.isna().any(axis=None) for _, X in calls)


def test_a_row_is_voted_on_by_the_granules_that_cover_it():
    X, y = paper_table()
    model = GranularClassifier(random_state=0).fit(pd.concat([X] * 5), y * 5)
    X.loc[7] = [np.nan, 1, 2, 3]
    voters = [set(np.compress(row, model.members_)) for row in model.member_weights(X) > 0]
    assert voters[0] == {"complete", "without a4", "without a2, a3", "without a3, a4"}
    assert voters[1] == {"without a4", "without a3, a4"}
    assert voters[2] == {"without a2, a3"}
    assert voters[6] == {"fallback"}


@pytest.mark.parametrize(("n_rows", "on_complete_rows"), [(200, True), (40, False)])
def test_weight_is_accuracy_times_rows_times_what_is_not_lost(n_rows, on_complete_rows):
    X, y = holey(n_rows)
    table = GranularClassifier(delta=0.3, random_state=0).fit(X, y).describe()[:-1]
    rows = X.notna().all(axis=1) | (not on_complete_rows)
    lost = [
        tolerance_information(X.loc[rows, names.replace(",", "").split()], y[rows], 0.3)
        for names in table["missing columns"]
    ]
    np.testing.assert_allclose(table["information"], lost)
    weight = table["selection accuracy"] * table["rows"] * np.exp(-np.array(lost))
    np.testing.assert_allclose(table["weight"], weight / weight.sum())


def test_accuracy_is_taken_on_rows_that_the_member_did_not_see():
    X, y = holey(400, share=0.05)
    y = np.random.default_rng(1).permutation(y)
    model = GranularClassifier(DecisionTreeClassifier(), max_granules=3, random_state=0).fit(X, y)
    assert model.describe()["selection accuracy"].max() < 0.65


@pytest.mark.parametrize("fallback_weight", [0, 0.5])
def test_the_vote_is_the_weighted_mean_and_each_member_is_asked_once(fallback_weight):
    X, y = holey()
    model, calls = spied(X, y, fallback_weight=fallback_weight, max_granules=5)
    calls.clear()
    proba, weights = model.predict_proba(X), model.member_weights(X)
    assert len(calls) == 6
    widths = [4 - len(names.split()) for names in model.describe()["missing columns"]]
    np.testing.assert_allclose(proba[:, 1], weights @ widths / 10)
    uncovered = X.isna().sum(axis=1) > 1
    np.testing.assert_allclose(weights[:, -1], np.where(uncovered, 1, fallback_weight))


def test_a_granule_of_one_class_votes_for_it_but_is_not_certain():
    X, y = holey(80, share=0)
    X["a"] = X["a"][:20:2]
    model = GranularClassifier(SVC(), random_state=0).fit(X, y)
    complete = model.describe().iloc[0]
    assert complete["rows"] == 10
    assert 0.9 < complete["selection accuracy"] < 1
    assert model.score(X, y) > 0.9


def test_a_tiny_granule_does_not_decide_alone():
    X, y = holey(share=0)
    X.loc[6:, "a"] = X.loc[:5, "b"] = np.nan
    model = GranularClassifier(random_state=0).fit(X, y)
    assert model.members_ == ["without a", "without b", "fallback"]
    np.testing.assert_allclose(model.member_weights(X[5:7]), [[0, 6 / 30, 24 / 30], [1, 0, 0]])


def test_hard_votes_weigh_labels():
    X, y = holey()
    assert (spied(X, y, voting="hard")[0].predict_proba(X) == [1, 0]).all()


def test_max_granules_keeps_the_complete_pattern_and_the_most_frequent():
    X, y = holey(60, share=0)
    X.loc[2:6, ["a", "b", "c"]] = X.loc[7:16, "a"] = X.loc[17:31, "b"] = X.loc[32:] = np.nan
    model = GranularClassifier(max_granules=3, random_state=0).fit(X, y)
    assert model.members_ == ["complete", "without b", "without a", "fallback"]
    assert model.facts()["Granules"].startswith("3 of 5 patterns")
    assert model.set_params(max_granules=None).fit(X, y).members_[3] == "without a, b, c"
    assert model.set_params(max_granules=0).fit(X, y).members_ == ["fallback"]


AWKWARD = {
    "no missing cell": lambda X: X,
    "no complete row": lambda X: X.mask(np.arange(len(X))[:, None] // 2 % 4 == np.arange(4)),
    "an empty row": lambda X: X.mask(np.tile(X.index == 3, (4, 1)).T),
    "an empty column": lambda X: X.assign(a=np.nan),
    "one complete row": lambda X: X.assign(a=X["a"][:1]),
}
MEMBERS = [None, SVC(), KNeighborsClassifier(), make_pipeline(StandardScaler(), SVC())]


@pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
@pytest.mark.parametrize("member", MEMBERS, ids=["networks", "svm", "neighbours", "pipeline"])
@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
def test_awkward_tables_train_and_meet_new_patterns(spoil, member, tmp_path):
    X, y = holey(80, share=0)
    model = GranularClassifier(member, random_state=0).fit(spoil(X), y)
    new, truth = holey(100, share=0.2, seed=1)
    new.loc[0] = np.nan
    assert model.score(new, truth) > 0.8
    save(model, tmp_path / "model")
    np.testing.assert_allclose(
        load(tmp_path / "model").predict_proba(new), model.predict_proba(new)
    )


def test_a_granule_too_small_for_its_member_is_left_out_with_a_note():
    X, y = holey(40, share=0)
    X.loc[2:, "a"] = np.nan
    with pytest.warns(ImpanelWarning, match="Granules left out: 1. 'complete' failed"):
        model = GranularClassifier(LinearDiscriminantAnalysis(), random_state=0).fit(X, y)
    assert model.members_ == ["without a", "fallback"]
    assert list(model.failures_) == ["complete"]


def test_a_pipeline_may_pick_its_columns_by_name():
    X, y = mixed_table(missing=0.2)
    columns = make_column_transformer(
        (StandardScaler(), ["height", "income"]),
        (OneHotEncoder(handle_unknown="ignore"), ["colour", "size"]),
    )
    model = GranularClassifier(make_pipeline(columns, LogisticRegression()), random_state=0)
    assert model.fit(X, y).score(*mixed_table(seed=1, missing=0.2)) > 0.85
    assert len(model.members_) == 5


def test_a_sparse_matrix_has_the_granules_of_its_dense_twin():
    X, y = holey()
    model = GranularClassifier(LogisticRegression(), random_state=0)
    expected = model.fit(X.to_numpy(), y).describe()[["member", "rows", "information"]]
    stored = sparse.csr_array(X.to_numpy())
    pd.testing.assert_frame_equal(model.fit(stored, y).describe()[expected.columns], expected)
    assert model.score(stored, y) > 0.85


@pytest.mark.parametrize(
    "setting",
    [
        {"max_granules": -1},
        {"max_granules": 2.5},
        {"fallback_weight": 2},
        {"voting": "loud"},
        {"delta": 3},
        {"estimator": SVC},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        GranularClassifier(**setting).fit(*holey())


def test_a_member_that_cannot_train_at_all_is_an_error():
    with pytest.raises(InputError, match="cannot train on this table.*ValueError"):
        GranularClassifier(make_pipeline(StandardScaler(), SVC())).fit(*mixed_table())


def test_the_commands_list_the_granules_and_name_the_voters(run, tmp_path):
    X, y = mixed_table(missing=0.2)
    table, model = tmp_path / "table.csv", tmp_path / "model"
    X.join(y).to_csv(table, index=False)
    fitted = run(
        "fit", table, "--target", "answer", "--method", "ntmiseca", "-o", model, "--jobs", 1
    )
    assert fitted.status == 0
    members = json.loads(run("show", model, "--json").out)["members"]
    assert {"missing columns", "rows", "selection accuracy", "information"} < set(members[0])
    assert {m["missing columns"] for m in members} == {"", "height", "colour", "height, colour"}
    voters = pd.read_csv(io.StringIO(run("predict", model, table, "--explain").out))["voters"]
    assert voters.str.contains("complete").tolist() == X.notna().all(axis=1).tolist()


@needs_data
@pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
def test_the_preset_on_a_table_with_hundreds_of_patterns():
    X, y = real_table("horse-colic.csv")
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    assert cross_val_score(ntmiseca(random_state=0), X, y, cv=folds).mean() > 0.8
