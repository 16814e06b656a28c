"""The card that is printed is the model: by hand, in SQL and in the graph."""

import re
import sqlite3
from contextlib import closing
from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import impanel
from impanel import ScorecardClassifier
from impanel.classifiers import scorecard as rival
from impanel.errors import InputError
from impanel.scorecard.training import _best_runs

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

SHOP, DEBT = 'owner\'s "shop"; --', "=debt"
SHOPS = {"O'Neil": 1.5, 'the "Inn"': -1.5, "x'); DROP TABLE t; --": 0.7, "<b>": -0.7, "missing": 2}
LEVELS = ["low", "medium", "high"]


def loans(n_rows, seed):
    """Return a table, and the log odds that its labels follow."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            DEBT: random.normal(size=n_rows).round(1),
            SHOP: random.choice([*SHOPS, None], n_rows),
            "opened": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(999, size=n_rows), "h"),
            "owns": random.random(n_rows) < 0.5,
            "noise": random.normal(size=n_rows),
        }
    )
    X[DEBT] = X[DEBT].mask(random.random(n_rows) < 0.1)
    odds = X[DEBT].fillna(-2) + X[SHOP].map(SHOPS).fillna(0) + X["owns"]
    return X, (odds + (X["opened"] > "2023-01-20") - 1.5).to_numpy()


def labels(odds, classes=("no", "yes"), seed=0):
    noisy = odds + np.random.default_rng(seed + 99).logistic(size=len(odds))
    return np.array(classes)[np.digitize(noisy, [0] if len(classes) == 2 else [-1, 1])]


def card_of(X, y, weight=None, groups=None, **settings):
    model = ScorecardClassifier(cv=0.3, independent=True, random_state=0, **settings)
    return model.fit(X, y, weight, groups)


X, ODDS = loans(1500, 0)
NEW, NEW_ODDS = loans(1500, 1)
ODD_ROWS = NEW[:300].copy()
ODD_ROWS.loc[:5, SHOP], ODD_ROWS.loc[6:9, "opened"] = "never seen", pd.NaT
ODD_ROWS.loc[10:60, "opened"] = ODD_ROWS["opened"].dt.floor("D")


@pytest.fixture(scope="module")
def model():
    return card_of(X, labels(ODDS))


@pytest.fixture(scope="module")
def ordered():
    return card_of(X, labels(ODDS, LEVELS), levels=LEVELS)


def points_by_hand(lines, cell):
    """Read one column's lines as a person would."""
    if pd.isna(cell):
        return lines["missing"]
    if isinstance(cell, bool):
        return lines[str(cell).lower()]
    if isinstance(cell, str):
        named = [line for line in lines if f'"{cell}"' in line]
        (line,) = named or [line for line in lines if line.endswith("any other")]
        return lines[line]
    tests = {"up to": cell.__le__, "over": cell.__gt__, "before": cell.__lt__, "from": cell.__ge__}
    (line,) = (
        line
        for line in lines.keys() - {"missing"}
        if all(
            tests[word](type(cell)(end)) for word, end in re.findall(r"(\w[a-z ]+) ([-\d.]+)", line)
        )
    )
    return lines[line]


def total_by_hand(model, rows):
    by_column = model.points().set_index("range or categories").groupby("column")["points"]
    points = [[points_by_hand(own.to_dict(), x) for x in rows[name]] for name, own in by_column]
    return np.sum(points, axis=0)


def in_sqlite(sql, rows):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("t", database, index=False)
        return np.ravel(database.execute(f"SELECT {sql} FROM t").fetchall())


def test_the_printed_card_adds_up_to_the_probability(model):
    assert {DEBT, SHOP, "opened", "owns"} <= set(model.points()["column"])
    even = int(re.search(r"'yes' is 1 / \(1 \+ 2\^\(\((-?\d+) - total\) / 20", model.formula())[1])
    expected = 1 / (1 + 2 ** ((even - total_by_hand(model, ODD_ROWS)) / 20))
    np.testing.assert_allclose(model.predict_proba(ODD_ROWS)[:, 1], expected, rtol=1e-12)


