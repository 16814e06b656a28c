"""Where a table comes from: what to call it, and how its faults are worded."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike

from ..errors import InputError

Location = str | PathLike[str] | Sequence[str | PathLike[str]]


def is_address(path: object) -> bool:
    """Whether this is a URL, even one that `Path` has mangled, or else may hold a password."""
    return re.search(r"(?i)^\s*[\w+:]{2,}:(/|\S*@)|(password|pwd)\s*=", str(path)) is not None


def source_name(path: Location) -> str:
    """What to call a table in a message or a report. It never shows a password."""
    if not isinstance(path, str | PathLike):
        return f"{source_name(path[0])} and {len(path) - 1} more" if path else "The list"
    return (
        "The database" if is_address(path) else "Standard input" if str(path) == "-" else str(path)
    )


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Turn each fault of reading into an `InputError` that starts with `name`, if there is one."""
    try:
        yield
        return
    except InputError as error:
        message = str(error)
    except FileNotFoundError:
        message = "There is no such file."
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "charmap").replace("charmap", "in one encoding")
        message = (
            f"Some of the text is not {encoding}. Name its encoding with --encoding, such as "
            "cp1252 or gbk."
        )
    except (EOFError, gzip.BadGzipFile, zlib.error):
        message = "The gzip file is damaged or cut short."
    except OSError as error:
        message = f"{error.strerror or error}."
    raise InputError(f"{name}: {message}" if name else message) from None
