"""Adds what is newly public to the records. It never changes what is there."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import surface
from specimens import behaviour, new_rows, specimens

from impanel import save
from impanel.classifiers.methods import METHODS
from impanel.storage.model_file import FORMAT_VERSION

RECORDS = Path(__file__).with_name("promises")


def extended(old, new):
    if isinstance(new, dict):
        return old | {key: extended(old.get(key, type(item)()), item) for key, item in new.items()}
    return old + [item for item in new if item not in old]


def record_names():
    path = RECORDS / "public.json"
    with TemporaryDirectory() as folder:
        offered = {
            "names": surface.parameters(),
            "members": surface.members(),
            "flags": surface.flags(),
            "methods": list(METHODS),
            "json": surface.json_keys(Path(folder)),
        }
    promised = extended(json.loads(path.read_text()) if path.exists() else {}, offered)
    path.write_text(json.dumps(promised, indent=1) + "\n")


def record_models():
    folder = RECORDS / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    if not (folder / "rows.csv").exists():
        new_rows(seed=1).to_csv(folder / "rows.csv", index=False)
    rows = pd.read_csv(folder / "rows.csv")
    for name, (model, X, y) in specimens().items():
        if not (path := folder / f"{name}.impanel").exists():
            save(model := model.fit(X, y), path)
            path.with_suffix(".json").write_text(json.dumps(behaviour(model, rows)) + "\n")


if __name__ == "__main__":
    record_names()
    record_models()