def test_the_report_prints_the_card_and_text_stays_text(model):
    report = model.report()
    for _, line, points in model.points().to_numpy():
        assert re.search(rf"^{re.escape(line)} +\+?{points}$", report.to_text(), re.MULTILINE)
    assert model.formula() in report.to_text()
    assert report.to_dict()["points"] == model.points().to_dict("records")
    assert "&lt;b&gt;" in (page := report.to_html())
    assert "<b>" not in page


def test_an_ordered_card_adds_up_to_each_level_or_higher(ordered):
    totals, proba = total_by_hand(ordered, ODD_ROWS), ordered.predict_proba(ODD_ROWS)
    evens = map(int, re.findall(r"\(\((-?\d+) - total", ordered.formula()))
    medium_or_higher, high = (1 / (1 + 2 ** ((even - totals) / 20)) for even in evens)
    assert ordered.classes_.tolist() == ["high", "low", "medium"]
    np.testing.assert_allclose(proba.T, [high, 1 - medium_or_higher, medium_or_higher - high])
    assert np.abs(high - expit(NEW_ODDS[:300] - 1))[10:].mean() < 0.05


@pytest.mark.parametrize("as_text", [False, True], ids=["typed", "imported from CSV"])
def test_sql_gives_every_class_its_probability(model, ordered, as_text):
    rows = ODD_ROWS.astype(str).where(ODD_ROWS.notna(), "") if as_text else ODD_ROWS
    for one in (model, ordered):
        answers = [in_sqlite(one.to_sql(label), rows) for label in one.classes_]
        np.testing.assert_allclose(answers, one.predict_proba(ODD_ROWS).T, atol=1e-12)


def test_sql_knows_a_category_in_other_capitals(model):
    rows = ODD_ROWS.assign(**{SHOP: " o'NEIL "})
    np.testing.assert_allclose(in_sqlite(model.to_sql(), rows), model.predict_proba(rows)[:, 1])


def test_the_graph_answers_as_the_card(model, ordered):
    checking = pytest.importorskip("impanel.export.writing")
    for one in (model, ordered):
        proba = checking.run(impanel.to_onnx(one), checking.feed(one.schema_, ODD_ROWS))[1]
        np.testing.assert_allclose(proba, one.predict_proba(ODD_ROWS), atol=1e-12)


def test_probabilities_are_near_the_true_ones(model):
    assert np.abs(model.predict_proba(NEW)[:, 1] - expit(NEW_ODDS)).mean() < 0.055


def test_the_best_of_many_useless_columns_give_no_confidence():
    noise = np.random.default_rng(0).normal(size=(600, 150))
    card = card_of(noise[:100], np.arange(100) % 2)
    assert log_loss(np.arange(500) % 2, card.predict_proba(noise[100:])) < 0.73


def test_a_cell_that_training_lacked_counts_as_average(model):
    points = model.row_points(NEW[:1].assign(**{SHOP: "never seen", "opened": pd.NaT}))
    assert abs(points[SHOP].item()) <= 12
    assert points["opened"].item() == 0


def test_the_card_keeps_to_its_size_and_needs_only_its_columns():
    small = card_of(X, labels(ODDS), max_columns=2, max_lines=3)
    assert small.points().groupby("column").size().to_dict() == {DEBT: 3, SHOP: 3}
    np.testing.assert_array_equal(small.predict(NEW[[SHOP, DEBT]]), small.predict(NEW))


@cache
def steps_along_a_wave(direction=None):
    y = labels(ODDS - X[DEBT].fillna(0) + 2 * np.sin(3 * X[DEBT].fillna(0)))
    sweep = NEW.iloc[[0] * 99].assign(**{DEBT: np.linspace(-9, 9, 99)})
    card = card_of(X, y, monotonic_cst=direction and {DEBT: direction})
    return np.diff(card.predict_proba(sweep)[:, 1])


@pytest.mark.parametrize("direction", [1, -1])
def test_a_constraint_holds_against_the_rows(direction):
    free, bound = steps_along_a_wave() * direction, steps_along_a_wave(direction) * direction
    assert free.min() < 0 == bound.min() < bound.max()


