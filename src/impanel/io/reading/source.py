"""Where a table comes from: the files behind a name, and what to call it in a message."""

import glob
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from ...errors import InputError

_TABLE_NAME = re.compile(
    r"[^.]*(.*\.(csv|tsv|tab|txt|data?|arff|svm|svmlight|libsvm|xls[xbm]?|ods|parq(uet)?))?(\.gz)?"
)

Location = str | PathLike[str] | Sequence[str | PathLike[str]]


def url_scheme(path: object) -> bool:
    """Whether this is a URL, even one that `Path` has mangled, or else may hold a password."""
    return re.search(r"(?i)^\s*[\w+:]{2,}:(/|\S*@)|(password|pwd)\s*=", str(path)) is not None


def source_name(path: Location) -> str:
    """What to call a table in a message or a report. It never shows a password."""
    if not isinstance(path, str | PathLike):
        return f"{source_name(path[0])} and {len(path) - 1} more" if path else "The list"
    return (
        "The database" if url_scheme(path) else "Standard input" if str(path) == "-" else str(path)
    )


def table_files(path: Location) -> list[Path]:
    """The files that a folder, a pattern or a list stands for, in order."""
    if not isinstance(path, str | PathLike):
        return list(dict.fromkeys(file for item in path for file in table_files(item)))
    path = Path(path).expanduser()
    if path.is_dir():
        # Spark, Excel and file managers keep their own files beside the tables.
        hidden = re.compile(r"(^|/)([._]|~\$)")
        found = [f for f in path.rglob("*") if not hidden.search(f.relative_to(path).as_posix())]
        found = [f for f in found if f.is_file() and f.stat().st_size]
        found = [f for f in found if _TABLE_NAME.fullmatch(f.name.lower())]
    elif re.search(r"[*?[]", str(path)) and not path.exists():
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        found = list({f for m in matches if m.name[:2] != "~$" for f in table_files(m)})
    else:
        return [path]
    # Part 2 comes before part 10.
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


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
