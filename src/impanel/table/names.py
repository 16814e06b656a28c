"""Column names: making them usable, and finding the column that a user means."""

import re
from collections.abc import Iterable, Sequence

from ..errors import InputError, did_you_mean, listed, note
from .cells import tidy


def name_key(name: str) -> str:
    """What `Customer Id` and `customer_id` share."""
    return re.sub(r"[\s_]+", "", tidy(name).casefold())


def is_position(wanted: str | int) -> bool:
    return re.fullmatch(r"-?[0-9]{1,9}", str(wanted)) is not None


def default_name(position: int) -> str:
    return f"column_{position}"


def unique_names(header: Sequence[str], wanted: Iterable[str] = ()) -> list[str]:
    """A name of its own for every column. A `wanted` name must not have two to choose from."""
    typed = [tidy(cell) or default_name(position) for position, cell in enumerate(header)]
    taken = set(typed)
    copies: dict[str, int] = {}
    names = []
    for name in typed:
        copies[name] = copies.get(name, 0) + 1
        while copies[name] > 1 and f"{name}_{copies[name]}" in taken:
            copies[name] += 1
        names.append(f"{name}_{copies[name]}" if copies[name] > 1 else name)
        taken.add(names[-1])
    if repeated := [name for name, count in copies.items() if count > 1]:
        keys = {name_key(name) for name in wanted}
        for name in repeated:
            if name_key(name) in keys and name_key(f"{name}_{copies[name]}") not in keys:
                raise InputError(f"Several columns are called {name!r}. Rename all but one.")
        note(f"Several columns are called {listed(repeated)}. Later ones get _2, _3 and so on.")
    return names


def match_names(names: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """The file's name for each wanted column that it has, in any letter case."""
    exact = set(names).intersection(wanted)
    alike: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            alike.setdefault(name_key(name), []).append(name)
    found = {}
    for name in wanted:
        candidates = [name] if name in exact else alike.pop(name_key(name), [])
        if len(candidates) > 1:
            raise InputError(f"The column {name!r} could be any of {listed(candidates)}.")
        if candidates:
            found[name] = candidates[0]
    return found


def missing_columns(absent: Sequence[str], spare: Sequence[str], remedy: str = "") -> InputError:
    """The error for a table that lacks some of a model's columns, and has `spare` others."""
    remedy = remedy or did_you_mean(absent[0], spare[:5000])
    return InputError(
        f"The table lacks {listed(absent)}, which the model was trained on."
        + (remedy or " Add each, even if its cells are empty.")
    )


def find_column(names: Sequence[str], wanted: str | int) -> str:
    """The column called `wanted`, in any letter case, or else the one at that position."""
    if isinstance(wanted, str) and (found := match_names(names, [wanted])):
        return found[wanted]
    if not is_position(wanted):
        raise InputError(
            f"There is no column {wanted!r}.{did_you_mean(wanted, names[:5000])} "
            f"The columns are {listed(names)}."
        )
    if not -len(names) <= int(wanted) < len(names):
        raise InputError(
            f"There is no column {wanted}: positions run from 0 to {len(names) - 1}, "
            "or from -1 at the end."
        )
    return names[int(wanted)]


def find_columns(names: Sequence[str], wanted: Iterable[str | int]) -> list[str]:
    """Each wanted column once. An item may list several, with commas between them."""
    found = []
    for item in wanted:
        several = isinstance(item, str) and not match_names(names, [item])
        parts = [part.strip() for part in str(item).split(",")] if several else [item]
        found += [find_column(names, part) for part in parts]
    return list(dict.fromkeys(found))
