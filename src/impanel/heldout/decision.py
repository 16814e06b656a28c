"""A fitted rule from probabilities to classes, and what it does on labelled rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats, Ints
from ..metrics.metric import cost_metric
from ..reports.verdict import cost_text, percent, share_text
from .estimate import PANEL, Estimate
from .intervals import of_share
from .skill import cost_against_constant


@storable_dataclass("decision")
class Decision:
    """Either a `threshold` on the probability of the `positive` class, or `payoffs`."""

    goal: str  # "recall", "precision", "share", "threshold" or "costs"
    wanted: float | None = None
    positive: int | None = None
    threshold: float | None = None
    costs: Floats | None = None  # by true class (down) and predicted class (across)
    payoffs: Floats | None = None  # laid out as `costs`; the highest expected one is predicted
    expected: dict[str, Any] | None = None  # its `outcome` on the held-out rows
    text: str = ""

    def __post_init__(self) -> None:
        by_threshold = self.threshold is not None and self.positive is not None
        require(by_threshold or not (self.payoffs is None or self.costs is None), "no rule")

    def __str__(self) -> str:
        return self.text

    def decide(self, proba: Floats) -> Ints:
        if self.payoffs is not None:
            return (proba @ self.payoffs).argmax(axis=1)
        assert self.threshold is not None
        ranked = proba.copy()
        ranked[:, self.positive] = np.where(proba[:, self.positive] >= self.threshold, 2, -1)
        return ranked.argmax(axis=1)

    def outcome(self, estimate: Estimate) -> dict[str, Any]:
        """The share flagged, the recall, the precision and the cost, where each is defined."""
        rows, found = estimate.panel, {}
        rule = self.costs if self.costs is not None else rows.support
        rows = replace(rows, decided=self.decide(rows.support[:, : rule.shape[1]]))
        if self.positive is not None:
            flagged, is_own = rows.predicted == self.positive, rows.y == self.positive
            shares = {
                "share": of_share(estimate, flagged),
                "recall": of_share(estimate, flagged, among=is_own),
                "precision": of_share(estimate, is_own, among=flagged),
            }
            found = {name: share.plain() for name, share in shares.items() if share is not None}
        if self.costs is not None and len(self.costs) == len(rows.classes):
            costed = replace(estimate, metric=cost_metric(self.costs), predictions={PANEL: rows})
            cost, baseline, always = cost_against_constant(costed)
            found["cost"] = cost.plain() | {"baseline": baseline, "always": always}
        return found

    def described(self, classes: Sequence[str], held_out: Estimate | None) -> "Decision":
        """With what to expect of it, as numbers and as a sentence."""
        if held_out is None:
            unknown = "The model holds no held-out predictions to tell what to expect."
            return replace(self, text=f"{self.rule_text(classes)} {unknown}")
        expected = self.outcome(held_out)
        effect = f"On held-out rows it {self.outcome_text(expected, classes)}."
        return replace(self, expected=expected, text=f"{self.rule_text(classes)} {effect}")

    def rule_text(self, classes: Sequence[str]) -> str:
        if self.costs is None:
            assert self.positive is not None
            aim = f", for a {self.goal} of {100 * (self.wanted or 0):g}%"
            return (
                f"Flag {classes[self.positive]!r} from a probability of "
                f"{threshold_text(self.threshold)}{aim * (self.goal != 'threshold')}."
            )
        rule = "Predict the class with the least expected cost"
        if len(classes) > 2:
            return f"{rule}."
        first, second = classes
        return (
            f"{rule}, where taking {first!r} for {second!r} costs {self.costs[0, 1]:,g} and "
            f"{second!r} for {first!r} costs {self.costs[1, 0]:,g}."
        )

    def outcome_text(self, outcome: dict[str, Any], classes: Sequence[str]) -> str:
        """Such as "flags 14% of rows, catches 80% of 'late' (71 to 88)"."""
        parts = []
        if self.positive is not None:
            parts.append(f"flags {percent(outcome['share']['value'])} of rows")
            if "recall" in outcome:
                parts.append(
                    f"catches {share_text(outcome['recall'], f' of {classes[self.positive]!r}')}"
                )
            if "precision" in outcome:
                parts.append(f"is right on {share_text(outcome['precision'], ' of its flags')}")
        if "cost" in outcome:
            parts.append(cost_text(outcome["cost"]))
        return ", ".join(parts[:-1]) + ", and " * (len(parts) > 1) + "".join(parts[-1:])


def threshold_text(threshold: Any) -> str:
    """Three digits that count, at either end of the scale."""
    nines = int(-np.log10(max(1 - threshold, 1e-9)))
    return f"{threshold:.{3 + nines}g}"
