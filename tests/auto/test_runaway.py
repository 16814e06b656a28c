"""The work of a fit follows what its table holds, and not how wide or wordy it could be."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import impanel
from impanel.classifiers.auto.sizing import affordable_rows
from impanel.errors import ImpanelWarning
from impanel.reports import explanation as of_explanation

QUICK = {"portfolio": ["linear"], "cv": 2, "n_jobs": 1, "random_state": 0}


def test_an_svmlight_file_gets_no_column_for_the_indices_that_it_skips(tmp_path):
    (train := tmp_path / "a.svm").write_text("0 1:1 7:1\n0 1:2\n1 2000000:1\n1 2000000:2\n" * 5)
    (new := tmp_path / "b.svm").write_text("0 2000000:1\n0 1:1 99:5\n")
    with pytest.warns(ImpanelWarning, match="only the 3 features that occur, of 2,000,000"):
        X = impanel.read_table(train)
    y = X.pop("class")
    assert list(X) == ["1", "7", "2000000"]
    model = impanel.AutoClassifier(**QUICK).fit(X, y)
    assert impanel.predict(model, new)["prediction"].astype(int).tolist() == [1, 0]


def test_members_see_none_of_a_matrixs_many_empty_columns():
    y = np.arange(40) % 2
    X = sparse.csr_array((np.ones(40), (np.arange(40), 5 + 25_000 * y)), shape=(40, 30_000))
    with pytest.warns(ImpanelWarning, match="Left out 29,998 columns"):
        model = impanel.AutoClassifier(**QUICK).fit(X, y)
    assert model.schema_.used.tolist() == [5, 25_005]
    assert model.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("layout", [pd.DataFrame, np.array])
def test_a_budget_pays_for_fewer_rows_of_long_texts(layout):
    def rows_in_two_seconds(cells):
        return affordable_rows(layout([[cell] for cell in cells]), 2)

    assert rows_in_two_seconds(f"{i:5000}" for i in range(100)) == 200
    assert rows_in_two_seconds(["a category with a very long name, " * 3] * 100) > 100_000
    assert rows_in_two_seconds(f"code {i}" for i in range(100)) == 1_200_000


def test_a_summary_explains_fewer_rows_of_long_texts(monkeypatch):
    X = pd.DataFrame({"note": [f"{'good' if i % 2 else 'poor'} item {i:050}" for i in range(20)]})
    model = impanel.AutoClassifier(text=["note"], **QUICK).fit(X, np.arange(20) % 2)
    assert len(impanel.explain(model, X)._sample) == 20
    monkeypatch.setattr(of_explanation, "_MOST_CHARACTERS_READ", 3 * 60 * 10)  # 60 in 10 words
    assert len(impanel.explain(model, X)._sample) == 3
    assert len(impanel.explain(model, X, sample=5)._sample) == 5
