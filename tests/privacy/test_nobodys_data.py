"""Plants what belongs to single people in tables, and looks for it in all that a fit gives out."""

import json
import pickle
import re
import zipfile
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import impanel
from impanel.classifiers.auto.portfolio import USUAL_FAMILIES
from impanel.encoding.numbers import Numbers
from impanel.model.contents import rows_held

onnx = pytest.importorskip("onnx")
pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

N_PEOPLE = 70
MEASURES = ["income", "debt", "savings", "rent"]
TITLE = "Exported for Quentin Zabriskie of 14 Wyndlecott Lane"


def words(random, n):
    syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
    return np.array(["".join(random.choice(syllables, 5)) for _ in range(n)], dtype=object)


def planted_table(kind, rows_each, seed):
    """A table whose measures are each one person's, and the strings that two people at most have.

    The class is a ball in the space of the measures, which suits a kernel best.
    """
    random = np.random.default_rng(seed)
    points = random.normal(size=(N_PEOPLE, len(MEASURES)))
    radius = np.linalg.norm(points, axis=1)
    y = np.where(radius > np.median(radius), "far", "near")
    table = pd.DataFrame((50_000 + 9_000 * points).round(4), columns=MEASURES)
    table.loc[0, "income"] = 98_765.4321  # an extreme
    first, last, rare = (words(random, N_PEOPLE) for _ in range(3))
    rare[1::2], secrets = rare[::2], []
    if kind != "numbers":
        phones = [f"+44 20 {number}" for number in random.integers(10**7, 10**8, N_PEOPLE)]
        table["name"] = [f"{a} {b}".title() for a, b in zip(first, last, strict=True)]
        table["contact"] = first + "." + last + "@example.org"
        table["phone"] = phones
        secrets = [*first, *last, *rare, *(phone[-8:] for phone in phones)]
    if kind == "categories":
        table["diagnosis"] = np.where(
            np.arange(N_PEOPLE) < 30, rare, np.where(y == "far", "a", "b")
        )
        table["ward"] = random.choice(["east", "west"], N_PEOPLE)
        table["born"] = pd.Timestamp("1950") + pd.to_timedelta(
            random.permutation(N_PEOPLE) * 97, "D"
        )
    table = table.assign(y=y, rare=rare).loc[random.permutation(table.index.repeat(rows_each))]
    if kind == "text":
        common = random.choice(["calls", "often", "late", "never", "pays", "asks"], (len(table), 4))
        hint = np.where(random.random(len(table)) < 0.6, table["y"] + "ish", "unsure")
        table["remark"] = list(map(" ".join, np.column_stack([common, hint, table["rare"]])))
    if rows_each > 1:
        table["visit"] = random.normal(size=len(table)).round(1)
    return table.drop(columns="rare").reset_index(drop=True), secrets


def contents(model, folder):
    """All the bytes and all the arrays of the model's file, its pickle and its graph."""
    impanel.save(model, folder / "model.impanel")
    with zipfile.ZipFile(folder / "model.impanel") as archive:
        manifest, raw = archive.read("model.json"), archive.read("arrays.bin")
    arrays, start = [np.array(re.findall(rb"-?\d+\.\d+", manifest), dtype=float)], 0
    for layout in json.loads(manifest)["arrays"]:
        arrays.append(np.frombuffer(raw, layout["dtype"], int(np.prod(layout["shape"])), start))
        start += arrays[-1].nbytes
    graph = impanel.to_onnx(model)
    arrays += [onnx.numpy_helper.to_array(tensor) for tensor in graph.graph.initializer]
    blobs = [manifest, raw, pickle.dumps(model), graph.SerializeToString()]
    return blobs, [array.ravel() for array in arrays if array.dtype.kind == "f" and array.size]


def as_bytes(result):
    return f"{result.to_text()} {result.to_json()} {result.to_html()}".encode()


def strings_found(secrets, blobs):
    everything = b" ".join(blobs).lower()
    return [secret for secret in secrets if secret.lower().encode() in everything]


def are_among(cells, array, tolerance):
    ordered = np.sort(array[~np.isnan(array)].astype(float))
    slack = tolerance * np.abs(cells)
    return ordered.searchsorted(cells + slack, "right") > ordered.searchsorted(cells - slack)


