"""Output: files that are written whole or not at all, and text that is safe on a terminal."""

import os
import re
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import InputError

# What moves the cursor, sets colours or turns text around; tabs and line feeds are harmless.
CONTROL_CHARACTER = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with its control characters spelled out."""
    return CONTROL_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], text)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, rather than after the long work whose result belongs there."""
    path = Path(path)
    with naming_failures(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            path.lstat()  # since Python 3.14, `is_dir` does not refuse a name that is too long
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if path.exists() and _descriptor(path) is None and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: permission denied. Choose another place.")
        if not _is_stream(path):
            folder = (path.resolve() if path.is_symlink() else path).parent
            if not folder.is_dir():
                raise InputError(
                    f"Cannot write {path}: there is no folder {folder}. Create it first."
                )
            _draft_folder(folder).cleanup()  # permissions do not tell of every refusal


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, whose content reaches `path` only if the block succeeds.

    A file is replaced. A pipe, a device or an open stream such as /dev/stdout is added to.
    """
    check_writable(path)
    path = Path(path)
    final = None if _is_stream(path) else path.resolve()
    with _exiting_on_signals(), naming_failures(path), _draft_folder(final and final.parent) as at:
        draft = Path(at, path.name)  # gzip records the name, and libraries go by its suffix
        yield draft
        with draft.open("rb+") as written:
            if final is None:
                number = _descriptor(path)
                with path.open("ab") if number is None else os.fdopen(os.dup(number), "wb") as to:
                    shutil.copyfileobj(written, to)
                return
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)


@contextmanager
def naming_failures(destination: object) -> Iterator[None]:
    """Say where a failed write was going."""
    try:
        yield
    except BrokenPipeError:  # the reader has had enough, as `head` does
        raise
    except OSError as error:
        reason = os.strerror(error.errno).lower() if error.errno else error
        raise InputError(f"Cannot write {destination}: {reason}. Choose another place.") from None


def _draft_folder(parent: Path | None) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=".impanel-", dir=parent)


def _is_stream(path: Path) -> bool:
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    """The open stream that `path` stands for. Opening it anew would empty a file behind it."""
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path)):
        return int(numbered[1])
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Let a request to terminate unwind the stack, so that no draft is left behind."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
                if signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, leave))
        yield
