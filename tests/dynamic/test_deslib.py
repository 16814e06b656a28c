"""The same frozen pool and rows, given to DESlib."""

import numpy as np
import pytest
from deslib import dcs, des
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import validate_data

from impanel import SelectiveClassifier, selection
from impanel.selection import (
    DesClustering,
    DesP,
    Frienemy,
    Knop,
    KnoraE,
    KnoraU,
    MetaDes,
    Ola,
    WithOptions,
)

BEST = {"selection_method": "best"}

# DESlib calls what SciPy and scikit-learn are removing.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


@pytest.fixture(scope="module", params=[2, 3], ids="{} classes".format)
def problem(request):
    X, y = make_classification(900, 8, n_informative=6, n_classes=request.param, random_state=0)
    X = StandardScaler().fit(X[300:600]).transform(X)
    pool = BaggingClassifier(DecisionTreeClassifier(min_samples_leaf=4), 20, random_state=0)
    return pool.fit(X[:300], y[:300]), (X[300:600], y[300:600]), (X[600:], y[600:])


@pytest.fixture
def both(problem, monkeypatch):
    monkeypatch.setattr(BaseEstimator, "_validate_data", validate_data, raising=False)
    pool, selecting, (X, y) = problem

    def predictions(rule, peer, voting="hard", **settings):
        ours = SelectiveClassifier(FrozenEstimator(pool), rule, voting=voting).fit(*selecting)
        theirs = peer(pool, n_jobs=1, **settings).set_params(
            **({"voting": voting} if voting == "soft" else {})
        )
        return ours.predict(X), theirs.fit(*selecting).predict(X), y

    return predictions


@pytest.mark.parametrize(
    ("rule", "peer", "settings"),
    [
        ("KnoraE", des.KNORAE, {}),
        ("KnoraE", des.KNORAE, {"voting": "soft"}),
        ("KnoraU", des.KNORAU, {}),
        ("DesP", des.DESP, {}),
        ("DesP", des.DESP, {"voting": "soft"}),
        ("Knop", des.KNOP, {}),
        ("Ola", dcs.OLA, {}),
        ("Lca", dcs.LCA, {}),
        ("Rank", dcs.Rank, {}),
        ("Mcb", dcs.MCB, BEST),
        ("APriori", dcs.APriori, BEST),
        ("APosteriori", dcs.APosteriori, BEST),
        ("Mla", dcs.MLA, {}),
        ("DesKl", des.DESKL, {}),
        ("Exponential", des.Exponential, {}),
        ("Logarithmic", des.Logarithmic, {}),
        ("MinimumDifference", des.MinimumDifference, {}),
    ],
)
def test_predictions_are_deslibs(both, rule, peer, settings):
    ours, theirs, _ = both(getattr(selection, rule)(), peer, **settings)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("rule", "peer", "settings"),
    [
        (Frienemy(KnoraE()), des.KNORAE, {"DFP": True}),
        (Frienemy(KnoraU()), des.KNORAU, {"DFP": True}),
        (Frienemy(Ola()), dcs.OLA, {"DFP": True}),
        (Frienemy(Knop()), des.KNOP, {"DFP": True}),
        (WithOptions(KnoraE(6), equal_neighbors=True), des.KNORAE, {"k": 6, "knne": True}),
        (WithOptions(KnoraU(), equal_neighbors=True), des.KNORAU, {"knne": True}),
        (WithOptions(KnoraE(), hardness=0.3), des.KNORAE, {"with_IH": True}),
        (WithOptions(DesP(), mode="weighting"), des.DESP, {"mode": "weighting"}),
        (WithOptions(DesP(), mode="hybrid"), des.DESP, {"mode": "hybrid"}),
        (Frienemy(WithOptions(hardness=0.3)), des.KNORAE, {"DFP": True, "with_IH": True}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*not a multiple")
def test_options_are_deslibs(both, rule, peer, settings):
    ours, theirs, _ = both(rule, peer, **settings)
    assert np.mean(ours == theirs) >= 0.99


@pytest.mark.parametrize(
    ("rule", "peer"), [("DesKnn", des.DESKNN), ("DesMi", des.DESMI), ("Rrc", des.RRC)]
)
def test_predictions_are_deslibs_but_for_ties_and_rounding(both, rule, peer):
    ours, theirs, _ = both(getattr(selection, rule)(), peer)
    assert np.mean(ours == theirs) > 0.93


@pytest.mark.parametrize(
    ("rule", "peer"),
    [(MetaDes(), des.METADES), (DesClustering(random_state=0), des.DESClustering)],
    ids=str,
)
def test_a_rule_that_learns_is_about_as_accurate(both, rule, peer):
    ours, theirs, y = both(rule, peer, random_state=0)
    assert np.mean(ours == y) > np.mean(theirs == y) - 0.02
