"""Whether a control method differs from the others: over many tables, or over one's folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .._runtime.types import Floats
from ..errors import InputError, did_you_mean, listed
from ..heldout.rows import LEVEL
from .wording import in_words, p_text

_P_DIGITS = 4  # as in the tables of scores
_FEW_TABLES = 8  # below this, the normal and chi-squared approximations are poor


@dataclass(frozen=True, eq=False)
class Significance:
    """The result of a test against a control.

    Attributes
    ----------
    control : the control's name
    comparisons : DataFrame
        A row for each other method: the `statistic`, which is positive where the control is
        better, its two-sided `p_value`, `p_holm`, and whether the difference is `significant`.
        Wilcoxon's test adds on how many tables the control `wins`, `ties` and has `losses`.
    verdict : str
    ranks : Series or None
        Over many tables, each method's mean rank. 1 is the best.
    statistic, p_value : float or None
        Over many tables, Friedman's test that all methods rank alike.
    """

    control: Any
    comparisons: pd.DataFrame
    verdict: str
    ranks: pd.Series | None = None
    statistic: float | None = None
    p_value: float | None = None


def friedman_holm(scores: Any, control: Any = None, higher_is_better: bool = True) -> Significance:
    """Friedman's rank test, then Holm's test of each method against a control.

    A difference is significant where both tests give p < 0.05.

    Parameters
    ----------
    scores : DataFrame or array of shape (tables, methods)
    control : a column's name or position, default=None
        None means the first. Choose it before looking at the scores.
    higher_is_better : bool, default=True

    Examples
    --------
    >>> scores = pd.DataFrame({"a": [0.9, 0.8, 0.7], "b": [0.8, 0.8, 0.9]})
    >>> friedman_holm(scores, control="a").ranks.tolist()
    [1.5, 1.5]
    """
    table = checked_scores(scores)
    control = _column(table, control)
    n, k = table.shape
    ranks = table.rank(axis=1, ascending=not higher_is_better)
    mean_ranks, middle = ranks.mean(), (k + 1) / 2
    # Dividing by the ranks' own spread is the correction for ties.
    spread = float(((ranks - middle) ** 2).to_numpy().sum())
    statistic = (
        (k - 1) * n**2 * float(((mean_ranks - middle) ** 2).sum()) / spread if spread else 0.0
    )
    p_value = float(stats.chi2.sf(statistic, k - 1))

    z = (mean_ranks.drop(control) - mean_ranks[control]) / rank_error(n, k)
    comparisons = _comparisons(z, 2 * stats.norm.sf(z.abs()))
    comparisons["significant"] &= p_value < LEVEL
    both_tests = comparisons.assign(p_holm=np.maximum(comparisons["p_holm"], p_value))
    verdict = (
        f"{leaders(-mean_ranks)} the best mean rank over {n} tables "
        f"({mean_ranks.min():.2f}; Friedman's {p_text(p_value, _P_DIGITS)}). "
        + _findings(control, both_tests, -mean_ranks)
    )
    if n < _FEW_TABLES:
        verdict += " With so few tables, p is only approximate."
    return Significance(control, comparisons, verdict, mean_ranks, statistic, p_value)


def wilcoxon_holm(scores: Any, control: Any = None, higher_is_better: bool = True) -> Significance:
    """Wilcoxon's signed-rank test of each method against a control, with Holm's correction.

    Unlike a test of mean ranks, a pair's raw p does not depend on the other methods. Tables on
    which the two tie are left out. The statistic is the sum of the ranks of the control's wins,
    less that of its losses. The parameters are those of `friedman_holm`.

    Examples
    --------
    >>> scores = pd.DataFrame({"a": [0.9, 0.8, 0.7], "b": [0.8, 0.8, 0.9]})
    >>> wilcoxon_holm(scores).comparisons.loc["b", ["wins", "ties", "losses"]].tolist()
    [1, 1, 1]
    """
    table = checked_scores(scores)
    control = _column(table, control)
    leads = table.drop(columns=control).rsub(table[control], axis=0).round(12)
    leads = leads if higher_is_better else -leads
    untied = leads.where(leads != 0)
    signed = (np.sign(untied) * untied.abs().rank()).sum()
    p_values = [
        stats.wilcoxon(lead.dropna()).pvalue if lead.count() else 1.0 for _, lead in untied.items()
    ]
    comparisons = _comparisons(signed, np.array(p_values)).assign(
        wins=(leads > 0).sum(), ties=(leads == 0).sum(), losses=(leads < 0).sum()
    )
    merits = -table.rank(axis=1, ascending=not higher_is_better).mean()
    findings = _findings(control, comparisons, merits)
    verdict = f"By Wilcoxon's test, {findings.replace('There is no', 'there is no', 1)}"
    # Winning on each of n tables has a p of 2 / 2**n, which Holm's correction then multiplies.
    if len(table) < (fewest := int(np.log2(2 * len(comparisons) / LEVEL)) + 1):
        verdict += f" It takes at least {fewest} tables for any difference to be significant."
    return Significance(control, comparisons, verdict)


def corrected_t_test(
    scores: pd.DataFrame, control: Any, test_to_train: float, higher_is_better: bool
) -> Significance:
    """Nadeau and Bengio's paired test over folds, whose training rows overlap, then Holm's."""
    sign = 1 if higher_is_better else -1
    leads = sign * scores.drop(columns=control).rsub(scores[control], axis=0)
    error = np.sqrt((1 / len(scores) + test_to_train) * leads.var())
    t = (leads.mean() / error).where(leads.mean().abs() > 1e-12, 0.0)
    comparisons = _comparisons(t, 2 * stats.t.sf(t.abs(), len(scores) - 1))
    return Significance(control, comparisons, _findings(control, comparisons, sign * scores.mean()))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def rank_error(n_tables: int, n_methods: int) -> float:
    """The standard error of the difference between two mean ranks."""
    return float(np.sqrt(n_methods * (n_methods + 1) / (6 * n_tables)))


def checked_scores(scores: Any) -> pd.DataFrame:
    try:
        table = pd.DataFrame(scores).astype(float)
    except (TypeError, ValueError):
        raise InputError(
            "scores must hold only numbers, with a row for each table and a column for each "
            "method. Put the tables' names in the index."
        ) from None
    if min(table.shape) < 2 or not table.columns.is_unique:
        raise InputError(
            "scores needs two or more tables as rows, and two or more differently named methods "
            f"as columns, but has {len(table)} rows and the columns {listed(table.columns)}."
        )
    if len(lacking := table.columns[table.isna().any()]):
        raise InputError(
            f"Some scores of {listed(lacking)} are missing. Drop those rows or columns."
        )
    return table


def _column(table: pd.DataFrame, wanted: Any) -> Any:
    if wanted in table.columns:
        return wanted
    if wanted is None or wanted in range(table.shape[1]):
        return table.columns[wanted or 0]
    raise InputError(
        f"The control must be one of {listed(table.columns)}, not {wanted!r}."
        + did_you_mean(wanted, table.columns)
    )


def _comparisons(statistic: pd.Series, p_values: Floats) -> pd.DataFrame:
    adjusted = holm(p_values)
    columns = {"statistic": statistic, "p_value": p_values, "p_holm": adjusted}
    return pd.DataFrame(columns | {"significant": adjusted < LEVEL}).rename_axis("method")


def leaders(merits: pd.Series) -> str:
    """Such as "a has", or "a and b share"."""
    best = merits.index[merits >= merits.max() - 1e-12]
    return f"{in_words(best)} {'has' if len(best) == 1 else 'share'}"


def _findings(control: Any, comparisons: pd.DataFrame, merits: pd.Series) -> str:
    if merits[control] < merits.max() - 1e-12:  # or the change of subject would puzzle
        control = f"{control} (the control)"
    significant, ahead = comparisons["significant"], comparisons["statistic"] > 0

    def with_p(chosen: pd.Series, last: str = "and") -> str:
        p_values = comparisons["p_holm"][chosen]
        return in_words((f"{name} ({p_text(p, _P_DIGITS)})" for name, p in p_values.items()), last)

    found = [
        f"significantly {word} than {with_p(chosen)}"
        for word, chosen in (("better", significant & ahead), ("worse", significant & ~ahead))
        if chosen.any()
    ]
    if significant.all():
        return f"{control} is {', and '.join(found)}."
    alike = with_p(~significant, "or")
    if not found:
        return f"There is no significant difference between {control} and {alike}."
    return f"{control} is {', and '.join(found)}; there is no significant difference from {alike}."
