import json

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table

from impanel.features import BlockFeatureSelector, fisher_score, information_gain, relieff
from impanel.features.scores import gain_beyond_chance

X, Y = mixed_table(200)


@pytest.fixture
def features(run, tmp_path):
    path = tmp_path / "table.csv"
    X.assign(id=np.arange(len(X)), answer=Y).to_csv(path, index=False)
    return lambda *flags: run("features", path, "--target", "answer", *flags)


def scores_in(result):
    return {row["column"]: row["score"] for row in json.loads(result.out)["features"]}


@pytest.mark.parametrize(
    ("name", "score"),
    [("fisher", fisher_score), ("relieff", relieff), ("gain", gain_beyond_chance)],
)
def test_columns_are_ranked_by_name_without_identifiers(features, name, score):
    result = features("--score", name, "--json")
    expected = pd.Series(score(X, Y), X.columns).sort_values(ascending=False, kind="stable")
    assert list(scores_in(result)) == expected.index.tolist()
    assert scores_in(result) == pytest.approx(expected.to_dict())
    assert "'id'" in result.err


@pytest.mark.parametrize("flags", [[], ["--block-size", 800, "--combine", "mean"]])
def test_a_random_column_of_many_categories_gains_nothing(run, tmp_path, flags):
    random = np.random.default_rng(0)
    y = random.integers(2, size=4000)
    told = y ^ (random.random(len(y)) < 0.1)
    table = pd.DataFrame(
        {
            "shop": [f"s{n}" for n in random.integers(330, size=len(y))],
            "weak": 0.5 * y + random.normal(size=len(y)),
            "town": [f"t{n}" for n in 2 * random.integers(100, size=len(y)) + told],
        }
    )
    plain = dict(zip(table, information_gain(table, y), strict=True))
    assert plain["shop"] > plain["weak"]
    table.assign(y=y).to_csv(path := tmp_path / "shops.csv", index=False)
    scores = scores_in(run("features", path, "--target", "y", "--score", "gain", "--json", *flags))
    assert next(iter(scores)) == "town"
    assert flags or scores["shop"] < 0.01 < scores["weak"]  # modules are cut along it too
    assert scores["town"] > 0.4


def test_blocks_and_a_rule_score_in_modules(features):
    selector = BlockFeatureSelector(block_size=30, combine="mean", random_state=4).fit(X, Y)
    result = features("--block-size", 30, "--combine", "mean", "--seed", 4, "--json")
    assert scores_in(result) == pytest.approx(dict(zip(X, selector.scores_, strict=True)))


def test_the_top_is_listed_and_drawn(features, tmp_path):
    result = features("--top", 2, "--plot", tmp_path / "top.svg")
    best, drawing = list(scores_in(features("--json"))), (tmp_path / "top.svg").read_text()
    assert [line.split()[1] for line in result.out.splitlines()[3:]] == best[:2]
    assert [name for name in best if f"<!-- {name} -->" in drawing] == best[:2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--score", "relief"], "Did you mean 'relieff'"),
        (["--combine", "max"], "combine must be one of"),
        (["--plot", "top.docx"], ".png, .svg or .pdf"),
    ],
)
def test_mistakes_get_one_message(features, flags, message):
    result = features(*flags)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
