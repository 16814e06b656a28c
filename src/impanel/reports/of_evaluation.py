"""What `evaluate` returns."""

from dataclasses import dataclass, replace
from typing import Any

from .._typing import Floats, TableLike
from ..ensembles.base import TableClassifier
from ..estimation.estimate import Estimate
from .predictions import predictions_of
from .summary import estimate_on_test, summarise_test


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's scores on labelled rows."""

    model: TableClassifier
    X: TableLike
    y: Any
    estimate: Estimate
    title: str
    notes: list[str]

    @classmethod
    def of(
        cls,
        model: TableClassifier,
        X: TableLike,
        y: Any,
        weight: Floats | None,
        title: str,
        notes: list[str],
    ) -> "Evaluation":
        rows = replace(predictions_of(model, X, y), weight=weight)
        return cls(model, X, y, estimate_on_test(model, rows), title, notes)

    def to_dict(self) -> dict[str, Any]:
        return summarise_test(self.model, self.estimate, self.notes)

    def to_html(self, path: Any) -> None:
        from .of_model import write_evaluation_report

        sheet = self.to_dict()
        write_evaluation_report(path, self.model, sheet, self.estimate, self.X, self.y, self.title)
