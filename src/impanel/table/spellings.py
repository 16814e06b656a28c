"""The forms in which two spellings of a cell are compared, and the hash that stands for one.

Files, frames and records are all compared by these functions, and the exported graph holds lookup
tables that are made from them. A graph can only look up one character at a time, so each form is
defined character by character, apart from the `PAIRS`.
"""

import struct
import sys
import unicodedata
from collections.abc import Callable
from functools import cache

from sklearn.utils import murmurhash3_32

_DOT_ABOVE = "\u0307"
PAIRS = ("\r\n", f"i{_DOT_ABOVE}", f"I{_DOT_ABOVE}")  # which count as one character
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\ufeff\u200b"
HIGH_HALF = 2**30  # what a digest's first hash is multiplied by, so that the sum fits in int64

LooseKey = str | float


class CharacterMap(dict[int, str]):
    """A table for `str.translate`, which asks `convert` about each character when it meets it."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        self[code] = self._convert(chr(code))
        return self[code]


@cache
def all_characters() -> str:
    """Those that this Python knows, without the ones for private use."""
    every = map(chr, range(sys.maxunicode + 1))
    return "".join(one for one in every if unicodedata.category(one) not in ("Cn", "Co", "Cs"))


def decomposed(text: str) -> str:
    """The text in one Unicode form, with one kind of line break and no no-break space."""
    text = text.replace("\r\n", "\n")
    return text if text.isascii() else unicodedata.normalize("NFD", text).replace("\xa0", " ")


def plain(text: str) -> str:
    """The text without any difference that cannot be seen. All other forms start from this one."""
    return decomposed(text.strip(PADDING))


def _without_case(character: str) -> str:
    is_variation_selector = "\ufe00" <= character <= "\ufe0f"
    if is_variation_selector or unicodedata.category(character) == "Cf":
        return ""
    return unicodedata.normalize("NFKD", character).casefold()


_CASELESS = CharacterMap(lambda character: _without_case(character).replace("ı", "i"))
_SQUEEZED = CharacterMap(lambda character: "".join(_CASELESS[ord(character)].split()))
_TURKISH = CharacterMap(lambda character: "ı" if character in "Iı" else _SQUEEZED[ord(character)])


def _with_dotted_i(text: str) -> str:
    """Unicode takes the Turkish İ apart into an I and a dot. Put them together as an i."""
    return text.replace(PAIRS[1], "i").replace(PAIRS[2], "i")


def caseless(text: str) -> str:
    """A plain text without letter case or typography: `ß`, `ﬁ` and `Ａ` are `ss`, `fi` and `a`."""
    return text.lower() if text.isascii() else _with_dotted_i(text).translate(_CASELESS)


LOOSE, TURKISH, EXACT, ANY_CASE = "loose", "turkish", "exact", "any case"
# The rules by which a column's categories are matched. Each takes a plain text.
MATCHING: dict[str, Callable[[str], str]] = {
    LOOSE: lambda text: _with_dotted_i(text).translate(_SQUEEZED),  # ignores case and spacing
    TURKISH: lambda text: _with_dotted_i(text).translate(_TURKISH),  # but tells ı from i
    EXACT: lambda text: text,
    ANY_CASE: str.casefold,  # ignores only case. Saved models may name it
}


def digest(key: LooseKey, salt: int) -> int:
    """A hash of 62 bits, made of two that ONNX Runtime can compute too.

    It keeps a value from being read. It does not keep a guess at the value from being tested.
    """
    data = key.encode(errors="surrogatepass") if isinstance(key, str) else struct.pack("<d", key)
    return murmurhash3_32(data, salt, True) * HIGH_HALF + murmurhash3_32(data, salt + 1, True)
