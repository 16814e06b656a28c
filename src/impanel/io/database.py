"""The answer to an SQL query, through the optional SQLAlchemy. No message holds a password."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote, urlsplit

import pandas as pd

from ..errors import InputError
from ..table.cells import BINARY
from ..table.names import unique_names
from .raw import RawTable, Request, stored_column

_CHUNK_ROWS = 50_000
_SECRET = re.compile("pass|pwd|secret|token|key|odbc", re.IGNORECASE)


def is_address(path: object) -> bool:
    """Whether this is a URL, even one that `Path` has mangled, or else may hold a password."""
    return re.search(r"(?i)^\s*[\w+:]{2,}:(/|\S*@)|(password|pwd)\s*=", str(path)) is not None


@contextmanager
def open_database(address: str, request: Request) -> Iterator[RawTable]:
    """Run the query on the database at a URL, or in an SQLite file. Nothing is committed."""
    if (query := request.options.query) is None:
        raise InputError(
            'It needs a query, as in --query "SELECT * FROM t". If it is a file, download it.'
        )
    try:
        from urllib.request import url2pathname

        import sqlalchemy
    except ImportError:
        raise InputError("Reading a database needs SQLAlchemy: pip install sqlalchemy.") from None
    try:
        file = sqlalchemy.URL.create("sqlite", database=address)  # in which % and ? mean nothing
        url = sqlalchemy.make_url(address if is_address(address) else file)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.host and url.database}":
        raise InputError("Write the URL as kind://user:password@host/name, with %40 for another @.")
    secrets = [url.password, *(value for key, value in url.query.items() if _SECRET.search(key))]
    if url.drivername == "postgres":  # as PostgreSQL's own programs allow
        url = url.set(drivername="postgresql")
    if url.get_backend_name() == "sqlite":  # open it read-only, whatever the URL asks for
        name = url.database or ""
        if "uri" in url.query and name.startswith("file:"):
            name = url2pathname(urlsplit(name).path)
        uri = _sqlite_uri(Path(name).expanduser().resolve())
        url = url.set(database=uri).update_query_dict({"mode": "ro", "uri": "true"})

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise InputError(f"This database needs its driver, {error.name}. Install it.") from None
        except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError) as error:
            reason = str(getattr(error, "orig", error))
            for secret in filter(None, secrets):
                reason = reason.replace(str(secret), "***")
            raise InputError(f"The query failed: {' '.join(reason.split())}") from None

    def chunks(as_typed: Collection[str], _: str) -> Iterator[pd.DataFrame]:
        with explained():
            for rows in result.partitions(_CHUNK_ROWS):
                columns = zip(names, zip(*rows, strict=True), strict=True)
                yield pd.DataFrame({n: stored_column([*map(_cell, cells)]) for n, cells in columns})

    with explained():
        connection = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect()
    with connection:
        with explained():
            # Without parameters, a driver leaves the % of LIKE alone.
            connection.execution_options(stream_results=True, no_parameters=True)
            result = connection.exec_driver_sql(query)
            header = list(result.keys())
        names = unique_names(header, request.wanted)
        with result:
            yield RawTable(names, chunks)


def _sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so a Windows share's server goes into the path."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


def _cell(cell: Any) -> Any:
    """A driver's value as a workbook would hold it."""
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
    if isinstance(cell, BINARY):
        return bytes(cell)
    return "" if cell is None else str(cell) if isinstance(cell, list | dict) else cell
