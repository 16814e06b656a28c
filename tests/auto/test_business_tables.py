"""Text, many categories, groups and time, and the user's own members."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import estimate_of_fit, mixed_table
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, fbeta_score, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from impanel import AutoClassifier, SelectiveClassifier, load, save
from impanel.encoding.categories import Cross
from impanel.encoding.encoder import Encoder
from impanel.encoding.sparse_logistic import fit_sparse_logistic
from impanel.encoding.step import Encoding
from impanel.encoding.text import NGrams
from impanel.errors import ImpanelWarning, InputError
from impanel.members.linear import logistic_regression
from impanel.members.trees import Forest
from impanel.reports.findings import note_findings
from impanel.screening.screen import Roles, screened
from impanel.table.dataset import Dataset
from impanel.table.dependence import with_copies_together
from impanel.table.spellings import digest
from impanel.table.splits import Dependence

ENGLISH = "the parcel order came today and it was very quite rather box shop again".split()  # noqa: SIM905
SCRIPTS = {
    "latin": (ENGLISH, ["broken", "lovely"], " "),
    "chinese": (list("我们今天收到了这个包裹商店再次非常"), ["损坏", "满意"], ""),
    "thai": (["วันนี้", "พัสดุ", "ร้าน", "กล่อง", "มาก", "ได้รับ", "อีก", "สั่ง"], ["เสียหาย", "พอใจ"], ""),
}


def auto(**settings):
    usual = {"time_budget": None, "portfolio": ["linear"], "cv": 3, "n_jobs": 1, "random_state": 0}
    return AutoClassifier(**usual | settings)


def reviews(n_rows, script="latin", seed=0):
    filler, telling, space = SCRIPTS[script]
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n_rows)
    rows = [random.permutation([*random.choice(filler, 7), telling[label]]) for label in y]
    return pd.DataFrame({"review": list(map(space.join, rows))}), y


def read_as_text(X, y, **roles):
    with warnings.catch_warnings(action="ignore"):
        return screened(Dataset.of(X, y), Roles(reads_text=True, **roles))


def notes_of(X, y, **given):
    with warnings.catch_warnings(record=True, action="always") as caught:
        note_findings(screened(Dataset.of(X, y, **given), Roles(reads_text=True)).findings)
    return " ".join(str(one.message) for one in caught)


@pytest.mark.parametrize(
    ("script", "family"), [("latin", "lightgbm"), ("chinese", "linear"), ("thai", "linear")]
)
def test_free_text_is_learned_saved_and_read_row_by_row(script, family, tmp_path):
    model = auto(portfolio=[family]).fit(*reviews(200, script))
    X, y = reviews(50, script, seed=1)
    assert [*model.schema_.kinds.values()] == ["text"]
    assert model.score(X, y) > 0.95
    save(model, tmp_path / "model")
    X.iloc[:2, 0] = [None, "???"]
    alone = [load(tmp_path / "model").predict_proba(X[i : i + 1])[0] for i in range(4)]
    np.testing.assert_allclose(alone, model.predict_proba(X)[:4])


@pytest.mark.parametrize(("analyzer", "lengths"), [("word", (1, 2)), ("char_wb", (1, 4))])
def test_ngrams_of_a_fold_are_scikit_learns_of_its_training_rows_alone(analyzer, lengths):
    X, y = reviews(60)
    X.iloc[40:, 0] += " unseen words"
    data = read_as_text(X, y)
    step = NGrams.fit(data.take(np.arange(40)), 0, analyzer)
    settings = {"sublinear_tf": True, "smooth_idf": False, "min_df": 2, "ngram_range": lengths}
    peer = TfidfVectorizer(analyzer=analyzer, **settings).fit(X["review"][:40])
    places = {digest(term, data.table.schema.salt): i for term, i in peer.vocabulary_.items()}
    assert set(step.vocabulary) == set(places)
    expected = peer.transform(X["review"])[:, [places[term] for term in step.vocabulary]]
    np.testing.assert_allclose(step.transform(data.table).toarray(), expected.toarray())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_sparse_regression_reaches_scikit_learns_optimum(n_classes):
    random = np.random.default_rng(0)
    X = (random.random((500, 40)) < 0.15).astype(float)
    y = (X @ random.normal(size=(40, n_classes)) + random.gumbel(size=(500, n_classes))).argmax(1)
    settings = {"strength": 0.5, "n_epochs": 100, "seed": 0}
    weights, _ = fit_sparse_logistic(sparse.csr_array(X), y, n_classes, None, **settings)
    np.testing.assert_allclose(weights.T, logistic_regression(C=0.5).fit(X, y).coef_, atol=0.06)


def test_random_words_give_the_trees_no_column():
    X, y = mixed_table(200)
    data = read_as_text(X.assign(words=reviews(200, seed=5)[0]["review"]), y)
    assert [one.name for one in data.table.schema if one.is_text] == ["words"]
    plain = Encoder.fit_transform(Dataset.of(X, y), Encoding())[1]
    np.testing.assert_array_equal(Encoder.fit_transform(data, Encoding())[1], plain)


def test_each_kind_of_string_is_told_apart_and_the_guess_can_be_overruled():
    random, (X, y) = np.random.default_rng(0), reviews(200)
    X = X.assign(
        job=[f"{ENGLISH[i % 14]} {ENGLISH[i // 14 % 14]}" for i in random.geometric(0.12, 200)],
        ticket=[f"TK-{i:05}-ab" for i in random.permutation(200)],
        mail=[f"{a}.{b}@{c}.org" for a, b, c in random.choice(ENGLISH, (200, 3))],
        name=[" ".join(row).title() for row in random.choice(ENGLISH, (200, 3))],
        dose=random.permutation(200) + 1,
    )
    schema = read_as_text(X, y).table.schema
    assert [*schema.kinds.values()] == [
        "text",
        "category",
        "ignored",
        "ignored",
        "ignored",
        "ignored",
    ]
    assert [one.name for one in schema if one.is_text] == ["review", "job"]
    schema = read_as_text(X, y, text=["ticket"], use="dose").table.schema
    assert [*schema.kinds.values()] == ["text", "category", "text", "ignored", "ignored", "number"]
    with pytest.raises(InputError, match="no column 'dos' for use. Did you mean 'dose'"):
        read_as_text(X, y, use=["dos"])


def test_the_default_learns_a_label_that_only_two_large_categories_tell_together():
    random = np.random.default_rng(0)
    shop, product = random.integers(40, size=(2, 6_000))
    y = random.integers(2, size=(40, 40))[shop, product]
    X = pd.DataFrame({"shop": shop, "product": product}).map("k{}".format)
    model = AutoClassifier(time_budget=None, portfolio=["lightgbm"], cv=2, random_state=0)
    model.set_params(independent=True, keep_rows=True, n_jobs=1).fit(X[:5_000], y[:5_000])
    assert any("crosses" in name for name in model.members_)
    assert model.score(X[5_000:], y[5_000:]) > 0.85


def test_a_cross_worked_by_hand():
    X = pd.DataFrame({"a": ["x", "y", None, "y"], "b": ["u", "v", "u", "u"]})
    cross = Cross(
        [0, 1], [3, 3], np.array([0, 4, 6]), np.array([[1.0], [2.0], [3.0]]), hashed=False
    )
    assert cross.transform(Dataset.of(X, [0, 1, 0, 1]).table).ravel().tolist() == [1, 2, 3, 0]


def test_the_telling_pair_of_categories_is_found_and_leaks_no_label():
    random = np.random.default_rng(0)
    codes = random.integers(12, size=(2000, 4))
    X = pd.DataFrame(codes, columns=list("abcd")).astype(str)
    telling = random.random((12, 12))[codes[:, 1], codes[:, 3]] > 0.5
    encoder, _ = Encoder.fit_transform(Dataset.of(X, telling), Encoding(crosses=True))
    assert encoder.steps[0].columns == [1, 3]
    noise, many = (
        random.integers(2, size=2000),
        pd.DataFrame({"id": random.integers(900, size=2000)}),
    )
    encoded = Encoder.fit_transform(Dataset.of(many.astype(str), noise), Encoding(crosses=True))[1]
    assert abs(np.corrcoef(encoded[:, 0], noise)[0, 1]) < 0.07


@pytest.mark.parametrize(
    "model",
    [auto(portfolio=["neighbors"]), SelectiveClassifier([KNeighborsClassifier(1)], random_state=0)],
    ids=["auto", "selective"],
)
def test_copies_of_noise_score_as_noise(model):
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(np.tile(random.normal(size=(200, 5)), (2, 1))), np.tile([0, 1], 200)
    assert estimate_of_fit(model, X, y, 0).scores()["panel"]["accuracy"] < 0.6


def test_rows_that_repeat_by_chance_are_not_tied_together():
    X = np.random.default_rng(0).integers(3, size=(600, 4))
    assert with_copies_together(Dataset.of(X, np.arange(600) % 2)).dependence.units is None
    stored = sparse.random_array((50, 30), density=0.3, rng=0).tocsr()[np.arange(100) % 50]
    units = with_copies_together(Dataset.of(stored, np.arange(100) % 2)).dependence.units
    assert (units[:50] == units[50:]).all()
    assert len(set(units)) == 50


@pytest.mark.parametrize("copies", [2, 3, 8])
def test_copies_of_a_text_are_tied_when_it_is_the_only_column(copies):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(ENGLISH, 9)) for _ in range(100)]
    X = pd.DataFrame({"message": texts + texts[:5] * (copies - 1)})
    units = with_copies_together(Dataset.of(X, np.arange(len(X)) % 2)).dependence.units
    assert list(units) == [*range(100), *list(range(5)) * (copies - 1)]


@pytest.mark.parametrize("seed", range(5))
def test_in_time_every_split_tests_later_rows_of_other_groups(seed):
    random = np.random.default_rng(seed)
    times, y = random.integers(40, size=300), random.integers(2, size=300)
    groups = (times + random.integers(3, size=300)) * 10 + random.integers(10, size=300)
    dependence = Dependence(groups, times)
    splits = [*dependence.splits(4, None, y, 0), *dependence.splits(0.2, None, y, 0)]
    assert len(splits) == 5
    for train, test in [*splits, *dependence.nested(y, np.zeros(300, int), 0)]:
        assert times[train].max() < times[test].min()
    assert not any(np.isin(groups[test], groups[train]).any() for train, test in splits)


def drifting(n_rows=600):
    """The label runs in spells, which the date tells only of rows between known ones."""
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(30) % 2).repeat(n_rows // 30)
    days = pd.date_range("2024-01-01", periods=n_rows)
    return pd.DataFrame({"clock": np.arange(n_rows) + random.random(n_rows), "day": days}), y


def test_time_order_takes_the_flattery_out_of_the_estimate():
    X, y = drifting()

    def accuracy(**settings):
        with warnings.catch_warnings(action="ignore"):
            model = auto(portfolio=["neighbors"], **settings).fit(X[["clock"]], y)
        return model.estimate_["scores"]["panel"]["accuracy"]

    assert accuracy(independent=True) > 0.9
    assert accuracy(cv="time") == accuracy() < 0.7


def test_notes_are_true():
    X, y = reviews(300)
    copies = np.append(np.arange(300), np.arange(80))
    assert not notes_of(X.iloc[copies], np.random.default_rng(1).integers(2, size=300)[copies])
    X, y = mixed_table(100)
    for huge in (2**60 + np.arange(100), 1e39 * np.linspace(1, 2, 100)):
        said = notes_of(X.assign(huge=huge), y)
        assert "too large to be told apart: 'huge'" in said
        assert "constant" not in said
    assert "have the class 'odd'" in notes_of(X, y.mask(y.index == 3, "odd"))


def test_the_commands_flags(run, tmp_path):
    X, y = reviews(120)
    X = X.assign(Who=np.arange(120) // 4, day=pd.date_range("2024-01-01", periods=120), y=y)
    X.assign(dose=np.arange(120)[::-1], code=[f"c{i}" for i in range(120)]).to_csv(
        table := tmp_path / "t.csv", index=False
    )

    def fitted(*flags):
        result = run("fit", table, "--target", "y", "--json", "--jobs", 1, *flags)
        return json.loads(result.out)

    shown = fitted("--time", 0.01, "--groups", "who", "--use", "dose", "--text", "code")
    assert shown["columns"] == {"review": "text", "day": "date", "dose": "number", "code": "text"}
    assert "group" in shown["estimate"]["method"]
    assert "later rows" in fitted("--time", 0.01, "--order", "day")["estimate"]["method"]
    shown = fitted("--method", "adacost", "--in-order")
    assert (shown["estimate"]["rows"], shown["columns"]["review"]) == (60, "ignored")


def test_own_members_are_tried_beside_the_families():
    X, y = mixed_table()
    piped = make_pipeline(FunctionTransformer(lambda table: table[["income"]]), GaussianNB())
    model = auto(portfolio=["bayes", ("mine", piped), LogisticRegression()]).fit(X, y)
    assert model.tried_ == ["mine", "LogisticRegression", "naive-bayes"]
    assert model.score(X, y) > 0.8


def test_a_scorer_of_labels_tunes_the_classes_and_one_of_probabilities_does_not():
    random = np.random.default_rng(0)
    late = random.random(1000) < 0.1
    X, y = random.normal(size=(1000, 2)) + late[:, None], np.where(late, "late", "paid")
    with pytest.warns(ImpanelWarning, match="no longer frequencies"):
        keen = auto(metric=make_scorer(fbeta_score, beta=3, pos_label="late")).fit(X, y)
    assert (keen.predict(X)[late] == "late").mean() > 0.6
    brier = make_scorer(
        brier_score_loss, response_method="predict_proba", greater_is_better=False, pos_label="late"
    )
    model = auto(metric=brier).fit(X, y)
    assert model.calibration_.class_weights is None
    on_training_rows = brier(model, X, y)
    assert model.estimate_["scores"]["panel"]["score"] == pytest.approx(on_training_rows, abs=0.005)
    with pytest.raises(InputError, match="scorer\\(model, X, y\\)"):
        auto(metric=fbeta_score).fit(X, y)


def test_progress_is_printed_and_a_notebook_shows_the_panel(capsys):
    model = auto(portfolio=[("<b>", GaussianNB())], verbose=1)
    assert "selection log loss" not in model._repr_html_()
    model.fit(*mixed_table())
    assert "1 members tried" in capsys.readouterr().out
    assert "<td>&lt;b&gt;</td>" in model._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("seed", range(3))
def test_a_forests_leaves_hold_the_class_shares_of_their_rows(seed):
    random = np.random.default_rng(seed)
    X, y, weight = random.normal(size=(80, 3)), random.integers(3, size=80), random.random(80) + 0.5
    whole = Forest(5, 1 + seed, random_state=seed).fit(X, y)
    np.testing.assert_allclose(whole.predict_proba(X), np.eye(3)[y])
    proba = Forest(1, 1 + seed, min_leaf=9, random_state=seed).fit(X, y, weight).predict_proba(X)
    leaves, leaf = np.unique(proba, axis=0, return_inverse=True)
    assert len(leaves) > 2
    for i, shares in enumerate(leaves):
        rows = leaf == i
        assert rows.sum() >= 9
        np.testing.assert_allclose(shares, np.average(np.eye(3)[y[rows]], 0, weight[rows]))
