import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from impanel.encoding.encoder import Encoder
from impanel.encoding.step import Encoding
from impanel.errors import InputError
from impanel.screening.screen import Roles, refuse_continuous, screened
from impanel.table.column import as_dates, as_numbers
from impanel.table.dataset import Dataset, encode_labels
from impanel.table.schema import Schema
from impanel.table.splits import Dependence, stratified_folds, stratified_holdout

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "age": [20, 30, NAN, 70],
        "city": ["Oslo", "Bern", None, "Oslo"],
        "grade": pd.Categorical(["hi", "lo", "lo", "hi"], ["lo", "mid", "hi"], ordered=True),
        "paid": [True, False, None, True],
        "day": ["1970-01-02", "1970-02-01 12:00", None, "1969-12-31"],
    }
)


def test_every_kind_of_column_becomes_numbers():
    schema = Schema.infer(TABLE)
    assert [*schema.kinds.values()] == ["number", "category", "category", "number", "date"]
    expected = [[20, 1, 1, 1, 1], [30, 0, 0, 0, 31.5], [NAN, NAN, 0, NAN, NAN], [70, 1, 1, 1, -1]]
    np.testing.assert_array_equal(schema.encode(TABLE).matrix, expected)
    np.testing.assert_array_equal(schema.encode(TABLE.to_numpy().tolist()).matrix, expected)


def test_categories_survive_the_types_that_a_batch_happens_to_have():
    schema = Schema.infer(pd.DataFrame({"c": ["0", "007", "3+", "a", "A", "a", "Yes"]}))
    for cells, codes in [([0.0, 7.0], [0, 1]), ([" yes", "a", "A", "NA"], [3, 4, 4, NAN])]:
        np.testing.assert_array_equal(schema.encode(pd.DataFrame({"c": cells})).matrix[:, 0], codes)
    assert schema.unseen(pd.DataFrame({"c": ["b", "YES"]})) == {"c": {"b": 1}}


def test_days_become_dates_again_and_a_gap_stays_one():
    days = np.array([1, 31.5, NAN, -1])
    dates = as_dates(days)
    expected = ["1970-01-02T00:00:00", "1970-02-01T12:00:00", "NaT", "1969-12-31T00:00:00"]
    assert dates.astype(str).tolist() == expected
    np.testing.assert_array_equal(as_numbers(pd.Series(dates)), days)


def test_text_and_dates_that_a_fold_never_saw_count_as_missing():
    frame = pd.DataFrame({"remark": [None, "late"], "paid": pd.to_datetime([None, "2024-01-31"])})
    assert np.isnan(Schema.infer(frame[:1]).encode(frame).matrix).all()


def test_integer_column_names_are_matched_too():
    frame = pd.DataFrame([[1, 2]])
    np.testing.assert_array_equal(Schema.infer(frame).encode(frame[[1, 0]]).matrix, [[1, 2]])


def test_a_column_cannot_stand_in_for_its_namesake():
    frame = pd.DataFrame({"a": [1], "A": [2]})
    with pytest.raises(InputError, match="lacks 'A'"):
        Schema.infer(frame).encode(frame[["a"]])


def test_an_ignored_column_is_not_needed():
    schema = Schema.infer(TABLE).of_columns(np.array([0, 2, 3, 4]))
    without = schema.encode(TABLE.drop(columns="city")).matrix
    np.testing.assert_array_equal(without, schema.encode(TABLE.to_numpy()).matrix)


def test_sparse_stays_sparse_and_either_layout_is_taken():
    dense = np.array([[0, 1.0], [2, 0]])
    schema = Schema.infer(sparse.coo_matrix(dense))
    np.testing.assert_array_equal(schema.encode(dense).matrix.toarray(), dense)
    np.testing.assert_array_equal(Schema.infer(dense).encode(sparse.csc_array(dense)).matrix, dense)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": [1, "old", 3, 4]}, "'age' held numbers in training, but row 2 has 'old'"),
        ({"day": ["01/02/2024"] * 4}, "'day' held dates .* row 1 has '01/02/2024'"),
    ],
)
def test_unreadable_cells_are_named(change, message):
    with pytest.raises(InputError, match=message):
        Schema.infer(TABLE).encode(TABLE.assign(**change))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE[:0], "no rows"),
        (TABLE[[]], "no feature columns"),
        (TABLE[["age", "age"]], "More than one column is named 'age'"),
        (np.zeros((1, 100_001)), "limit is 100,000"),
    ],
)
def test_unusable_tables(table, message):
    with pytest.raises(InputError, match=message):
        Schema.infer(table)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "a"], "one class"),
        ([0.5, 1.5], "looks continuous"),
        (["a", None, "b"], "first of them row 2"),
        (["a", "b", NAN], "first of them row 3"),
        (np.array(["a", 1], dtype=object), "mix text"),
        (range(1001), "limit is 1,000"),
    ],
)
def test_unusable_labels(y, message):
    with pytest.raises(InputError, match=message):
        encode_labels(y)


