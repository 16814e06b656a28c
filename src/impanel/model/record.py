"""What a fitted classifier remembers of its fit, besides the members that vote."""

from dataclasses import dataclass, field
from typing import TypedDict

from .._runtime.storable import storable
from .._runtime.types import Floats, Ints
from ..explanation.background import Background
from ..heldout.rows import HeldOut
from ..heldout.skill import Skill
from ..heldout.value import ValueGains
from ..monitoring.profile import Profile
from ..monitoring.review import GroupReview, Slice
from ..monitoring.trace import Trace
from ..related.recipe import Recipe
from ..table.clock import Clock, Horizon
from ..table.keys import Key
from ..table.notation.base import Notation
from ..table.splits import IN_TIME

Scores = dict[str, dict[str, float | None]]  # by model, and then by metric


class Tested(TypedDict):
    method: str
    rows: int
    scores: Scores


class Alternative(Tested):
    """The scores under another split, or with or without some columns."""

    columns: list[str]


class Period(TypedDict):
    """One stretch of a backtest."""

    first: str
    last: str
    rows: int
    scores: Scores
    shares: dict[str, float]  # of each class
    predicted: dict[str, float]  # each class's mean probability


class Ageing(TypedDict):
    """The scores of two quick models on the same rows, of which one is older by `age`."""

    age: str
    fresh: dict[str, float]
    stale: dict[str, float]


class Summary(Tested):
    """What `estimate_` holds."""

    split: str
    alternatives: dict[str, Alternative]
    titles: dict[str, str]
    skill: Skill
    verdict: str
    comparison: str | None
    periods: list[Period]  # none unless the rows are in time order
    horizon: str | None
    ageing: Ageing | None


@storable("fit_record")
@dataclass(eq=False)
class FitRecord:
    """Copies of a model share its record, so one that needs another makes it with `replace`.

    A part is None where the fit did not make it, or where the model's file is too old to hold it.
    """

    method: str | None = None  # its name in `--method`
    rows: int | None = None  # of the table that was given, even if only some were trained on
    class_rows: Ints | None = None
    missing_cells: int | None = None
    left_out: list[str] = field(default_factory=list)  # the columns that are no features
    notes: list[str] = field(default_factory=list)
    positive: int | None = None  # of two classes, the one of interest
    counted: bool = False  # whether the table's weights were counts of cases
    order: Ints | None = None  # the classes from the lowest level to the highest
    levels: list[str] | None = None  # as listed, with those that no row had
    directions: dict[str, int] = field(default_factory=dict)  # as in `monotonic_cst`
    key: Key | None = None  # what ties rows together, in this and later tables
    clock: Clock | None = None  # what says when a row came about, if the rows are in time order
    horizon: Horizon | None = None
    labels_until: float | None = None  # with a horizon, about when its last labels were known
    recipe: Recipe | None = None  # of the columns that come from related tables
    has_people: bool = False  # whether one person could have several rows
    fewest_people: int | None = None  # that the privacy rule asked for; 1 if it did not hold
    kept_keys: list[str] = field(default_factory=list)  # the columns that were exempt from it
    estimate: Summary | None = None
    weak_slices: list[Slice] | None = None  # found among the held-out rows
    groups: GroupReview | None = None  # under the fit's decision
    value: ValueGains | None = None  # sums over the held-out rows, whose own values are not kept
    value_notation: Notation | None = None  # how that column was written
    held_out: HeldOut | None = None
    profile: Profile | None = None  # what drift is measured against
    background: Background | None = None  # what explanations compare a row with
    trace: Trace | None = None  # tells a table of training rows from new ones
    reliance: Floats | None = None  # read it with `reliance()`, which finds it when first needed

    @property
    def is_in_time(self) -> bool:
        """Whether the model was tested on later rows than it learned from."""
        return self.estimate is not None and self.estimate.get("split") == IN_TIME
