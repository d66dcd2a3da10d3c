"""What `stream` writes: the input's own names and values, and outlier scores."""

import gzip
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ebbscan import OutlierRanker, TableEncoder
from ebbscan.cli import main
from ebbscan.table import chunks

READERS = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
OPTIONS = "--eps 1.5 --min-samples 2"


@pytest.mark.parametrize("written", READERS)
@pytest.mark.parametrize("read", ["csv", "parquet", "ndjson"])
@pytest.mark.parametrize("command", ["stream", "cluster"])
def test_names_that_look_like_patterns_are_kept(run, command, read, written):
    columns = {"^a$": [0, 1, 9], "*": [5, 5, 6], "^.*$": ["p", "q", "r"]}
    for rows in 2, 3:
        getattr(pl.DataFrame({name: cells[:rows] for name, cells in columns.items()}), f"write_{read}")(f"in.{read}")
        run(f"{command} in.{read} {OPTIONS} --label-column ^b$ -o out.{written}")
    text = Path(f"out.{written}").read_text(errors="replace")
    found = (
        pl.from_dicts(map(json.loads, text.splitlines())) if written == "jsonl" else READERS[written](f"out.{written}")
    )
    assert {cells.name: cells.to_list() for cells in found} == columns | {"^b$": [0, 0, -1]}


def test_parquet_keeps_its_types_over_several_runs(run):
    table = pl.DataFrame(
        {
            "x": [0.0, 1, 9],
            "code": ["1", "2", "3"],
            "note": ["", None, ' "a",\nb '],
            "small": pl.Series([0.1, float("nan"), None], dtype=pl.Float32),
            "flag": [True, None, False],
            "day": [date(2026, 1, 2), None, date(1, 1, 1)],
            "at": pl.Series([datetime(2026, 7, 1, 1, 2, 3, 4, UTC)] * 3).dt.convert_time_zone("Europe/Lisbon"),
            "naive": pl.Series([1, 10**18 + 1, None]).cast(pl.Datetime("ns")),
            "clock": [time(1, 2, 3, 4), None, time(0)],
            "price": [Decimal("1.50"), Decimal("2.25"), None],
            "kind": pl.Series(["a", "b", None], dtype=pl.Categorical),
            "bytes": [b"\x00\xff", b"", None],
            "tags": [["a"], [], None],
            "pair": pl.Series([[0.1, 2], [3, 4], [5, 6]], dtype=pl.Array(pl.Float32, 2)),
            "record": [{"a": 1}, {"a": None}, None],
        }
    )
    for rows in table.head(2), table:
        rows.write_parquet("in.parquet")
        run(f"stream in.parquet {OPTIONS} --columns x -o out.parquet")
    assert_frame_equal(pl.read_parquet("out.parquet"), table.with_columns(cluster=pl.Series([0, 0, -1])))


def test_inputs_of_different_types_share_an_output(run):
    pl.DataFrame({"x": [0.0], "code": [7]}).write_parquet("first.parquet")
    Path("in.csv").write_text("code,x\n007,1\n")
    for name in "first.parquet", "in.csv":
        run(f"stream {name} {OPTIONS} --columns x -o out.parquet")
    assert pl.read_parquet("out.parquet")["code"].to_list() == ["7", "007"]


def test_a_last_row_is_not_taken_for_a_total_on_its_way_out(run):
    table = pl.DataFrame({"name": ["a", "b", "Total"], "x": [1.0, 2, 3]})
    table.write_parquet("in.parquet")
    run(f"stream in.parquet {OPTIONS} -o out.parquet")
    assert pl.read_parquet("out.parquet").drop("cluster").equals(table)


def test_scores_give_way_to_the_table_s_own_columns(run):
    Path("in.csv").write_text("x,reason\n0,a\n1,b\n")
    assert run(f"stream in.csv {OPTIONS} --outliers -o -").startswith("x,reason,cluster,outlier_score,outlier_reason\n")
    Path("new.csv").write_text("x,outlier_score\n0,a\n")
    assert run("stream new.csv --outliers -o -").startswith(
        "x,outlier_score,cluster,cluster_score,cluster_score_reason"
    )


def regions(rows):
    random = np.random.default_rng(0)
    return pl.DataFrame({"size": random.normal(size=rows).round(3), "region": random.choice(["north", "south"], rows)})


