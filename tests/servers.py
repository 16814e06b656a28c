"""A PostgreSQL that the tests start for themselves."""

import getpass
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def postgresql_server(password):
    """Yields a connection and a URL. The server listens only on a socket in a private folder."""
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = shutil.which("initdb") or max(debian, default=None)
    if not initdb or os.name == "nt":
        pytest.skip("needs PostgreSQL")
    psycopg = pytest.importorskip("psycopg", exc_type=ImportError)
    user = "nobody" if getpass.getuser() == "root" else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # a socket's path must be short

        def run(program, *arguments):
            program = Path(initdb).resolve().with_name(program)
            subprocess.run([program, "-D", "data", *arguments], check=True, user=user, cwd=home)

        Path(home, "password").write_text(password)
        if user:
            shutil.chown(home, user)
        run(
            "initdb", "-N", "-U", "ann", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h '' -k {home}")
        try:
            login = {"host": home, "user": "ann", "password": password, "dbname": "postgres"}
            with psycopg.connect(**login, autocommit=True) as connection:
                yield connection, f"postgresql+psycopg://ann:{password}@/postgres?host={home}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
