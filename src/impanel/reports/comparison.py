"""The result of `compare`: its scores, their verdict, and the ways to write them out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict

import pandas as pd

from .._runtime.types import Json
from ..errors import InputError, counted
from ..io.writing import csv_text, escape_formulas
from ..metrics.metric import MEAN_DISTANCE, QUADRATIC_KAPPA, metric_named
from ..metrics.predictions import Predictions
from ..table.classes import find_class
from .formats import (
    MEASURES,
    TIMES,
    Cell,
    Sheet,
    as_latex,
    as_markdown,
    cell_text,
    digits_of,
    methods_by_metric,
    records,
    tables_by_method,
)
from .result import Destination, Result, written
from .sections import Block, Page, Picture, Section, columns_section, height_for, sheet_of
from .significance import Significance, corrected_t_test, friedman_holm, leaders, wilcoxon_holm
from .wording import classes_text, in_words

_MAIN_METRICS = ("accuracy", "f1", "auc", "log_loss", "fit_seconds")  # as many as fit a terminal
_MAIN_OF_LEVELS = ("mean_distance", "quadratic_kappa", "log_loss", "fit_seconds")


class TableFacts(TypedDict):
    rows: int
    classes: list[str]
    is_weighted: bool
    missing_cells: int
    columns: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Scores of methods on shared folds. Each `to_*` returns text, and writes it if given a path.

    Attributes
    ----------
    scores : DataFrame
        A row for each table, fold and method, with every metric, and the `error` of a failure.
    metric : str
        The score that `test` and `verdict` are about.
    control : str
    """

    scores: pd.DataFrame
    metric: str
    control: str
    _protocol: str = ""
    _positive: str | None = None
    _tables: dict[str, TableFacts] = field(default_factory=dict)
    _answers: dict[str, Predictions] = field(default_factory=dict)  # on one table, its first repeat
    _pools: dict[str, str] = field(default_factory=dict)  # by method, if it selects from one
    _oracles: tuple[str, ...] = ()  # which see the labels, and so are in no test
    _budgets: dict[str, float] = field(default_factory=dict)  # by method, its seconds in a fold

    def summary(self) -> pd.DataFrame:
        """A row for each table and method: mean scores, the `std` of `metric`, and median times.

        A method that failed on a fold has no scores there, since its other folds may be the
        easy ones. Times are medians because a first fit also loads libraries.
        """
        folds = self.scores.groupby(["table", "method"], sort=False)
        summary = (
            folds[[name for name in MEASURES if name in self.scores and name not in TIMES]]
            .mean()
            .join(folds[list(TIMES)].median())
        )
        summary["std"] = folds[self.metric].std()
        failed = folds["error"].count()
        return summary.mask(failed > 0, axis=0).assign(failed_folds=failed).reset_index()

    def means(self, metric: str | None = None) -> pd.DataFrame:
        """One metric with tables as rows and methods as columns, as `friedman_holm` takes it."""
        column = self.metric if metric is None else metric_named(metric, MEASURES)
        if column not in self.scores:
            raise InputError(f"The {MEASURES[column].title} needs a comparison with levels.")
        wide = self.summary().pivot(index="table", columns="method", values=column)
        return wide.loc[self.scores["table"].unique(), self.scores["method"].unique()]

    @cached_property
    def test(self) -> Significance | None:
        """Friedman's and Holm's tests over many tables, or the corrected t-test on one.

        None where there are not two methods, each with two scores, to test.
        """
        paired = self._paired
        if min(paired.shape) < 2:
            return None
        control = self.control if self.control in paired else paired.columns[0]
        if self._many_tables:  # equal means of different folds differ by rounding
            return friedman_holm(paired.round(12), control, self._higher_is_better)
        ratio = self.scores["test_rows"].sum() / self.scores["train_rows"].sum()
        return corrected_t_test(paired, control, ratio, self._higher_is_better)

    @cached_property
    def wilcoxon(self) -> Significance | None:
        """Over many tables, Wilcoxon's test against the control, with wins, ties and losses.

        The verdict rests on it, since a pair's p does not depend on the other methods, and is
        exact for few tables. None on one table, whose folds are no independent evidence.
        """
        if self.test is None or not self._many_tables:
            return None
        return wilcoxon_holm(self._paired, self.test.control, self._higher_is_better)

    @property
    def verdict(self) -> str:
        """What the comparison shows, in plain words."""
        paired = self._paired
        if paired.empty:
            return f"No method has {self._title} scores to compare."
        verdict = self._lead
        if (test := self.wilcoxon or self.test) is not None:
            verdict += f" {test.verdict}"
        elif paired.shape[1] > 1:
            one = "table" if self._many_tables else "split"
            verdict += f" One {one} is too few to test the differences."
        verdict += self._on_levels + self._on_pools
        ceilings = self.means()[list(self._oracles)].mean(skipna=False).dropna()
        if self.metric not in TIMES:
            for name, score in ceilings.items():
                verdict += (
                    f" By looking at the labels, {name} reaches {score:.4f}; it is not tested."
                )
        if absent := [name for name in self.means() if name not in (*paired, *ceilings.index)]:
            verdict += f" Left out for failing or giving no {self._title}: {in_words(absent)}."
        if self._many_tables and len(unscored := self.means().index.difference(paired.index)):
            verdict += f" No method has a score on {in_words(unscored)}."
        return verdict

    def plot(self, ax: Any = None) -> Any:
        """Draw `metric` in each fold of one table, or the critical-difference diagram of many."""
        from .plots.comparison import draw_fold_scores, plot_critical_difference

        if self._paired.empty:
            raise InputError(f"No method has {self._title} scores to draw.")
        if self._many_tables:
            return plot_critical_difference(self._paired.round(12), self._higher_is_better, ax=ax)
        return draw_fold_scores(self._paired, self._title, self._higher_is_better, ax)

    def plot_roc(self, ax: Any = None) -> Any:
        """Draw each method's ROC curve over the held-out rows of one table's first repeat."""
        from .plots.curves import draw_roc

        return draw_roc(self._answers, self._positive_class, ax)

    def to_csv(self, path: Destination = None) -> str:
        """`scores`, with a row for each table, fold and method."""
        return written(csv_text(escape_formulas(self.scores)[0]), path)

    def to_dict(self) -> Json:
        """The verdict, the test, the summary and `scores`."""
        test = self.test and {
            "name": "friedman_holm" if self._many_tables else "corrected_t_test",
            "control": self.test.control,
            "statistic": self.test.statistic,
            "p_value": self.test.p_value,
            "ranks": None if self.test.ranks is None else self.test.ranks.to_dict(),
            "comparisons": records(self.test.comparisons.reset_index()),
        }
        wilcoxon = self.wilcoxon and records(self.wilcoxon.comparisons.reset_index())
        return {
            "verdict": self.verdict,
            "metric": self.metric,
            "positive": self._positive,
            "folds": self._protocol,
            "test": test,
            "wilcoxon": wilcoxon,
            "pools": self._pools,
            "time_budgets": self._budgets,
            "oracles": list(self._oracles),
            "summary": records(self.summary()),
            "scores": records(self.scores),
        }

    def to_markdown(self, path: Destination = None) -> str:
        """The table for a paper, with the best scores in bold, and the verdict."""
        return written(as_markdown(self._sheet(), self._caption, self.verdict), path)

    def to_latex(self, path: Destination = None) -> str:
        """The table for a paper, with the verdict in its caption. It needs `booktabs`."""
        return written(as_latex(self._sheet(), f"{self._caption} {self.verdict}"), path)

    def _page(self) -> Page:
        return _comparison_page(self)

    @property
    def _lead(self) -> str:
        """Who is best, by the same numbers that the table shows."""
        if self.test is not None and (ranks := self.test.ranks) is not None:
            return (
                f"By {self._title}, {leaders(-ranks)} the best mean rank over "
                f"{len(self._paired)} tables ({ranks.min():.2f})."
            )
        digits = digits_of(self.metric)
        scores = self.means()[self._paired.columns].mean().round(digits)
        merits = scores if self._higher_is_better else -scores
        best = cell_text(scores[merits.idxmax()], digits)
        if len(scores) == 1:
            return f"The {self._title} of {scores.index[0]} is {best}."
        return f"{leaders(merits)} the best {self._title} ({best})."

    @property
    def _on_levels(self) -> str:
        if MEAN_DISTANCE.name not in self.scores or self.metric == MEAN_DISTANCE.name:
            return ""
        distances, kappas = (
            self.means(one.name)[self._paired.columns].mean().round(4)
            for one in (MEAN_DISTANCE, QUADRATIC_KAPPA)
        )
        return (
            f" Among the levels, {leaders(-distances)} the least mean distance "
            f"({distances.min():.4f}), and {leaders(kappas)} the best quadratic kappa "
            f"({cell_text(kappas.max())})."
        )

    @property
    def _on_pools(self) -> str:
        pools = pd.Series(self._pools, dtype=object).filter(self._paired.columns)
        if pools.nunique() < 2:
            return ""
        uses = (
            f"{pool} for {in_words(own.index)}" for pool, own in pools.groupby(pools, sort=False)
        )
        return (
            " The pools differ, so a gap between selectors may be one between their pools: "
            f"{'; '.join(uses)}."
        )

    @property
    def _many_tables(self) -> bool:
        return self.scores["table"].nunique() > 1

    @property
    def _higher_is_better(self) -> bool:
        return MEASURES[self.metric].higher_is_better

    @property
    def _title(self) -> str:
        metric = MEASURES[self.metric]
        if not metric.per_class or not metric.judges_labels:
            return metric.title
        return (
            f"macro {metric.title}"
            if self._positive is None
            else f"{metric.title} of {self._positive!r}"
        )

    @property
    def _positive_class(self) -> int | None:
        return find_class(next(iter(self._tables.values()))["classes"], self._positive)

    @property
    def _caption(self) -> str:
        of = "means over the classes" if self._positive is None else f"of {self._positive!r}"
        classes = f" Precision, recall, F1 and AUC are {of}."
        is_weighted = any(table["is_weighted"] for table in self._tables.values())
        protocol = self._protocol + ", with each row counted by its weight" * is_weighted
        for name, seconds in self._budgets.items():
            protocol += f", with {seconds:g} second{'s' * (seconds != 1)} a fold for {name}"
        if not self._many_tables:
            return f"Mean scores under {protocol}.{classes}"
        per_class = MEASURES[self.metric].per_class
        has_spread = self.summary()["std"].notna().any()
        spread = " ± is the standard deviation over the folds." if has_spread else ""
        return f"Mean {self._title} under {protocol}.{spread}{classes if per_class else ''}"

    @cached_property
    def _paired(self) -> pd.DataFrame:
        """`metric` by table, or by fold of the one table, for the methods that always have it."""
        wide = self.means().drop(columns=list(self._oracles))
        if not self._many_tables:
            folds = self.scores.pivot(
                index=["repeat", "fold"], columns="method", values=self.metric
            )
            wide = folds[wide.dropna(axis=1).columns]
        return wide.dropna(how="all").dropna(axis=1)

    def _sheet(self, metrics: Any = MEASURES) -> Sheet:
        """Methods by `metrics` for one table; for many, tables by methods."""
        summary, oracles = self.summary(), self._oracles
        pools = {method: Cell(pool) for method, pool in self._pools.items()}
        if not self._many_tables:
            metrics = [name for name in metrics if name in summary]
            sheet = methods_by_metric(summary, self.metric, metrics, oracles)
            rows = [[*row, pools.get(row[0].text, Cell("-"))] for row in sheet.rows]
            return Sheet([*sheet.headings, "pool"], rows) if pools else sheet
        footer = ({"pool": pools} if pools else {}) | self._footer()
        return tables_by_method(summary, self.metric, footer, oracles, with_spread=True)

    def _footer(self) -> dict[str, dict[str, Cell]]:
        if self.test is None or self.test.ranks is None or self.wilcoxon is None:
            return {}
        ranks, pairs = self.test.ranks, self.wilcoxon.comparisons
        counts = pairs[["wins", "ties", "losses"]].astype(str).agg("/".join, axis=1)
        return {
            "mean rank": {m: Cell(cell_text(r, 2), r == ranks.min()) for m, r in ranks.items()},
            f"{self.test.control} wins/ties/loses": {m: Cell(text) for m, text in counts.items()},
            "Wilcoxon-Holm p": {m: Cell(cell_text(p)) for m, p in pairs["p_holm"].items()},
        }


