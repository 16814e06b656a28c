"""What a fit finds in a table without a flag: people, things, time order, leaks, identifiers."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table, needs_data, real_table
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier

from impanel import AutoClassifier, fit, read_table
from impanel.classifiers.auto.training import training_data
from impanel.errors import keeping_notes, percent
from impanel.evaluation import compare
from impanel.metrics.metric import AUC
from impanel.reports.findings import note_findings
from impanel.screening.screen import Roles, screened
from impanel.screening.ties import agreement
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
    def of_pairs(y):
        return agreement(y[:, None] - 0.5, np.arange(80) // 2)

    assert of_pairs(np.arange(80) // 2 % 2) == pytest.approx((1, 40**0.5))
    assert of_pairs(np.arange(80) % 2)[0] == pytest.approx(-1)
    # Of 40 pairs, 36 agree and 4 differ.
    assert of_pairs(np.r_[np.arange(72) // 2 % 2, np.arange(8) % 2])[0] == pytest.approx(0.8)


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
        ("番号", lambda i: i * 7919 % 10_007),
        ("insured", word),
    ],
)
def test_a_key_whose_rows_share_a_label_is_the_group_and_no_feature(heading, spell):
    X, y, group = grouped_noise(heading, spell)
    data, notes = screen(X, y)
    assert data.table.schema.ignored_names == [heading]
    assert (data.dependence.groups == pd.factorize(group)[0]).all()
    assert "would list who has which label" in notes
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


def entities(n_rows=1_500, n_entities=40):
    """Each has its own traits and its own rate, and rows of both labels."""
    X, _, random = plain(n_rows)
    group = random.integers(n_entities, size=n_rows)
    X[["a", "b"]] = 0.3 * X[["a", "b"]] + random.normal(size=(n_entities, 2))[group]
    y = 2 * random.normal(size=n_entities)[group] + random.logistic(size=n_rows) > 0
    return X.assign(product=[word(i) for i in group]), y.astype(int)


def test_some_entities_are_held_out_whole_and_the_others_are_shuffled():
    data, _ = screen(*entities())
    assert data.found(Kind.ENTITIES).names == ["product"]
    is_new = data.dependence.new_entities >= 0
    for train, test in data.splits(4, 0):
        seen = np.isin(data.table.matrix[test, 3], data.table.matrix[train, 3])
        assert not seen[is_new[test]].any()
        assert seen[~is_new[test]].all()


def with_traits(size=5):
    """People who differ in every column, and whose labels are coin flips."""
    X, _, random = plain()
    group = np.arange(N) // size
    X = pd.DataFrame(0.05 * random.normal(size=(N, 5)) + random.normal(size=(N, 5))[group])
    return X.add_prefix("x"), random.integers(2, size=N)[group], group


def keeps_together(data, group):
    return all(not set(group[train]) & set(group[test]) for train, test in data.splits(4, 0))


@pytest.mark.parametrize("form", ["rec_S{:02}_{}", "{}-{}", "{1}/X{0}", "P{:03}{:02}"])
def test_a_person_inside_a_compound_id_is_the_group(form):
    X, y, group = with_traits(8)
    data, _ = screen(X.assign(take=[form.format(g, i % 8) for i, g in enumerate(group)]), y)
    assert data.found(Kind.PEOPLE).counts["values"] == 50
    assert data.table.schema.ignored_names == ["take"]
    assert keeps_together(data, group)


def test_a_file_for_each_person_is_the_group_through_the_path_and_the_frame(tmp_path):
    X, y, group = with_traits(16)
    for number, rows in X.assign(y=y).groupby(group):
        rows.to_csv(tmp_path / f"{number:02}.csv", index=False)
    table = read_table(tmp_path, target="y")
    data, _ = screen(table.drop(columns="y"), table["y"])
    assert data.found(Kind.FILES)
    assert keeps_together(data, group)
    estimate = fit(tmp_path, target="y", method="adacost", jobs=1).estimate_
    assert (estimate["split"], estimate["skill"]["significant"]) == ("groups", False)


@pytest.mark.parametrize("how", ["nearly equal in all", "equal in some"])
def test_rows_of_one_person_are_found_without_an_id(how):
    X, y, group = with_traits()
    if how == "equal in some":
        random = np.random.default_rng(1)
        X = plain()[0].assign(
            **{f"k{n}": random.integers(n, size=N)[group] for n in (7, 12, 30, 48)}
        )
    rows = np.random.default_rng(0).permutation(N)
    data, _ = screen(X.iloc[rows], y[rows])
    assert data.found(Kind.LINKED)
    assert pd.Series(data.dependence.groups).groupby(group[rows]).nunique().mean() < 1.2


@pytest.mark.parametrize("spelling", ["seconds", "digits", "year and month", "odd dates"])
def test_time_is_found_however_it_is_written_and_under_any_heading(spelling):
    X, y = drifting(900)
    days = pd.Series(pd.date_range("2021-01-01", periods=len(X)))
    odd = days.mask(np.arange(len(X)) % 17 == 0).mask(X.index == 500, pd.Timestamp("1900-01-01"))
    columns = {
        "seconds": {"q": (days - pd.Timestamp(0)).dt.total_seconds()},
        "digits": {"q": days.dt.strftime("%Y%m%d").astype(int)},
        "year and month": {"q": days.dt.year, "r": days.dt.month},
        "odd dates": {"q": odd},
    }[spelling]
    rows = np.random.default_rng(0).permutation(len(X))
    data, _ = screen(X.assign(**columns).iloc[rows], y[rows])
    assert data.found(Kind.TIME_ORDER).names == list(columns)


def test_later_rows_that_are_easier_and_rows_appended_to_a_sorted_file_are_no_time_order():
    X, _, random = plain(1_500)
    easier = np.linspace(0.3, 6, len(X)) * X["a"] + random.logistic(size=len(X)) > 0
    assert screen(X, easier)[0].dependence.is_independent
    region = np.r_[np.sort(random.integers(6, size=len(X) - 20)), random.integers(6, size=20)]
    y = 3 * (region % 2) - 1.5 + X["a"] + random.logistic(size=len(X)) > 0
    data, notes = screen(X.assign(region=[word(i) for i in region]), y)
    assert (data.dependence.kind, notes) == ("shuffled", "")


def test_an_identifier_that_predicts_is_left_out_but_the_verdict_gives_the_score_with_it():
    X, _, random = plain(4_000)
    keys = random.integers(600, size=(2, len(X)))
    y = 1.2 * random.normal(size=600)[keys].sum(axis=0) + random.logistic(size=len(X)) > 0
    data, _ = screen(X.assign(p=[*map(word, keys[0])], q=[*map(word, keys[1])]), y)
    assert data.table.schema.ignored_names == ["p", "q"]
    found = data.found(Kind.TELLS, Kind.TELLS_IF_KNOWN)
    assert sorted(found.names) == ["p", "q"]
    assert AUC.score(found.evidence["with"]) > 0.65


def test_a_dozen_managers_are_a_category_with_a_second_figure():
    X, _, random = plain()
    manager = random.integers(12, size=N)
    y = random.random(N) < np.where(manager % 2, 0.9, 0.1)
    estimate = fitted(X.assign(ManagerName=[word(i) for i in manager]), y).estimate_
    assert estimate["scores"]["panel"]["accuracy"] > 0.85
    assert estimate["alternatives"]["groups"]["scores"]["quick model"]["auc"] < 0.6
    assert "For a new 'ManagerName'" in estimate["verdict"]


@pytest.mark.parametrize("kind", ["six leaks", "flags", "a pair", "a difference", "a word"])
def test_the_figure_without_has_none_of_the_leaks(kind):
    X, y, random = plain(900)
    coin, billed, cause = random.integers(2, size=900), random.random(900), np.arange(900) % 4
    texts = [" ".join([*map(word, random.integers(60, size=7)), "refunded" * c]) for c in y]
    leaks = {
        "six leaks": {f"l{i}": y ^ (random.random(900) < 0.02) for i in range(6)},
        "flags": {f"f{i}": y * (cause == i) for i in range(4)},
        "a pair": {"p": coin, "q": coin ^ y},
        "a difference": {"billed": billed, "paid": billed - 0.05 * y},
        "a word": {"note": texts},
    }[kind]
    found = screen(X.assign(**leaks), y)[0].found(Kind.GIVEAWAY)
    assert found.names == list(leaks)
    assert AUC.score(found.evidence["without"]) == pytest.approx(roc_auc_score(y, X["a"]), abs=0.04)


def test_things_get_both_figures_with_the_cautious_one_first_and_are_learned():
    X, y = entities()
    model = fitted(X, y)
    estimate = model.estimate_
    assert estimate["split"] == "groups"
    assert estimate["verdict"].startswith("The model shows no skill for a new 'product'")
    known = estimate["alternatives"]["shuffled"]["scores"]["panel"]["accuracy"]
    assert known > 0.72
    assert f"that it has learned from, it is right on {percent(known, 1)}" in estimate["verdict"]
    assert model.score(X, y) > 0.72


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
    twice = np.arange(len(X)).repeat(2)
    data, _ = screen(
        (X.iloc[twice] + plain(1200)[0].to_numpy() / 9).assign(user_id=twice), y[twice]
    )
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
    X, y = mixed_table(300)
    data, notes = screen(X.drop(columns="size"), y)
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
    assert (estimate["split"], list(estimate["alternatives"])) == ("groups", ["shuffled", "with"])
    estimate = json.loads(run("fit", table, *quick, "--independent").out)["estimate"]
    assert (estimate["split"], list(estimate["alternatives"])) == ("shuffled", ["with"])


@needs_data
def test_a_few_large_clusters_get_a_second_figure_and_do_not_lead_the_verdict():
    X, y = real_table("glass.csv")
    X, _, y, _ = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=0)
    estimate = fitted(X, y).estimate_
    assert estimate["skill"]["significant"]
    assert "groups" in estimate["alternatives"]
