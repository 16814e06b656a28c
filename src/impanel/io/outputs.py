"""Output that harms nothing.

A file is written whole or not at all, and never takes the place of an input or of a file of
another kind. Text is made safe for a terminal.
"""

import glob
import os
import re
import secrets
import shutil
import signal
import tempfile
import threading
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from stat import S_ISREG
from typing import Literal

from ..errors import InputError

PathLike = str | os.PathLike[str]
FileKind = Literal["model", "table", "report", "graph", "picture", "query"]

# What moves the cursor, sets colours or turns text around; tabs and line feeds are harmless.
CONTROL_CHARACTER = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# How each kind of file begins. The first that matches counts. A model and a workbook are both
# zip archives, which name their first entry from byte 30 on.
_BEGINNINGS: dict[FileKind, bytes] = {
    "model": rb"PK\x03\x04.{26}model\.json",
    "report": rb"\s*<(?i:!doctype html|html)",
    "picture": rb"\x89PNG|\xff\xd8\xff|%PDF|%!PS|(<\?xml.*?)?<svg",
    "graph": rb"\x08.\x12",
    "query": rb"\(1 [-/] .{0,9}\(1 \+ POWER",
    "table": rb"PAR1|PK\x03\x04.*xl/work|[^\0\n,;\t]*[,;\t][^\0\n]*\n[^\0]+\Z",
}
_SUFFIXES: dict[FileKind, tuple[str, ...]] = {
    "model": (".impanel",),
    "report": (".html", ".htm"),
    "picture": (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".tif", ".tiff", ".webp"),
    "graph": (".onnx",),
    "query": (".sql",),
    "table": (".csv", ".gz", ".xlsx", ".parquet"),
}
_BYTES_TO_TELL_KIND = 65_536
TABLE_NAME = re.compile(
    r".*\.(csv|tsv|tab|txt|data?|arff|svm|svmlight|libsvm|xls[xbm]?|ods|parq(uet)?|jsonl|ndjson"
    r"|dta|z?sav|por|sas7bdat|xpt)(\.(gz|bz2|xz|zip))?",
    re.IGNORECASE,
)
_STANDARD_STREAM = Path("-")


def printable(text: str) -> str:
    """`text` with its control characters spelled out."""
    return CONTROL_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], text)


def listed_files(path: PathLike | Iterable[PathLike]) -> dict[Path, Path | None]:
    """The files that a folder, a pattern or a list stands for, in order.

    Each has its path below its folder, or None if the user named it.
    """
    if not isinstance(path, str | os.PathLike):
        return {file: below for item in path for file, below in listed_files(item).items()}
    found: dict[Path, Path | None]
    path = Path(path).expanduser()
    if path.is_dir():
        files = (f for f in path.rglob("*") if f.is_symlink() or not f.is_dir())
        found = {f: f.relative_to(path) for f in files}
    elif re.search(r"[*?[]", str(path)) and not path.exists():
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        found = listed_files([m for m in matches if m.name[:2] != "~$"])
    else:
        return {path: None}
    # Part 2 comes before part 10.
    order = sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
    return {file: found[file] for file in order}


def is_aside(below: Path) -> bool:
    """Whether this is among the files that Spark, Excel and others keep beside the tables."""
    return any(part.startswith((".", "_", "~$")) for part in below.parts)


def check_outputs(inputs: Iterable[object], **outputs: PathLike | list[Path] | None) -> None:
    """Check that each output can be written, and that it is neither an input nor another output.

    Each keyword is a `FileKind`, as in `check_outputs([file], model=output, report=None)`. Inputs
    that are not paths, such as frames, are passed over. A table named - goes to standard output.
    Call this before the long work whose results belong there.
    """
    listed = chain.from_iterable(one if isinstance(one, list | tuple) else [one] for one in inputs)
    found = listed_files([one for one in listed if isinstance(one, str | os.PathLike)])
    # A folder may also hold an earlier model or report, which may be replaced.
    kept = {s for kind, suffixes in _SUFFIXES.items() if kind != "table" for s in suffixes}
    files = [
        file
        for file, below in found.items()
        if not below or not (is_aside(below) or file.suffix.lower() in {*kept, ".json", ".md"})
    ]
    in_use = {_identity(file, 0) for file in files}
    for kind in _BEGINNINGS:
        given = outputs.pop(kind, None) or []
        for path in map(Path, given if isinstance(given, list) else [given]):
            if path != _STANDARD_STREAM:
                name = str(path)
            elif kind == "table":
                name = "standard output"
            else:
                raise InputError(f"A {kind} cannot go to standard output. Give a file name, not -.")
            if (identity := _identity(path, 1)) is not None and identity in in_use:
                raise InputError(
                    f"Writing {name} would overwrite a file in use. Choose another name."
                )
            in_use.add(identity)
            if path != _STANDARD_STREAM:
                check_writable(path, kind)
    if outputs:
        raise TypeError(f"These are no kinds of file: {list(outputs)}")


