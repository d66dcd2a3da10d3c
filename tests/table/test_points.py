import numpy as np
import polars as pl
import pytest

from ebbscan.table import Table
from ebbscan.table.points import extract_points


def text_table(separator=",", decimal=None, **columns):
    return Table(pl.DataFrame(columns), separator, decimal)


@pytest.mark.parametrize("mark", [None, "", " ", "NA", "n/a", "NaN", "null", "?", "-", "***", "#N/A", "#DIV/0!"])
def test_a_row_with_a_gap_is_set_aside_and_labelled_noise(mark):
    points = extract_points(text_table(x=["1", mark, "3"]))
    assert points.values.tolist() == [[1], [3]]
    assert points.spread(np.array([0, 1])).tolist() == [0, -1, 1]
    assert "1 row with a gap" in points.notes[0]


@pytest.mark.parametrize(("separator", "cell"), [(";", "1.234"), (";", "1,234"), ("\t", "1,234")])
def test_an_open_decimal_mark_is_asked_for(separator, cell):
    with pytest.raises(ValueError, match="--decimal"):
        extract_points(text_table(separator, x=["5", cell]))
    assert extract_points(text_table(separator, cell[1], x=[cell])).values.tolist() == [[1.234]]


def test_other_columns_settle_the_decimal_mark():
    assert extract_points(text_table(";", x=["1.234"], y=["0,5"])).values.tolist() == [[1234, 0.5]]
    assert extract_points(text_table(";", x=["1.234"], y=["0.5"])).values.tolist() == [[1.234, 0.5]]


def test_a_slip_deep_in_a_number_column_is_named_rather_than_dropping_the_column():
    table = text_table(x=["1"] * 5000 + ["1O"], y=["2"] * 5001)
    with pytest.raises(ValueError, match=r"Row 5,001 has '1O'.*--ignore x"):
        extract_points(table)
    assert extract_points(table, ignore=["X"]).used == ["y"]


def test_a_column_of_mixed_codes_is_carried_along_with_a_note():
    points = extract_points(text_table(ticket=["1", "2", "3", "A/5", "PC"], x=["1"] * 5))
    assert points.used == ["x"]
    assert "'ticket'" in points.notes[0]


def test_row_numbers_are_used_and_pointed_out():
    points = extract_points(text_table(n=list("12345"), x=list("31415")))
    assert points.used == ["n", "x"]
    assert len(points.notes) == 1
    assert "--ignore n" in points.notes[0]


def test_dates_stored_as_day_numbers_are_pointed_out():
    assert "dates stored as numbers" in extract_points(text_table(order_date=["45814.25", "45815"])).notes[0]
