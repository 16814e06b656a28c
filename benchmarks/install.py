"""Installs a wheel and a git URL of this checkout in new environments, and uses the command.

Run as root, it repeats the commands as `nobody`, who can write neither there nor to a home folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.datasets import load_wine

CHECKOUT = Path(__file__).resolve().parents[1]
COMMANDS = [
    "demo --time 3",
    "fit wine.csv --target target --time 3 -o wine.impanel --report wine.html",
    "predict wine.impanel wine.csv --proba -o predictions.csv",
]


def use(environment, folder, user):
    folder.mkdir()
    folder.chmod(0o777)
    load_wine(as_frame=True).frame.to_csv(folder / "wine.csv", index=False)
    variables = {"PATH": os.defpath, "HOME": "/nonexistent" if user else str(folder)}
    for command in COMMANDS:
        start = time.perf_counter()
        result = subprocess.run(
            [environment / "bin" / "impanel", *command.split()],
            cwd=folder,
            env=variables,
            user=user,
            capture_output=True,
            text=True,
        )
        spent, name = time.perf_counter() - start, command.split()[0]
        print(f"  {name} as {user or 'the owner'}: status {result.returncode}, {spent:.0f} s")
        print(result.stderr, end="", flush=True)
        result.check_returncode()
    assert len((folder / "predictions.csv").read_text().splitlines()) == 179
    assert "<svg" in (folder / "wine.html").read_text()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="one that every user can run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (root := Path(temporary)).chmod(0o755)
        build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", root, CHECKOUT]
        subprocess.run(build, check=True)
        for name, source in {
            "wheel": next(root.glob("*.whl")),
            "git": f"git+file://{CHECKOUT}",
        }.items():
            print(name, flush=True)
            subprocess.run([args.python, "-m", "venv", root / name], check=True)
            subprocess.run([root / name / "bin" / "pip", "install", "-q", source], check=True)
            for user in (
                ["nobody", None] if os.geteuid() == 0 else [None]
            ):  # before any cache exists
                use(root / name, root / f"{name}-{user}", user)
