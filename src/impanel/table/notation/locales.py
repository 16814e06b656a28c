"""Digits, currencies and the words of dates, from the Unicode database and Babel's locale data.

Loading all the languages takes a quarter of a second, so callers first check that a cell could
be a date or an amount.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from typing import Any

# Where two share a word, the first counts. More languages would find dates in more plain text.
LANGUAGES = (  # noqa: SIM905
    "en de es fr pt it nl ru pl tr ja zh ko ar hi id vi uk cs sk hu ro el sv da nb fi bg hr sr "
    "sr_Latn sl lt lv et ca fa ur bn ms sw af"
).split()
CURRENCY_SIGNS = "".join(c for c in map(chr, range(0x2100)) if unicodedata.category(c) == "Sc")
FILLER, AM, PM = 0, -1, -2  # what a date's word means, if it is no month
_LOOKALIKES = str.maketrans("−–△▲’٬٫٪،", "----''.%,")
_ESCAPED = re.compile(r"""^'(.*?)'?$|^="(.*)"$""")


def standardized(text: str) -> str:
    """Text with ASCII digits and signs, and without a spreadsheet's escape: '-1 or ="1"."""
    if not text.isascii():
        text = re.sub(r"(?<=\d)[¹²³⁰-⁹]", "^", text)  # or NFKC would make 10² into 102
        letters = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
        seen = (c for c in letters if unicodedata.category(c) != "Cf")  # such as direction marks
        text = "".join(str(unicodedata.decimal(c, c)) for c in seen).strip()
    return _ESCAPED.sub(r"\1\2", text) if text[:1] in "'=" else text


def is_currency(unit: str) -> bool:
    """Whether `unit` is a currency's sign, code or abbreviation, such as €, EUR or kr."""
    if re.fullmatch("[A-Z]{3}", unit):
        return unit in locale_of("en").currencies
    signed = not set(unit).isdisjoint(CURRENCY_SIGNS + "円원")
    return signed or (0 < len(unit) <= 4 and unit.rstrip(".") in _currency_names())


@cache
def _currency_names() -> set[str]:
    symbols = {s for language in LANGUAGES for s in locale_of(language).currency_symbols.values()}
    return {standardized(symbol).rstrip(".") for symbol in symbols} | {"Fr", "TL"}


def language_of(words: Collection[str], languages: Collection[str] = LANGUAGES) -> str:
    """The first of `languages` whose dates use all of `words`, or else most of them."""
    complete = (each for each in languages if all(word in date_words(each) for word in words))
    return next(complete, "") or max(
        languages, key=lambda each: len(date_words(each).keys() & words)
    )


def folded_words(text: str) -> list[str]:
    """The words of `text`, without capitals and accents, which people often leave off."""
    letters = unicodedata.normalize("NFD", standardized(text).casefold().replace("ı", "i"))
    return re.findall(r"[^\s\d.,/()'-]+", re.sub("[\u0300-\u036f]", "", letters))


@cache
def date_words(language: str) -> dict[str, int]:
    """Each word that a language's dates may hold, and its month or other meaning."""
    locale, widths = locale_of(language), ("abbreviated", "wide")
    patterns = " ".join(str(pattern) for pattern in locale.date_formats.values())
    literals = re.sub(r"'(.*?)'|[A-Za-z]", r" \1 ", patterns)  # such as 'de' and 年
    weekdays = " ".join(name for width in widths for name in locale.days["format"][width].values())
    words = dict.fromkeys(
        folded_words(f"st nd rd th er o r d de le den of at a um {literals} {weekdays}"), FILLER
    )
    for halves in locale.day_periods["format"].values():
        for half, meaning in {"am": AM, "pm": PM}.items():
            words.setdefault(" ".join(folded_words(halves.get(half, ""))), meaning)
    for names in (context[width] for width in widths for context in locale.months.values()):
        for month, name in names.items():
            word = max(folded_words(name), key=len)
            words[word] = FILLER if re.search(r"\d", name) else month  # 3月 has its number
            for short in (word[:3], word[:4]):
                words[short] = words.get(short) or words[word]
    return words | {"de": {"mrz": 3, "maerz": 3}, "en": {"tues": 0, "thurs": 0}}.get(language, {})


def locale_of(language: str) -> Any:
    from babel import Locale

    return Locale.parse(language)
