"""The result of `compare`, with the ways to write it out."""

from typing import Any

from ..reports import formats
from ..reports.sections import Destination, Page, Result, written
from .results import Results

_ON_SCREEN = ("accuracy", "f1", "auc", "log_loss", "fit_seconds")


class Comparison(Results, Result):
    """Scores of methods on shared folds. Each `to_*` returns text, and writes it if given a path.

    Attributes
    ----------
    scores : DataFrame
        A row for each table, fold and method, with every metric, and the `error` of a failure.
    metric : str
        The score that `test` and `verdict` are about.
    control : str
    """

    def to_csv(self, path: Destination = None) -> str:
        """`scores`, with a row for each table, fold and method."""
        return written(formats.as_csv(self.scores), path)

    def to_dict(self) -> dict[str, Any]:
        """The verdict, the test, the summary and `scores`."""
        test = self.test and {
            "name": "friedman_holm" if self._many_tables else "corrected_t_test",
            "control": self.test.control,
            "statistic": self.test.statistic,
            "p_value": self.test.p_value,
            "ranks": None if self.test.ranks is None else self.test.ranks.to_dict(),
            "comparisons": formats.records(self.test.comparisons.reset_index()),
        }
        wilcoxon = self.wilcoxon and formats.records(self.wilcoxon.comparisons.reset_index())
        return {
            "verdict": self.verdict,
            "metric": self.metric,
            "positive": self._positive,
            "folds": self._protocol,
            "test": test,
            "wilcoxon": wilcoxon,
            "pools": self._pools,
            "oracles": list(self._oracles),
            "summary": formats.records(self.summary()),
            "scores": formats.records(self.scores),
        }

    def to_markdown(self, path: Destination = None) -> str:
        """The table for a paper, with the best scores in bold, and the verdict."""
        return written(formats.as_markdown(self._sheet(), self._caption, self.verdict), path)

    def to_latex(self, path: Destination = None) -> str:
        """The table for a paper, with the verdict in its caption. It needs `booktabs`."""
        return written(formats.as_latex(self._sheet(), f"{self._caption} {self.verdict}"), path)

    def to_text(self, *, notes: bool = True) -> str:
        """The main scores, as narrow as a terminal, and then the verdict."""
        return f"{self._caption}\n\n{self._as_text(_ON_SCREEN)}"

    def _page(self) -> Page:
        from .report import comparison_page

        return comparison_page(self)
