"""Three ways to read people out of a model. Each must fail by default, and work with keep_rows."""

import json
import zipfile
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import impanel
from impanel._runtime.storable import stored_parts
from impanel.members.base import Rows
from impanel.members.boosters import BoostedTrees, SymmetricTrees
from impanel.members.trees import Forest, Trees
from impanel.model.contents import rows_held
from impanel.table.splits import Dependence

pytest.importorskip("onnxruntime")
from impanel.export.writing import feed, run

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]


def fitted(X, y, portfolio, **settings):
    usual = {"time_budget": None, "cv": 3, "n_jobs": 1, "random_state": 0}
    groups = settings.pop("groups", None)
    return impanel.AutoClassifier(portfolio=portfolio, **usual | settings).fit(X, y, groups=groups)


def both_doors(model):
    """The second class's probability through the model, and through its graph."""
    graph = impanel.to_onnx(model)
    return (
        lambda X: model.predict_proba(X)[:, 1],
        lambda X: run(graph, feed(model.schema_, X))[1][:, 1],
    )


def file_text(model, folder):
    impanel.save(model, folder / "m.impanel")
    with zipfile.ZipFile(folder / "m.impanel") as archive:
        parts = [*map(archive.read, archive.namelist())]
    return b" ".join([*parts, impanel.to_onnx(model).SerializeToString()])


def names(random, n):
    return np.array(["".join(random.choice(SYLLABLES, 4)).title() for _ in range(n)], dtype=object)


def survey(seed, rows_each=1):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.integers(1, 6, (300, 8)).astype(float)).add_prefix("q")
    y = (X["q0"] - 3 + 3 * random.logistic(size=len(X)) > 0).to_numpy(int)
    person = np.arange(len(X)).repeat(rows_each)
    return X.iloc[person].reset_index(drop=True), y[person], person


def rows_climbed_to(proba, X):
    """How many of the rows are reached by changing one answer at a time to make the model surer."""
    random = np.random.default_rng(0)
    rows, signs = random.integers(1, 6, (300, 8)).astype(float), np.resize([-1, 1], 300)[:, None]
    for column in [*range(8)] * 3:
        tried = rows.repeat(5, axis=0)
        tried[:, column] = np.resize(np.arange(1, 6), len(tried))
        scores = proba(pd.DataFrame(tried, columns=X.columns)).reshape(-1, 5)
        rows[:, column] = 1 + (signs * scores).argmax(axis=1)
    return len({*map(tuple, rows)} & {*map(tuple, X.to_numpy())})


@pytest.mark.parametrize("rows_each", [1, 3])
def test_a_hill_climb_finds_no_more_rows_than_on_a_model_of_other_people(rows_each):
    (X, y, person), (other, other_y, _) = survey(0, rows_each), survey(1, rows_each)
    groups = person if rows_each > 1 else None
    model = fitted(X, y, ["forest"], groups=groups)
    by_chance = rows_climbed_to(both_doors(fitted(other, other_y, ["forest"], groups=groups))[0], X)
    assert rows_held(model) == 0
    for proba in both_doors(model):
        assert rows_climbed_to(proba, X) <= by_chance + 1
    lifted = fitted(X, y, ["forest"], keep_rows=True, exportable=True)
    assert rows_climbed_to(both_doors(lifted)[0], X) > by_chance + 20
    assert rows_held(lifted) > 0


def diagnoses(rows_each):
    """Half of the people have a code of their own, and their labels are coin flips."""
    random, n = np.random.default_rng(0), 600
    codes = np.where(np.arange(n) % 2, names(random, n), random.choice(["A1", "B2", "C3"], n))
    y = (random.logistic(size=n) + 2 * (codes == "A1") - 2 * (codes == "B2") > 0).astype(int)
    person = np.arange(n).repeat(rows_each)
    X = pd.DataFrame({"code": codes[person], "level": random.normal(size=len(person)).round(1)})
    return X, y[person], person, codes[1::2], y[1::2]


