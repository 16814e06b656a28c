"""The oracle, Wilcoxon's test, diversity, and methods named as module:name."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import mixed_table
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import cohen_kappa_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from subjects import small_pool

from impanel import SelectiveClassifier, compare
from impanel.errors import InputError
from impanel.evaluation import friedman_holm, pairwise_diversity, plot_kappa_error, wilcoxon_holm
from impanel.selection import All, KnoraU, SingleBest

X, Y = mixed_table(90, n_classes=3)
TABLES = {f"t{seed}": mixed_table(60, seed=seed) for seed in range(3)}


def always(*codes):
    return [DummyClassifier(strategy="constant", constant=code) for code in codes]


def test_the_oracle_is_right_wherever_a_member_is():
    numbers, y = X[["income", "noise"]].to_numpy(), Y.to_numpy()
    train, test = np.arange(60), np.arange(60, 90)
    pool = [GaussianNB(), DecisionTreeClassifier(max_depth=1)]
    answers = [member.fit(numbers[train], y[train]).predict(numbers[test]) for member in pool]
    methods = ["oracle", SelectiveClassifier(pool, SingleBest())]
    result = compare(methods, numbers, y, cv=[(train, test)])
    best, oracle = result.scores["accuracy"]
    assert best < oracle == pytest.approx((answers == y[test]).any(axis=0).mean())
    assert result.control == "SingleBest"
    assert f"By looking at the labels, oracle reaches {oracle:.4f}" in result.verdict


@pytest.mark.parametrize("tables", [TABLES, {"t0": TABLES["t0"]}], ids=["many", "one"])
def test_the_oracle_is_in_no_test_and_never_the_best(tables):
    methods = [SelectiveClassifier(small_pool(), s, cv=0.4) for s in (All(), KnoraU())]
    without, result = (compare(m, tables, cv=2) for m in (methods, [*methods, "oracle"]))
    pd.testing.assert_frame_equal(result.test.comparisons, without.test.comparisons)
    assert result.verdict.startswith(without.verdict)
    sheet = result._sheet()
    rows = sheet.rows[-1:] if len(tables) == 1 else [row[-1:] for row in sheet.rows]
    assert not any(cell.best for row in rows for cell in row)
    assert any(cell.best for row in sheet.rows for cell in row)
    assert (result.means().idxmax(axis=1) == "oracle").any()
    assert "oracle" in result.to_html()


def test_each_pool_has_its_oracle_and_the_cache_tells_it_from_the_vote(tmp_path):
    methods = {
        "two": SelectiveClassifier(always(0, 1), All(), cv=2),
        "three": SelectiveClassifier(always(0, 1, 2), All(), cv=2),
    }
    compare(methods, X, Y, cv=2, cache=tmp_path)
    means = compare(methods | {"top": "oracle"}, X, Y, cv=2, cache=tmp_path).means().iloc[0]
    expected = {"two": 1 / 3, "three": 1 / 3, "top of two": 2 / 3, "top of three": 1}
    assert means.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("methods", "control", "message"),
    [
        ("oracle", None, "ceiling for other methods"),
        ("svm,oracle", None, "none of these methods selects"),
        ("all,oracel", None, "Did you mean 'oracle'"),
        ("all,oracle", "oracle", "must be one of 'all'"),
    ],
)
def test_an_oracle_out_of_place(methods, control, message):
    with pytest.raises(InputError, match=message):
        compare(methods, X, Y, control=control)


def test_wilcoxon_by_hand():
    # The leads over b are 1, 2, 3, 4, 5, -6 and 0. Of 64 ways to sign them, 14 lose at most 6.
    scores = pd.DataFrame({"b": [9, 8, 7, 6, 5, 16, 10], "a": [10] * 7, "twin": [10] * 7})
    found = wilcoxon_holm(scores, "a").comparisons
    columns = ["statistic", "p_value", "p_holm", "wins", "ties", "losses"]
    np.testing.assert_allclose(found[columns], [[9, 28 / 64, 56 / 64, 5, 1, 1], [0, 1, 1, 0, 7, 0]])
    flipped = wilcoxon_holm(scores, "a", higher_is_better=False).comparisons
    assert flipped.loc["b", ["statistic", "wins", "losses"]].tolist() == [-9, 1, 5]


def test_wilcoxons_raw_p_is_scipys_whatever_else_is_compared():
    scores = np.random.default_rng(0).normal([0.8, 0, 0.7], size=(30, 3))
    test = wilcoxon_holm(scores)
    expected = [stats.wilcoxon(scores[:, 0], other).pvalue for other in scores.T[1:]]
    np.testing.assert_allclose(test.comparisons["p_value"], expected)
    assert f"better than 1 (p = {2 * expected[0]:.4f}); there is no" in test.verdict


def test_a_table_of_many_has_deviations_counts_and_both_tests():
    result = compare("naive-bayes,majority", TABLES, cv=2)
    lines = [" ".join(line.split()) for line in repr(result).split("\n\n")[-1].splitlines()]
    folds = result.scores.query("table == 't0' and method == 'naive-bayes'")["accuracy"]
    assert lines[1] == f"t0 {folds.mean():.4f} ± {folds.std():.3f} 0.5000 ± 0.000"
    assert lines[4:7] == [
        "mean rank 1.00 2.00",
        "naive-bayes wins/ties/loses - 3/0/0",
        "Wilcoxon-Holm p - 0.2500",
    ]
    assert result.verdict.endswith(
        "no significant difference between naive-bayes and majority (p = 0.2500). It takes at "
        "least 6 tables for any difference to be significant."
    )
    assert result.test.p_value == friedman_holm(result.means()).p_value
    assert json.loads(result.to_json())["wilcoxon"][0]["wins"] == 3
    assert compare("naive-bayes,majority", X, Y, cv=2).wilcoxon is None


def test_the_yardsticks_take_the_pool_of_the_selector_beside_them():
    def over_stumps(selector):
        stumps = BaggingClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=5)
        return SelectiveClassifier(stumps, selector, cv=0.4)

    result = compare([over_stumps(KnoraU()), "single-best", over_stumps(SingleBest())], X, Y, cv=2)
    means = result.means("log_loss").iloc[0]
    assert means["single-best"] == means["SingleBest"]
    assert [row[-1].text for row in result._sheet().rows] == ["5 bagged trees"] * 3
    assert "pools differ" not in result.verdict


def test_different_pools_are_named_in_the_verdict_even_if_they_look_alike():
    methods = {
        name: SelectiveClassifier(always(*codes), All(), cv=2)
        for name, codes in {"a": (0, 1), "b": (0, 1), "c": (1, 0)}.items()
    }
    result = compare(methods | {"majority": "majority"}, TABLES, cv=2)
    first, second = "2 DummyClassifier, no. 1", "2 DummyClassifier, no. 2"
    assert result.to_dict()["pools"] == {"a": first, "b": first, "c": second}
    assert f"one between their pools: {first} for a and b; {second} for c." in result.verdict


def test_the_fastest_in_the_verdict_is_the_fastest_in_the_table():
    result = compare("naive-bayes,majority", X, Y, cv=3, metric="fit_seconds")
    result.scores["fit_seconds"] = [9, 2, 1, 2, 1, 2]  # the first fit also loads a library
    assert result.verdict.startswith("naive-bayes has the best fit seconds (1.000).")


def test_kappa_is_cohens():
    numbers, split = X[["income", "noise"]], (np.arange(60), np.arange(60, 90))
    predicted = GaussianNB().fit(numbers[:60], Y[:60]).predict(numbers[60:])
    result = compare(["naive-bayes"], numbers, Y, cv=[split], metric="kappa")
    assert result.means().iloc[0, 0] == pytest.approx(cohen_kappa_score(Y[60:], predicted))


def test_diversity_of_a_models_members_and_its_plot():
    numbers = X[["income", "noise"]]
    trees = [DecisionTreeClassifier(max_depth=d).fit(numbers[:50], Y[:50]) for d in (1, 2, 9)]
    model = SelectiveClassifier([*map(FrozenEstimator, trees)], All()).fit(numbers[:50], Y[:50])
    pairs = pairwise_diversity(model, numbers[50:], Y[50:])
    first, second = (tree.predict(numbers[50:]) for tree in trees[1:])
    last = pairs.iloc[-1]
    assert [last["first"], last["second"]] == model.members_[1:]
    assert last["kappa"] == pytest.approx(cohen_kappa_score(first, second))
    assert last["error"] == pytest.approx(np.mean([first != Y[50:], second != Y[50:]]))
    ax = plot_kappa_error(model, numbers[50:], Y[50:], label="$a_", ax=Figure().subplots())
    np.testing.assert_allclose(ax.collections[0].get_offsets(), pairs[["kappa", "error"]])
    with pytest.raises(InputError, match="kept one member"):
        pairwise_diversity(model.set_params(selector=SingleBest()).fit(numbers, Y), numbers, Y)
    with pytest.raises(InputError, match="FrozenEstimator"):
        pairwise_diversity(trees[0], numbers, Y)


OWN_METHODS = """
from sklearn.naive_bayes import GaussianNB
from impanel.selection import StaticSelector

