from collections import namedtuple

import pytest

from impanel.cli import main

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
