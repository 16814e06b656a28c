"""Finds how each related table reaches the rows: by a key, or through another table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import product

import pandas as pd

from ..errors import InputError, did_you_mean, listed, percent
from ..screening.identifiers import is_headed_as_key
from ..table.clock import NEARLY_ALL
from ..table.column import CATEGORY
from ..table.names import find_column, match_names, name_key
from .codes import refuse_rounded
from .heads import Head
from .recipe import Join, Link, Related, singular

HARDLY = 0.05  # the share of keys in common under which two columns do not match
_MOSTLY, _FEWEST_VALUES, _MANY_VALUES, _MOST_LINKS = 0.5, 3, 20, 4


class Evidence(IntEnum):
    NUMBERS = 1  # only the numbers agree, as any two counts may
    TEXTS = 2
    NAMES = 3


@dataclass(frozen=True)
class Match:
    key: str  # of the table that is reached already
    column: str
    evidence: Evidence
    overlap: float


def matches(known: Head, table: Head) -> Iterator[Match]:
    values = {name: table.values(name) for name in table.possible_keys}
    for key in known.possible_keys:
        keys = known.values(key)
        for column, own in values.items():
            shared, fewest = len(keys.intersection(own)), min(len(keys), len(own))
            overlap, is_text = shared / max(fewest, 1), known.is_text(key) or table.is_text(column)
            is_named = _are_named_alike(known, key, table, column)
            if not is_named and (overlap < _MOSTLY or fewest < _FEWEST_VALUES):
                continue
            if is_named and (
                is_headed_as_key(key)
                or (is_text and fewest >= _FEWEST_VALUES)
                or (overlap >= _MOSTLY and (known.identifies(key) or table.is_unique(column)))
            ):
                yield Match(key, column, Evidence.NAMES, overlap)
            elif is_text and (
                fewest >= _MANY_VALUES or table.identifies(column) or known.identifies(key)
            ):
                yield Match(key, column, Evidence.TEXTS, overlap)
            elif is_named or known.identifies(key) or table.is_unique(column):
                yield Match(key, column, Evidence.NUMBERS, shared / max(len(keys), len(own), 1))


def _are_named_alike(known: Head, key: str, table: Head, column: str) -> bool:
    """`id` in `customers` is `customer_id` elsewhere, and is not `id` elsewhere."""

    def full(head: Head, name: str) -> set[str]:
        prefixed = name_key(singular(head.name) + name)
        return {prefixed} if name_key(name) == "id" else {prefixed, name_key(name)}

    return bool(full(known, key) & full(table, column))


def _chosen(known: Head, table: Head, least: Evidence) -> list[Match]:
    """Each key's one best match. Two that are as good are for the user to decide."""
    found = [
        one for one in matches(known, table) if one.evidence >= least and one.overlap >= HARDLY
    ]
    found.sort(key=lambda one: (-one.evidence, -len(known.values(one.key))))
    if found and found[0].evidence == Evidence.NUMBERS:
        best = max(one.overlap for one in found)
        rivals = [[one for one in found if one.overlap > _MOSTLY * best]] * (best >= _MOSTLY)
    else:
        rivals = [
            [
                one
                for one in found
                if (one.key, one.evidence) == (key, max(o.evidence for o in found if o.key == key))
            ]
            for key in dict.fromkeys(one.key for one in found if one.evidence > Evidence.NUMBERS)
        ]
    for first, *others in rivals:
        if others:
            pairs = [f"{table.name}.{one.column}={one.key}" for one in (first, *others)]
            raise InputError(
                f"{table.name!r} could be linked in several ways: {listed(pairs)}. Give one or "
                f"more of them with --link, as in --link {pairs[0]} (in Python, link=)."
            )
    return [first for [first] in rivals][:_MOST_LINKS]