class FirstTwo(StaticSelector):
    def choose(self, votes):
        return [1, 1] + [0] * (votes.n_members - 2)

def made():
    return GaussianNB()

def needy(size):
    pass

ready, number = GaussianNB(), 3
"""


@pytest.fixture
def compare_own(run, tmp_path, monkeypatch):
    (tmp_path / "own_methods.py").write_text(OWN_METHODS)
    (tmp_path / "broken.py").write_text("1 / 0")
    X.assign(answer=Y).to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    flags = "--target answer --folds 2 --jobs 1 --json --methods"
    yield lambda methods: run("compare", "table.csv", *flags.split(), methods)
    sys.modules.pop("own_methods", None)


def test_methods_of_ones_own(compare_own):
    own = "own_methods:made,own_methods.py:ready,sklearn.naive_bayes:GaussianNB"
    summary = json.loads(compare_own(f"{own},own_methods:FirstTwo").out)["summary"]
    scores = {row["method"]: row["accuracy"] for row in summary}
    assert scores["made"] == scores["ready"] == scores["GaussianNB"]
    assert scores["FirstTwo"] > 0.5


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("absent:x", "No module named 'absent'"),
        ("broken:x", "ZeroDivisionError"),
        ("own_methods:maed", "Did you mean 'made'"),
        ("own_methods:needy", "without arguments failed"),
        ("own_methods:number", "own_methods:number is 3"),
    ],
)
def test_a_method_that_cannot_be_had(compare_own, method, message):
    result = compare_own(method)
    assert result.status != 0
    assert message in " ".join(result.err.split())
