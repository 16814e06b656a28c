"""What screening found in a table that the estimate has to mention."""

from dataclasses import dataclass, field

from ..metrics.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Findings:
    order: str | None = None  # the date that was found to put the rows in time order
    people: str | None = None  # the column that was found to group the rows
    things: str | None = None  # the column of which new rows may bring known or new values
    giveaways: list[str] = field(default_factory=list)  # columns whose values decide the label
    gives_away_part: bool = False  # whether they decide it for only some of the rows
    # A quick model's held-out rows: "shuffled" although they depend, or "without" the giveaways.
    quick: dict[str, Predictions] = field(default_factory=dict)


NO_FINDINGS = Findings()
