"""The file of `fit --held-out` gives back the estimate's scores."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from shop import shop
from sklearn import metrics

import impanel
from impanel.errors import InputError


def patients(n_rows=240):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n_rows, 2)).round(2), columns=["a", "b"])
    return table.assign(ill=np.where(table["a"] + random.normal(size=n_rows) > 0.5, "yes", "no"))


@pytest.fixture
def fit(tmp_path):
    def fit(table, **settings):
        table.to_csv(file := tmp_path / "table.csv", index=False)
        settings = {"target": "ill", "method": "improved-adaboost", "cv": 3, "jobs": 1} | settings
        model = impanel.fit(file, held_out=tmp_path / "rows.csv", **settings)
        return model, pd.read_csv(tmp_path / "rows.csv")

    return fit


def assert_gives_back(rows, scores, label="ill"):
    y, p, weight = rows[label] == "yes", rows["p_yes"], rows.get("weight")
    how = {"sample_weight": weight}
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(y, p > 0.5, **how))
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(y, p, **how))
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(y, p, **how))


@pytest.mark.parametrize("counts", [False, True])
def test_rows_keep_their_numbers_past_missing_labels_and_counts(fit, counts):
    table = patients().assign(n=1 + np.arange(240) % 3)
    table.loc[[0, 7], "ill"] = None
    model, rows = fit(table, weight="n", counts=counts)
    assert list(rows) == ["row", "ill", "p_no", "p_yes", *["weight"] * (not counts)]
    known = table.dropna()
    expected = known.loc[known.index.repeat(known["n"])] if counts else known
    assert rows["row"].tolist() == (expected.index + 1).tolist()
    assert rows["ill"].tolist() == expected["ill"].tolist()
    assert_gives_back(rows, scores := model.estimate_["scores"]["panel"])
    y, score = 1.0 * (rows["ill"] == "yes"), logit(rows["p_yes"].to_numpy())
    how = {"family": sm.families.Binomial(), "var_weights": rows.get("weight")}
    slope = sm.GLM(y, sm.add_constant(score), **how).fit().params.iloc[1]
    [intercept] = sm.GLM(y, np.ones(len(y)), offset=score, **how).fit().params
    assert scores["calibration_slope"] == pytest.approx(slope)
    assert scores["calibration_intercept"] == pytest.approx(intercept, abs=1e-7)


def test_each_period_can_be_scored_and_the_label_keeps_its_name(fit):
    table = patients().rename(columns={"ill": "period"})
    model, rows = fit(table, target="period", in_order=True)
    periods = model.estimate_["periods"]
    assert rows["period_"].max() == len(periods) > 1
    for number, period in enumerate(periods, 1):
        assert_gives_back(rows[rows["period_"] == number], period["scores"]["panel"], "period")


def test_snapshots_are_named_by_entity_and_date(fit):
    customers, tables = shop()
    invoices = tables["invoices"][["customer_id", "time", "total"]]
    settings = {"related": {"invoices": invoices}, "event": "invoices", "horizon": "30d"}
    model, rows = fit(customers, target=None, **settings)
    assert list(rows)[:3] == ["customer_id", "as_of", model.target_name_]
    for customer, date, label in rows.iloc[::10, :3].itertuples(index=False):
        days = (invoices["time"][invoices["customer_id"] == customer] - pd.Timestamp(date)).dt.days
        assert days.between(0, 29).any() == (label == "yes")
    assert_gives_back(rows, model.estimate_["scores"]["panel"], model.target_name_)


def test_the_headline_is_of_the_rows_marked_new(fit):
    table = patients(400)
    table = pd.concat([table, table[:150]]).sample(frac=1, random_state=0)
    model, rows = fit(table, method="auto", time=2, cv=None)
    assert_gives_back(rows[rows["new"]], model.estimate_["scores"]["panel"])
    known = model.estimate_["alternatives"]["shuffled"]["scores"]["panel"]
    assert_gives_back(rows[~rows["new"]], known)


def test_the_file_may_not_replace_another(tmp_path):
    patients().to_csv(file := tmp_path / "table.csv", index=False)
    other = tmp_path / "other.csv"
    for outputs in ({"held_out": file}, {"held_out": other, "suspects": other}):
        with pytest.raises(InputError):
            impanel.fit(file, target="ill", **outputs)
    assert not other.exists()