def rows_found(model, X, measures, arrays):
    """How many rows have all their measures in one array: as they are, scaled or ranked."""
    table = model.encode(X)
    steps = [step for voter in model.panel_.voters for step in voter.encoder.steps]
    views = [step.transform(table)[:, : len(MEASURES)] for step in steps if type(step) is Numbers]
    views = [view.toarray() if sparse.issparse(view) else view for view in views]
    # A rank gives all the cells beyond its last knot one score, which is nobody's.
    views = [np.where((v == v.min(axis=0)) | (v == v.max(axis=0)), np.nan, v) for v in views]
    views += [measures, (measures - measures.mean(axis=0)) / measures.std(axis=0)]
    found = [are_among(view, array, 1e-6).all(axis=1) for view, array in product(views, arrays)]
    return np.any(found, axis=0).sum()


def leaks(table, secrets, folder, **settings):
    """Fit as the command does, and list what can be found of the table in all that is written."""
    file, measures = folder / "table.csv", table[MEASURES].to_numpy()
    file.write_text(f"{TITLE}\n\n{table.to_csv(index=False)}")
    model = impanel.fit(file, target="y", jobs=1, **settings)
    blobs, arrays = contents(model, folder)
    reports = [model.report(), impanel.explain(model, file, sample=40, jobs=1)]
    pages = [as_bytes(report) for report in reports]
    pages.append(impanel.evaluate(model, file).to_html().encode())
    pages.append(as_bytes(impanel.drift(model, table.assign(income=2 * table["income"]))))
    numerals = [f"{cell:.6g}" for cell in np.unique(measures) if round(cell, 1) % 1]
    found = {
        "strings": strings_found([*secrets, "Zabriskie", "Wyndlecott"], blobs + pages),
        "numerals": strings_found(numerals, pages),
        "cells": sum(are_among(measures, array, 1e-11).sum() for array in arrays),
        "rows": rows_found(model, table, measures, arrays),
    }
    return model, {kind: leaked for kind, leaked in found.items() if leaked}


@pytest.mark.parametrize(
    ("kind", "rows_each", "seed"),
    [("numbers", 1, 0), ("categories", 1, 1), ("categories", 3, 2), ("text", 1, 3), ("text", 6, 4)],
)
def test_a_default_model_its_graph_and_its_reports_hold_nothing_planted(
    kind, rows_each, seed, tmp_path
):
    model, found = leaks(*planted_table(kind, rows_each, seed), tmp_path)
    assert found == {}
    assert "The model holds no training rows." in model.report().to_text()


def test_people_are_counted_within_a_few_large_groups(tmp_path):
    table, secrets = planted_table("categories", 3, 5)
    model = impanel.AutoClassifier(portfolio=["linear"], cv=3, time_budget=None, n_jobs=1)
    model.fit(table.drop(columns="y"), table["y"], groups=np.arange(len(table)) % 3)
    assert not strings_found(secrets, contents(model, tmp_path)[0])


def test_the_same_search_finds_the_rows_of_a_model_that_may_keep_them(tmp_path):
    model, found = leaks(*planted_table("numbers", 1, 0), tmp_path, keep_rows=True, exportable=True)
    assert 20 < found["rows"] <= rows_held(model) <= N_PEOPLE
    assert f"holds up to {rows_held(model)} training rows" in model.report().to_text()


@pytest.mark.parametrize("layout", ["dense", "sparse", "wide"])
@pytest.mark.parametrize("family", USUAL_FAMILIES)
def test_no_usual_family_holds_a_row_or_a_cell_whether_it_is_selected_or_not(
    family, layout, tmp_path
):
    if family == "symmetric" and layout != "dense":
        pytest.skip("symmetric trees are not tried on such a table")
    table = planted_table("numbers", 1, 5)[0]
    X = measures = table[MEASURES].to_numpy()
    if layout != "dense":
        X = np.hstack([X, np.random.default_rng(0).poisson(0.1, (N_PEOPLE, 150))])
    X = sparse.csr_array(X) if layout == "sparse" else X
    model = impanel.AutoClassifier(portfolio=[family], time_budget=None, cv=0.3, n_jobs=1)
    arrays = contents(model.set_params(random_state=0).fit(X, table["y"]), tmp_path)[1]
    assert not rows_found(model, X, measures, arrays)
    assert not any(are_among(measures, array, 1e-11).any() for array in arrays)
