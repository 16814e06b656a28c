"""A path or standard input, as a stream of bytes or of text."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import charset_normalizer

from ...errors import InputError, note

# Every further candidate makes the right one less likely to win on a few accented letters.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CHINESE_CHARACTER = re.compile(rb"[\xa1-\xfe]{2}")  # a common one in GBK, unlike the öl of Köln
_HEAD_BYTES = 2**22


@dataclass
class Source:
    """An open file whose first bytes can be looked at, even if it is a pipe."""

    suffix: str
    head: bytes
    rest: Any
    chunked: bool
    file: Path | None  # only if it holds these very bytes, and can be opened again

    def binary(self) -> io.BufferedReader:
        return io.BufferedReader(_Rejoined(self.head, self.rest), 2**16)

    def seekable(self) -> BinaryIO:
        return self.rest if self.file else io.BytesIO(self.binary().read())

    def text(self, encoding: str | None) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.binary(), encoding or self._likely_encoding())

    def _likely_encoding(self) -> str:
        sample = self.head if len(self.head) < _HEAD_BYTES else _whole_characters(self.head)
        if b"\0" not in sample:  # it looks at a few places, and would miss a few telling lines
            sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
        encodings = _ENCODINGS + ["gb18030"] * bool(_CHINESE_CHARACTER.search(sample))
        # Its scores are made for prose: they would rule out sound UTF-8 that is full of symbols.
        matches = charset_normalizer.from_bytes(sample, cp_isolation=encodings, threshold=10)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None:
            raise InputError(
                "This is neither text nor a known table format. If it is text, pass --encoding."
            )
        if not match.encoding.startswith("utf"):
            note(f"Read the text as {match.encoding}. If letters look wrong, pass --encoding.")
        return match.encoding


def _whole_characters(head: bytes) -> bytes:
    """Cut after a zero or punctuation byte at a multiple of 4: no encoding is in mid-character."""
    ends = (end for end in range(len(head) // 4 * 4, 0, -4) if head[end - 1] < ord("0"))
    return head[: next(ends, None)]


@contextmanager
def open_source(path: str | PathLike[str], *, chunked: bool) -> Iterator[Source]:
    """Open `path`, where "-" is standard input. Faults inside the block get the file's name."""
    piped = str(path) == "-"
    name = "Standard input" if piped else str(path)
    try:
        with ExitStack() as stack:
            file = None if piped else Path(path).expanduser()
            stream: Any = stack.enter_context(file.open("rb")) if file else sys.stdin.buffer
            head = stream.read(_HEAD_BYTES)
            if head.startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=io.BufferedReader(_Rejoined(head, stream)))
                file, head = None, stream.read(_HEAD_BYTES)
            if not head or head.isspace():
                raise InputError("The file is empty.")
            suffix = Path(name.lower().removesuffix(".gz")).suffix
            yield Source(suffix, head, stream, chunked, file if file and file.is_file() else None)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{name}: There is no such file.") from None
    except IsADirectoryError:
        raise InputError(f"{name}: This is a folder. Name a file in it.") from None
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "charmap").replace("charmap", "in one encoding")
        raise InputError(
            f"{name}: Some of the text is not {encoding}. Name its encoding with --encoding, "
            "such as cp1252 or gbk."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{name}: The gzip file is damaged or cut short.") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}.") from None


class _Rejoined(io.RawIOBase):
    """The bytes already taken from a stream, followed by the rest of it."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)

    def readall(self) -> bytes:
        return self._head.read() + self._rest.read()
