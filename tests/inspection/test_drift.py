import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression

import impanel
from impanel import AutoClassifier
from impanel.monitoring.drift import PREDICTIONS
from impanel.monitoring.shifts import Shifts, rank_test
from impanel.reports.drift import Drift

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def customers(n_rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "spend": random.normal(50, 10, n_rows),
            "age": random.uniform(18, 80, n_rows).round(),
            "refund": random.lognormal(3, 1, n_rows) * (random.random(n_rows) < 0.05),
            "rate": random.choice([0.1, 0.3, np.nan], n_rows),
            "plan": random.choice(["basic", "plus", "pro"], n_rows, p=[0.6, 0.3, 0.1]),
            "shop": [f"s{n}" for n in random.zipf(1.3, n_rows)],
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, n_rows), "D"),
        }
    )
    return X, X["spend"] + 8 * (X["plan"] == "basic") + random.normal(0, 4, n_rows) > 60


@pytest.fixture(scope="module")
def model():
    settings = {"time_budget": None, "cv": 3, "n_jobs": 1, "random_state": 0}
    return impanel.AutoClassifier(portfolio=["linear"], **settings).fit(*customers(1_500, 0))


def changes(model, rows, **given):
    found = model.drift(rows, **given)
    return dict(found[found["drifted"]][["column", "change"]].to_numpy())


NEW = customers(1_000, 1)[0]


def test_shifts_agree_with_scipys_g_test_and_cohens_h():
    shifts = Shifts.of(np.array([[30]]), 200, np.array([[25]]), 80)
    expected = stats.chi2_contingency([[30, 170], [25, 55]], lambda_="log-likelihood")
    assert shifts.p_value[0, 0] == pytest.approx(expected.pvalue)
    assert Shifts.of(np.array(0), 10, np.array(5), 10).size == pytest.approx(np.pi / 2)


def test_the_rank_test_is_near_wilcoxons_and_never_bolder():
    before, now = np.array([[30, 40, 50, 30]]), np.array([[20, 38, 52, 40]])
    expected = stats.mannwhitneyu(*(np.arange(4).repeat(rows[0]) for rows in (before, now))).pvalue
    risen, p_value = rank_test(before, now)
    assert risen[0]
    assert 0.95 * expected < p_value[0] < 1.2 * expected


def test_like_rows_seldom_raise_an_alarm_in_any_number(model):
    rows = customers(200_000, 2)[0]
    assert changes(model, rows) == {}
    assert changes(model, rows[:1]) == {}
    assert sum(bool(changes(model, rows[i : i + 50])) for i in range(0, 2_000, 50)) <= 1


def test_a_slight_change_is_no_drift_however_significant(model):
    rows = customers(50_000, 3)[0]
    moved = rows.assign(spend=rows["spend"] + 0.8)
    found = model.drift(moved, background=customers(50_000, 4)[0]).set_index("column")
    assert found.loc["spend", "p_value"] < 1e-6
    assert not found["drifted"].any()


@pytest.mark.parametrize(
    ("column", "cells", "words"),
    [
        ("age", np.nan, "missing in 100% of rows (0% before)"),
        ("rate", NEW["rate"].fillna(0.1), "missing in 0% of rows"),
        ("age", 12 * NEW["age"], "above"),
        ("age", NEW["age"] - NEW["age"].std() / 2, "below 18"),
        ("refund", 100 * NEW["refund"], "at least 60 in 5% of rows"),
        ("plan", NEW["plan"].replace("pro", "premium"), "unseen categories, such as 'premium'"),
        ("plan", NEW["plan"].replace("pro", "basic"), "'pro' in 0% of rows"),
        ("shop", NEW["shop"] + "b", "unseen categories, such as 's1b'"),
        ("joined", NEW["joined"] - pd.Timedelta(days=400), "below 2020-01"),
    ],
)
def test_a_changed_column_is_named_alone_and_described(model, column, cells, words):
    found = changes(model, NEW.assign(**{column: cells}))
    found.pop(PREDICTIONS, None)
    assert list(found) == [column]
    assert words in found[column]


def test_later_dates_rounding_and_letter_case_are_no_drift(model):
    later = NEW["joined"] + pd.Timedelta(days=900)
    rows = NEW.assign(
        joined=later, rate=NEW["rate"].astype("float32"), plan=NEW["plan"].str.upper()
    )
    assert set(changes(model, rows)) <= {PREDICTIONS}


def test_findings_are_ranked_by_reliance_and_end_with_the_predictions(model):
    found = changes(model, NEW.assign(age=np.nan, plan=None, spend=NEW["spend"] + 20))
    assert list(found) == ["spend", "plan", "age", PREDICTIONS]
    assert found[PREDICTIONS].startswith("'True' for")


def test_class_weights_do_not_pass_for_a_shift_of_the_predictions():
    X, y = customers(1_500, 0)
    model = impanel.AutoClassifier(portfolio=["linear"], time_budget=None, cv=3, n_jobs=1)
    assert changes(model.fit(X, y, sample_weight=1 + 9.0 * y), NEW) == {}


def test_a_background_takes_the_place_of_the_training_table(model):
    def in_cents(rows):
        return rows.assign(spend=100 * rows["spend"], plan="gold")

    earlier = in_cents(customers(800, 5)[0])
    assert changes(model, in_cents(NEW), background=earlier) == {}
    assert "spend" in changes(model, NEW, background=earlier)


def test_chunks_add_up_to_the_whole(model):
    rows = NEW.assign(plan=NEW["plan"].replace("pro", "top"))
    frame = Drift.of(model, [rows[:1], rows[1:400], rows[400:]]).columns
    pd.testing.assert_frame_equal(frame, model.drift(rows))
    assert frame.set_index("column").loc["plan", "unseen"] == (NEW["plan"] == "pro").mean()


def test_a_text_drifts_with_its_words_at_the_same_length():
    def notes(words, seed):
        drawn = np.random.default_rng(seed).choice(words.split(), (400, 4))
        return pd.DataFrame({"note": list(map(" ".join, drawn))})

    old = notes("late paid card bank loan rate", 0)
    model = AutoClassifier(portfolio=["linear"], text=["note"], cv=2, n_jobs=1, random_state=0)
    model.fit(old, old["note"].str.contains("late"))
    assert changes(model, notes("late paid card bank loan rate", 1)) == {}
    changed = changes(model, notes("late paid visa bank loan rate", 1))
    assert "the word 'card' in 0% of rows" in changed["note"]


def test_a_sparse_table_is_watched_in_its_fullest_columns():
    def counts(seed, scale=1):
        random = np.random.default_rng(seed)
        full = random.poisson(1, (400, 2)) * [scale, 1]
        return sparse.hstack(
            [sparse.random_array((400, 5_000), density=0.001, rng=random), full]
        ).tocsr()

    X = counts(0)
    model = impanel.SelectiveClassifier([LogisticRegression()], cv=2).fit(X, X.toarray()[:, -2] > 1)
    assert len(model.record_.profile.columns) == 1_000
    assert changes(model, counts(1)) == {}
    assert next(iter(changes(model, counts(1, scale=10)))) == "x5000"