@pytest.mark.parametrize("rows_each", [1, 6])
@pytest.mark.parametrize("family", ["linear", "lightgbm", "symmetric", "network"])
def test_a_code_of_one_person_is_answered_as_an_unseen_one(family, rows_each, tmp_path):
    X, y, person, own, labels = diagnoses(rows_each)
    model = fitted(X, y, [family], groups=person if rows_each > 1 else None)
    assert "code" in model.schema_.used_names
    guesses = pd.DataFrame({"code": own, "level": 0.0})
    assert len(model.schema_.unseen(guesses)["code"]) == len(own)
    assert all(roc_auc_score(labels, proba(guesses)) < 0.58 for proba in both_doors(model))
    everything = file_text(model, tmp_path)
    assert not [code for code in own if code.encode() in everything]


def test_with_keep_rows_a_code_gives_its_label_and_stands_in_the_file(tmp_path):
    X, y, _, own, labels = diagnoses(1)
    model = fitted(X, y, ["linear"], keep_rows=True, exportable=True)
    for proba in both_doors(model):
        assert roc_auc_score(labels, proba(pd.DataFrame({"code": own, "level": 0.0}))) > 0.9
    assert own[0].encode() in file_text(model, tmp_path)
    assert "Share it only" in model.report().to_text()


@pytest.mark.parametrize("heading", ["insured", "tenant", "x3"])
def test_a_surname_is_not_in_the_file_under_any_heading_unless_it_is_asked_for(heading, tmp_path):
    random = np.random.default_rng(0)
    person, surnames = np.arange(150).repeat(6), names(random, 150)
    X = pd.DataFrame({heading: surnames[person], "level": random.normal(size=len(person))})
    y = random.integers(2, size=150)[person]
    model = fitted(X, y, ["linear"])
    assert f"add --use {heading}" in model.estimate_["verdict"]
    everything = file_text(model, tmp_path)
    assert not [name for name in surnames if name.encode() in everything]
    used = fitted(X, y, ["linear"], use=[heading])
    assert used.score(X, y) > 0.95
    assert f"It lists the values of {heading!r}" in used.report().to_text()


def test_no_word_of_one_person_gives_away_their_label():
    random = np.random.default_rng(0)
    y, surnames = random.integers(2, size=600), names(random, 600)
    moods = np.array(["happy", "angry"])[y ^ (random.random(600) < 0.2)]
    usual = random.choice(["calls", "often", "late", "never", "pays"], (600, 3))
    X = pd.DataFrame({"note": [*map(" ".join, np.column_stack([surnames, moods, usual]))]})

    def told(**settings):
        model = fitted(X, y, ["linear"], **settings)
        asked = pd.DataFrame({"note": surnames})
        return max(roc_auc_score(y, proba(asked)) for proba in both_doors(model))

    assert told() < 0.58
    assert told(keep_rows=True, exportable=True) > 0.75


def test_the_indicator_of_a_rare_diagnosis_is_not_learned():
    X, y, _ = survey(0)
    flags = pd.DataFrame(np.eye(len(X))[:, :40]).add_prefix("has_")
    model = fitted(X.join(flags), y, ["linear"])
    asked = X.iloc[[0] * 40].reset_index(drop=True).join(flags)
    assert np.ptp(model.predict_proba(asked)[:, 1]) < 0.01


