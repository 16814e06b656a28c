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
    STAND_IN = auto()  # for the period
    EMPTY = auto()
    TELLS = auto()  # some of those predict
    TELLS_IF_KNOWN = auto()  # or do so for rows whose value was learned
    # Columns that stay.
    BUILT = auto()  # from related tables
    DIRTY_STRINGS = auto()
    RARE = auto()  # their rare categories are not learned, and would help
    TEXT_UNREAD = auto()
    TEXT_HEADED_AS_KEY = auto()
    GIVEAWAY = auto()
    PARTIAL_GIVEAWAY = auto()
    # How the rows depend on each other.
    PEOPLE = auto()
    FILES = auto()
    LINKED = auto()
    ENTITIES = auto()
    KNOWN_VALUES = auto()  # the headline is for known ones, and there is a figure for new ones
    TIME_ORDER = auto()
    SNAPSHOTS = auto()  # a row for each entity and date
    CLOCK = auto()  # the date that a given horizon counts from
    OVERLAP = auto()  # of one entity's labels
    AGEING = auto()
    # Of the labels.
    TINY_CLASSES = auto()


@dataclass(frozen=True, eq=False)
class Finding:
    kind: Kind
    names: Sequence[str] = ()  # of the columns or the classes that it is about
    counts: Mapping[str, int] = field(default_factory=dict)
    # The quick model's held-out rows, such as "shuffled", "later", new "groups" or "without".
    evidence: Mapping[str, Predictions] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)  # for the other gaps in its note
