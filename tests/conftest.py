from collections import namedtuple

import pytest

from impanel._kernels import jit
from impanel.cli import main

Result = namedtuple("Result", "status out err")

jit.SECONDS_WITHOUT_KERNEL = -1  # so that small tables test the kernels, whatever is in the cache


@pytest.fixture
def run(capsys):
    """Runs the command in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code, *capsys.readouterr())

    return run_command
