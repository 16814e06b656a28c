"""What a check found in a table. Notes, the verdict and its JSON are all made from these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from ..metrics.predictions import Predictions


class Kind(Enum):
    # Columns that are left out, by the reason.
    CONSTANT = auto()
    PERSONAL = auto()
    ROW_NUMBER = auto()
    IDENTIFIER = auto()
    FREE_TEXT = auto()
    HUGE = auto()
    FILLED_AFTERWARDS = auto()
    EMPTY = auto()
    # Columns that stay.
    DIRTY_STRINGS = auto()
    TEXT_UNREAD = auto()
    TEXT_HEADED_AS_KEY = auto()
    GIVEAWAY = auto()
    PARTIAL_GIVEAWAY = auto()
    # How the rows depend on each other.
    PEOPLE = auto()
    ENTITIES = auto()
    ENTITIES_ACROSS_GROUPS = auto()
    TIME_ORDER = auto()
    ORDER_ACROSS_GROUPS = auto()
    # Of the labels.
    TINY_CLASSES = auto()


@dataclass(frozen=True, eq=False)
class Finding:
    kind: Kind
    names: Sequence[str] = ()  # of the columns or the classes that it is about
    counts: Mapping[str, int] = field(default_factory=dict)
    # The quick model's held-out rows: "shuffled", "later", or "without" these columns.
    evidence: Mapping[str, Predictions] = field(default_factory=dict)
