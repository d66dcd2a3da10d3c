import pickle
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from ebbscan import TableEncoder, read_table

ROWS = 200


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "OrderID": rng.permutation(ROWS) * 7,
            "amount": [None, *rng.normal(50, 5, ROWS - 1).round(2).tolist()],
            "region": [*rng.choice(["north", "south", "east"], ROWS - 1).tolist(), None],
            "paid": rng.random(ROWS) < 0.5,
            "placed": [datetime(2024, 1, 1) + timedelta(minutes=517 * row) for row in range(ROWS)],
            "remark": [f"left at the door of number {row}" for row in range(ROWS)],
            "currency": ["EUR"] * ROWS,
        }
    )


def test_every_column_is_accounted_for_and_no_row_is_lost(orders):
    encoder = TableEncoder()
    points = encoder.fit_transform(orders)
    assert points.shape == (ROWS, len(encoder.sources_))
    assert np.isfinite(points).all()
    assert encoder.used_ == ["amount", "region", "paid", "placed"]
    for name, words in {"OrderID": "an id", "remark": "free text", "currency": "same", "amount": "1 gap"}.items():
        assert words in encoder.notes_[name]


def test_files_and_frames_give_the_same_points(orders, tmp_path):
    orders.write_csv(tmp_path / "orders.csv")
    encoder = TableEncoder().fit(orders)
    for same in (read_table(tmp_path / "orders.csv"), pd.DataFrame(orders.to_dict(as_series=False)), orders.to_dicts()):
        np.testing.assert_array_equal(TableEncoder().fit_transform(same), encoder.transform(orders))
        np.testing.assert_array_equal(encoder.transform(same), encoder.transform(orders))


def test_order_of_rows_and_columns_changes_nothing(orders):
    encoder = TableEncoder().fit(orders.reverse())
    np.testing.assert_array_equal(encoder.transform(orders[:5, ::-1]), TableEncoder().fit_transform(orders)[:5])


def test_a_wild_value_does_not_flatten_its_column():
    values = np.random.default_rng(0).normal(size=(300, 2)) * [1, 1000]
    values[0, 0] = 1e12
    np.testing.assert_allclose(TableEncoder().fit_transform(values)[1:].std(axis=0), 1, atol=0.1)


@pytest.mark.parametrize(("names", "is_shared"), [("xy", True), (["e1", "e2"], True), (["age", "pay"], False)])
def test_columns_in_one_unit_keep_their_shape(names, is_shared):
    values = np.random.default_rng(0).normal(size=(100, 2)) * [1, 3]
    points = TableEncoder().fit_transform(pl.DataFrame(values, schema=list(names)))
    assert (np.ptp(pdist(points) / pdist(values)) < 1e-9) == is_shared


def test_range_is_the_papers_setting():
    table = pl.DataFrame({"size": [2.0, 2.0, 4.0, 10.0], "kind": ["a", "b", "c", "a"]})
    points = TableEncoder("range").fit_transform(table)
    assert points[:, 0].tolist() == [0, 0, 0.25, 1]
    np.testing.assert_allclose(pdist(points[:3, 1:]), 1)


def test_midnight_is_no_edge():
    late, early, noon = TableEncoder().fit_transform(pl.DataFrame({"at": ["23:59", "00:01", "12:00"]}))
    assert np.linalg.norm(late - early) < np.linalg.norm(late - noon) / 100


def test_without_a_timeline_later_weeks_land_on_earlier_ones(orders):
    encoder = TableEncoder(timeline=False).fit(orders)
    later = orders.with_columns(pl.col("placed") + timedelta(weeks=30))
    np.testing.assert_allclose(encoder.transform(later), encoder.transform(orders), atol=1e-9)


@pytest.mark.parametrize("count", [2, 3, 12, 60])
def test_seen_and_unseen_categories_stay_apart(count):
    levels = [f"v{level}" for level in range(count)]
    encoder = TableEncoder().fit(pl.DataFrame({"kind": levels * 5}))
    assert len(encoder.sources_) <= 8
    assert pdist(encoder.transform(pl.DataFrame({"kind": [*levels, "new"]}))).min() > 0.99


def test_a_hundred_thousand_categories_take_few_columns():
    table = pl.DataFrame({"product": [f"p{row % 100_000}" for row in range(300_000)], "size": np.arange(300_000) % 7})
    assert TableEncoder().fit(table).used_ == ["size"]
    assert TableEncoder(columns=["product"]).fit_transform(table).shape == (300_000, 8)


def test_lists_of_numbers_keep_their_shape():
    vectors = np.random.default_rng(0).normal(size=(30, 6)) * np.arange(1, 7)
    points = TableEncoder().fit_transform(pl.DataFrame({"embedding": [*vectors.tolist(), None]}))
    assert np.ptp(pdist(points[:-1]) / pdist(vectors)) < 1e-9
    assert np.isfinite(points).all()


def test_later_batches_keep_the_date_order_and_refuse_words():
    encoder = TableEncoder().fit(pl.DataFrame({"day": ["13/01/2024", "01/02/2024"], "size": ["1", "2"]}))
    assert encoder.read(pl.DataFrame({"day": ["03/04/2024"], "size": ["?"]})).row(0) == (datetime(2024, 4, 3), None)
    with pytest.raises(ValueError, match="Row 1 has 'big' in column 'size'"):
        encoder.transform(pl.DataFrame({"day": ["03/04/2024"], "size": ["big"]}))


