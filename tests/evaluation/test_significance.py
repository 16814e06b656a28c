import numpy as np
import pandas as pd
import pytest
from scipy import stats

from impanel.errors import InputError
from impanel.evaluation import friedman_holm
from impanel.reports.significance import corrected_t_test, holm


@pytest.mark.parametrize("seed", range(25))
def test_it_agrees_with_scipy_and_scikit_posthocs_on_tables_with_ties(seed):
    from scikit_posthocs import posthoc_siegel_friedman
    from statsmodels.stats.multitest import multipletests

    random = np.random.default_rng(seed)
    n, k = random.integers(4, 30), random.integers(3, 9)
    scores = (random.random((n, k)) + np.linspace(0, random.random(), k)).round(1)
    control = int(random.integers(k))
    result = friedman_holm(scores, control=control)

    friedman = stats.friedmanchisquare(*scores.T)
    assert (result.statistic, result.p_value) == pytest.approx(tuple(friedman), abs=1e-9)
    unadjusted = np.delete(posthoc_siegel_friedman(scores).to_numpy()[control], control)
    assert result.comparisons["p_value"].tolist() == pytest.approx(unadjusted, abs=1e-9)
    adjusted = multipletests(unadjusted, method="holm")[1]
    assert result.comparisons["p_holm"].tolist() == pytest.approx(adjusted, abs=1e-9)


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_two_methods():
    result = friedman_holm(pd.DataFrame({"a": [2] * 9 + [0], "b": [1] * 10}))
    assert result.ranks.tolist() == pytest.approx([1.1, 1.9])
    assert result.statistic == pytest.approx((9 - 1) ** 2 / 10)
    assert result.comparisons.loc["b", "p_holm"] == pytest.approx(result.p_value)
    assert result.verdict.endswith("a is significantly better than b (p = 0.0114).")


def test_lower_can_be_better():
    result = friedman_holm(pd.DataFrame({"a": [2] * 10, "b": [1] * 10}), "a", False)
    assert result.verdict.startswith("b has the best mean rank")
    assert result.verdict.endswith("a (the control) is significantly worse than b (p = 0.0016).")


def test_scores_that_all_tie_differ_nowhere():
    result = friedman_holm(pd.DataFrame(np.ones((4, 3)), columns=list("abc")), control="b")
    assert (result.statistic, result.p_value) == (0, 1)
    assert "a, b and c share" in result.verdict
    assert "no significant difference between b and a (p = 1.0000) or c" in result.verdict


@pytest.mark.parametrize(
    ("scores", "control", "message"),
    [
        ({"a": [1, 2], "b": [2, np.nan]}, "a", "'b' are missing"),
        ({"a": [1], "b": [2]}, "a", "two or more tables"),
        ({"table": ["x", "y"], "a": [1, 2], "b": [2, 1]}, "a", "names in the index"),
        ({"forest": [1, 2], "b": [2, 1]}, "forrest", "Did you mean 'forest'"),
    ],
)
def test_bad_scores_are_refused(scores, control, message):
    with pytest.raises(InputError, match=message):
        friedman_holm(pd.DataFrame(scores), control)


def test_the_corrected_t_test_by_hand():
    # Leads of 1, 2, 3, 2 and 2 points have mean 2 and variance 1/2; the factor is 1/5 + 1/4.
    scores = pd.DataFrame({"a": [0.81, 0.82, 0.83, 0.82, 0.82], "b": [0.8] * 5})
    row = corrected_t_test(scores, "a", 1 / 4, True).comparisons.loc["b"]
    t = 2 / np.sqrt(0.5 * 0.45)
    assert (row["statistic"], row["p_value"]) == pytest.approx((t, 2 * stats.t.sf(t, 4)))


def test_without_overlap_it_is_the_paired_t_test():
    scores = pd.DataFrame(np.random.default_rng(0).random((10, 2)), columns=["a", "b"])
    row = corrected_t_test(scores, "a", 0, True).comparisons.loc["b"]
    assert row["p_value"] == pytest.approx(stats.ttest_rel(scores["a"], scores["b"]).pvalue)


def test_equal_folds_are_no_significant_difference():
    scores = pd.DataFrame({"a": [0.7, 0.8, 0.9], "b": [0.7, 0.8, 0.9]})
    result = corrected_t_test(scores, "a", 0.5, True)
    assert result.comparisons.loc["b", "p_holm"] == 1
    assert "no significant difference between a and b" in result.verdict
