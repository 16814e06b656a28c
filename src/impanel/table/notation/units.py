"""The words of units, in any language: which two are one, and which multiply their number."""

import re
from functools import cache, lru_cache

from .locales import LANGUAGES, folded_words, locale_of

_SPANS = ("year", "month", "week", "day", "hour", "minute", "second")
_CASE_COUNTS = re.compile(r"m.?|.b", re.IGNORECASE)  # mW and MW, or kb and kB


@lru_cache(maxsize=1_000)
def are_one_unit(first: str, second: str) -> bool:
    """Whether they differ only in case, accents or grammar: `Jahr` and `jahre`, `год` and `лет`."""
    if first.lower() == second.lower():
        return first == second or not _CASE_COUNTS.fullmatch(first)
    if re.search(r"[\d/]", first + second):  # m2 is not m3
        return False
    words = folded_words(first), folded_words(second)
    return 0 < len(words[0]) == len(words[1]) and all(map(_are_one_word, *words))


def _are_one_word(first: str, second: str) -> bool:
    if first == second or "m" in (first, second):  # which is short for too many units
        return first == second
    if first.removesuffix("s") == second.removesuffix("s"):
        return True
    spans = _spans().get(first), _spans().get(second)
    if spans[0] and spans[1]:
        return not spans[0].isdisjoint(spans[1])
    stem = max(4, len(first) - 2, len(second) - 2)  # all but an ending
    return first[:stem] == second[:stem]


@cache
def _spans() -> dict[str, set[tuple[str, str]]]:
    """The language and span of each word for a time, whose plurals are the least regular."""
    from babel.units import format_unit

    found: dict[str, set[tuple[str, str]]] = {}
    for language in LANGUAGES:
        for span in _SPANS:
            texts = (
                format_unit(count, f"duration-{span}", length, locale=language)
                for count in (1, 2, 5, 21)
                for length in ("long", "short")
            )
            for word in folded_words(" ".join(texts)):
                for form in (word, word.removesuffix("s")):
                    found.setdefault(form, set()).add((language, span))
    return found


def is_multiplier(unit: str) -> bool:
    """Whether `unit` starts with a word such as k, Mio, million or 万."""
    first = re.split(r"[ .]", unit)[0]
    forms = {first, first.lower(), first[:1] * (first[:1] >= "\u2e80")} if first != "m" else set()
    return not _multipliers().isdisjoint(forms)


@cache
def _multipliers() -> set[str]:
    lengths = (each for n in LANGUAGES for each in locale_of(n).compact_decimal_formats.values())
    patterns = {p.pattern for each in lengths for sizes in each.values() for p in sizes.values()}
    words = {word for pattern in patterns for word in re.findall(r"[^\s\d.,'¤-]+", pattern)}
    return {form for word in words for form in (word.lower(), word.lower().removesuffix("s"))}