def test_a_score_is_the_ranker_s_plus_the_rarity_of_the_row_s_category(run):
    table = regions(900)
    table[500, "region"] = "nroth"
    table.write_csv("in.csv")
    run("stream in.csv --eps 0.3 --scale robust --outliers -o out.csv")
    encoder = TableEncoder(timeline=False).fit(table)
    distances = OutlierRanker().fit(encoder.transform(table), scaled=encoder.is_category_).scores_
    rarities = pl.read_csv("out.csv")["outlier_score"].to_numpy() - distances
    commonest = table["region"].value_counts()["count"].max()
    assert rarities == pytest.approx(np.where(np.arange(900) == 500, np.log(commonest / 20) / 3, 0), abs=1e-6)


def test_a_misspelling_stands_out_wherever_blocks_and_runs_end(run, monkeypatch):
    table = regions(13_000)  # long enough for the comparison to be renewed more rarely
    table[12_500, "region"], table[12_500, "size"], table[12_999, "region"] = "nroth", 0.0, "NORTH"
    line = "stream in.csv --eps 0.3 --scale robust --outliers"
    table.write_csv("in.csv")
    run(f"{line} -o whole.csv")
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 30_001)
    for rows in table.head(9001), table.head(12_999), table:
        rows.write_csv("in.csv")
        run(f"{line} --state other -o parts.csv")
    scores = pl.read_csv("whole.csv")["outlier_score"]
    assert scores.equals(pl.read_csv("parts.csv")["outlier_score"])
    assert (scores > scores[12_500]).sum() < 13
    assert pl.read_csv("whole.csv")[12_500, "reason"].startswith("region 'nroth'")


@pytest.mark.parametrize("command", ["stream", "cluster"])
def test_a_metric_given_by_set_is_the_metric(run, command):
    Path("in.csv").write_text("x,y\n1,0\n100,0\n0,1\n0,300\n")
    summary = json.loads(run(f"{command} in.csv --eps 0.1 --min-samples 2 --set metric=cosine --json"))
    assert (summary["metric"], summary["clusters"]) == ("cosine", 2)


@pytest.mark.parametrize("name", ["far.csv", "far.parquet", "far.xlsx"])
def test_no_final_outliers_make_an_empty_table(run, name):
    run(f"stream in.csv --method oded {OPTIONS} --final-outliers {name}")
    read = {"far.csv": pl.read_csv, "far.parquet": pl.read_parquet}.get(name)
    found = read(name) if read else pl.read_excel(name, raise_if_empty=False)
    assert (found.columns, len(found)) == (["id", "row"], 0)


@pytest.mark.parametrize("command", ["cluster", "stream", "stream --batch 2", "compare"])
@pytest.mark.parametrize(
    ("options", "cause"), [("--metric haversine", "latitude 3"), ("--method oded", "1e+200 in column 'b'")]
)
def test_a_value_that_a_method_refuses_is_named_by_its_row_in_the_file(run, capsys, command, options, cause):
    Path("in.csv").write_text("a,b\n1,\n1,2\n0,0\n" + ("3,3\n" if "haversine" in options else "3,1e200\n"))
    with pytest.raises(SystemExit, match="2"):
        main(f"{command} in.csv --eps 0.1 {options}{' --state s' * ('stream' in command)}".split())
    assert f"Row 4 has {cause}" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["stream", "cluster"])
@pytest.mark.parametrize(
    ("header", "keys"),
    [(",x,x, y ", ["column_1", "x", "x_2", "y"]), ("n, x, ^a$,y ", ["n", " x", " ^a$", "y "])],
)
def test_blank_repeated_and_padded_names_are_written_as_they_were(run, command, header, keys):
    Path("in.csv").write_text(f"{header}\na,0,0,0\nb,1,0,0\n")
    expected = f"{header},cluster\na,0,0,0,0\nb,1,0,0,0\n"
    assert run(f"{command} in.csv {OPTIONS} -o -") == expected
    for extension in "csv", "csv.gz", "xlsx", "parquet", "jsonl":
        run(f"{command} in.csv {OPTIONS} -o out.{extension} --state {extension}")
    assert Path("out.csv").read_text() == gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == expected
    sheet = fastexcel.read_excel("out.xlsx").load_sheet(0, header_row=None, dtypes="string").to_polars()
    assert [name or "" for name in sheet.row(0)] == [*header.split(","), "cluster"]
    assert pl.read_parquet("out.parquet").columns == pl.read_ndjson("out.jsonl").columns == [*keys, "cluster"]
    again = run(f"{command} out.xlsx {OPTIONS} --ignore cluster --label-column again -o - --state again")
    assert again.startswith(f"{header},cluster,again\n")
