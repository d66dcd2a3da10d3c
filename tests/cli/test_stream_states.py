"""States that `cluster` or an earlier release wrote, or that were altered, under the commands that use them."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from stream_samples import drifting_table, grouping
from tampering import tamper

from ebbscan.checkpoint import load_with_extras, save_with_extras
from ebbscan.checkpoint.archive import read_archive

FORMAT_1 = Path(__file__).with_name("format-1.npz")
# Made from these rows by: stream in.csv --state s --time at --max-age 1h --scale robust --eps 1 --min-samples 2
# --id k --outliers -o out.csv
TAKEN = "k,at,kind,x\na,2026-01-01 00:00,cat,0\nb,2026-01-01 00:01,cat,0.1\nc,2026-01-01 00:02,dog,9\n"
LATER = "d,2026-01-01 00:03,dog,9.1\n"


def table_of(text):
    return pl.read_csv(text.encode())


@pytest.mark.parametrize(
    ("options", "grows", "shrinks"),
    [
        ("--eps 0.4", True, True),
        ("--eps auto", True, True),
        ("--method idbscan", True, False),
        ("--method oded", True, False),
        ("", False, False),
        ("--method vmdbscan --scale none", False, False),
    ],
)
def test_a_clustered_table_becomes_a_state(run, refusal, options, grows, shrinks):
    table = drifting_table(400).with_columns(kind=pl.Series(list("ab") * 200))
    table[5, "x"] = None
    table.head(300).write_csv("in.csv")
    clusters = table_of(run(f"cluster in.csv {options} -o -"))["cluster"]
    live = table_of(run("labels"))
    assert len(live) >= 299
    assert live["cluster"].to_list() == clusters.gather(live["id"]).to_list()
    assert (table_of(run("predict in.csv"))["cluster"] == clusters).mean() > 0.97
    table.write_csv("in.csv")
    if grows:
        assert table_of(run("stream in.csv -o -"))["name"].to_list() == table["name"].tail(100).to_list()
        assert "holds a stream" in refusal("cluster in.csv")
    else:
        assert "whole table" in refusal("stream in.csv")
    assert "Removed 1 row" in run("delete 3") if shrinks else "no rows by id" in refusal("delete 3")


@pytest.mark.parametrize("name", ["in.parquet", "in.jsonl"])
@pytest.mark.parametrize("first", ["cluster --eps 1.5", "stream --eps 1.5", "stream --eps 0.2 --scale robust"])
def test_a_column_of_embeddings_is_streamed(run, name, first):
    table = pl.DataFrame({"v": [[0.0, 0], [1, 0], [100, 0], [101, 0], [2, 0]]}, {"v": pl.List(pl.Float64)})
    write = pl.DataFrame.write_parquet if name == "in.parquet" else pl.DataFrame.write_ndjson
    write(table.head(4), name)
    run(f"{first} {name} --min-samples 2")
    write(table, name)
    assert table_of(run(f"stream {name} --outliers -o -"))["reason"][0].startswith("v")
    assert grouping(table_of(run(f"predict {name}"))["cluster"]) == [0, 0, 1, 1, 0]


def test_a_format_1_state_of_the_command_carries_on(run):
    shutil.copy(FORMAT_1, "s")
    Path("in.csv").write_text(TAKEN + LATER)
    run("stream in.csv --outliers -o out.csv")
    assert pl.read_csv("out.csv")["k", "cluster"].rows() == [("d", 1)]
    assert pl.read_csv("out.csv")["outlier_score"][0] > 0
    assert run("labels") == "id,cluster\na,0\nb,0\nc,1\nd,1\n"


def test_an_altered_state_is_refused_or_works(run):
    Path("in.csv").write_text(TAKEN + LATER)
    (manifest, arrays), random = read_archive(FORMAT_1), np.random.default_rng(0)
    for _ in range(60):
        Path("out.csv").unlink(missing_ok=True)
        change = tamper(manifest, arrays, Path("s"), random, spared="estimator")
        try:
            with suppress(SystemExit):
                run("stream in.csv --outliers -o out.csv")
        except Exception as error:
            raise AssertionError(change) from error


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("newest", lambda _: 1e300),
        ("gaps", lambda _: np.array([3])),
        ("gaps", lambda _: np.array(0)),
        ("scoring", lambda old: old | {"points": old["points"] > 0}),
        ("inputs", lambda old: [{name: value for name, value in old[0].items() if name != "digest"}]),
        ("outputs", lambda old: [old[0] | {"pending": np.zeros(3)}]),
    ],
)
def test_a_state_with_an_impossible_field_is_refused(refusal, field, change):
    model, extras = load_with_extras(FORMAT_1)
    extras["command"][field] = change(extras["command"][field])
    save_with_extras(model, extras, "s")
    assert "damaged" in refusal("labels")


def test_a_log_is_told_in_its_own_words(run):
    topics = ["intro"] * 1500 + ["exam"] * 900
    log = drifting_table(2400).select("at", topic=pl.Series(topics), minutes=pl.int_range(2400) % 7 / 10 + 5)
    log[2000, "minutes"] = 400.0
    log.write_csv("in.csv")
    options = "--method oded --time at --lifetime 10min --eps 1 --scale robust"
    summary = json.loads(run(f"stream in.csv {options} --json"))
    exams = [arrival for arrival in summary["arrivals"] if arrival["centre"]["topic"] == "exam"]
    assert (exams[0]["first_row"], exams[0]["first_time"]) == (1501, "2026-01-01T00:25:00")
    assert summary["unusual"][0]["row"] == 2001
    log.reverse().write_csv("back.csv")
    text = run(f"stream back.csv {options} --state other")
    assert "Row 400, 2026-01-01 00:33: minutes 400" in text
    assert "1,800 rows came over a lifetime late" in text
