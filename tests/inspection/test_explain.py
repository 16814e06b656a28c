import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import impanel
from impanel.errors import ImpanelWarning, InputError
from impanel.selection import All, KnoraU

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

X, Y = mixed_table(150, n_classes=3)
X["since"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(150) * 7 % 400, "D")
POOL = [LogisticRegression(), DecisionTreeClassifier(max_depth=4)]


def panel(pool=POOL, selector=None):
    return impanel.SelectiveClassifier(pool, selector or All(), cv=2, random_state=0)


def auto(**settings):
    return impanel.AutoClassifier(
        portfolio=["linear"], time_budget=None, cv=0.3, n_jobs=1, random_state=0, **settings
    )


def assert_adds_up(model, rows, **given):
    explanation = model.explain(rows, **given)
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert total == pytest.approx(model.predict_proba(rows), abs=1e-9)
    return explanation


@pytest.fixture(scope="module")
def model():
    return panel().fit(X, Y)


@pytest.mark.parametrize(
    "unfitted",
    [
        panel(selector=KnoraU()),
        impanel.GranularClassifier(LogisticRegression(), random_state=0),
        impanel.DampedAdaBoostClassifier(n_estimators=3, random_state=0),
        impanel.AdaCostClassifier(n_estimators=3, random_state=0),
        impanel.MinMaxClassifier(LogisticRegression(), n_features=3, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_classifier_explains_its_probabilities_and_checks_for_drift(unfitted):
    model = unfitted.fit(X, Y)
    explanation = assert_adds_up(model, X[X["colour"].isna()][:2])
    assert explanation.values.shape == (2, 7, 3)
    assert explanation.feature_names == list(X)
    found = model.drift(X.assign(income=100 * X["income"]))
    assert found["column"][0] == "income"
    assert found["drifted"][0]


def test_values_match_every_order_of_mixing_the_users_own_frames():
    names = ["height", "colour", "size", "since"]
    model, rows = (
        panel().fit(X[names], Y),
        X[names][:4].assign(colour=["mauve", "red", None, "blue"]),
    )
    expected = np.zeros((4, 3))
    for order in permutations(range(4)):
        walk = [rows[1:]]
        for j in order:
            walk.append(walk[-1].assign(**{names[j]: rows[names[j]][0]}))
        proba = model.predict_proba(pd.concat(walk)).reshape(5, 3, 3).mean(axis=1)
        expected[list(order)] += np.diff(proba, axis=0) / 24
    assert model.explain(rows[:1], background=rows[1:]).values[0] == pytest.approx(expected)


def test_a_rows_values_depend_on_the_seed_and_on_no_other_row(model):
    together = model.explain(X[:5]).values
    turned = model.explain(X[4::-1][X.columns[::-1]]).values[::-1]
    assert np.allclose(model.explain(X[3:4]).values[0], together[3], rtol=0, atol=1e-12)
    assert np.allclose(turned, together, rtol=0, atol=1e-12)
    assert not np.allclose(model.explain(X[:5], random_state=1).values, together)


def test_columns_that_are_left_out_or_unread_get_zero():
    stump = panel([DecisionTreeClassifier(max_depth=1)]).fit(X, Y)
    assert np.count_nonzero(stump.explain(X[:4]).importance()) == 1
    table = X.assign(same=1)[["same", *X]]
    explanation = assert_adds_up(auto().fit(table, Y), table[:2])
    assert explanation.importance().index[-1] == "same"
    assert not explanation.values[:, 0].any()


def test_the_callers_background_is_the_base_and_a_large_one_is_sampled(model):
    explanation = assert_adds_up(model, X[:1], background=X[10:15])
    assert explanation.base_values[0] == pytest.approx(model.predict_proba(X[10:15]).mean(axis=0))
    assert not model.explain(X[:1], background=X[:1]).values.any()
    with pytest.warns(ImpanelWarning, match="Drew 256 of the background's 300 rows"):
        assert_adds_up(model, X[:1], background=pd.concat([X, X]))


def test_the_kept_rows_are_few_typical_and_never_of_weight_zero():
    random = np.random.default_rng(0)
    table, y = random.normal(size=(2_000, 6)), random.random(2_000) < 0.25
    table[:500] += 100
    fitted = panel(POOL[:1]).fit(table, y, sample_weight=np.arange(2_000) >= 500)
    kept = fitted.record_.background.matrix
    assert len(kept) == 32
    assert np.abs(kept.mean(axis=0)).mean() < 0.09  # of rows drawn at random, 0.14


def test_a_saved_model_explains_alike_and_one_without_rows_asks_for_some(model, tmp_path):
    expected, path = model.explain(X[:2]).values, tmp_path / "model.impanel"
    impanel.save(model, path)
    assert impanel.load(path).explain(X[:2]).values == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(model)).explain(X[:2]).values == pytest.approx(expected)
    impanel.save(model, path, background=False)
    bare = impanel.load(path)
    with pytest.raises(InputError, match="background="):
        bare.explain(X[:2])
    assert_adds_up(bare, X[:2], background=X[:5])
    pd.testing.assert_frame_equal(bare.drift(X), model.drift(X))


def test_a_saved_member_that_reads_the_table_gets_the_kept_rows_back(tmp_path):
    nested = panel([panel()]).fit(X, Y)
    impanel.save(nested, tmp_path / "model.impanel")
    opened = assert_adds_up(impanel.load(tmp_path / "model.impanel"), X[:1])
    assert opened.values == pytest.approx(nested.explain(X[:1]).values)


def test_a_pipeline_gets_frames_of_the_users_own_types():
    table = pd.DataFrame({"grade": pd.Categorical([1, 2, 3] * 20), "note": ["so good", "bad"] * 30})
    y = (table["grade"] == 3) | (table["note"] == "bad")
    columns = make_column_transformer((OneHotEncoder(), ["grade"]), (CountVectorizer(), "note"))
    fitted = make_pipeline(columns, LogisticRegression()).fit(table, y)
    model = panel([FrozenEstimator(fitted)]).fit(table, y)
    new = pd.DataFrame({"grade": pd.Categorical([3]), "note": ["rather bad"]})
    assert (assert_adds_up(model, new).values[0, :, 1] > 0).all()


@pytest.mark.parametrize("member", [POOL[0], make_pipeline(POOL[0])])
def test_a_wide_sparse_table_is_explained_by_its_filled_columns(member):
    dense = np.random.default_rng(0).poisson(0.4, size=(80, 4)).astype(float)
    wide = sparse.hstack([sparse.csr_array((80, 3_000)), sparse.csr_array(dense)], format="csr")
    model = panel([member]).fit(wide, dense[:, 0] > dense[:, 1])
    values = assert_adds_up(model, wide[:3], background=wide[3:20]).values
    assert not values[:, :3_000].any()
    assert np.abs(values).sum(axis=(0, 2)).argmax() in (3_000, 3_001)
    assert_adds_up(model, wide[:1].toarray())


def test_text_names_the_words_that_mattered():
    random = np.random.default_rng(0)
    y, filler = random.integers(2, size=200), [f"thing{letter}"[::-1] for letter in "abcdefghijkl"]
    reviews = [" ".join([*random.choice(filler, 6), ["Awful!", "superb"][label]]) for label in y]
    table = pd.DataFrame({"review": reviews, "age": random.normal(size=200)})
    model = auto(text=["review"]).fit(table, y)
    rows = pd.concat([table[y == 0][:1], table[y == 1][:1], table[:1].assign(review=None)])
    explanation = assert_adds_up(model, rows)
    awful, superb, blank = (row["review"] for row in explanation.words)
    assert max(awful, key=lambda word: awful[word][0]) == "awful"
    assert max(superb, key=lambda word: superb[word][1]) == "superb"
    assert blank == {}
    assert explanation.importance().index[0] == "review"


def test_a_result_too_large_to_hold_is_refused_at_once(model, monkeypatch):
    monkeypatch.setattr("impanel.explanation.values.MAX_EXPLANATION_VALUES", 1_000)
    with pytest.raises(InputError, match="Explain fewer rows"):
        model.explain(X)


@pytest.mark.filterwarnings("ignore")
def test_shaps_plots_take_the_result(model):
    shap = pytest.importorskip("shap")
    from matplotlib import pyplot

    converted = model.explain(X[:4]).to_shap()
    axes = shap.plots.waterfall(converted[0, :, "yes"], show=False)
    assert any(X["colour"][0] in label.get_text() for label in axes.get_yticklabels())
    shap.plots.beeswarm(converted[:, :, 1], show=False)
    shap.plots.bar(converted[:, :, 1], show=False)
    shap.plots.scatter(converted[:, "income", 1], show=False)
    pyplot.close("all")
