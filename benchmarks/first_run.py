"""Times the first and the second `fit` and `predict` after a fresh install, beside a release's.

A fresh install is a copy of the source that is byte-compiled, as pip leaves it, and has no compiled
kernels. The first `predict` has an install of its own, as on a machine that is only sent a model.
The table is 1,000 of the demo's simulated loans, and the commands get no further flags.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import best_seconds

import impanel
from impanel.cli.demo import _loans

COMMANDS = {
    "fit": "fit loans.csv --target status -o loans.impanel",
    "predict": "predict loans.impanel loans.csv -o predictions.csv",
}


def first_and_second(source, command, folder):
    install = Path(tempfile.mkdtemp(dir=folder))
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source / "impanel", install / "impanel", ignore=ignored)
    for path in install.rglob("*"):
        path.chmod(0o700)  # a release's source may be read-only
    compileall.compile_dir(install, quiet=1)
    variables = os.environ | {"PYTHONPATH": str(install), "NUMBA_CACHE_DIR": str(install / "cache")}

    def run():
        arguments = [sys.executable, "-m", "impanel", *command.split()]
        subprocess.run(arguments, cwd=folder, env=variables, check=True, capture_output=True)

    return [best_seconds(run, repeats=1)[0] for _ in range(2)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=Path, metavar="SRC", help="a release's src folder")
    args = parser.parse_args()
    sources = {"released": args.released, "this": Path(impanel.__file__).parents[1]}
    print(f"{'':18} first  second  difference, in seconds")
    for version, source in sources.items():
        if source is None:
            continue
        with tempfile.TemporaryDirectory() as folder:
            _loans(0)[:1000].to_csv(Path(folder, "loans.csv"), index=False)
            for name, command in COMMANDS.items():
                first, second = first_and_second(source, command, folder)
                row = f"{first:5.1f}  {second:6.1f}  {first - second:10.1f}"
                print(f"{version:9} {name:8} {row}", flush=True)
