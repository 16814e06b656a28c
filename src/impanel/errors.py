"""What impanel raises and warns. The command line prints both as plain messages."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import Any

__all__ = ["ImpanelWarning", "InputError"]


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class ImpanelWarning(UserWarning):
    """Something the user should know, such as a skipped row or a member that failed."""


def _as_a_sentence(message: Any, category: type[Warning], *place: Any, **line: Any) -> str:
    """A note is about the user's table, so a path and a line of source would only be noise."""
    if issubclass(category, ImpanelWarning):
        return f"Note: {message}\n"
    return _format_other_warning(message, category, *place, **line)


_format_other_warning, warnings.formatwarning = warnings.formatwarning, _as_a_sentence

_kept_notes: ContextVar[tuple[list[str], ...]] = ContextVar("kept_notes", default=())
_is_silent: ContextVar[bool] = ContextVar("is_silent", default=False)


@contextmanager
def keeping_notes() -> Iterator[list[str]]:
    """A list that gets each note of this block once. The notes are still warned of."""
    notes: list[str] = []
    token = _kept_notes.set((*_kept_notes.get(), notes))
    try:
        yield notes
    finally:
        _kept_notes.reset(token)


@contextmanager
def without_notes() -> Iterator[None]:
    """For work that would only repeat what was said already."""
    # A warning filter would silence the other threads too.
    kept, silent = _kept_notes.set(()), _is_silent.set(True)
    try:
        yield
    finally:
        _is_silent.reset(silent)
        _kept_notes.reset(kept)


def note(message: str) -> None:
    for notes in _kept_notes.get():
        if message not in notes:
            notes.append(message)
    if not _is_silent.get():
        warnings.warn(message, ImpanelWarning, stacklevel=2)


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, with a leading space; or nothing."""
    spellings = {str(option).casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quoted names for a message, cut short where there are many."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def check_choice(setting: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{setting} must be one of {listed(choices, most=len(choices))}, not {value!r}."
            + did_you_mean(value, choices)
        )


def choice_meant(setting: str, typed: object, choices: Collection[str]) -> str:
    """Return the choice that was meant, whatever its letter case, hyphens and underscores."""

    def letters(name: object) -> str:
        return "".join(filter(str.isalnum, str(name).lower()))

    by_letters = {letters(choice): choice for choice in choices}
    check_choice(setting, by_letters.get(letters(typed), typed), choices)
    return by_letters[letters(typed)]


def is_none(typed: object) -> bool:
    """Whether this is the word, where None itself means that nothing was given."""
    return isinstance(typed, str) and typed.lower() == "none"


def check_count(setting: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{setting} must be a whole number of {least} or more, not {value!r}.")


def check_number(setting: str, value: object, least: float, most: float = inf) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        span = f"of {least:g} or more" if most == inf else f"from {least:g} to {most:g}"
        raise InputError(f"{setting} must be a number {span}, not {value!r}.")


def check_share(setting: str, value: object) -> None:
    check_number(setting, value, 0, 1)


def check_classifier(estimator: object) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(f"estimator must be an instance of a classifier, not {estimator!r}.")


def percent(share: float, digits: int = 0) -> str:
    """A share in percent, with more digits wherever fewer would round it to none or all."""
    while digits < 4 and 0 < min(share, 1 - share) * 10 ** (digits + 2) < (3 if not digits else 1):
        digits += 1
    return f"{share:.{digits if 0 < share < 1 else 0}%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