@dataclass
class Linker:
    """`given` are the user's links. `as_of` names the rows' date."""

    rows: Head
    heads: dict[str, Head]
    given: Sequence[str]
    as_of: Collection[str]
    _links: dict[str, list[Link]] = field(default_factory=dict)  # in the order of their finding
    _joins: dict[str, list[Join]] = field(default_factory=dict)
    _clocks: dict[str, str | None] = field(default_factory=dict)
    _later: dict[str, set[str]] = field(default_factory=dict)  # dates that are no clocks
    is_exact: bool = False

    def tables(self) -> list[Related]:
        stated = self._stated()
        for name, pairs in stated.items():
            if direct := [match for other, match in pairs if other is None]:
                self._link(name, direct)
        while waiting := [name for name in self.heads if name not in self._links]:
            if not any(
                self._reach(name, stated.get(name, []), least)
                for least in (Evidence.TEXTS, Evidence.NUMBERS)
                for name in self._in_turn(waiting, stated, least)
            ):
                raise self._unlinked(waiting[0])
        for name in self._links:
            self._date(name)
        return [*map(self._related, self._links)]

    def _in_turn(self, waiting: list[str], stated: Collection[str], least: Evidence) -> list[str]:
        """Those that the rows reach themselves come first."""
        return sorted(
            waiting,
            key=lambda name: name in stated or not _chosen(self.rows, self.heads[name], least),
        )

    def _stated(self) -> dict[str, list[tuple[str | None, Match]]]:
        """By table, its given links to the rows (None) or to another table. Clocks are set."""
        stated: dict[str, list[tuple[str | None, Match]]] = {}
        for text in self.given:
            left, _, right = (part.strip() for part in text.partition("="))
            name, column = self._column(left)
            if name is None or not right:
                raise InputError(
                    "--link takes TABLE.COLUMN=COLUMN, where TABLE is one of "
                    f"{listed(self.heads)}, and not "
                    f"{text!r}.{did_you_mean(left.partition('.')[0], self.heads)}"
                )
            if match_names([*{*self.as_of, "as_of"}], [right]):
                if self.heads[name].columns[column].kind == CATEGORY:
                    raise InputError(f"{left} holds no dates. Write them like 2024-12-31.")
                self._clocks[name] = column
                continue
            if right.casefold() == "later" and column in self.heads[name].dates:
                self._later.setdefault(name, set()).add(column)
                continue
            other, key = self._column(right)
            key = key if other else find_column([*self.rows.columns], right)
            stated.setdefault(name, []).append((other, Match(key, column, Evidence.NAMES, 1)))
        return stated

    def _column(self, text: str) -> tuple[str | None, str]:
        for name, head in self.heads.items():
            if text.casefold().startswith(f"{name.casefold()}."):
                return name, find_column([*head.columns], text[len(name) + 1 :])
        return None, text

    def _reach(self, name: str, stated: list[tuple[str | None, Match]], least: Evidence) -> bool:
        table = self.heads[name]
        if not stated and (direct := _chosen(self.rows, table, least)):
            self._link(name, direct)
            return True
        for other in [other for other, links in self._links.items() if links]:
            found = [match for of, match in stated if of == other]
            if (
                found := found
                if stated
                else _chosen(self.heads[other], table, max(least, Evidence.TEXTS))
            ):
                self._through(name, other, found[0])
                return True
        return False

    def _link(self, name: str, found: list[Match]) -> None:
        self._links[name] = [Link(one.column, one.key) for one in found]
        for one in found:
            self._mind_spelling((self.rows, one.key), (self.heads[name], one.column))

    def _mind_spelling(self, *sides: tuple[Head, str]) -> None:
        for head, name in sides:
            self.is_exact |= (
                head.is_text(name)
                and head.identifies(name)
                and not head.identifies(name, is_exact=False)
            )

    def _through(self, name: str, other: str, match: Match) -> None:
        table, parent, links = self.heads[name], self.heads[other], self._links[other]
        self._mind_spelling((parent, match.key), (table, match.column))
        if parent.is_unique(match.key):  # as an invoice has its lines
            join = Join(
                match.column, other, match.key, [*dict.fromkeys(one.column for one in links)]
            )
            self._joins[name] = [join]
            self._links[name] = [replace(one, column=join.name_of(one.column)) for one in links]
        elif table.is_unique(match.column):  # as a line has its product
            taken = [column for column in table.columns if column != match.column]
            self._joins.setdefault(other, []).append(Join(match.key, name, match.column, taken))
            self._links[name], self._clocks[name] = [], None
        else:  # as a driver's last team has its standings
            self._links[name] = [Link(match.column, match.key, through=other)]

    def _date(self, name: str) -> None:
        """An undated table takes the dates of one that it belongs to, or it shows the future."""
        head, links = self.heads[name], self._links[name]
        own = [one.column for one in links if one.column in head.columns]
        key = (own or [one.column for one in self._joins.get(name, [])] or [""])[0]
        parents = [
            Join(match.column, other, match.key, [])
            for other, parent in self.heads.items()
            if other != name
            and own
            and not head.is_unique(key)
            and parent.dates
            and self._links[other]
            and name not in [one.table for one in self._joins.get(other, [])]
            for match in self._to_parent(name, other)
            if match.column not in own and parent.is_unique(match.key)
        ]
        self._joins.setdefault(name, []).extend(parents[:1])
        if name not in self._clocks:
            is_a_child = parents or (not own and self._is_dated(self._joins[name][0].table))
            self._clocks[name] = (
                None
                if is_a_child and not head.dates
                else head.clock(key, not is_a_child, self._later.get(name, ()))
            )

    def _to_parent(self, name: str, other: str) -> list[Match]:
        """Columns that name a row of `other` with the same entity, whatever they are called.

        For a table that has no date of its own, a likeness of names or texts is enough too.
        """
        head, parent = self.heads[name], self.heads[other]
        entities = [
            (head.codes(one.column), parent.codes(theirs.column))
            for one, theirs in product(self._links[name], self._links[other])
            if one.key == theirs.key
            and one.column in head.columns
            and theirs.column in parent.columns
        ]

        def agrees(match: Match) -> bool:
            if not parent.is_unique(match.key) or (head.dates and head.is_unique(match.column)):
                return False
            keys = pd.Series(range(len(parent.frame)), parent.codes(match.key))
            places = keys[~keys.index.duplicated()].reindex(head.codes(match.column), fill_value=-1)
            same = ((theirs[places] == own) & (places >= 0) for own, theirs in entities)
            return any(one.mean() > NEARLY_ALL for one in same)

        found = [*filter(agrees, matches(parent, head))] if entities else []
        return found + ([] if head.dates else _chosen(parent, head, Evidence.TEXTS))

    def _is_dated(self, name: str) -> bool:
        parents = [one.table for one in self._joins.get(name, [])]
        return bool(self._clocks.get(name)) or any(map(self._is_dated, parents))

    def _related(self, name: str) -> Related:
        head, links, joins = self.heads[name], self._links[name], self._joins[name]
        keys = {one.column for one in links} | {one.column for one in joins}
        keys |= {one.key for own in self._links.values() for one in own if one.through == name}
        keys |= {one.key for own in self._joins.values() for one in own if one.table == name}
        clock = self._clocks[name]
        codes = [
            column
            for column in head.columns
            if column != clock
            and (
                column in keys
                or head.is_text(column)
                or (is_headed_as_key(column) and column in head.possible_keys)
            )
        ]
        schema = head.schema([column for column in head.columns if column not in codes])
        dates = {
            one: head.clock_of(one) for one in schema.names if one in head.dates or one == clock
        }
        return Related(
            name, schema, codes, dates, clock, links, joins, is_dated=self._is_dated(name)
        )

    def _unlinked(self, name: str) -> InputError:
        table = self.heads[name]
        for one in matches(self.rows, table):
            if one.evidence == Evidence.NAMES:
                return hardly_matching(
                    name,
                    Link(one.column, one.key),
                    one.overlap,
                    self.rows.frame[one.key],
                    table.frame[one.column],
                )
        return InputError(
            f"No column of {name!r} clearly matches one of the rows' or of another table's. Name "
            f"the pair, as in --link {name}.COLUMN=COLUMN (in Python, link=)."
        )


def hardly_matching(
    name: str, link: Link, share: float, keys: pd.Series, cells: pd.Series
) -> InputError:
    refuse_rounded(keys, "the rows")
    refuse_rounded(cells, repr(name))
    return InputError(
        f"The keys of {name!r} hardly match: {percent(share)} are in common between its "
        f"{link.column!r}, such as {listed(cells.dropna().head(2))}, and the rows' {link.key!r}, "
        f"such as {listed(keys.dropna().head(2))}. Write them alike, or name others with --link."
    )