def _comparison_page(result: Comparison) -> Page:
    tables, n_methods = result._tables, result.scores["method"].nunique()
    facts = {"Folds": result._protocol}
    main = _MAIN_OF_LEVELS if "mean_distance" in result.scores else _MAIN_METRICS
    scores: list[Block] = [result._caption, result._sheet(main)]
    sections = [Section("Scores", scores, ["The best are in bold."]), *_failures(result)]
    if result._many_tables:
        subject = f"{len(tables)} tables"
        sections += _over_tables(result)
    else:
        [(name, table)] = tables.items()
        subject = "one table" if name == "table" else name
        facts = _table_facts(table) | facts
        sections += [
            Section("Every score", details=[result._sheet()]),
            Section("Figures", details=_over_folds(result)),
            *_test(result),
            columns_section(table["columns"]),
        ]
    title = f"{counted(n_methods, 'method')} on {subject}"
    return Page(title, result.verdict, sections, facts)


def _table_facts(table: TableFacts) -> dict[str, str]:
    return {
        "Rows": f"{table['rows']:,}",
        "Features": f"{len(table['columns']):,}",
        "Missing cells": f"{table['missing_cells']:,}",
        "Classes": classes_text(table["classes"]),
    }


def _over_folds(result: Comparison) -> Iterator[Block]:
    from .plots.curves import MOST_CURVES, curve_pictures

    if result._paired.empty:
        return
    best_first = result._paired.mean().sort_values(ascending=not result._higher_is_better).index
    best = [name for name in best_first[:MOST_CURVES] if name in result._answers]
    # Methods without probabilities go last, so that the others keep their colours in calibration.
    best.sort(key=lambda name: not result._answers[name].is_proba)
    drawn = {name: result._answers[name] for name in best}
    height = height_for(len(best_first))
    folds = Picture("Fold by fold", "Each dot is a fold, and each bar a mean.", result.plot, height)
    text = (
        "Every point comes from rows that the method did not see. The areas pool the folds, so "
        "they can differ a little from the table's means."
    )
    if len(best_first) > MOST_CURVES:
        text += f" The curves are of the best {MOST_CURVES} methods."
    yield text
    yield folds
    yield from curve_pictures(drawn, result._positive_class)


