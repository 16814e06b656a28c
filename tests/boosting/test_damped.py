import numpy as np
import pandas as pd
import pytest
from samples import mixed_table, needs_data, real_table
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from impanel import DampedAdaBoostClassifier, load, save
from impanel.errors import ImpanelWarning, InputError
from impanel.features import information_gain
from impanel.presets import improved_adaboost


def test_it_resists_flipped_labels_and_finds_them():
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
    flipped = np.random.default_rng(0).random(len(y)) < 0.2
    model = DampedAdaBoostClassifier(DecisionTreeClassifier(max_depth=3), random_state=0)
    damped = model.fit(X, y ^ flipped).score(X_test, y_test)
    assert roc_auc_score(flipped, model.suspicion_) > 0.9
    assert damped > model.set_params(cap=None).fit(X, y ^ flipped).score(X_test, y_test) + 0.03


@pytest.mark.parametrize("early_stopping", [False, True])
def test_every_row_has_a_suspicion_even_if_no_member_trained_on_it(early_stopping):
    X, y = np.arange(60)[:, None] // 10, np.arange(60) >= 30
    y[[5, 50]] ^= True
    model = DampedAdaBoostClassifier(early_stopping=early_stopping, random_state=0)
    model.fit(X, y, sample_weight=np.arange(60) != 50)
    assert model.suspicion_.shape == (60,)
    assert set(model.suspicion_.argsort()[-2:]) == {5, 50}
    assert (model.suspicion_ > 0.5).tolist() == (model.predict(X) != y).tolist()


def test_the_threshold_drops_columns_by_their_share_of_the_gain(tmp_path):
    X, y = mixed_table(400)
    shares = information_gain(X, y) / information_gain(X, y).sum()
    model = DampedAdaBoostClassifier(n_estimators=20, min_gain=0.12, random_state=0).fit(X, y)
    assert model.selected_features_ == X.columns[shares >= 0.12].tolist()
    assert 1 < len(model.selected_features_) < 5
    dropped = X.columns[shares < 0.12]
    assert all(name in model.facts()["Filtered out"] for name in dropped)
    save(model, tmp_path / "model")
    blanked = X.assign(**dict.fromkeys(dropped))
    np.testing.assert_array_equal(
        load(tmp_path / "model").predict_proba(blanked), model.predict_proba(X)
    )


def test_a_threshold_that_no_column_reaches_keeps_the_best():
    X, y = mixed_table()
    with pytest.warns(ImpanelWarning, match="only the best"):
        model = DampedAdaBoostClassifier(n_estimators=2, min_gain=0.9).fit(X, y)
    assert model.selected_features_ == [X.columns[information_gain(X, y).argmax()]]


@pytest.mark.parametrize(
    "member", [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_the_floor_drops_columns_until_accuracy_would_fall_below_it(member):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)), columns=list("abcde"))
    y = X["b"] + X["d"] > 0
    model = DampedAdaBoostClassifier(member, n_estimators=2, min_accuracy=0.9, random_state=0)
    assert model.fit(X, y).selected_features_ == ["b", "d"]
    assert len(model.set_params(min_accuracy=0.5).fit(X, y).selected_features_) == 1
    with pytest.warns(ImpanelWarning, match="dropped no column"):
        assert len(model.set_params(min_accuracy=1).fit(X, y).selected_features_) == 5


@pytest.mark.parametrize(
    "setting",
    [{"cap": 0.5}, {"min_gain": 2}, {"min_gain": "some"}, {"min_accuracy": 90}, {"scale": "no"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        DampedAdaBoostClassifier(**setting).fit(*mixed_table())


def test_the_preset_drops_an_unrelated_column():
    model = improved_adaboost(random_state=0).set_params(n_estimators=5).fit(*mixed_table(1000))
    assert model.selected_features_ == ["height", "income", "colour", "size", "member"]
    assert model.score(*mixed_table(seed=1)) > 0.9


@needs_data
def test_the_preset_misses_no_poisonous_mushroom():
    X, X_test, y, y_test = train_test_split(
        *real_table("mushroom.csv"), test_size=0.3, random_state=0
    )
    assert improved_adaboost(random_state=0).fit(X, y).score(X_test, y_test) == 1