def check_writable(path: PathLike, kind: FileKind) -> None:
    """Raise an `InputError` unless a file of this kind can be written at `path`."""
    path = Path(path)
    with naming_failures(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            path.lstat()  # since Python 3.14, `is_dir` does not refuse a name that is too long
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if _is_stream(path):
            return
        folder = (path.resolve() if path.is_symlink() else path).parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
        # Only trying shows a refusal: `os.access` sees neither Windows' ACLs nor Excel's locks.
        if path.exists():
            with path.open("rb+") as existing:
                _check_kind(path, existing.read(_BYTES_TO_TELL_KIND), kind)
        with _draft(folder, path.suffix):
            pass


@contextmanager
def replacing(path: PathLike, kind: FileKind) -> Iterator[Path]:
    """Yield a path to write to, whose content reaches `path` only if the block succeeds.

    A file is replaced. A pipe, a device or an open stream such as /dev/stdout is added to.
    """
    check_writable(path, kind)
    path = Path(path)
    final = None if _is_stream(path) else path.resolve()
    with (
        _exiting_on_signals(),
        naming_failures(path),
        _draft(final and final.parent, path.suffix) as draft,
    ):
        if final is not None and final.exists():
            with suppress(OSError):  # some network drives and memory sticks have no modes
                shutil.copymode(final, draft)
        yield draft
        with draft.open("rb+") as written:
            if final is None:
                number = _descriptor(path)
                with path.open("ab") if number is None else os.fdopen(os.dup(number), "wb") as to:
                    shutil.copyfileobj(written, to)
                return
            os.fsync(written.fileno())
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
        remedy = "Choose another place."
        if isinstance(error, PermissionError) and Path(str(destination)).is_file():
            remedy = "If it is open in Excel or another program, close it. Or choose another place."
        raise InputError(f"Cannot write {destination}: {reason}. {remedy}") from None


def _check_kind(path: Path, beginning: bytes, kind: FileKind) -> None:
    """Refuse to replace a file of another kind. Its name counts where its content is unclear."""
    matches = (one for one, start in _BEGINNINGS.items() if re.match(start, beginning, re.DOTALL))
    found = next(matches, None)
    if found is None:
        may_be_one_column = kind == "table" and b"\0" not in beginning
        if not beginning or may_be_one_column or path.name.lower().endswith(_SUFFIXES[kind]):
            return
    if found != kind:
        raise InputError(
            f"{path} holds {f'a {found}' if found else 'something else'}, which a {kind} would "
            "overwrite. Choose another name, or delete it first."
        )


@contextmanager
def _draft(folder: Path | None, suffix: str) -> Iterator[Path]:
    """Yield a new, empty file in `folder`, or a private one among the temporary files.

    `tempfile` does not serve in the user's folder. What it makes only its creator can read, on
    Windows even after a move, and there it retries a folder that refuses it two billion times.
    """
    name = f".impanel-{secrets.token_hex(8)}{suffix[:16]}"  # libraries go by the suffix
    draft = Path(folder or tempfile.gettempdir(), name)
    draft.touch(0o666 if folder else 0o600, exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _identity(path: Path, standard_stream: int) -> Hashable:
    """What all names of one file share, or None for a pipe or a device, which holds nothing.

    The name - stands for the file behind the descriptor `standard_stream`.
    """
    try:
        status = os.fstat(standard_stream) if path == _STANDARD_STREAM else path.stat()
        if not S_ISREG(status.st_mode):
            return None
        if status.st_ino:  # some drives on Windows number every file 0
            return status.st_dev, status.st_ino
    except (OSError, ValueError):
        pass
    # It may not exist yet. Windows and macOS ignore case, and macOS how accents are composed.
    with suppress(OSError, ValueError):
        return unicodedata.normalize("NFD", os.path.realpath(path)).casefold()
    return None


def _is_stream(path: Path) -> bool:
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    """The open stream that `path` stands for. Opening it anew would empty a file behind it."""
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path)):
        return int(numbered[1])
    for descriptor in (1, 2):
        with suppress(OSError):
            status = path.stat()  # on Windows, NUL and the console are both numbered 0
            if status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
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
