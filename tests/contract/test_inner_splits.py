"""No split that a method makes inside its fit parts a group, or tests on earlier rows."""

import numpy as np
import pandas as pd
import pytest
from samples import estimate_of_fit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline
from specimens import small_method

from impanel import (
    AdaCostClassifier,
    DampedAdaBoostClassifier,
    GranularClassifier,
    MinMaxClassifier,
    SelectiveClassifier,
)
from impanel.classifiers.methods import METHODS
from impanel.selection import All
from impanel.table.splits import Dependence

pytestmark = [
    pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning"),
    pytest.mark.usefixtures("few_trees"),
]

RANDOM = np.random.default_rng(0)
UNIT = RANDOM.permutation(np.arange(120) // 4)  # a person, or a day
X = pd.DataFrame({"unit": UNIT + 0.5, "a": RANDOM.normal(size=120), "b": RANDOM.normal(size=120)})
Y = (X["a"] + RANDOM.normal(size=120) > 0).astype(int)
X.loc[::5, "b"] = np.nan
DEPENDENCES = {"groups": Dependence(groups=UNIT), "times": Dependence(times=UNIT)}


def crosses(kind, trained, tested):
    if kind == "groups":
        return bool(set(trained) & set(tested))
    return len(tested) > 0 and min(tested) <= max(trained)


def tiny_method(name):
    """More members of one kind would only make the same splits again."""
    model = small_method(name)
    sizes = {"pool__n_estimators", "n_estimators"} & model.get_params().keys()
    return model.set_params(**dict.fromkeys(sizes, 3))


def record_splits(monkeypatch):
    """A list that gets each split with its `Dependence`."""
    made = []

    def recording(split):
        def recorded(dependence, *arguments):
            splits = split(dependence, *arguments)
            made.extend(
                (dependence, one) for one in ([splits] if type(splits) is tuple else splits)
            )
            return splits

        return recorded

    for name in ("splits", "folds", "holdout", "nested"):
        monkeypatch.setattr(Dependence, name, recording(getattr(Dependence, name)))
    return made


@pytest.mark.parametrize("kind", DEPENDENCES)
@pytest.mark.parametrize("method", METHODS)
def test_every_split_of_every_method_knows_and_respects_the_rows(method, kind, monkeypatch):
    made = record_splits(monkeypatch)
    estimate_of_fit(tiny_method(method), X, Y, 0, dependence=DEPENDENCES[kind])
    assert made
    for dependence, (train, test) in made:
        units = getattr(dependence, kind)
        assert units is not None
        assert not crosses(kind, units[train], units[test])


class Witness(ClassifierMixin, BaseEstimator):
    """Notes the units that it trained on and was asked about, whoever made the split."""

    asked = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.trained_ = np.unique(y), np.asarray(X, dtype=float)[:, :2]
        return self

    def decision_function(self, X):
        rows = np.asarray(X, dtype=float)[:, :2]
        is_new = ~np.isin(rows[:, 1], self.trained_[:, 1])
        if is_new.all():
            Witness.asked.append((self.trained_[:, 0], rows[:, 0]))
        return rows[:, 1]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


WITNESS = make_pipeline(Witness())
WATCHED = {
    "a member's calibration": SelectiveClassifier([WITNESS], All()),
    "early stopping": AdaCostClassifier(WITNESS, n_estimators=2, early_stopping=True),
    "the floor of accuracy": DampedAdaBoostClassifier(WITNESS, n_estimators=1, min_accuracy=1.0),
    "min-max's calibration": MinMaxClassifier(WITNESS),
    "a granule's accuracy": GranularClassifier(WITNESS),
}


@pytest.mark.parametrize("kind", [*DEPENDENCES, None])
@pytest.mark.parametrize("what", WATCHED)
def test_a_member_is_never_judged_across_a_group_or_on_the_past(what, kind, monkeypatch):
    """Without the dependence the same member does see such rows, so the test can fail."""
    monkeypatch.setattr(Witness, "asked", [])
    rows = X.assign(b=X["a"] ** 2)
    WATCHED[what].set_params(random_state=0).fit(rows, Y, groups=DEPENDENCES.get(kind))
    crossed = [crosses(kind or "groups", trained, tested) for trained, tested in Witness.asked]
    assert crossed
    assert any(crossed) == (kind is None)
