"""The result of `compare`, with the ways to write it out."""

import json
import os

from .._files import FileKind, replacing
from ..reports import formats
from .results import Results

Destination = str | os.PathLike[str] | None


class Comparison(Results):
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
        return _written(formats.as_csv(self.scores), path)

    def to_json(self, path: Destination = None) -> str:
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
        whole = {
            "verdict": self.verdict,
            "metric": self.metric,
            "positive": self._positive,
            "folds": self._protocol,
            "test": test,
            "wilcoxon": wilcoxon,
            "oracles": list(self._oracles),
            "summary": formats.records(self.summary()),
            "scores": formats.records(self.scores),
        }
        return _written(json.dumps(whole, indent=2, ensure_ascii=False) + "\n", path)

    def to_markdown(self, path: Destination = None) -> str:
        """The table for a paper, with the best scores in bold, and the verdict."""
        return _written(formats.as_markdown(self._sheet(), self._caption, self.verdict), path)

    def to_latex(self, path: Destination = None) -> str:
        """The table for a paper, with the verdict in its caption. It needs `booktabs`."""
        return _written(formats.as_latex(self._sheet(), f"{self._caption} {self.verdict}"), path)

    def to_html(self, path: Destination = None) -> str:
        """The report: one page that needs no other file."""
        from .report import comparison_page

        return _written(comparison_page(self), path, "report")


def _written(text: str, path: Destination, kind: FileKind = "table") -> str:
    if path is not None:
        with replacing(path, kind) as draft:
            draft.write_text(text, encoding="utf-8", newline="")
    return text
