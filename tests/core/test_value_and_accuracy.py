"""Lists by value, and answering only when sure."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import impanel
from impanel.errors import ImpanelWarning, InputError
from impanel.heldout.decisions import Decision, choose
from impanel.heldout.rows import HeldOut
from impanel.heldout.value import value_gains
from impanel.io import delimited, formats
from impanel.reports.decision import described
from impanel.table.splits import Dependence
from impanel.workflow.fit import UnmetGoalError
from impanel.workflow.training_rows import read_labelled

pytestmark = pytest.mark.usefixtures("few_trees")

QUICK = {"time": 0.01, "jobs": 1}


def held_out(y, proba, groups=None):
    classes = [*"abc"][: proba.shape[1]]
    return HeldOut(np.asarray(y), proba, classes=classes, dependence=Dependence(groups))


def customers(n_rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"idle": random.normal(size=n_rows).round(3)})
    table["spend"] = random.lognormal(6, 1.2, n_rows).round(2)
    leaves = random.random(n_rows) < expit(1.5 * table["idle"] - 1.5)
    return table.assign(churn=np.where(leaves, "yes", "no"))


def tickets(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3)).round(3)
    y = (3 * X + random.gumbel(size=X.shape)).argmax(axis=1)
    return pd.DataFrame(X, columns=["u", "v", "unsure"]).assign(team=np.array([*"abc"])[y])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "model"
    impanel.fit(
        customers(900, 0), target="churn", value="spend", drop="spend", output=path, **QUICK
    )
    return impanel.load(path)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    path = tmp_path_factory.mktemp("desk") / "model"
    impanel.fit(tickets(900, 0), target="team", accuracy=0.9, output=path, exportable=True, **QUICK)
    return impanel.load(path)


@pytest.mark.parametrize(
    "written", ["{:.2f}".format, "${:,.2f}".format, lambda x: f"{x:.2f} €".replace(".", ",")]
)
def test_the_list_by_value_equals_a_sort_by_hand(shop, tmp_path, monkeypatch, written):
    monkeypatch.setattr(formats, "HEAD_BYTES", 100)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS_PER_COLUMN", 1)
    new = customers(400, 1)
    new.assign(spend=new["spend"].map(written)).to_csv(tmp_path / "new.csv", index=False)
    found = impanel.predict(shop, tmp_path / "new.csv", top=20)
    by_hand = (shop.predict_proba(new)[:, 1] * new["spend"]).nlargest(20)
    assert list(found) == ["row", "spend", "p_yes", "expected_value"]
    assert found["row"].tolist() == (by_hand.index + 1).tolist()
    np.testing.assert_allclose(found["expected_value"], by_hand)


def test_none_ranks_by_probability_and_a_kept_value_stays_as_typed(shop):
    new = customers(50, 1)
    found = impanel.predict(shop, new, top=5, value="none")
    assert found["p_yes"].tolist() == sorted(shop.predict_proba(new)[:, 1])[:-6:-1]
    typed = new.assign(spend=new["spend"].map("${:,.2f}".format))
    found = impanel.predict(shop, typed, value="spend", keep="spend")
    assert found["spend"].equals(typed["spend"])
    np.testing.assert_allclose(found["expected_value"], found["p_yes"] * new["spend"])


def test_odd_values_are_named(shop):
    new = customers(4, 1).assign(spend=[np.nan, -5, 0, 7])
    with pytest.warns(ImpanelWarning) as notes:
        assert impanel.predict(shop, new, top=4)["row"].tolist() == [4, 3, 2, 1]
    said = " ".join(str(one.message) for one in notes)
    assert "not a number in 1 row" in said
    assert "negative in 1 row" in said
    with pytest.raises(
        InputError, match="'churn' has to hold numbers, but it has other cells, such"
    ):
        impanel.predict(shop, new, top=4, value="churn")
    with pytest.raises(InputError, match="has none"):
        impanel.predict(shop, new.assign(spend=np.nan), top=4)


def test_gains_by_hand():
    proba = np.arange(10, 0, -1) / 11
    rows = held_out([1, 0, 1, 0, 0, 0, 0, 0, 0, 1], np.column_stack([1 - proba, proba]))
    values = np.array([10, 1, 100, 1, 1, 1, 1, 1, np.nan, 20])
    found = value_gains(rows, values, "spend", 1, 10, is_stored=False)
    line = found["lines"][0]
    assert (found["total"], line["share"], line["by_chance"]) == (130, 0.1, 13)
    assert [line[x]["value"] for x in ("by_value", "by_probability", "gain")] == [100, 10, 90]
    stored = value_gains(rows, values, "spend", 1, 10, is_stored=True)
    assert (stored["total"], stored["lines"]) == (None, [])  # three people


def test_fit_and_evaluate_count_in_the_unit(shop):
    new = customers(500, 2)
    result = impanel.evaluate(shop, new)
    line = next(one for one in result.to_dict()["value"]["lines"] if one["share"] == 0.1)
    top = new.loc[(shop.predict_proba(new)[:, 1] * new["spend"]).nlargest(50).index]
    assert line["by_value"]["value"] == pytest.approx(top["spend"][top["churn"] == "yes"].sum())
    assert "Acting on the 50 with the highest probability times" in result._page().opening[-1]
    stored = json.loads(json.dumps(shop.report().to_dict()))["value"]
    train = customers(900, 0)
    total = 1000 * (train["spend"] * (train["churn"] == "yes")).mean()
    assert stored["total"] == float(f"{total:.3g}")
    assert shop.record_.groups is None
    assert "Acting by value" in str(shop.report())


def test_the_value_may_come_from_a_related_table():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"customer_id": [f"c{i}" for i in range(120)]})
    invoices = people.sample(900, replace=True, random_state=0).assign(
        amount=random.lognormal(3, size=900).round(2),
        day=pd.to_datetime(random.integers(365, size=900), unit="D", origin="2024-01-01"),
    )
    related = {"related": {"invoices": invoices}}
    built = impanel.history(people, as_of="2025-01-01", **related)
    name = next(name for name in built if "amount" in name and "sum" in name)
    model = impanel.fit(people, event="invoices", horizon="30d", value=name, **related, **QUICK)
    found = impanel.predict(model, people, as_of="2025-01-01", top=5, **related)
    np.testing.assert_allclose(found[name], built[name][found.index])
    assert impanel.evaluate(model, people, **related).to_dict()["value"]["column"] == name


def test_the_cut_answers_as_many_as_it_can():
    sureness = np.linspace(0.99, 0.6, 100)
    y = np.zeros(100, int)
    y[[10, 50, 51, 52, 53]], y[61:] = 1, 1  # 56 of the first 61 are right, and 56 of 62 is 90.3%
    proba = np.column_stack([sureness, 1 - sureness])
    decision = choose("accuracy", 0.9, ["a", "b"], None, held_out(y, proba))
    assert decision.unsure(proba).tolist() == [False] * 62 + [True] * 38
    with pytest.raises(InputError, match=r"The most is 98%, which answers 50% of rows"):
        choose("accuracy", 0.99, ["a", "b"], None, held_out(y, proba))


def test_each_block_is_judged_by_the_cut_of_the_others():
    random = np.random.default_rng(0)
    proba = softmax(2 * random.normal(size=(300, 3)), axis=1)
    y = (np.log(proba) + random.gumbel(size=proba.shape)).argmax(axis=1)
    rows, sure = held_out(y, proba, np.arange(300) % 5), np.zeros(300, bool)
    top, right = proba.max(axis=1), proba.argmax(axis=1) == y
    for block in range(5):
        rest = np.arange(300) % 5 != block
        least = min(x for x in top[rest] if right[rest & (top >= x)].mean() >= 0.85 - 1e-9)
        sure[~rest] = top[~rest] >= (least + top[rest & (top < least)].max()) / 2
    expected = choose("accuracy", 0.85, rows.classes, None, rows).expected
    assert expected["answered"]["value"] == pytest.approx(sure.mean())
    assert expected["accuracy"]["value"] == pytest.approx(right[sure].mean())


def test_a_saved_accuracy_reaches_predict_and_evaluate(desk, tmp_path):
    new = tickets(1000, 1)
    found = impanel.predict(desk, new)
    sure = desk.predict_proba(new).max(axis=1) >= desk.decision_.sure_from
    assert found["unsure"].tolist() == (~sure).tolist()
    result = impanel.evaluate(desk, new, report=tmp_path / "page.html")
    tested = result.to_dict()["decision"]["tested"]
    assert tested["answered"]["value"] == pytest.approx(sure.mean())
    right = (found["prediction"] == new["team"])[sure]
    assert tested["accuracy"]["value"] == pytest.approx(right.mean())
    assert f"answer {sure.sum()}, and gets {(~right).sum()} of" in result._page().opening[1]
    assert "set" in impanel.predict(desk, new, coverage=0.9)
    with pytest.raises(InputError, match="either --coverage or --accuracy"):
        impanel.predict(desk, new, coverage=0.9, accuracy=0.9)


@pytest.mark.parametrize("levels", [None, "b,a,c"])
def test_the_graph_marks_the_same_rows(levels):
    pytest.importorskip("onnxruntime")
    from impanel.export.writing import feed, onnxruntime, write_graph

    new = tickets(300, 1)
    model = impanel.fit(new, target="team", accuracy=0.9, levels=levels, exportable=True, **QUICK)
    session = onnxruntime.InferenceSession(write_graph(model, None).SerializeToString())
    labels, unsure = session.run(["label", "unsure_"], feed(model.schema_, new))
    found = impanel.predict(model, new)
    assert 0 < unsure.sum() < len(new)
    assert unsure.tolist() == found["unsure"].tolist()
    assert labels.tolist() == found["prediction"].tolist()


def test_a_model_is_saved_though_its_accuracy_is_out_of_reach(tmp_path):
    noise = tickets(200, 0).assign(team=tickets(200, 1)["team"])
    with pytest.raises(UnmetGoalError, match="The most is .* saved without a decision"):
        impanel.fit(noise, target="team", accuracy=0.99, output=tmp_path / "model", **QUICK)
    assert impanel.load(tmp_path / "model").decision_ is None


def german(table, path):
    """Semicolons and decimal commas."""
    table.to_csv(path, sep=";", decimal=",", index=False)
    return path


def expected_values(model, table, **flags):
    found = impanel.predict(model, table, value="spend", **flags)
    return (found["expected_value"] / found["p_yes"]).tolist()


def test_a_dropped_value_is_read_as_the_fit_read_it(tmp_path):
    train, new = customers(300, 0), customers(4, 1)
    dollars = train["spend"].map("${:,.0f}".format).mask(train.index % 50 == 0, "999999")
    path = german(train.assign(spend=dollars), tmp_path / "train.csv")
    flags = {"value": "SPEND", "drop": 1, "na": "999999", "output": tmp_path / "m"}
    impanel.fit(path, target="churn", **flags, **QUICK)
    new["spend"] = ["$14,224", "$862", "$1,500", "999999"]
    truth = pytest.approx([14_224, 862, 1_500, np.nan], nan_ok=True)
    for table in (german(new, tmp_path / "new.csv"), new):
        assert expected_values(tmp_path / "m", table) == truth
    many = pd.concat([new.assign(churn=["yes", "no", "no", "yes"])] * 10)
    for table in (german(many, tmp_path / "many.csv"), many):
        assert impanel.evaluate(tmp_path / "m", table).to_dict()["value"]["total"] == 142_240
    new.assign(spend=[2.375, 1.5, 3, 4]).to_excel(tmp_path / "new.xlsx", index=False)
    assert expected_values(tmp_path / "m", tmp_path / "new.xlsx") == pytest.approx(
        [2.375, 1.5, 3, 4]
    )


def test_a_value_that_training_never_saw_is_read_by_its_own_file(shop, tmp_path):
    new = customers(4, 1).assign(worth=["14.224", "862", "1.500", "-1"])
    found = impanel.predict(shop, german(new, tmp_path / "new.csv"), value="worth", na="-1")
    assert found["worth"].tolist() == pytest.approx([14_224, 862, 1_500, np.nan], nan_ok=True)


def test_no_stored_sum_is_mostly_one_persons():
    proba = np.linspace(0.9, 0.1, 200)
    rows = held_out(np.arange(200) % 2, np.column_stack([1 - proba, proba]))
    values = np.ones(200)
    assert value_gains(rows, values, "spend", 1, 200, is_stored=True)["total"] == 100
    values[1] = 500
    assert value_gains(rows, values, "spend", 1, 200, is_stored=True)["total"] is None
    assert value_gains(rows, values, "spend", 1, 200, is_stored=False)["total"] == 599


def test_an_accuracy_names_the_class_that_pays_for_it():
    rows = held_out(1 * (np.arange(1_000) % 25 == 0), np.tile([0.96, 0.04], (1_000, 1)))
    decision = described(choose("accuracy", 0.95, rows.classes, None, rows), rows.classes)
    assert decision.expected["answered_wrongly"]["value"] == 1
    assert "sure of a wrong answer for 100% of the 'b' rows" in decision.text


def test_drift_expects_the_share_answered_and_its_accuracy(desk):
    new = tickets(2_000, 3)
    expected, found = impanel.drift(desk, new).expected, impanel.predict(desk, new)
    assert expected["answered"] == pytest.approx(1 - found["unsure"].mean())
    low, high = expected["intervals"]["accuracy_when_sure"]
    assert low < (found["prediction"] == new["team"])[~found["unsure"]].mean() < high


def test_without_a_header_the_value_is_found_as_the_features_are(tmp_path):
    train, new = customers(300, 0)[["churn", "spend", "idle"]], customers(5, 1)[["spend", "idle"]]
    train.to_csv(tmp_path / "train.csv", header=False, index=False)
    new.to_csv(tmp_path / "new.csv", header=False, index=False)
    model = impanel.fit(tmp_path / "train.csv", header=False, target=0, value="column_1", **QUICK)
    found = impanel.predict(model, tmp_path / "new.csv", header=False, top=5).sort_index()
    np.testing.assert_allclose(found["expected_value"], found["p_yes"] * new["spend"])
    assert len(impanel.predict(model, tmp_path / "train.csv", header=False, top=2)) == 2


def test_a_value_is_named_and_is_not_the_label(shop):
    with pytest.raises(InputError, match="takes the name of a column"):
        impanel.predict(shop, customers(5, 1), value="1")
    for value, message in {"1": "takes the name of a column", "Churn": "is the target"}.items():
        with pytest.raises(InputError, match=message):
            impanel.fit(customers(50, 1), target="churn", value=value, **QUICK)
    assert "2024" in impanel.predict(shop, customers(5, 1).assign(**{"2024": 1}), value="2024")


def test_a_goal_that_new_rows_will_miss_is_called_out_of_reach():
    expected = {"accuracy": {"value": 0.95, "interval": [0.9, 0.98]}}
    decision = Decision("accuracy", 0.999, expected=expected, sure_from=0.9)
    assert described(decision, "ab").text.endswith("out of reach: count on about 95.0%.")


@pytest.mark.parametrize(
    ("weigh", "said"),
    [
        (lambda t: 1.5 * (t["churn"] == "no"), "Every row of 'yes' has the weight 0"),
        (lambda t: np.where(t.index == 0, 1e6, 0.5), "200 rows count as about 1"),
    ],
)
def test_odd_weights_are_named(weigh, said):
    with pytest.warns(ImpanelWarning, match=said):
        read_labelled(customers(200, 0).assign(w=weigh), "churn", {}, "w", counts=False)
