import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from impanel._kernels.tolerance import BLOCK_ROWS
from impanel.errors import InputError
from impanel.features import tolerance_information

WORKED = pd.DataFrame(
    {"colour": ["red", "red", None, "blue", "blue", "red"], "size": [0, 0.2, 0.9, 1, None, 0.6]}
)
LABELS = list("AABBAB")


def by_definition(X, y, delta):
    near = np.ones((len(X), len(X)), dtype=bool)
    for _, column in X.items():
        missing = column.isna().to_numpy()
        if column.dtype.kind == "f":
            cells = column.to_numpy()
            alike = np.abs(cells[:, None] - cells) <= delta * (column.max() - column.min()) + 1e-12
        else:
            codes = pd.factorize(column)[0]
            alike = codes[:, None] == codes
        near &= alike | missing[:, None] | missing
    same = y[:, None] == y
    return (1 - near.mean()) + (1 - same.mean()) - (1 - (near & same).mean())


def random_table(seed, n_rows=None):
    random = np.random.default_rng(seed)
    n_rows = n_rows or random.integers(2, 150)
    makers = [
        lambda: random.normal(size=n_rows),
        lambda: random.integers(11, size=n_rows) / 10,  # pairs exactly at the tolerance
        lambda: random.choice(list("abc"), n_rows),
        lambda: np.ones(n_rows),
    ]
    columns = [
        pd.Series(makers[kind]()).mask(random.random(n_rows) < random.choice([0, 0, 0.2, 0.6, 1]))
        for kind in random.choice(4, random.integers(1, 7), p=[0.3, 0.3, 0.3, 0.1])
    ]
    y = random.integers(random.integers(2, 5), size=n_rows)
    return pd.concat(columns, axis=1), y, random.choice([0, 0.1, 0.3, 0.5, 1])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [([], 0), (["colour"], 1 / 6), (["size"], 5 / 18), (["colour", "size"], 1 / 3)],
)
def test_worked_values(columns, expected):
    assert tolerance_information(WORKED[columns], LABELS) == pytest.approx(expected)


def test_it_equals_the_definition():
    for seed in range(120):
        X, y, delta = random_table(seed)
        assert tolerance_information(X, y, delta) == pytest.approx(by_definition(X, y, delta)), seed


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_kernel_equals_the_definition_over_several_blocks(n_jobs):
    random = np.random.default_rng(0)
    n_rows = 5 * BLOCK_ROWS + 7
    X = pd.DataFrame(random.random((n_rows, 3))).mask(random.random((n_rows, 3)) < 0.1)
    X["kind"] = random.choice(["a", "b"], n_rows)
    y = random.choice(3, n_rows, p=[0.65, 0.25, 0.1])
    found = tolerance_information(X, y, 0.3, n_jobs=n_jobs)
    assert found == pytest.approx(by_definition(X, y, 0.3), abs=1e-12)


def test_adding_a_column_never_lowers_it():
    rises = 0
    for seed in range(40):
        X, y, delta = random_table(seed)
        path = [tolerance_information(X.iloc[:, :k], y, delta) for k in range(X.shape[1] + 1)]
        assert (np.diff(path) >= 0).all(), seed
        rises += (np.diff(path[1:]) > 0).sum()
    assert rises > 10


def test_a_series_and_a_sparse_matrix_are_read_as_tables():
    assert tolerance_information(WORKED["size"], LABELS) == pytest.approx(5 / 18)
    stored = sparse.csr_array(WORKED[["size"]].to_numpy())
    assert tolerance_information(stored, LABELS) == pytest.approx(5 / 18)


@pytest.mark.parametrize("delta", [-0.1, 2, np.nan, "half"])
def test_delta_is_a_share(delta):
    with pytest.raises(InputError, match="delta is a share"):
        tolerance_information(WORKED, LABELS, delta)
