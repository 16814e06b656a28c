"""What a fit finds in a table without a flag: people, things, time order, leaks, identifiers."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

from impanel import AutoClassifier
from impanel.classifiers.auto.training import training_data
from impanel.errors import keeping_notes, percent
from impanel.evaluation import compare
from impanel.reports.findings import note_findings
from impanel.screening.keys import agreement_within
from impanel.screening.screen import Roles, screened
from impanel.table.dataset import Dataset
from impanel.table.findings import Kind
from impanel.table.splits import Dependence

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

N = 400
SYLLABLES = ["ka", "lo", "mi", "ren", "tu", "sha", "vor", "ne"]


def screen(X, y, dependence=None, **roles):
    """The screened data, and its notes as one text."""
    with keeping_notes() as notes, warnings.catch_warnings(action="ignore"):
        data = Dataset.of(X, y, dependence=dependence or Dependence())
        data = screened(data, Roles(reads_text=True, **roles))
        note_findings(data.findings)
    return data, " ".join(notes)


def left_out(X, y, **roles):
    return screen(X, y, **roles)[0].table.schema.ignored_names


def fitted(X, y, **settings):
    usual = {"time_budget": None, "portfolio": ["linear"], "cv": 3, "n_jobs": 1, "random_state": 0}
    return AutoClassifier(**usual | settings).fit(X, y)


def plain(n_rows=N, seed=0):
    """Independent rows with a fair signal."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    return X, (X["a"] + random.normal(size=n_rows) > 0.4).to_numpy(int), random


def word(number):
    return "".join(SYLLABLES[int(digit)] for digit in f"{number + 64:o}")


def grouped_noise(heading, spell, size=5):
    X, _, random = plain()
    group = random.permutation(N) // size
    X[heading] = [spell(i) for i in group.tolist()]
    return X, random.integers(2, size=N)[group], group


def drifting(n_rows=600):
    """The effect of a column turns round, while the classes' shares stay as they are."""
    X, _, random = plain(n_rows)
    effect = np.where(np.arange(n_rows) < 0.7 * n_rows, 3, -3)
    return X, (effect * X["a"] + X["b"] + random.normal(size=n_rows) > 0).to_numpy(int)


