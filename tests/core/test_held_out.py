"""Held-out rows keep their groups wherever they are scored, and every fit takes the one door."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from specimens import write_tiny_encoder

import impanel


def patients(seed, n_patients=30, visits=20):
    """Each patient has a fixed height, and a label from a coin flip."""
    random, patient = np.random.default_rng(seed), np.arange(n_patients).repeat(visits)
    height = random.normal(170, 9, n_patients)[patient] + random.normal(0, 0.1, len(patient))
    ill = random.permutation(np.arange(n_patients) % 2)[patient]
    return pd.DataFrame({"patient": patient + 1_000 * seed, "height": height, "ill": ill})


@pytest.fixture(scope="module")
def model():
    return impanel.fit(patients(0), target="ill", groups="patient", method="adacost", jobs=1)


def claims_skill(model, table):
    return impanel.evaluate(model, table).to_dict()["skill"]["significant"]


def test_evaluate_claims_no_skill_on_coin_flips_of_repeated_patients(model):
    tables = [patients(seed) for seed in range(1, 41)]
    assert sum(claims_skill(model, table) for table in tables) <= 2
    assert sum(claims_skill(model, table.drop(columns="patient")) for table in tables) >= 6


def test_a_saved_model_finds_its_groups_in_a_file(model, tmp_path):
    impanel.save(model, path := tmp_path / "model")
    table = patients(1)
    table.rename(columns={"patient": "Patient"}).to_csv(file := tmp_path / "new.csv", index=False)
    of_file, of_frame, ungrouped = (
        impanel.evaluate(path, one).to_dict()["skill"]["interval"]
        for one in (file, table, table.drop(columns="patient"))
    )
    assert of_file == pytest.approx(of_frame)
    assert np.ptp(of_file) > 3 * np.ptp(ungrouped)


def test_compare_embeds_as_cross_val_score_does(tmp_path):
    """Each row has a word of its own, so only the word's meaning tells the label."""
    pytest.importorskip("onnxruntime")
    words = [first + last for first in "bcdfghklmn" for last in "aeiouyrstz"]
    y = np.random.default_rng(0).permutation(100) % 2
    meanings = {word: [4 * label, 4 - 4 * label, 0] for word, label in zip(words, y, strict=True)}
    encoder = write_tiny_encoder(tmp_path, meanings)
    X = pd.DataFrame({"text": [f"we all saw the {word} there" for word in words]})
    plain = impanel.SelectiveClassifier([LogisticRegression()], cv=2, random_state=0)
    methods, cv = {"embeds": clone(plain).set_params(embed=encoder), "plain": plain}, KFold(3)
    scores = impanel.compare(methods, X, y, cv=cv).means().iloc[0]
    assert scores["embeds"] == cross_val_score(methods["embeds"], X, y, cv=cv).mean() == 1
    assert scores["plain"] < 0.7
