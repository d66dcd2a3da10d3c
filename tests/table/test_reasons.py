import numpy as np
import polars as pl

from ebbscan import TableEncoder
from ebbscan.table.reasons import describe_outliers

FITTED = pl.DataFrame(
    {
        "pressure": [2.0, 2.4, 2.1, 2.2, 2.3, None],
        "type": ["a", "a", "a", "b", "b", "c"],
        "at": ["23:50", "00:10", "23:55", "12:00", "12:30", "13:00"],
    }
)


def reason(row, **weights):
    encoder = TableEncoder().fit(FITTED)
    shares = np.array([[weights.get(name, 0) / encoder.sources_.count(name) for name in encoder.sources_]])
    later = pl.DataFrame([row], schema=FITTED.schema, orient="row")
    return describe_outliers(later, encoder, [0], shares, np.array([[0, 1, 2]]), reference=FITTED)[0]


def test_the_weightiest_columns_come_first():
    assert reason((9.1, "x", "00:00"), pressure=0.3, type=0.7) == (
        "type 'x', where similar rows have 'a'; pressure 9.1, where similar rows have 2.0 to 2.4"
    )


def test_a_column_that_shows_no_difference_gives_way():
    assert reason((2.2, "b", "00:00"), pressure=0.6, type=0.4) == "type 'b', where similar rows have 'a'"
    assert reason((2.2, "a", "00:00"), pressure=1) == "pressure 2.2, within the 2.0 to 2.4 of similar rows"


def test_times_run_across_midnight():
    assert reason((2.2, "a", "04:00"), at=1) == "at 04:00, where similar rows have 23:50 to 00:10"


def test_a_gap_is_called_missing():
    assert reason((None, "a", "00:00"), pressure=1) == "pressure missing, where similar rows have 2.0 to 2.4"


def test_each_row_gets_its_own_reason():
    values = np.array([[0, 0], [1, 1], [50, 1], [0, 70]])
    reasons = describe_outliers(values, ["x0", "x1"], [3, 2], np.array([[0, 1.0], [1, 0]]), np.array([[0, 1], [1, 0]]))
    assert reasons.to_list() == ["x1 70, where similar rows have 0 to 1", "x0 50, where similar rows have 0 to 1"]
