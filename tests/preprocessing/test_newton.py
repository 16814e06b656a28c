import numpy as np
import pandas as pd
import pytest
from samples import mixed_table, needs_data, real_table
from scipy import sparse

from impanel.errors import InputError
from impanel.preprocessing import NewtonImputer
from impanel.preprocessing.imputer import Curve, divided_differences, interpolate


def test_divided_differences_worked_by_hand():
    x = np.array([0.0, 1, 2, 4])
    assert divided_differences(x, x**3).tolist() == [0, 1, 3, 1]


@pytest.mark.parametrize("seed", range(5))
def test_four_knots_reproduce_a_cubic(seed):
    random = np.random.default_rng(seed)
    cubic, x, at = np.poly1d(random.normal(size=4)), random.normal(size=4), np.linspace(-3, 3)
    np.testing.assert_allclose(interpolate(x, cubic(x), at), cubic(at), atol=1e-9)


def test_a_curve_is_the_polynomial_through_the_four_nearest_knots_within_their_range():
    random = np.random.default_rng(0)
    curve = Curve(np.sort(random.random(16)), random.normal(size=16))
    for place in random.uniform(curve.x[0], curve.x[-1], 50):
        nearest = np.argsort(abs(curve.x - place))[:4]
        x, y = curve.x[nearest], curve.y[nearest]
        expected = np.clip(np.polyfit(x - place, y, 3)[-1], y.min(), y.max())
        assert curve.at(np.array([place])) == pytest.approx([expected])
    assert curve.at(np.array([-1e30, 1e30])) == pytest.approx(curve.y[[0, -1]])


def test_knots_are_the_medians_of_sixteen_quantile_bins():
    guide = np.random.default_rng(0).permutation(48).astype(float)
    curve = Curve.fit(guide, np.where(guide % 3 == 2, 1e6, -guide))
    assert curve.x.tolist() == list(range(1, 48, 3))
    assert curve.y.tolist() == list(range(0, -48, -3))


def table(n_rows=400):
    random = np.random.default_rng(0)
    a = random.uniform(-2, 2, n_rows)
    return pd.DataFrame({"a": a, "noise": random.normal(size=n_rows), "b": -np.exp(a)})


def test_each_column_follows_the_one_with_the_closest_ranks_or_else_its_median():
    X = table()
    imputer = NewtonImputer().fit(X.mask(np.random.default_rng(1).random(X.shape) < 0.2))
    assert (imputer.along_["a"], imputer.along_["b"]) == ("b", "a")
    rows = pd.DataFrame({"a": [1, np.nan], "noise": 0.5, "b": np.nan})
    assert imputer.transform(rows)["b"][0] == pytest.approx(-np.e, abs=0.01)
    assert NewtonImputer().fit(X).transform(rows).iloc[1].tolist() == pytest.approx(
        [X["a"].median(), 0.5, X["b"].median()]
    )


@pytest.mark.parametrize("along", ["day", 0, -3])
def test_along_a_date_in_any_order_of_rows(along):
    t = np.random.default_rng(0).permutation(320)
    X = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(t, "D")})
    X = X.assign(level=np.sin(t / 50), twin=np.sin(t / 50))
    holed = X.assign(level=X["level"].mask(t % 20 == 7), twin=X["twin"].mask(t % 20 == 7))
    filled = NewtonImputer(along).fit_transform(holed)
    pd.testing.assert_series_equal(filled["day"], X["day"])
    assert abs(filled["level"] - X["level"]).mean() < 0.002


def test_only_missing_cells_change_and_categories_get_the_commonest():
    X, _ = mixed_table(missing=0.2)
    X = X.assign(size=X["size"].mask(X.index < 5), empty=np.nan)
    imputer = NewtonImputer().fit(X)
    filled = imputer.transform(X)
    assert filled.notna().all(axis=None)
    assert ((filled.astype(object) == X.astype(object)) | X.isna()).all(axis=None)
    for name in ("colour", "size"):
        assert set(filled[name][X[name].isna()]) == {X[name].mode()[0]}
    assert filled["size"].dtype == X["size"].dtype
    assert imputer.transform(X.assign(colour="mauve"))["colour"].eq("mauve").all()
    np.testing.assert_array_equal(NewtonImputer().fit_transform(X.to_numpy()), filled.to_numpy())


def test_sparse_stays_sparse_and_its_rare_columns_get_zero():
    X = table().assign(rare=lambda frame: 1.0 * (frame.index % 20 == 0)).to_numpy(copy=True)
    X[:10, 2] = X[10:20, 3] = np.nan
    filled = NewtonImputer().fit_transform(sparse.csr_array(X)).toarray()
    np.testing.assert_array_equal(filled[:, :3], NewtonImputer().fit_transform(X[:, :3]))
    assert not filled[10:20, 3].any()


@pytest.mark.parametrize(
    ("along", "message"),
    [("hieght", "Did you mean 'height'"), (6, "one of the 6 columns"), ("colour", "no order")],
)
def test_a_bad_along_is_refused(along, message):
    with pytest.raises(InputError, match=message):
        NewtonImputer(along).fit(mixed_table()[0])


@needs_data
def test_on_vehicle_the_error_is_well_below_the_medians():
    X = real_table("vehicle.csv")[0].astype(float)
    holed = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    newton, median = NewtonImputer().fit_transform(holed), holed.fillna(holed.median())
    assert (abs(newton - X) / X.std()).sum().sum() < 0.6 * (abs(median - X) / X.std()).sum().sum()
