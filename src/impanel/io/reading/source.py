"""A path or standard input, as a stream of bytes or of text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import charset_normalizer

from ...errors import InputError, note

# One code page for each script. Among several Latin ones, a few accents rarely pick the right one.
_ENCODINGS = "utf_8 utf_16 utf_32 cp1251 cp1252 cp1253 cp932 cp949 big5 gb18030".split()  # noqa: SIM905
_HEAD_BYTES = 2**22
_PIECE_BYTES = 2**18


@dataclass
class Source:
    """An open file whose first bytes can be looked at, even if it is a pipe."""

    suffix: str
    head: bytes
    rest: Any
    file: Path | None  # only if it holds these very bytes, and can be opened again

    def seekable(self) -> BinaryIO:
        if not self.file:
            return io.BytesIO(self.head + self.rest.read())
        self.rest.seek(0)
        return self.rest

    def utf8(self, encoding: str | None) -> BinaryIO:
        """The text in UTF-8, with line feeds for line ends and without NULs."""
        encoding, pieces = encoding or self._likely_encoding(), _pieces(self.head, self.rest)
        if codecs.lookup(encoding).name != "utf-8":
            pieces, self.file = map(str.encode, codecs.iterdecode(pieces, encoding)), None
        if b"\0" in self.head or b"\n" not in self.head:
            self.file = None
        return _stream(_with_line_feeds(pieces))

    def _likely_encoding(self) -> str:
        # Its ranking is made for prose, and puts Chinese above a sound UTF-8 table of French names.
        fits = charset_normalizer.from_bytes(
            _sample(self.head), cp_isolation=_ENCODINGS, threshold=10
        )
        match = min(fits, key=lambda fit: fit.encoding != "utf_8", default=None)
        if match is None:
            raise InputError(
                "This is neither text nor a known table format. If it is text, pass --encoding."
            )
        if not match.encoding.startswith("utf"):
            note(f"Read the text as {match.encoding}. If letters look wrong, pass --encoding.")
        return match.encoding


def _sample(head: bytes) -> bytes:
    """The whole of a short file, or a long one's head up to a place between two characters."""
    ends = (end for end in range(len(head) // 4 * 4, 0, -4) if head[end - 1] < ord("0"))
    return head if len(head) < _HEAD_BYTES else head[: next(ends, None)]


def _with_line_feeds(pieces: Iterable[bytes]) -> Iterator[bytes]:
    split = False  # between the two halves of a line end
    for piece in pieces:
        piece, split = piece.removeprefix(b"\n" * split), piece.endswith(b"\r")
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield piece.replace(b"\0", b"") if b"\0" in piece else piece


@contextmanager
def open_source(path: str | PathLike[str]) -> Iterator[Source]:
    """Open `path`, where "-" is standard input. Faults inside the block get the file's name."""
    piped = str(path) == "-"
    name = "Standard input" if piped else str(path)
    try:
        with ExitStack() as stack:
            file = None if piped else Path(path).expanduser()
            stream: Any = stack.enter_context(file.open("rb")) if file else sys.stdin.buffer
            head = stream.read(_HEAD_BYTES)
            if head.startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=_stream(_pieces(head, stream)))
                file, head = None, stream.read(_HEAD_BYTES)
            if not head or head.isspace():
                raise InputError("The file is empty.")
            suffix = Path(name.lower().removesuffix(".gz")).suffix
            yield Source(suffix, head, stream, file if file and file.is_file() else None)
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


def _pieces(head: bytes, rest: Any) -> Iterator[bytes]:
    return chain([head], iter(partial(rest.read, _PIECE_BYTES), b""))


def _stream(pieces: Iterator[bytes]) -> BinaryIO:
    return io.BufferedReader(_Joined(pieces))


class _Joined(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._piece.readinto(buffer)):
            self._piece = io.BytesIO(next(self._pieces, b""))
        return count or self._piece.readinto(buffer)