def test_weights_set_the_odds():
    y = labels(ODDS)
    weighted = card_of(X, y, np.where(y == "yes", 4.0, 1.0))
    assert np.abs(weighted.predict_proba(NEW)[:, 1] - expit(NEW_ODDS + np.log(4))).mean() < 0.06


def test_many_rows_of_few_people_are_not_taken_for_evidence():
    random, people = np.random.default_rng(0), np.arange(1600) // 20
    traits, y = random.normal(size=(80, 4))[people], random.integers(2, size=80)[people]
    rows = pd.DataFrame(traits).assign(own=random.normal(size=1600))
    new = pd.DataFrame(random.normal(size=(500, 5)), columns=rows.columns)
    careless, careful = (
        log_loss(np.arange(500) % 2, card_of(rows, y, groups=one).predict_proba(new))
        for one in (None, people)
    )
    assert careful < 0.72 < 0.9 < careless


def test_a_category_of_few_people_is_neither_named_nor_given_points():
    rows, y = X.copy(), labels(ODDS)
    rows.loc[:2, SHOP], y[:3] = "Secret Clinic", "yes"
    model = card_of(rows, y)
    assert "Secret" not in model.points().to_csv() + model.to_sql()
    assert abs(model.row_points(rows[:1])[SHOP].item()) <= 12


def test_reasons_are_the_largest_points(model):
    reasons, points = impanel.predict(model, NEW[:20], reasons=2), model.row_points(NEW[:20])
    for reason, (_, own) in zip(reasons["reason_1"], points.iterrows(), strict=True):
        name = own.abs().idxmax()
        assert reason.startswith(f"{name} = ")
        assert reason.endswith(f"({own[name]:+d} points for yes)")


def test_the_verdict_says_what_is_given_up(monkeypatch):
    quick = impanel.AutoClassifier(portfolio=["lightgbm"], time_budget=None, cv=0.3, n_jobs=1)
    monkeypatch.setattr(rival, "AutoClassifier", lambda **_: quick.set_params(random_state=0))
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(3100, 2)), columns=["a", "b"])
    model = impanel.fit(rows, target=rows["a"] * rows["b"] > 0, method="scorecard")
    lost = re.search(r"the card gives up (0\.\d+) of AUC", model.estimate_["verdict"])[1]
    assert float(lost) > 0.4  # no sum of points can tell a product's sign


def test_the_table_and_the_sql_are_written_and_text_stays_text(model, run, tmp_path):
    impanel.save(model, saved := tmp_path / "model.impanel")
    for name in ("card.csv", "card.sql", "card.sql"):
        assert run("export", saved, "-o", tmp_path / name).status == 0
    table = pd.read_csv(tmp_path / "card.csv")
    assert table["points"].tolist() == model.points()["points"].tolist()
    assert table["formula"][0] == model.formula()
    assert f"'{DEBT}" in set(table["column"])
    assert (tmp_path / "card.sql").read_text().strip() == model.to_sql()
    impanel.save(impanel.AdaCostClassifier(n_estimators=1).fit(X[:99], labels(ODDS)[:99]), saved)
    assert "Only a scorecard" in run("export", saved, "-o", tmp_path / "other.sql").err


def test_unordered_classes_are_refused():
    with pytest.raises(InputError, match="'high', 'low', 'medium' have one.*--levels"):
        card_of(X, labels(ODDS, LEVELS))


@pytest.mark.parametrize("seed", range(5))
def test_the_best_runs_are_those_that_trying_all_finds(seed):
    values, weight = np.random.default_rng(seed).random((2, 7)) * [[2], [3]]

    def cost(starts):
        runs = [slice(*ends) for ends in pairwise([*starts, 7])]
        errors = (values[r] - np.average(values[r], weights=weight[r]) for r in runs)
        return np.concatenate([*errors]) ** 2 @ weight / 2 + 0.1 * len(runs)

    every = [[0, *cuts] for n in range(4) for cuts in combinations(range(1, 7), n)]
    assert _best_runs(values, weight, 4, 0.1).tolist() == min(every, key=cost)