def test_agreement_within_groups_worked_by_hand():
    def agreement(y):
        return agreement_within(Dataset.of(np.zeros((80, 1)), y), np.arange(80) // 2)

    assert agreement(np.arange(80) // 2 % 2) == pytest.approx(1)
    assert agreement(np.arange(80) % 2) == 0
    # Of 40 pairs, 36 agree and 4 differ: a correlation of 0.8.
    assert agreement(np.r_[np.arange(72) // 2 % 2, np.arange(8) % 2]) == pytest.approx(0.64)


@pytest.mark.parametrize(
    ("heading", "spell"),
    [
        ("patient_id", lambda i: 1000 + 7 * i),
        ("PatientNbr", lambda i: i),
        ("subject", lambda i: f"S{i}"),
        ("x", lambda i: f"{word(i)}@example.org"),
        ("x", lambda i: f"+49 30 555{i:04}"),
        ("x", lambda i: f"(212) 555-{i:04}"),
        ("x", lambda i: f"DE89 3704 0044 0532 {i:04} 00"),
        ("owner", lambda i: f"{['Anna', 'Peter', 'Ines'][i % 3]} {word(i).title()}"),
        ("name", lambda i: f"{word(i)} {word(3 * i)}".title()),
        ("Surname", word),
        ("Account No.", lambda i: 40_000_000 + i),
    ],
)
def test_a_column_that_names_people_is_no_feature_and_groups_the_rows(heading, spell):
    X, y, group = grouped_noise(heading, spell)
    data, notes = screen(X, y)
    assert data.table.schema.ignored_names == [heading]
    assert (data.dependence.groups == pd.factorize(group)[0]).all()
    assert "they name people" in notes
    assert "held out together" in notes


def test_use_keeps_people_as_things_and_independent_only_overrules_the_split():
    X, y, group = grouped_noise("customer id", lambda i: f"C{i}")
    assert "--use 'customer id'" in screen(X, y)[1]
    assert screen(X, y, use=["customer id"])[0].found(Kind.ENTITIES).names == ["customer id"]
    data, notes = screen(X, y, independent=True)
    assert data.dependence.is_independent
    assert "held out" not in notes
    assert data.table.schema.ignored_names == ["customer id"]
    assert (data.dependence.people(N) == pd.factorize(group)[0]).all()


def test_counts_codes_and_kinds_are_neither_people_nor_things():
    X, y, random = plain()
    X = X.assign(
        number_inpatient=random.poisson(2 + 3 * y),
        discharge_disposition_id=np.minimum(random.geometric(0.4, N) + 3 * y, 25),
        months_as_customer=random.integers(200, size=N) + 60 * y,
        email=random.choice(["yes", "no"], N),
        address=random.integers(30, size=N),
        subject=random.choice([word(i) for i in range(12)], N),
        country=[word(i) for i in random.integers(30, size=N) + 12 * y],
    )
    data, notes = screen(X, y)
    assert (notes, data.found(Kind.ENTITIES), data.dependence.kind) == ("", None, "shuffled")


@pytest.mark.parametrize("spell", [lambda i: i * 7919 % 10_007, lambda i: (i * 37 % 101) / 7, word])
def test_a_key_of_any_shape_is_found_by_how_its_rows_agree(spell):
    data, _ = screen(*grouped_noise("x7", spell)[:2])
    assert data.found(Kind.ENTITIES).names == ["x7"]
    is_new = data.dependence.new_entities >= 0
    for train, test in data.splits(4, 0):
        seen = np.isin(data.table.matrix[test, 3], data.table.matrix[train, 3])
        assert not seen[is_new[test]].any()
        assert seen[~is_new[test]].mean() > 0.9


def test_things_get_both_figures_with_the_cautious_one_first_and_are_learned():
    X, y, _ = grouped_noise("product", word)
    model = fitted(X, y)
    estimate = model.estimate_
    assert estimate["split"] == "groups"
    assert estimate["verdict"].startswith("The model shows no skill for a new 'product'")
    known = estimate["alternatives"]["shuffled"]["scores"]["panel"]["accuracy"]
    assert known > 0.85
    assert f"that it has learned from, it is right on {percent(known, 1)}" in estimate["verdict"]
    assert model.score(X, y) > 0.95


def test_people_show_no_skill_unless_the_user_overrules_the_split():
    X, y, group = grouped_noise("email", lambda i: f"{word(i)}@example.org")
    X[["a", "b", "c"]] = 0.05 * X[["a", "b", "c"]] + X[["a", "b", "c"]].to_numpy()[group]
    settings = {"portfolio": ["forest"]}
    estimate = fitted(X, y, **settings).estimate_
    assert (estimate["split"], estimate["skill"]["significant"]) == ("groups", False)
    assert estimate["alternatives"]["shuffled"]["scores"]["quick model"]["auc"] > 0.65
    for overruled in ({"independent": True}, {"cv": KFold(3)}):
        estimate = fitted(X, y, **settings, **overruled).estimate_
        assert (estimate["split"], estimate["skill"]["significant"]) == ("shuffled", True)


def test_the_files_order_is_followed_as_if_it_had_been_given():
    X, y = drifting()
    found, given = fitted(X, y).estimate_, fitted(X, y, cv="time").estimate_
    assert (found["split"], found["scores"]) == ("time", given["scores"])
    assert "on later rows" in found["verdict"]
    assert list(found["alternatives"]) == ["shuffled"]


def test_a_date_orders_a_shuffled_file_unless_it_is_a_birthday():
    X, y = drifting()
    X["sold on"] = pd.date_range("2024-01-01", periods=len(X))
    X.loc[5, "sold on"] = None
    rows = np.random.default_rng(0).permutation(len(X))
    data, notes = screen(X.iloc[rows], y[rows])
    assert "change along 'sold on'" in notes
    assert rows[np.argsort(data.dependence.times)].tolist() == [5, *range(5), *range(6, len(X))]
    X = X.rename(columns={"sold on": "date_of_birth"})
    assert screen(X.iloc[rows], y[rows])[0].dependence.is_independent


def test_people_and_time_are_both_respected_where_later_people_are_new():
    X, y = drifting()
    data, _ = screen(X.assign(user_id=np.arange(len(X)) // 2), y)
    assert data.dependence.groups is not None
    assert data.dependence.times is not None
    data, _ = screen(X.assign(user_id=np.arange(len(X)) % 50), y)  # who say nothing of the label
    assert (data.dependence.groups, data.dependence.kind) == (None, "time")


@pytest.mark.parametrize("by", ["nothing", "label", "half by label", "batches", "a column"])
def test_a_sorted_file_is_not_in_time_order(by):
    X, y, _ = plain(1200)
    position = np.arange(len(y))
    keys = {
        "nothing": position,
        "label": y,
        "half by label": np.where(position < 600, y, 2),
        "batches": position // 200 * 2 + y,
        "a column": X["a"].to_numpy(),
    }
    rows = np.argsort(keys[by], kind="stable")
    data, notes = screen(X.iloc[rows], y[rows])
    assert (data.dependence.kind, notes) == ("shuffled", "")


@pytest.mark.parametrize("part", [0.9, 0.4])
def test_a_column_that_is_filled_in_afterwards_is_left_out(part):
    X, y, random = plain()
    X["paid out"] = np.where((y == 1) & (random.random(N) < part), random.random(N), np.nan)
    X["optional"] = np.where(random.random(N) < 0.3 + 0.3 * y, random.random(N), np.nan)
    data, notes = screen(X, y)
    assert data.table.schema.ignored_names == ["paid out"]
    assert "--use 'paid out'" in notes
    assert screen(X, y, use="paid out")[0].found(Kind.GIVEAWAY, Kind.PARTIAL_GIVEAWAY).names == [
        "paid out"
    ]


def test_attributes_that_only_some_classes_have_are_kept():
    X, _, random = plain()
    y = np.arange(N) % 3
    for i in range(6):
        X[f"size {i}"] = np.where((y == i % 3) & (random.random(N) < 0.7), random.random(N), np.nan)
    assert left_out(X, y) == []


@pytest.mark.parametrize(("part", "says"), [(1, "nearly decides"), (0.5, "gives many labels away")])
def test_the_verdict_gives_the_score_without_a_column_that_decides(part, says):
    X, y, random = plain()
    X["refund sum"] = np.where((y == 1) & (random.random(N) < part), random.uniform(5, 9, N), 0)
    estimate = fitted(X, y).estimate_
    without = estimate["alternatives"]["without"]["scores"]["quick model"]["accuracy"]
    assert 0.6 < without < 0.78
    assert f"But 'refund sum' alone {says}" in estimate["verdict"]
    assert f"right on {without:.1%}" in estimate["verdict"]
    assert "--drop 'refund sum'" in estimate["verdict"]


def test_an_ordinary_table_gets_no_note_and_no_second_figure():
    data, notes = screen(*mixed_table(300))
    assert (notes, data.findings) == ("", ())


def test_what_looks_like_an_identifier_is_kept_if_it_predicts():
    X, y, random = plain(150)
    number = random.permutation(150)
    telling = {
        "risk_index": (X["a"] * 10_000).astype(int) + 50_000,
        "rank": X["a"].rank().astype(int),
        "name": [f"Zeta {['saw', 'jeans'][c]} {i}" for c, i in zip(y, number, strict=True)],
        "mood": ["".join([*random.choice(list("🌵🚲🎲🧭🪁🍋"), 5), "😡😍"[c]]) for c in y],
        "sku_id": [f"{'AB'[c]}-{i}" for c, i in zip(y, number, strict=True)],
    }
    X = X.assign(**telling)
    assert left_out(X, y) == []
    assert "add --drop sku_id" in screen(X, y)[1]
    assert left_out(X, random.permutation(y)) == list(telling)


def test_row_numbers_are_left_out_although_a_sorted_file_lets_them_predict():
    X, y, random = plain(150)
    X = X.assign(nr=np.arange(150), ticket=[f"TK{i:04}" for i in range(150)])
    assert left_out(X, np.sort(y)) == ["nr", "ticket"]
    rows = random.permutation(150)
    assert left_out(X[["a", "nr"]].rename(columns={"nr": "Id"}).iloc[rows], np.sort(y)[rows]) == [
        "Id"
    ]


@pytest.mark.parametrize("heading", ["surname", "x7"])
def test_compare_holds_out_the_groups_that_it_finds(heading):
    X, y, group = grouped_noise(heading, word)
    X[["a", "b", "c"]] = 0.05 * X[["a", "b", "c"]] + X[["a", "b", "c"]].to_numpy()[group]

    def accuracy(**settings):
        return compare([KNeighborsClassifier(3)], X, y, screen=True, **settings).means().iloc[0, 0]

    assert accuracy() < 0.65
    assert accuracy(independent=True) > 0.75


def test_compare_follows_the_order_that_it_finds():
    X, y = drifting()
    found, given = (compare(["naive-bayes"], X, y, **how) for how in ({}, {"order": "rows"}))
    assert found.scores["accuracy"].tolist() == given.scores["accuracy"].tolist()
    assert "folds in order" in found.to_json()


@pytest.mark.parametrize("dated", [False, True])
def test_a_table_in_time_order_that_must_be_sampled_keeps_its_newest_rows(dated):
    X, y = drifting(8_000)
    rows = np.arange(len(X))
    if dated:
        X["day"] = pd.date_range("2020-01-01", periods=len(X), freq="h")
        rows = np.random.default_rng(0).permutation(rows)
    model = AutoClassifier(time_budget=0.01, random_state=0)
    data = training_data(model, X.iloc[rows], y[rows], None, Dependence())
    assert sorted(rows[data.rows]) == list(range(6_000, 8_000))
    assert data.dependence.kind == "time"


@pytest.mark.parametrize("method", ["auto", "adacost"])
def test_the_command_names_its_split_and_independent_overrules_it(run, tmp_path, method):
    X, y, _ = grouped_noise("patient", lambda i: f"P{i}")
    X.assign(y=y).to_csv(table := tmp_path / "visits.csv", index=False)
    quick = ["--target", "y", "--method", method, "--time", 0.01, "--jobs", 1, "--json"]
    estimate = json.loads(run("fit", table, *quick).out)["estimate"]
    assert (estimate["split"], list(estimate["alternatives"])) == ("groups", ["shuffled"])
    estimate = json.loads(run("fit", table, *quick, "--independent").out)["estimate"]
    assert (estimate["split"], estimate["alternatives"]) == ("shuffled", {})
