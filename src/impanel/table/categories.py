"""Which spellings of a column are one category, and which category a new cell is."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

from .cells import MISSING, TRUTHS
from .spellings import EXACT, LOOSE, MATCHING, TURKISH, LooseKey, caseless, digest, plain

UNSEEN, BLANK = -1, -2  # in place of a category's code
RARE = "(rare)"  # the category that stands for all that few people have, and for unseen ones
NUMBER_PATTERN = r"[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)(e[-+]?[0-9]{1,2})?"
LARGEST_CODE = 2.0**53  # from here on, different codes would be the same double

_NUMBER = re.compile(NUMBER_PATTERN)
_HIDDEN = re.compile(r"\(rare ([0-9a-f]{16})\)")
_LONGEST_CATEGORY = 200  # characters; a longer cell is a text, and is not worth comparing
_SLIP = 0.1  # a spelling with less than this share of another's rows may be a typing slip
_REGIONS = frozenset({"EU", "EMEA", "APAC", "APJ", "LATAM"})


def loose_key(text: str, matching: str = LOOSE) -> LooseKey:
    """What all spellings of a category share. That of `1`, `+1`, `1.0` and `TRUE` is a number."""
    folded = MATCHING[matching](plain(text))
    if _NUMBER.fullmatch(folded) and abs(value := float(folded.replace(",", "."))) < LARGEST_CODE:
        return value + 0.0  # not -0.0
    return float(TRUTHS[folded]) if folded in TRUTHS else folded


class Lookup:
    """Finds a text among known ones: as it is, or else by its plain form, or by its loose key.

    A form that two known texts share finds neither. Files of format 3 hide some behind a hash.
    """

    def __init__(
        self,
        known: Sequence[str],
        matching: str = LOOSE,
        markers: Iterable[str] = (),
        salt: int = 0,
    ) -> None:
        """`markers` are the spellings of a missing cell, unless they are among the `known`."""
        self.known, self.matching, self.salt = known, matching, salt
        self._blanks: dict[Any, int] = dict.fromkeys(map(plain, markers), BLANK)
        self.exact = self._blanks | {text: code for code, text in enumerate(known)}

    def find(self, text: str) -> int:
        """The place of `text` among the known ones, or `BLANK`, or `UNSEEN`."""
        if text in self.exact:
            return self.exact[text]
        for level, form in enumerate(self._forms(text)):
            if form in self._levels[level]:
                return self._levels[level][form]
            if self._hidden and (hashed := self._digest(form, level)) in self._hidden:
                return self._hidden[hashed]
        return UNSEEN

    def find_loosely(self, text: str) -> int:
        """The place of the only known text that has the loose key of `text`, or `UNSEEN`."""
        return self._levels[1].get(loose_key(text, self.matching), UNSEEN)

    def salt_of(self, level: int) -> int:
        return self.salt + 2 * level

    def by_digest(self) -> dict[int, int]:
        """What `find` answers for the digest of each plain form and of each loose key."""
        return self._hidden | {
            self._digest(form, level): code
            for level, codes in enumerate(self._levels)
            for form, code in codes.items()
        }

    def _forms(self, text: str) -> Iterator[LooseKey]:
        yield plain(text)
        yield loose_key(text, self.matching)

    def _digest(self, form: LooseKey, level: int) -> int:
        return digest(form, self.salt_of(level))

    @cached_property
    def _levels(self) -> list[dict[LooseKey, int]]:
        levels: list[dict[LooseKey, int]] = [{}, {}]
        for code, text in enumerate(self.known):
            if not _HIDDEN.fullmatch(text):
                for codes, form in zip(levels, self._forms(text), strict=True):
                    codes[form] = UNSEEN if form in codes else code
        plains, keys = ({f: c for f, c in codes.items() if c != UNSEEN} for codes in levels)
        return [{**self._blanks, **plains}, keys]

    @cached_property
    def _hidden(self) -> dict[int, int]:
        found = enumerate(map(_HIDDEN.fullmatch, self.known))
        return {int(name[1], 16): code for code, name in found if name}


def is_hidden(category: str) -> bool:
    return category == RARE or _HIDDEN.fullmatch(category) is not None


def markers_of(na: Collection[str] | None) -> frozenset[str]:
    """The spellings of a missing cell in a column of text. `na` replaces the usual ones."""
    return (MISSING if na is None else frozenset(na)) | {""}


def usual_spellings(rows: Mapping[str, int], matching: str = "") -> tuple[dict[str, str], str]:
    """For each rarer spelling of a value, the commonest; and the rule that tells values apart.

    `rows` counts each spelling's rows. Unless `matching` is given, it is the loosest rule that
    the spellings do not speak against.
    """
    alike = _alike(rows, matching or LOOSE)
    if not matching:
        rivals = [
            (plain(one), plain(other))
            for group in alike
            for one, other in combinations(group[:8], 2)
            if rows[other] >= _SLIP * rows[one]
        ]
        matching = LOOSE
        if any(_differ_in_their_capitals(*pair) for pair in rivals):
            matching = EXACT
        elif any(_differ_in_a_dot(*pair) for pair in rivals):
            matching = TURKISH
        alike = _alike({text: rows[text] for group in alike for text in group}, matching)
    merged = [group for group in alike if len(set(map(_digits, group))) == 1]
    return {text: usual for usual, *others in merged for text in others}, matching


def _alike(rows: Mapping[str, int], matching: str) -> list[list[str]]:
    """The groups of spellings that share a loose key, each with the commonest first."""
    keys = {text: loose_key(text, matching) for text in rows if len(text) <= _LONGEST_CATEGORY}
    groups: dict[LooseKey, list[str]] = {
        key: [] for key, n in Counter(keys.values()).items() if n > 1
    }
    shared = [text for text, key in keys.items() if key in groups]
    for text in sorted(shared, key=lambda text: (-rows[text], len(text), text)):
        groups[keys[text]].append(text)
    return list(groups.values())


def _differ_in_their_capitals(one: str, other: str) -> bool:
    """Whether each has a capital where the other has none, as `aB` and `Ab`, and is no word."""
    pairs = list(zip(one, other, strict=False))
    return (
        len(one) == len(other)
        and any(a.isupper() and b.islower() for a, b in pairs)
        and any(a.islower() and b.isupper() for a, b in pairs)
        and not re.search("[a-z]{3}", f"{one} {other}")
    )


def _differ_in_a_dot(one: str, other: str) -> bool:
    """Whether they are two Turkish words, such as `kır` and `kir`. A capital I could be either."""
    letters = (re.findall("[iI]\u0307|[iıI]", text) for text in (one, other))
    pairs = zip(*letters, strict=False)
    return any("ı" in pair and not {*pair} <= {"ı", "I"} for pair in pairs)


def _digits(text: str) -> tuple[str, ...]:
    """What keeps the code `007` from `7`, and `250.10` from `250.1`, but not `1.0` from `1`."""
    whole = re.sub(r"(\.0*|,00?)$", "", text) if isinstance(loose_key(text), float) else text
    return tuple(re.findall(r"\d+", caseless(whole)))


def na_is_a_code(texts: Collection[str]) -> bool:
    """Whether `NA` stands among codes like it, as North America or Namibia do."""
    others = set(texts) - MISSING - {""} if "NA" in texts else set()
    codes = [text for text in others if len(text) == 2 and text.isalpha() and text.isupper()]
    is_an_answer = others <= {"OK", "NG", "KO", "NO", "SI", "JA"}
    return not is_an_answer and (len(codes) > len(others) / 2 or not _REGIONS.isdisjoint(others))


def without_final_points(texts: Iterable[str]) -> dict[str, str]:
    """For each spelling such as `yes.` beside `yes`, the one that comes first in `texts`."""
    usual: dict[LooseKey, str] = {}
    found = {text: usual.setdefault(loose_key(text.rstrip(".") or text), text) for text in texts}
    return {text: to for text, to in found.items() if text.endswith(".") != to.endswith(".")}
