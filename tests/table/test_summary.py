import json

import numpy as np
import polars as pl
import pytest

from ebbscan import summarize
from ebbscan.table import Table
from ebbscan.table.points import extract_points


def test_profiles_match_a_loop_over_clusters():
    rng = np.random.default_rng(0)
    labels = rng.choice([-1, 3, 10, 10**9], 400)
    values = rng.normal(size=(400, 3)) * [1, 100, 1]
    values[labels == 10, 2] += 9
    profiles = summarize(values, labels)
    assert [profile["size"] for profile in profiles] == sorted(np.unique_counts(labels).counts[1:], reverse=True)
    for profile in profiles:
        members = np.flatnonzero(labels == profile["cluster"])
        rows = values[members]
        assert list(profile["centre"].values()) == pytest.approx(rows.mean(axis=0))
        assert list(profile["extent"].values()) == np.column_stack([rows.min(axis=0), rows.max(axis=0)]).tolist()
        nearest = members[(((rows - rows.mean(axis=0)) / values.std(axis=0)) ** 2).sum(axis=1).argmin()]
        assert profile["representative"]["index"] == nearest
        assert list(profile["representative"]["values"].values()) == values[nearest].tolist()
        assert [finding["column"] for finding in profile["distinctive"]] == ["x2"]


def test_a_mixed_table_is_described_in_its_own_words():
    table = pl.DataFrame(
        {
            "shift": ["night", "night", "night", "day", "day", None],
            "at": ["23:50", "00:00", "00:10", "12:00", "12:00", "13:00"],
            "day": ["2024-01-01", "2024-01-02", "2024-01-03", "2024-03-01", "2024-03-01", "2024-03-01"],
            "load": [None, None, None, 1.0, 2.0, 3.0],
        }
    )
    night, day = json.loads(json.dumps(summarize(table, [0, 0, 0, 1, 1, 1]), allow_nan=False))
    assert night["centre"] == {"shift": "night", "at": "00:00:00", "day": "2024-01-02T00:00:00", "load": None}
    assert night["extent"]["at"] == ["23:50:00", "00:10:00"]
    assert day["extent"]["shift"] == ["day", None]
    assert {"column": "shift", "text": "shift 'night' in 100%, against 0% elsewhere"} in night["distinctive"]


def test_a_cluster_may_straddle_the_date_line():
    (profile,) = summarize(
        np.array([[0, 179.0], [0, 179.5], [0, -179.5], [0, -179.0], [np.nan, 0]]), [0] * 4 + [-1], geo=True
    )
    assert abs(profile["centre"]["x1"]) == pytest.approx(180)
    assert profile["extent"]["x1"] == [179, -179]
    assert profile["radius_metres"] == pytest.approx(111_195, rel=1e-4)


def test_one_cluster_has_nothing_to_be_set_apart_from():
    assert summarize(pl.DataFrame({"size": [1, 2, 4], "kind": ["a", "a", "b"]}), [0, 0, 0])[0]["distinctive"] == []
    assert summarize([[1.0], [2.0]], [-1, -1]) == []


def test_labels_must_match_the_rows():
    with pytest.raises(ValueError, match="each of the 2 rows"):
        summarize([[1.0], [2.0]], [0])


def test_a_list_column_is_clustered_and_described_place_by_place():
    table = Table(pl.DataFrame({"text": ["a", "b", "c"], "vector": [[0.0, 1.0], None, [2.0, 5.0]]}))
    points = extract_points(table)
    assert points.values.tolist() == [[0, 1], [2, 5]]
    (profile,) = summarize(table, points.spread(np.array([0, 0])), points.used)
    assert profile["centre"] == {"vector[0]": 1, "vector[1]": 3}


def test_the_time_of_day_of_a_date_can_set_a_cluster_apart():
    stamps = [f"2024-03-{day} {clock}" for day in range(10, 20) for clock in ("02:00", "14:00")]
    night = summarize(pl.DataFrame({"at": stamps}), [0, 1] * 10)[0]
    assert [finding["text"] for finding in night["distinctive"]] == ["at around 02:00"]


@pytest.mark.filterwarnings("error")
def test_the_hugest_numbers_neither_overflow_nor_swallow_the_rest():
    huge, small = summarize(pl.DataFrame({"x": [1.7e308, 1.5e308, 1.6e308, 4.0, 6.0]}), [0, 0, 0, 1, 1])
    assert (huge["centre"]["x"], small["centre"]["x"]) == (pytest.approx(1.6e308), 5)
    assert huge["representative"]["index"] == 2
    assert huge["distinctive"][0]["text"].endswith("against 5 elsewhere")
