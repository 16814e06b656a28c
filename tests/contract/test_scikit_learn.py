"""Every estimator and selector behaves as scikit-learn expects."""

import pickle

import numpy as np
import pytest
from samples import mixed_table
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from subjects import (
    ESTIMATORS,
    SELECTORS,
    SUBJECTS,
    WITH_EACH_SELECTOR,
    fitted,
    most_classes,
    name_of,
)

import impanel
from impanel import selection

HALVES = StratifiedShuffleSplit(1, test_size=0.5, random_state=0)
WEIGHTS_ARE_NOT_REPEATS = "repeating a row changes the folds and the draws; weighting it does not"


def expected_failures(_):
    return {
        f"check_sample_weight_equivalence_on_{layout}_data": WEIGHTS_ARE_NOT_REPEATS
        for layout in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_suite_finds_every_public_estimator_and_selector():
    found = {type(subject).__name__ for subject in ESTIMATORS + SELECTORS}
    bases = {
        "CompetenceSelector",
        "diversity",
        "Opinions",
        "Votes",
        "Region",
        "Selector",
        "StaticSelector",
        "DynamicSelector",
    }
    public = {name for name in impanel.__all__ if name.endswith("Classifier")}
    assert public | set(selection.__all__) - bases <= found


@pytest.mark.parametrize("subject", SUBJECTS, ids=name_of)
def test_clone_pickle_and_pipeline_agree(subject):
    X, y = mixed_table(n_classes=most_classes(subject))
    model = fitted(subject)
    expected = model.predict_proba(X)
    assert model.score(*mixed_table(n_classes=most_classes(subject), seed=1)) > 0.6
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
    piped = make_pipeline(FunctionTransformer(), clone(model)).fit(X, y)
    np.testing.assert_array_equal(piped.predict_proba(X), expected)


@pytest.mark.parametrize("subject", SUBJECTS, ids=name_of)
def test_grid_search_inside_cross_validation(subject):
    X, y = mixed_table(160)
    grid = {"random_state": [0, 1]}
    if subject in WITH_EACH_SELECTOR:
        settings = subject.selector.get_params(deep=False).items()
        grid |= {f"selector__{name}": [value] for name, value in settings}
    search = GridSearchCV(subject, grid, cv=HALVES, error_score="raise")
    assert cross_val_score(search, X, y, cv=HALVES, error_score="raise").mean() > 0.6


@pytest.mark.parametrize("subject", SUBJECTS, ids=name_of)
def test_members_are_named_weighed_and_described(subject):
    X, y = mixed_table()
    model = clone(subject).fit(X, y)
    weights = model.member_weights(X)
    assert weights.shape == (len(X), len(set(model.members_)))
    assert (weights >= 0).all()
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert model.describe()["member"].tolist() == model.members_
    assert np.isfinite(model.describe()["weight"]).all()