@pytest.mark.parametrize("rows_each", [1, 7])
@pytest.mark.parametrize(
    "learner",
    [Forest(5), BoostedTrees({"min_data_in_leaf": 1}, n_rounds=5), SymmetricTrees(n_rounds=5)],
    ids=["forest", "lightgbm", "symmetric"],
)
def test_every_value_of_a_tree_rests_on_five_people(learner, rows_each):
    random, person = np.random.default_rng(0), np.arange(300).repeat(rows_each)
    X = random.normal(size=(300, 4))[person] + 0.01 * random.normal(size=(len(person), 4))
    rows = Rows(X, random.integers(2, size=300)[person], None, Dependence(person, fewest_people=5))
    [trees] = (one for one in stored_parts(learner.learn(rows, 2)) if type(one) is Trees)
    for root in trees.roots:
        people_at = {}
        for row, who in zip(X, person, strict=True):
            node = root
            while node >= 0:
                node = trees.children[node, int(row[trees.feature[node]] > trees.threshold[node])]
            people_at.setdefault(~node, set()).add(who)
        large = [leaf for leaf, people in people_at.items() if len(people) >= 5]
        mean = np.average(trees.values[large, 0], weights=[len(people_at[one]) for one in large])
        assert len(large) > 3
        for leaf in people_at.keys() - large:
            assert type(learner) is not Forest
            assert trees.values[leaf, 0] in (0, pytest.approx(mean))


def test_single_row_leaves_count_as_rows_held():
    X, y, _ = survey(0)

    def held(least):
        forest = RandomForestClassifier(3, min_samples_leaf=least)
        return rows_held(impanel.SelectiveClassifier([forest], cv=2, random_state=0).fit(X, y))

    assert held(1) > 30
    assert held(2) == 0


def test_a_table_too_small_for_the_rule_fits_and_says_what_it_holds():
    X = pd.DataFrame({"sky": ["sun", "rain", "fog", "snow"] * 3, "wind": range(12)})
    model = fitted(X, [1, 0, 1, 0] * 3, ["linear"], use=["wind"])
    assert model.score(X, [1, 0, 1, 0] * 3) == 1
    assert "too small for the rule of five people" in model.report().to_text()


def test_a_note_gives_what_the_rare_categories_would_gain():
    random = np.random.default_rng(0)
    shop = np.r_[random.integers(400, size=1_200), 400 + random.integers(5, size=1_800)]
    y = random.random(len(shop)) < np.where(shop % 2, 0.92, 0.08)
    X = pd.DataFrame({"shop": names(random, 405)[shop], "level": random.normal(size=len(y))})
    [said] = (note for note in fitted(X, y, ["linear"]).notes_ if "--keep-rows" in note)
    assert "'shop' has many" in said


def test_pages_count_people_and_not_rows(tmp_path):
    random, person = np.random.default_rng(0), np.arange(120).repeat(12)
    table = pd.DataFrame({"patient": names(random, 120)[person]})
    table["illness"] = np.where(
        person < 30, names(random, 120)[person], np.where(person % 2, "a", "b")
    )
    table["level"] = random.normal(size=len(table))
    table["y"] = (random.random(120) < np.where(np.arange(120) % 2, 0.9, 0.1))[person]
    model = impanel.fit(table, target="y", time=0.5, jobs=1)
    later = table.assign(
        illness=table["illness"].where(person > 80, "Zorb" + table["patient"].str[::-1])
    )
    later.to_csv(file := tmp_path / "later.csv", index=False)
    table.to_csv(same := tmp_path / "same.csv", index=False)
    results = [impanel.drift(model, file), impanel.evaluate(model, file, by="illness")]
    results += [impanel.explain(model, same, jobs=1), impanel.evaluate(model, same, by="illness")]
    pages = " ".join(one.to_text() + one.to_html() + json.dumps(one.to_dict()) for one in results)
    assert "unseen categories" in pages
    assert not [one for one in ["Zorb", *table["illness"][person < 30].unique()] if one in pages]


def test_a_stored_note_holds_nobodys_year_of_birth(tmp_path):
    years = np.resize(np.arange(23, 88), 130)
    table = pd.DataFrame({"born": [f"25/03/{year}" for year in years], "y": years > 50})
    table.to_csv(file := tmp_path / "born.csv", index=False)
    notes = " ".join(impanel.fit(file, target="y", method="adacost", jobs=1).notes_)
    assert "as 2020 to 2089" in notes or "as 1920 to 1989" in notes
