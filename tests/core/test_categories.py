"""Rare and unseen categories, and the terms of a text: what a model keeps, and how it answers."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import impanel
from impanel._runtime.limits import MAX_TEXT_CHARACTERS
from impanel.encoding.categories import Cross
from impanel.encoding.encoder import Encoder
from impanel.encoding.step import Encoding
from impanel.encoding.text import NGrams
from impanel.errors import ImpanelWarning
from impanel.members.linear import logistic_regression
from impanel.selection import All
from impanel.table.dataset import Dataset
from impanel.table.schema import Schema
from impanel.table.splits import Dependence
from impanel.table.texts import WORDS, digests

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def tree_of(cells, y, **given):
    model = impanel.SelectiveClassifier([DecisionTreeClassifier()], All(), cv="train")
    return model.fit(pd.DataFrame({"c": cells}), y, **given)


def of_texts(texts, y):
    model = impanel.AutoClassifier(
        portfolio=[logistic_regression(C=100)], time_budget=None, cv=2, text="t", random_state=0
    )
    return model.set_params(n_jobs=1).fit(pd.DataFrame({"t": texts}), y)


def test_a_few_slips_do_not_split_a_category():
    model = tree_of(
        ["Red"] * 20 + ["red", "Blue", "Blue ", "BLUE"] * 5, [0] * 20 + [0, 1, 1, 1] * 5
    )
    assert model.schema_[0].categories == ["Blue", "Red"]
    assert model.predict(pd.DataFrame({"c": ["RED", "blue"]})).tolist() == [0, 1]


def test_categories_that_were_kept_apart_in_a_file_stay_apart_in_the_model(tmp_path):
    (tmp_path / "t.csv").write_text("c,y\n" + "Red,a\nred,b\n" * 10)
    X = impanel.read_table(tmp_path / "t.csv", target="y", similar_labels="keep")
    model = impanel.SelectiveClassifier([DecisionTreeClassifier()], All()).fit(X, X.pop("y"))
    assert model.predict([{"c": " Red"}, {"c": "red"}]).tolist() == ["a", "b"]


@pytest.mark.parametrize("third", [None, "NA"], ids=["blank", "no blank"])
def test_an_unseen_category_gets_the_mean_answer_of_the_known_ones(third):
    model = tree_of(["EU", "APAC", third] * 10, [0, 0, 1] * 10)
    proba = model.predict_proba([{"c": third}, {"c": "LATAM"}])[:, 1]
    np.testing.assert_allclose(proba, [1, 1 / 3 if third else 0], atol=0.02)
    explained = model.explain({"c": "LATAM"})
    assert explained.base_values[0, 1] + explained.values[0, 0, 1] == pytest.approx(proba[1])


def test_unseen_categories_make_one_note():
    X = pd.DataFrame({f"c{j}": ["a", "b"] * 10 for j in range(10)})
    model = impanel.SelectiveClassifier([LogisticRegression()], All()).fit(X, [0, 1] * 10)
    with pytest.warns(ImpanelWarning) as notes:
        impanel.predict(model, X[:3].replace("a", "new"))
    (message,) = [str(one.message) for one in notes]
    assert "'c0' in 2 rows, such as 'new'" in message
    assert message.endswith("and 4 more.")


def test_a_category_of_two_people_is_not_in_the_file_and_is_answered_as_unseen(tmp_path):
    cells, people = ["flu", "cold"] * 20 + ["Kuru"] * 8, [*range(40), *[40, 41] * 4]
    y = [0] * 40 + [1] * 8
    assert "Kuru" in tree_of(cells, y).schema_[0].categories  # eight rows, of as many people
    impanel.save(tree_of(cells, y, groups=people), tmp_path / "model")
    assert b"kuru" not in zipfile.ZipFile(tmp_path / "model").read("model.json").lower()
    model = impanel.load(tmp_path / "model")
    assert model.schema_[0].categories == ["cold", "flu"]
    answers = model.predict_proba(pd.DataFrame({"c": ["Kuru", "never seen"]}))
    assert answers[0].tolist() == answers[1].tolist()


def test_a_term_of_one_person_is_not_kept_even_as_a_hash():
    X = pd.DataFrame({"t": ["mine ours", "mine", "ours", "alone"]})
    schema = Schema.infer(X).with_texts(["t"], [])
    data = Dataset(schema.encode(X), np.arange(4) % 2, [0, 1], None, np.arange(4))
    grouped = Dataset(**vars(data) | {"dependence": Dependence(np.array([0, 0, 1, 2]))})
    for rows, kept in ((data, ["mine", "ours"]), (grouped, ["ours"])):
        assert NGrams.fit(rows, 0, WORDS).vocabulary.tolist() == sorted(digests(kept, schema.salt))


def test_a_cross_of_small_categories_keeps_no_rare_combination():
    codes = np.vstack([np.random.default_rng(0).integers(3, size=(600, 2)), [[3, 0], [3, 1]]])
    data = Dataset.of(pd.DataFrame(codes).astype(str).radd("c"), codes.sum(axis=1) % 2)
    data = replace(data, dependence=Dependence(fewest_people=5))
    encoder = Encoder.fit_transform(data, Encoding(crosses=True))[0]
    (cross,) = [step for step in encoder.steps if isinstance(step, Cross)]
    assert len(cross.keys) == 9
    assert cross.transform(data.table).any(axis=1).tolist() == [True] * 600 + [False] * 2


def test_a_long_text_is_read_to_its_end_or_gets_a_note():
    texts = [f"{'so ' * 2000}{word} {i}" for i, word in enumerate(["good", "awful"] * 10)]
    model = of_texts(texts, [0, 1] * 10)
    assert model.predict([{"t": "so " * 2000 + word} for word in ("good", "awful")]).tolist() == [
        0,
        1,
    ]
    with pytest.warns(ImpanelWarning, match="'t' has texts of over 50,000 characters"):
        model.predict({"t": "a" * (MAX_TEXT_CHARACTERS + 1)})


def test_a_reason_names_the_whole_word_that_decides_and_no_filler():
    random, y = np.random.default_rng(0), np.arange(120) % 2
    fillers = random.choice(["और", "यह", "अब", "घर", "माल", "आया", "कल"], (120, 4))
    texts = [" ".join([*row, ["अच्छा", "टूटा"][c]]) for row, c in zip(fillers, y, strict=True)]
    reasons = impanel.predict(of_texts(texts, y), pd.DataFrame({"t": texts[1:8:2]}), reasons=1)
    assert {reason.split(" (")[0] for reason in reasons["reason_1"]} == {'t has "टूटा"'}
