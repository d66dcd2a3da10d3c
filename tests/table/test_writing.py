from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest

from ebbscan.table import Table, read_table, write_table
from ebbscan.table.writing import EXTENSIONS, replacing

TEXT = 'code,id,x,note\n007,12345678901234567891,1.50,=1+1\n010,2,,"a, ""b""\nc"\n011,3,2,{=A1}\n'
LABELS = {"cluster": np.array([0, -1, 1])}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(TEXT)
    return read_table(tmp_path / "in.csv")


def test_csv_cells_are_written_as_they_were(table, tmp_path):
    write_table(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == TEXT


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_format_keeps_codes_ids_gaps_and_text(table, tmp_path, extension):
    path = tmp_path / f"out{extension.upper()}"
    write_table(table, path, LABELS)
    written = read_table(path)
    assert written.frame.select("code", "id", "note").equals(table.frame.drop("x"))
    assert written.numbers("x").values.to_list() == [1.5, None, 2]
    assert written.numbers("cluster").values.to_list() == [0, -1, 1]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_nested_values_and_long_integers_become_text_in_a_grid(tmp_path, name):
    write_table(Table(pl.DataFrame({"id": [2**60 + 1], "tags": [["a", "b"]]})), tmp_path / name)
    assert read_table(tmp_path / name).frame.rows() == [(str(2**60 + 1), '["a", "b"]')]


def test_a_workbook_keeps_values_that_its_cells_would_change(tmp_path):
    frame = pl.DataFrame(
        {
            "old": [date(1850, 1, 2)],
            "stamp": [datetime(2024, 1, 2, 3, 4)],
            "at": [time(1, 2)],
            "single": pl.Series([0.1], dtype=pl.Float32),
            "far": [np.inf],
            "kind": pl.Series(["=A1"], dtype=pl.Categorical),
            "paid": [True],
            "markup": ["<r><t>a</t></r>"],
        }
    )
    write_table(Table(frame), tmp_path / "out.xlsx")
    expected = ("1850-01-02", datetime(2024, 1, 2, 3, 4), time(1, 2), 0.1, "inf", "=A1", True, "<r><t>a</t></r>")
    assert read_table(tmp_path / "out.xlsx", header_row=1).frame.rows() == [expected]


@pytest.mark.parametrize(
    ("last", "expected"),
    [("2", 2), ("9" * 18, 10**18 - 1), ("2.50", 2.5), ("-0", -0.0), *((text, text) for text in ["02", "+2", "9" * 20])],
)
def test_the_last_row_has_a_say_in_a_columns_type(tmp_path, last, expected):
    write_table(Table(pl.DataFrame({"x": ["1"] * 1000 + [last]}), ","), tmp_path / "out.parquet")
    assert repr(pl.read_parquet(tmp_path / "out.parquet")["x"][-1]) == repr(expected)


def test_an_existing_column_is_never_replaced(table, tmp_path):
    with pytest.raises(ValueError, match="already has a column 'note'"):
        write_table(table, tmp_path / "out.csv", {"Note": np.zeros(3)})


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.xlsx"])
def test_many_columns_keep_their_order_and_numbers_every_digit(tmp_path, name):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({f"c{at}": rng.random(3) for at in rng.permutation(50)})
    write_table(Table(frame), tmp_path / name)
    assert read_table(tmp_path / name).frame.equals(frame)


def test_values_that_a_format_cannot_hold_get_a_message(tmp_path):
    (tmp_path / "in").write_text('{"x": 1, "extra": {}}')
    with pytest.raises(ValueError, match="cannot hold"):
        write_table(read_table(tmp_path / "in"), tmp_path / "out.parquet")
