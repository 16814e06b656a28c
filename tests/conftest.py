import gc
from collections import namedtuple
from unittest.mock import patch

import pytest

from impanel.cli import main
from impanel.pool import candidates
from impanel.pool.pool import Pool

Result = namedtuple("Result", "status out err")


@pytest.fixture
def run(capsys):
    """Runs the command in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="module")
def few_trees():
    """The seven classifiers, with a tenth of the trees in their forest and their booster."""
    seven = candidates.seven_classifiers

    def smaller():
        members = seven()
        for _, member in members:
            if hasattr(member, "n_estimators"):
                member.set_params(n_estimators=10)
        return members

    with patch.object(candidates, "seven_classifiers", smaller):
        yield


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks through all the libraries again


@pytest.fixture(autouse=True, scope="session")
def _no_note_on_the_clock():
    """Whether it cuts a short plan depends on the machine's load, which no test's notes may."""
    never = property(lambda _: False, lambda *_: None)
    with patch.object(Pool, "is_hurried", never, create=True):
        yield