def test_the_encoder_fills_flags_and_expands():
    data = Dataset.of(TABLE[["age", "city", "day"]], [0, 1, 0, 1])
    encoder, X = Encoder.fit_transform(data, Encoding("none", flag_missing=True))
    # age, day, then month, day of the month, weekday, hour, two flags, and Bern, Oslo, missing
    np.testing.assert_array_equal(X[1], [30, 31.5, 1, 0, 6, 12, 0, 0, 1, 0, 0])
    np.testing.assert_array_equal(X[2], [30, 1, 1, 1, 4, 0, 1, 1, 0, 0, 1])
    np.testing.assert_array_equal(encoder.transform(data.table), X)


def test_scales():
    data = Dataset.of(np.c_[[0, 1, 2, 97], [0.1] * 4], [0, 1, 0, 1])
    standard, unit, rank = (
        Encoder.fit_transform(data, Encoding(scale))[1] for scale in ("standard", "unit", "rank")
    )
    np.testing.assert_allclose(
        [standard.mean(axis=0), standard.std(axis=0)], [[0, 0], [1, 0]], atol=1e-12
    )
    np.testing.assert_allclose(unit[:, 0], np.array([0, 1, 2, 97]) / 97)
    np.testing.assert_allclose(rank[:, 0], -rank[::-1, 0])  # the outlier is just the largest
    assert (np.diff(rank[:, 0]) > 0).all()


def test_target_encoding_finds_signal_and_leaks_no_label():
    random = np.random.default_rng(0)
    shop = random.integers(60, size=3000)
    y = random.random(3000) < np.where(shop % 2, 0.8, 0.2)
    frame = pd.DataFrame({"shop": shop, "ticket": random.integers(2000, size=3000)}).astype(str)
    _, X = Encoder.fit_transform(Dataset.of(frame, y), Encoding(categories="target"))
    assert np.corrcoef(X[:, 0], y)[0, 1] > 0.5
    assert abs(np.corrcoef(X[:, 1], y)[0, 1]) < 0.07


def test_constant_and_identifier_columns_are_found():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "same": "x",
            "row": random.permutation(50),
            "name": [f"n{i}" for i in range(50)],
            "order_id": random.integers(10**9, size=50),
            "price": random.integers(10**9, size=50),
            "ticked": [1] * 25 + [NAN] * 25,
        }
    )
    data = screened(Dataset.of(frame, np.arange(50) % 2), Roles())
    assert data.table.schema.ignored_names == ["same", "row", "name", "order_id"]


def test_measurements_are_told_from_numbered_classes():
    random = np.random.default_rng(0)
    refuse_continuous(pd.Series(random.integers(100, size=3000)).astype(str))
    refuse_continuous(pd.Series(["0.5", "1.5"] * 30))
    for values in (random.random(50).round(2), random.normal(40, 12, 900).astype(int)):
        with pytest.raises(InputError, match="looks continuous"):
            refuse_continuous(pd.Series(values).astype(str))


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_stratified_partitions(seed):
    y = np.random.default_rng(seed).permutation(np.repeat([0, 1, 2], [50, 20, 1]))
    folds = stratified_folds(y, 5, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(71))
    for train, test in [*folds, stratified_holdout(y, 0.2, seed)]:
        assert sorted([*train, *test]) == list(range(71))
        assert np.bincount(y[test])[:2].tolist() == [10, 4]


@pytest.mark.parametrize("cv", [3, 0.3])
def test_groups_stay_on_one_side(cv):
    groups = np.arange(60) // 5
    for train, test in Dependence(groups).splits(cv, np.zeros((60, 1)), np.arange(60) % 2, 0):
        assert not set(groups[train]) & set(groups[test])