def test_an_open_date_order_is_refused_until_it_is_named():
    table = pl.DataFrame({"day": ["03/01/2024", "01/02/2024"]})
    with pytest.raises(ValueError, match="--date-format"):
        TableEncoder().fit(table)
    assert TableEncoder(date_format="%d/%m/%Y").fit(table).read(table)["day"][0] == datetime(2024, 1, 3)


def test_equal_rows_are_still_points():
    assert TableEncoder().fit_transform(np.ones((5, 2))).tolist() == [[0, 0]] * 5


def test_it_survives_pipelines_pickling_and_export(orders):
    pipeline = clone(make_pipeline(TableEncoder("range"), KMeans(2, random_state=0))).fit(orders)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(orders), pipeline[-1].labels_)
    restored, state = TableEncoder("range"), pipeline[0]._export()
    restored._restore(state)
    np.testing.assert_array_equal(restored.transform(orders), pipeline[0].transform(orders))
    state["columns"][1]["placements"][0]["levels"].pop()
    with pytest.raises(ValueError, match="does not add up"):
        TableEncoder()._restore(state)


def test_it_does_not_load_scikit_learn():
    code = "import sys, ebbscan; ebbscan.TableEncoder().fit_transform([[1], [2]]); sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_unix_times_are_dates_and_twins_count_once():
    seconds = 1_700_000_000 + 40_000 * np.arange(60)
    codes = np.array(list("abc"))[np.arange(60) % 3]
    table = pl.DataFrame({"time": seconds, "date": seconds.astype("M8[s]").astype(str), "a": codes, "b": codes + "!"})
    encoder = TableEncoder().fit(table)
    assert encoder.used_ == ["time", "a"]
    assert encoder.read(table)["time"][0] == datetime(2023, 11, 14, 22, 13, 20)


def test_many_categories_do_not_outweigh_the_numbers():
    rng = np.random.default_rng(0)
    words = {f"question {letter}": rng.choice(["yes", "no", "maybe"], ROWS) for letter in "abcdef"}
    encoder = TableEncoder()
    points = encoder.fit_transform(pl.DataFrame({"age": rng.random(ROWS), "pay": rng.random(ROWS), **words}))
    assert points[:, 2:].var(axis=0).sum() < points[:, :2].var(axis=0).sum()
    assert "weight 0.5" in encoder.notes_["question a"]


def test_a_stream_tells_apart_categories_that_it_meets_later():
    encoder = TableEncoder(timeline=False).fit(pl.DataFrame({"kind": ["first"] * 4, "size": [1, 2, 2, 3]}))
    later = pl.DataFrame({"kind": ["first", "second", "third", None], "size": 2})
    points = encoder.transform(later)
    assert pdist(points).min() > 0.5
    np.testing.assert_array_equal(encoder.transform(later[2:3]), points[2:3])


def test_a_category_is_one_value_however_it_is_typed():
    table = pl.DataFrame({"side": ["North", "North", "north.", "Süd", "Su\u0308d", "a", "A", None]})
    encoder = TableEncoder().fit(table)
    assert encoder.notes_["side"].startswith("category of 4 values")
    assert encoder.read(table)["side"][2] == "North"
    np.testing.assert_array_equal(encoder.transform(pl.DataFrame({"side": ["NORTH"]})), encoder.transform(table[:1]))


def test_a_column_may_have_a_blank_name():
    assert TableEncoder().fit_transform(pl.DataFrame({"": [1.0, 2.0, 4.0], "b": [3.0, 1.0, 2.5]})).shape == (3, 2)


def test_a_spreadsheets_day_numbers_are_dates():
    table = pl.DataFrame(dict.fromkeys(["order_date", "wait_time"], (45301.0, 45310.5, 45333.0)))
    values = TableEncoder().fit(table).read(table)
    assert values.row(1) == (datetime(2024, 1, 19, 12), 45310.5)


def test_a_category_of_many_values_does_not_outweigh_the_numbers():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"a": rng.normal(size=600), "b": rng.normal(size=600), "town": rng.integers(50, size=600)})
    encoder = TableEncoder()
    points = encoder.fit_transform(table.with_columns(town=pl.format("t{}", "town")))
    assert pdist(points[:, encoder.is_category_]).max() < pdist(points[:, :1]).mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[1.7, -1.7, 1.0, 0.0, 0.3], [1.0, 1.1, 1.2, 1.7, 1.6], [0.0, 1.5, 1.5, 0.0, 1.5]])
def test_the_hugest_numbers_land_where_small_ones_do(values):
    small, huge = (
        pl.DataFrame({"x": column, "y": column[::-1], "list": np.c_[column, column / 2]})
        for column in (np.array(values), 1e308 * np.array(values))
    )
    np.testing.assert_allclose(TableEncoder().fit_transform(huge), TableEncoder().fit_transform(small), atol=1e-12)
    ranged = TableEncoder("range").fit_transform(huge)[:, 0]
    np.testing.assert_allclose(ranged / ranged.max(), (values - np.min(values)) / np.ptp(values), atol=1e-12)


def test_huge_measurements_are_no_ids():
    table = pl.DataFrame({"mass": [2e30, 3.1e30, 5e30, 7e29, 9e30], "ref": [f"{row}{'0' * 21}" for row in range(1, 6)]})
    assert TableEncoder().fit(table).used_ == ["mass"]


def test_ids_are_counted_as_categories_are():
    names = [f"r{row}" for row in range(20_000)] + ["r7", " R17.", "n/a"]
    encoder = TableEncoder().fit(pl.DataFrame({"ref": names, "size": np.arange(len(names)) % 7}))
    assert encoder.notes_["ref"] == "set aside: an id or name, with 20,000 different values"
