"""All that a model keeps of its related tables: how to read, link and summarise them."""

from dataclasses import field

from .._runtime.storable import storable_dataclass
from ..table.clock import DAYS, STEPS, Clock, Horizon
from ..table.schema import Schema
from .periods import Period

TIME = "\0time"  # the column that says from when an event is known. An undated one always was
WINDOWS = (1, 4, 16)  # in horizons
_USUAL_WINDOW = 30  # days or steps, where there is no horizon


def singular(name: str) -> str:
    if name.lower().endswith(("ss", "us", "is")) or len(name) < 4:
        return name
    return f"{name[:-3]}y" if name.endswith("ies") else name.removesuffix("s")


@storable_dataclass("link")
class Link:
    """A row has the events whose `column` equals its `key`."""

    column: str
    key: str
    through: str | None = None  # the table whose last event holds the key, if the row does not


@storable_dataclass("join")
class Join:
    """Each event takes the time and some columns from the one row of `table` that it names."""

    column: str
    table: str
    key: str
    taken: list[str]

    def name_of(self, taken: str) -> str:
        return f"{self.table}.{taken}"


@storable_dataclass("related_table")
class Related:
    name: str
    schema: Schema  # of its own numbers and dates
    codes: list[str]  # its own keys and categories
    dates: dict[str, Clock]  # its own times
    clock: str | None = None  # the one of those that dates an event
    links: list[Link] = field(default_factory=list)  # none if it only lends its columns to others
    joins: list[Join] = field(default_factory=list)
    is_delayed: bool = False  # it holds labels, which are known only after the horizon
    # What is summarised, joined columns included. It follows from earlier events alone.
    numbers: list[str] = field(default_factory=list)
    later_dates: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)  # the common ones, if any
    is_dated: bool = False
    is_single: bool = False  # a key has one row, so there is nothing to aggregate
    shifts: dict[str, float] = field(default_factory=dict)  # days that put a time in the rows' zone
    periods: dict[str, Period] = field(default_factory=dict)  # of the times that only name one
    first_time: float = 0
    longest_pause: float = 0

    @property
    def singular(self) -> str:
        return singular(self.name)

    @property
    def keys(self) -> set[str]:
        return {one.column for one in self.links} | {one.column for one in self.joins}

    def east(self, name: str) -> float | None:
        """If a time states its zone, the part of a day by which that is ahead of the rows'."""
        name = self.clock or name if name == TIME else name
        zone = self.schema[name].notation.zone
        return None if zone is None else zone / 24 - self.shifts.get(name, 0)

    def by(self, link: Link) -> str:
        """What tells this link's columns from those of the table's other links."""
        if link.through is not None:
            return f" by {link.through}.{link.key}"
        direct = [one for one in self.links if one.through is None]
        is_shared = sum(one.key == link.key for one in direct) > 1
        return f" by {link.column if is_shared else link.key}" * (len(direct) > 1)


@storable_dataclass("outcome")
class Outcome:
    """The events that make a label: those of `table` with one of these values in each column."""

    table: str
    entity: str  # the rows' key, by which they are counted
    where: dict[str, list[str]]
    is_final: bool = False  # whether an entity has at most one, as it cancels only once

    @property
    def condition(self) -> str:
        parts = (f"{name} = {' or '.join(values)}" for name, values in self.where.items())
        return f" with {' and '.join(parts)}" * bool(self.where)


@storable_dataclass("recipe")
class Recipe:
    tables: list[Related]  # each after those that it is reached through
    schema: Schema  # of the rows' date if a table needs one, and then of an entity's own dates
    clock: Clock
    horizon: Horizon | None = None
    outcome: Outcome | None = None
    is_exact: bool = False  # whether keys such as `aB` and `Ab`, or `07` and `7`, differ
    own_dates: dict[str, Clock] = field(default_factory=dict)  # of an entity, with an outcome
    built: list[str] = field(default_factory=list)  # the names of the columns that it gives

    def __getitem__(self, name: str) -> Related:
        return next(one for one in self.tables if one.name == name)

    @property
    def keys(self) -> list[str]:
        """The rows' columns that link them."""
        links = (link for table in self.tables for link in table.links if link.through is None)
        return [*dict.fromkeys(link.key for link in links)]

    @property
    def names(self) -> list[str]:
        """Of all its tables and their columns."""
        return [name for one in self.tables for name in (one.name, *one.schema.names, *one.codes)]

    @property
    def unit(self) -> str:
        return DAYS if self.clock.is_dated else STEPS

    @property
    def windows(self) -> list[Horizon]:
        step = self.horizon or Horizon(_USUAL_WINDOW, self.unit)
        return [Horizon(size * step.amount, step.unit) for size in WINDOWS]