def _over_tables(result: Comparison) -> list[Section]:
    sections = []
    if result.test is not None:
        caption = (
            "Rank 1 is the best. A bar joins methods that Nemenyi's test of all pairs cannot tell "
            "apart. The verdict rests on Wilcoxon's test, which also counts the size of each gap."
        )
        height = 1.2 + 0.3 * result._paired.shape[1]
        ranks = Picture("Critical difference", caption, result.plot, height)
        sections = [Section("Ranks", details=[ranks])]
    times = tables_by_method(result.summary(), "fit_seconds", ceilings=result._oracles)
    about = [{"table": name, **_table_facts(table)} for name, table in result._tables.items()]
    return [
        *sections,
        *_test(result),
        Section("Time", details=["Median seconds for one fit, on one core.", times]),
        Section(
            "Tables", details=[sheet_of([{k.lower(): v for k, v in t.items()} for t in about])]
        ),
    ]


def _test(result: Comparison) -> list[Section]:
    """The test that the verdict rests on."""
    if (test := result.wilcoxon or result.test) is None:
        return []
    symbol, text = "t", "The corrected resampled t-test, which allows for folds that overlap"
    if result._many_tables:
        symbol, text = "sum of signed ranks", "Wilcoxon's signed-rank test over the tables"
    rows = [
        [name, f"{statistic:.2f}", cell_text(p), cell_text(p_holm), "yes" if significant else "no"]
        for name, statistic, p, p_holm, significant, *_ in test.comparisons.itertuples()
    ]
    sheet = Sheet(
        ["method", symbol, "p", "Holm's p", "significant"], [[*map(Cell, r)] for r in rows]
    )
    text += f", with Holm's correction. A positive {symbol} favours {test.control}."
    return [Section(f"Against {test.control}", details=[text, sheet])]


def _failures(result: Comparison) -> list[Section]:
    failed = result.scores.dropna(subset="error").groupby(["method", "table"], sort=False)["error"]
    rows = [
        {"method": method, "table": table, "folds": len(errors), "first error": errors.iloc[0]}
        for (method, table), errors in failed
    ]
    return [Section("Failures", [sheet_of(rows)])] if rows else []
