"""Figures by group, weak slices, and the report for the person who decides."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from typer.testing import CliRunner

import impanel
from impanel.cli import app
from impanel.errors import InputError
from impanel.explanation.effects import effects_of
from impanel.heldout.rows import HeldOut
from impanel.metrics.predictions import Predictions
from impanel.monitoring.bands import Bands, in_own_order
from impanel.monitoring.review import weak_slices
from impanel.reports.plots.explanation import draw_effect
from impanel.reports.wording import auc_text
from impanel.table.schema import Schema
from impanel.table.splits import Dependence

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

AGES = ["<20", "20-39", "40-59", "60-99", "100+"]


def patients(n, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n, 3)).round(3), columns=["dose", "pulse", "noise"])
    table["age"], table["sex"] = random.choice(AGES, n), random.choice(["f", "m"], n)
    table["dose"] += table["sex"] == "m"
    chance = 1 / (1 + np.exp(2.5 - 2 * table["dose"] - 2 * table["pulse"]))
    return table.assign(back=np.where(random.random(n) < chance, "yes", "no"))


@pytest.fixture(scope="module")
def model():
    table = patients(1_500, 0).drop(columns="sex")
    linear = impanel.AutoClassifier(portfolio=["linear"], cv=3, n_jobs=1, random_state=0)
    return linear.fit(table.drop(columns="back"), table["back"])


def encoded(cells):
    frame = pd.DataFrame(cells)
    return Schema.infer(frame).encode(frame)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_figures_of_groups_equal_those_of_fairlearn(model, weighted):
    fairlearn = pytest.importorskip("fairlearn.metrics")
    table, decided = patients(900, 1), model.with_decision(recall=0.8)
    weight = np.random.default_rng(0).integers(1, 5, len(table)) if weighted else None
    groups = impanel.evaluate(decided, table, by="sex,age", weight=weight).to_dict()["groups"]
    y, flagged = table["back"] == "yes", decided.predict(table) == "yes"
    proba = model.predict_proba(table)[:, 1]
    peers = {
        "base_rate": (fairlearn.selection_rate, y),
        "flagged": (fairlearn.selection_rate, flagged),
        "recall": (metrics.recall_score, flagged),
        "precision": (metrics.precision_score, flagged),
        "accuracy": (metrics.accuracy_score, flagged),
        "auc": (metrics.roc_auc_score, proba),
        "calibration": (fairlearn.mean_prediction, proba - y),
    }
    assert [group["value"] for group in groups] == ["f", "m", *AGES]
    for column in ["sex", "age"]:
        frame = partial(fairlearn.MetricFrame, y_true=y, sensitive_features=table[column])
        own = [group for group in groups if group["column"] == column]
        assert {one["value"]: one["rows"] for one in own} == table[column].value_counts().to_dict()
        for figure, (metric, said) in peers.items():
            theirs = frame(metrics=metric, y_pred=said, sample_params={"sample_weight": weight})
            ours = {group["value"]: group[figure] for group in own}
            assert ours == pytest.approx(theirs.by_group.to_dict())
            ends = np.array([group["intervals"][figure] for group in own])
            assert ((ends[:, 0] < [*ours.values()]) & (ends[:, 1] > [*ours.values()])).all()


def test_a_real_gap_is_named_and_one_of_chance_is_not(model):
    result = impanel.evaluate(model, patients(2_000, 2), by=["sex", "age"])
    sex, age = result.to_dict()["gaps"]
    assert (sex["used"], sex["beyond_chance"]["flagged"]) == (False, ["f", "m"])
    assert (age["used"], age["beyond_chance"]) == (True, {})
    assert "does not use 'sex'" in sex["text"]
    assert sex["text"] in str(result)
    assert result.to_dict()["weak_slices"] == []


def test_a_fit_keeps_the_groups_of_a_dropped_column_and_none_of_few_people(tmp_path):
    table = patients(300, 3)
    table.loc[:2, "sex"], table.loc[3:5, "sex"], table.loc[6:7, "age"] = "Xanthe", "Quirin", "999"
    table.to_csv(file := tmp_path / "t.csv", index=False)
    saved = tmp_path / "m.impanel"
    flags = ["--by", "sex,age,pulse", "--drop", "noise,sex"]
    fit = ["fit", file, "--target", "back", "--method", "adacost", "--recall", "0.8", "-o", saved]
    for command in [fit, ["evaluate", saved, file]]:
        printed = CliRunner().invoke(app, [*map(str, command), *flags]).stdout
        assert "By sex: The model does not use 'sex'" in printed
        assert "Groups of very few people are not shown. They hold 2 of the rows." in printed
    model = impanel.load(saved)
    report = model.report().to_dict()
    assert model.schema_.used_names == ["dose", "pulse", "age"]
    sexes = report["groups"][:3]
    assert [one["value"] for one in sexes] == ["f", "m", "(rarer values)"]
    flagged = np.average([x["flagged"] for x in sexes], weights=[x["rows"] for x in sexes])
    assert flagged == pytest.approx(model.decision_.expected["share"]["value"], abs=0.01)
    values = " ".join(one["value"] for one in report["groups"])
    assert not re.search(r"Xanthe|Quirin|999|\.\d\d\d", values)
    with pytest.raises(InputError, match="no column 'sx'"):
        impanel.evaluate(model, file, by="sx")
    with pytest.raises(InputError, match="not positions"):
        impanel.evaluate(model, file, by="1")
    with pytest.raises(InputError, match="takes the names of columns"):
        impanel.evaluate(model, table, by=(table["sex"] == "f") * 1)


def test_groups_of_many_classes_have_an_accuracy_and_a_named_class_has_the_rest():
    table = patients(300, 4)
    table["back"] = pd.cut(table["dose"] + table["noise"] / 2, [-9, 0, 1, 9], labels=[*"abc"])
    fit = partial(impanel.fit, table, target="back", method="adacost", by="sex", jobs=1)
    model = fit()
    assert {one["recall"] for one in model.report().to_dict()["groups"]} == {None}
    assert re.search(r"sex +rows +accuracy +AUC +calibration", str(model.report()))
    first = impanel.evaluate(model, table, by="sex", positive="c").to_dict()["groups"][0]
    assert first["base_rate"] == pytest.approx((table["back"] == "c")[table["sex"] == "f"].mean())


@pytest.mark.parametrize(
    ("query", "columns"),
    [
        ("noise > 1.28", {"noise"}),
        ("-0.15 < noise < 0.15", {"noise"}),
        ("age == '40-59' and noise > 0", {"age", "noise"}),
    ],
)
def test_a_slice_of_random_labels_is_named_first(model, query, columns):
    table = patients(3_000, 5)
    rows = table.query(query).index
    table.loc[rows, "back"] = np.random.default_rng(0).choice(["yes", "no"], len(rows))
    result = impanel.evaluate(model, table)
    first = result.to_dict()["weak_slices"][0]
    assert set(first["columns"]) == columns
    assert first["share"] == pytest.approx(len(rows) / len(table), abs=0.04)
    assert first["interval"][0] < 0.55 < 0.75 < first["promised_accuracy"]
    assert first["text"] in str(result)


def test_a_fit_finds_a_weak_slice_without_being_asked(tmp_path):
    table = patients(2_000, 6)
    y = table.pop("back").where(table["age"] != "<20", np.resize(["yes", "no"], len(table)))
    model = impanel.AutoClassifier(portfolio=["linear"], cv=3, n_jobs=1, random_state=0)
    impanel.save(model.fit(table, y), tmp_path / "m.impanel")
    assert "Weak slices: Where 'age' is <20" in str(impanel.load(tmp_path / "m.impanel").report())


def test_only_the_other_half_of_the_people_can_confirm_a_slice():
    random, person = np.random.default_rng(0), np.arange(3_000) // 30
    table, proba = encoded({"person": person}), np.tile([0.9, 0.1], (3_000, 1))
    rows = Predictions(np.where(person == 7, 1, random.random(3_000) < 0.1), proba)
    alone = HeldOut.of(rows, Dependence(person))
    assert weak_slices(alone, table, np.arange(3_000)) == []
    everywhere = HeldOut((random.random(3_000) < 0.3) * 1, proba, dependence=Dependence())
    assert weak_slices(everywhere, table, np.arange(3_000)) == []


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        ([0, 1] * 50, ["0", "1"]),
        ([0.5, 1.5, np.nan] * 30, ["0.5", "1.5", "(missing)"]),
        (
            pd.date_range("2020-01-01", periods=20).repeat([40] + [1] * 19),
            ["2020-01-01", "2020-01-02 to 2020-01-08", "2020-01-09 or later"],
        ),
        (range(100), ["19 or less", "20 to 39", "40 to 59", "60 to 79", "80 or more"]),
        ([0] * 60 + [*np.arange(40) + 0.5], ["0", "over 0 to under 20", "20 or more"]),
    ],
)
def test_numbers_are_cut_at_round_values_and_named_truly(cells, names):
    table = encoded({"x": cells})
    bands = Bands.of(table, 0, np.arange(len(table)), 5)
    assert [bands.text(band, band) for band in np.unique(bands.of_rows)] == names


@pytest.mark.parametrize(
    "names",
    [
        ["[0-10)", "[20-30)", "[100-110)", "unknown"],
        ["<30", "30", ">30"],
        ["under $900", "$900-1,500", "$2k+"],
        ["Low", "Medium", "High"],
        ["March", "April", "May"],
    ],
)
def test_ordered_bands_keep_their_order(names):
    assert in_own_order(sorted(names)) == names
    assert in_own_order(["a240", "a9", "b1"]) is None


def test_a_page_opens_with_counts_and_has_its_technical_part_last(model):
    table = patients(500, 7)
    flagged, y = model.predict(table) == "yes", table["back"] == "yes"
    page = impanel.evaluate(model, table, by="sex").to_html()
    plain = page[page.index("<header>") : page.index("Technical details")]
    assert f"Of these 500 cases, {y.sum()} are" in plain
    assert (
        f"Acting on the {flagged.sum()} that it flags reaches {(flagged & y).sum()} of those and "
        f"misses {(y & ~flagged).sum()}, with {(flagged & ~y).sum()} false alarms."
    ) in plain
    costly = impanel.evaluate(model, table, costs={"yes": 4}).to_dict()
    (_, alarms), (misses, _) = costly["confusion"]
    said = impanel.evaluate(model, table, costs={"yes": 4})._repr_html_()
    assert f"costs {alarms + 4 * misses} in all, against {min(4 * y.sum(), (~y).sum())}" in said
    assert plain.index("Acting on more") < plain.index("By sex") < plain.index("Weak slices")
    assert not re.search(r" --[a-z]", plain)


def test_no_auc_needs_many_decimals_or_reads_as_perfect():
    texts = [auc_text(area, 3) for area in (0.9994, 0.999998, 1)]
    assert texts == ["0.999", "over 0.999", "1.000"]


def test_a_rare_but_decisive_column_leads_the_reliance_on_a_rare_class():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(5_000, 6)).round(2), columns=[*"abcdef"])
    odds = np.exp(-3.3 + 0.3 * X.sum(axis=1) + 3.5 * (is_sent := random.random(len(X)) < 0.015))
    X["sent"], y = np.where(is_sent, "to rehab", "home"), random.random(len(X)) < odds / (1 + odds)
    for seed in range(2):
        rows = random.permutation(len(X))
        model = impanel.AutoClassifier(portfolio=["linear"], cv=0.3, n_jobs=1, random_state=seed)
        assert model.fit(X.iloc[rows], y[rows]).reliance().argmax() == 6


def test_the_bars_of_bands_are_in_order_and_none_rests_on_a_few_rows(model):
    table = patients(100, 8)
    table.loc[:1, "age"] = None
    explanation = model.explain(table)
    [effect] = [one for one in effects_of(explanation, 1, None) if one.name == "age"]
    draw_effect(replace(effect, people=np.arange(100)), ax := Figure().subplots())
    counts = table["age"].value_counts()
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        f"{age} ({counts[age]})" for age in AGES
    ]
