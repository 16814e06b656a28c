import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from impanel import read_table
from impanel.errors import ImpanelWarning
from impanel.io import delimited, training
from impanel.workflow.training_rows import Timing, read_labelled

ROWS = 30_000


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2**13)
    monkeypatch.setattr(training, "_SURELY_FITS", 0)
    labels = np.where(np.arange(ROWS) % 4, "no", "yes")
    labels[[17_000, 29_999]] = "odd"
    rows = "".join(f"{row},{label}\n" for row, label in enumerate(labels))
    (tmp_path / "large.csv").write_text(f"row,y\n{rows}")
    return tmp_path / "large.csv"


def test_a_large_file_is_sampled_evenly_in_order_and_with_its_rare_class(path, monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_BYTES", 550_000)
    with pytest.warns(ImpanelWarning, match="a random [34],... of its 30,000 rows"):
        (X, y, weight, *_), (again, *_), (other, *_) = (
            read_labelled(path, "y", {}, seed=seed) for seed in (0, 0, 1)
        )
    assert X.index.is_monotonic_increasing
    assert X["row"].tolist() == X.index.tolist() == y.index.tolist()
    assert y.index[y == "odd"].tolist() == [17_000, 29_999]
    assert weight[y == "odd"].sum() / weight.sum() == pytest.approx(2 / ROWS, rel=0.01)
    assert set(weight[y != "odd"]) == {1}
    thirds = np.bincount(X.index // 10_000)
    assert thirds.max() < 1.15 * thirds.min()
    assert_frame_equal(X, again)
    assert not X.index.equals(other.index)
    assert len(read_table(path, target="y")) == ROWS


def test_a_file_in_order_keeps_its_newest_rows(path, monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_BYTES", 550_000)
    with pytest.warns(ImpanelWarning, match="the newest [34],... of its 30,000 rows"):
        X, _, *_ = read_labelled(path, "y", {}, timing=Timing(in_order=True))
    assert X.index.tolist() == [17_000, *range(ROWS - len(X) + 1, ROWS)]


def test_a_weight_column_is_lowered_for_a_rare_class_too(path, monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_BYTES", 550_000)
    path.write_text(pd.read_csv(path).assign(w=5).to_csv(index=False))
    with pytest.warns(ImpanelWarning, match="The file is large"):
        _, y, weight, *_ = read_labelled(path, "y", {}, "w")
    assert weight.max() == 5
    assert weight[y == "odd"].sum() / weight.sum() == pytest.approx(2 / ROWS, rel=0.01)


def test_without_a_rare_class_a_sample_has_no_weights(path, monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_BYTES", 550_000)
    path.write_text(path.read_text().replace("odd", "no"))
    with pytest.warns(ImpanelWarning, match="The file is large"):
        assert read_labelled(path, "y", {})[2] is None


@pytest.mark.filterwarnings("error")
def test_a_file_that_fits_is_read_whole(path):
    assert len(read_labelled(path, "y", {})[0]) == ROWS


@pytest.mark.parametrize("timing", [Timing(order="as_of"), Timing(independent=False)])
def test_a_large_file_with_a_clock_keeps_its_newest_rows(path, tmp_path, monkeypatch, timing):
    monkeypatch.setattr(training, "SAMPLE_BYTES", 2_000_000)
    random, months = np.random.default_rng(0), pd.date_range("2023-01-01", periods=20, freq="MS")
    table = pd.MultiIndex.from_product([range(ROWS // 20), months.strftime("%d.%m.%Y")])
    table = table.to_frame(index=False, name=["customer", "as_of"]).sample(frac=1, random_state=0)
    table["customer"] = "c" + table["customer"].astype(str)  # a bare number could be a measurement
    table.assign(y=random.choice(["a", "b"], ROWS)).to_csv(tmp_path / "table.csv", index=False)
    with pytest.warns(ImpanelWarning, match="the newest"):
        X, *_ = read_labelled(tmp_path / "table.csv", "y", {"date_order": "dmy"}, timing=timing)
    rows_by_month = X["as_of"].value_counts().sort_index()
    assert rows_by_month.index.tolist() == months[-len(rows_by_month) :].tolist()
    assert len(X) < ROWS / 2
    assert len(rows_by_month) == 12  # the newest five would allow no backtest
    assert rows_by_month.min() > 0.8 * rows_by_month.max()
