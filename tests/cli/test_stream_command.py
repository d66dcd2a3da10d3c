import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import brute_force_dbscan
from stream_samples import PAIRS, drifting_table, grouping

import ebbscan
from ebbscan.cli.streaming.learners import learner_for
from ebbscan.cli.streaming.state import sole_writer
from ebbscan.table import chunks, line_parser

PAIR_OPTIONS = "--eps 1.5 --min-samples 2"
AGED = "--eps 0.4 --columns x,y --time at --max-age 5min"


def append(text, path="in.csv"):
    with Path(path).open("a") as file:
        file.write(text)


def clusters_in(text):
    return pl.read_csv(text.encode())["cluster"].to_list()


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"}


@pytest.mark.parametrize("window", ["--window 300", "--time at --max-age 5min"])
def test_the_live_rows_are_clustered_as_a_refit_would(run, window):
    table = drifting_table(1500)
    table.write_csv("in.csv")
    summary = json.loads(run(f"stream in.csv --eps 0.4 --columns x,y {window} -o out.csv --events e.jsonl --json"))
    live = pl.read_csv(run("labels").encode())
    expected = brute_force_dbscan(table["x", "y"].to_numpy()[-300:], 0.4, 5, border="nearest")[0]
    assert live["id"].to_list() == list(range(1200, 1500))
    assert grouping(live["cluster"]) == grouping(expected)
    assert [line.rpartition(",")[0] for line in Path("out.csv").read_text().splitlines()] == (
        Path("in.csv").read_text().splitlines()
    )
    assert (summary["rows"], summary["live_rows"], summary["noise"]) == (1500, 300, (expected < 0).sum())
    alive = set()
    for event in map(json.loads, Path("e.jsonl").read_text().splitlines()):
        alive |= {"born": {event["cluster"]}, "split": set(event["others"])}.get(event["kind"], set())
        alive -= {"died": {event["cluster"]}, "merged": set(event["others"])}.get(event["kind"], set())
    assert alive == set(live["cluster"]) - {-1} == {profile["cluster"] for profile in summary["profiles"]}


@pytest.mark.parametrize(
    "options",
    [AGED + " --id name --outliers", "--window 400 --outliers", "--method oded --time at --lifetime 20min"],
)
@pytest.mark.parametrize("output", ["out.csv", "out.jsonl"])
def test_results_do_not_depend_on_where_blocks_end(run, monkeypatch, options, output):
    drifting_table(2500).with_columns(name=pl.int_range(pl.len()) % 170).write_csv("in.csv")
    line = f"stream in.csv {options} -o {output} --events e.jsonl"
    run(line)
    whole = files()
    for name in whole.keys() - {"in.csv"}:
        Path(name).unlink()
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4001)
    monkeypatch.setattr(line_parser, "HEAD_CHARACTERS", 2000)
    run(line)
    assert files() == whole


def test_appended_rows_are_added_once_and_another_file_adds_to_them(run):
    run(f"stream in.csv {PAIR_OPTIONS} -o out.csv")
    before = files()
    assert "Added 0 rows" in run("stream in.csv -o out.csv")
    assert files() == before
    append("f,2,0\n")
    run(f"stream ./in.csv {PAIR_OPTIONS} -o out.csv")
    Path("other.csv").write_text("y;x;name\n0;102,25;g\n")
    run("stream other.csv -o out.csv")
    assert Path("out.csv").read_text().endswith('e,900,0,-1\nf,2,0,0\ng,"102,25",0,1\n')
    assert clusters_in(run("labels")) == [0, 0, 1, 1, -1, 0, 1]


@pytest.mark.parametrize("half", ["f", "f,2", "f,2,", "f,2,1"])
def test_a_half_written_line_is_added_once_it_is_whole(run, half):
    append(half)
    run(f"stream in.csv {PAIR_OPTIONS} -o out.csv")
    append("f,2,100\ng,2,101\n".removeprefix(half))
    run("stream in.csv -o out.csv")
    assert Path("out.csv").read_text().endswith("e,900,0,-1\nf,2,100,2\ng,2,101,2\n")
    assert run("labels").endswith("4,-1\n5,2\n6,2\n")


def test_a_last_line_needs_no_line_end(run):
    append("f,2,0")
    assert clusters_in(run(f"stream in.csv {PAIR_OPTIONS} -o -"))[-1] == 0
    append("\ng,3,0\n")
    assert run("stream in.csv -o -") == "name,x,y,cluster\ng,3,0,0\n"


@pytest.mark.parametrize("text", [PAIRS.replace("101", "102"), PAIRS[:-8], PAIRS.replace("900", "90") + "f,1,1\n"])
def test_a_rewritten_file_is_refused(run, refusal, text):
    run(f"stream in.csv {PAIR_OPTIONS} -o out.csv")
    Path("in.csv").write_text(text)
    before = files()
    assert "rewritten" in refusal("stream in.csv -o out.csv")
    assert files() == before


@pytest.mark.parametrize(
    "option",
    [
        *(
            "--eps 2",
            "--eps auto",
            "--min-samples 3",
            "--window 9",
            "--max-age 1h",
            "--metric cosine",
            "--columns x",
            "--ignore y",
        ),
        *("--geo x,y", "--id name", "--time x", "--method oded", "--scale range"),
    ],
)
def test_an_option_that_conflicts_with_the_state_is_refused(run, refusal, option):
    run(f"stream in.csv {PAIR_OPTIONS}")
    assert "use a new state" in refusal(f"stream in.csv {option}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--eps 1 --max-age 1h", "--time"),
        ("--eps 1 --max-age 1M --time x", "duration"),
        ("--eps 1 --max-age 5 --time name", "give the age a unit"),
        ("--eps -1", "eps"),
        ("--window 0", "window"),
        ("--batch 0", "--batch"),
        ("--batch 99999999999999999999", "whole number"),
        ("--min-samples 2.6", "whole number"),
        ("--state=-", "file name"),
        ("other.csv", "one FILE"),
        ("--method adaptive", "whole table"),
        ("--method oded --window 5", "takes no --window"),
        ("--eps 1 --events in.csv", "a file of its own"),
        ("--eps 1 -o - --events -", "a file of its own"),
        ("--eps 1 -o out.csv --label-column x", "already has a column"),
        ("--eps 1 --geo x,y -o out.csv", "Row 3"),
        ("--eps 1 --state in.csv", "a file of its own"),
    ],
)
def test_bad_options_leave_nothing_behind(refusal, options, message):
    assert message in refusal(f"stream in.csv {options}")
    assert files() == {"in.csv": PAIRS.encode()}


def test_a_second_writer_is_refused_but_a_reader_is_not(run, refusal):
    run(f"stream in.csv {PAIR_OPTIONS}")
    with sole_writer("s"):
        assert "Another ebbscan" in refusal("stream in.csv")
        assert "Another ebbscan" in refusal("delete 0")
        assert clusters_in(run("labels")) == [0, 0, 1, 1, -1]


def test_a_changed_output_is_refused_and_a_moved_one_starts_anew(run, refusal):
    run(f"stream in.csv {PAIR_OPTIONS} -o out.csv")
    append("mine\n", "out.csv")
    append("f,2,0\n")
    assert "has changed" in refusal("stream in.csv -o out.csv")
    Path("out.csv").rename("old.csv")
    run("stream in.csv -o out.csv")
    assert Path("out.csv").read_text() == "name,x,y,cluster\nf,2,0,0\n"


@pytest.mark.parametrize("typo", ["2062-01-01", "2026-01-02", "2026-41-01"])
@pytest.mark.parametrize("row", [1, 1234])
def test_a_mistyped_date_keeps_the_window_and_can_be_corrected(run, refusal, monkeypatch, typo, row):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4001)
    monkeypatch.setattr(line_parser, "HEAD_CHARACTERS", 2000)
    text = drifting_table(1500).write_csv()
    lines = text.splitlines(keepends=True)
    lines[row] = lines[row].replace("2026-01-01", typo)
    Path("in.csv").write_text("".join(lines))
    assert f"Row {row:,} " in refusal(f"stream in.csv {AGED} -o out.csv")
    assert (len(clusters_in(run("labels"))) == 300) if row > 1 else not Path("s").exists()
    Path("in.csv").write_text(text)
    run(f"stream in.csv {AGED} -o out.csv")
    assert pl.read_csv("out.csv").drop("cluster").equals(pl.read_csv("in.csv"))


def test_a_real_gap_is_crossed_when_allowed(run, refusal):
    Path("in.csv").write_text("t,x\n0,0\n1,0\n90000,5\n90001,5\n")
    assert "--allow-gaps" in refusal(f"stream in.csv {PAIR_OPTIONS} --time t --max-age 10")
    run("stream in.csv --allow-gaps")
    assert run("labels") == "id,cluster\n2,1\n3,1\n"


def test_gaps_and_late_rows_get_minus_one_and_are_counted(run):
    Path("in.csv").write_text("t,x\n100,0\n100,n/a\n,0\n101,0\n5,0\n")
    summary = json.loads(run(f"stream in.csv {PAIR_OPTIONS} --time t --max-age 1min -o out.csv --json"))
    assert (summary["rows_with_gaps"], summary["late_rows"], summary["used"]) == (2, 1, ["x"])
    assert clusters_in(Path("out.csv").read_text()) == [0, -1, -1, 0, -1]


def test_a_mistyped_date_in_the_warm_up_does_not_set_the_clock(refusal):
    lines = drifting_table(1500).write_csv().splitlines(keepends=True)
    lines[500] = lines[500].replace("2026", "2027", 1)
    Path("in.csv").write_text("".join(lines))
    assert "Row 500 " in refusal("stream in.csv --method oded --time at --lifetime 7d")


def test_ambiguous_dates_need_a_format_once(run, refusal):
    Path("in.csv").write_text("at,x\n01/02/2026,0\n02/02/2026,0\n")
    line = f"stream in.csv {PAIR_OPTIONS} --time at --max-age 2d"
    assert "--date-format" in refusal(line)
    run(line + " --date-format %d/%m/%Y")
    append("03/02/2026,0\n")
    assert json.loads(run(line + " --json"))["time"].startswith("2026-02-03")


def test_ids_move_rows_and_name_them_for_delete(run, refusal):
    Path("in.csv").write_text("k,x\n007,0\n7,50\nb,2\n7,1\n")
    assert "1 row took the place" in run(f"stream in.csv {PAIR_OPTIONS} --id k")
    assert run("labels") == "id,cluster\n007,0\nb,0\n7,0\n"
    before = files()
    assert "'c'" in refusal("delete 7 c")
    assert files() == before
    run("delete 7 --events e.jsonl")
    assert json.loads(Path("e.jsonl").read_text())["kind"] == "died"
    run("delete b 007")
    assert run("labels") == "id,cluster\n"


@pytest.mark.parametrize("name", ["in.csv.gz", "in.parquet", "in.jsonl", "in.xlsx", "in.tsv", "in.txt"])
def test_every_format_is_read_and_resumed(run, name):
    frame = pl.read_csv("in.csv")
    for rows in frame.head(4), frame:
        writers = {".parquet": rows.write_parquet, ".jsonl": rows.write_ndjson, ".xlsx": rows.write_excel}
        if writer := writers.get(Path(name).suffix):
            writer(name)
        else:
            text = rows.write_csv(separator={"in.tsv": "\t", "in.txt": " "}.get(name, ",")).encode()
            Path(name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        run(f"stream {name} {PAIR_OPTIONS} -o out.jsonl")
    assert pl.read_ndjson("out.jsonl").rows() == frame.with_columns(cluster=pl.Series([0, 0, 1, 1, -1])).rows()


def test_an_output_that_cannot_be_appended_to_still_gets_every_row(run):
    run(f"stream in.csv {PAIR_OPTIONS} -o out.parquet")
    append("f,2,0\n")
    run("stream in.csv -o out.parquet")
    assert pl.read_parquet("out.parquet")["cluster"].to_list() == [0, 0, 1, 1, -1, 0]


def test_predict_changes_nothing(run, refusal):
    run(f"stream in.csv {PAIR_OPTIONS}")
    Path("new.csv").write_text("Y,X\n0,100.5\n0,\n7,7\n")
    Path("wrong.csv").write_text("a,b\n1,2\n")
    before = files()
    assert run("predict new.csv") == "Y,X,cluster\n0,100.5,1\n0,,-1\n7,7,-1\n"
    assert "lacks" in refusal("predict wrong.csv")
    assert files() == before


def test_a_model_saved_from_python_can_be_streamed_into(run):
    ebbscan.save(ebbscan.IncrementalDBSCAN(1.5, 2).fit([[899.0, 0.0]]), "s")
    assert clusters_in(run("predict in.csv")) == [-1] * 5
    run("stream in.csv")
    assert ebbscan.load("s").ids_.tolist() == list(range(6))
    assert grouping(clusters_in(run("labels"))) == [0, 1, 1, 2, 2, 0]


@pytest.mark.parametrize(
    "method", ["oded --time at --lifetime 10min", "einckm --set max_pool=0", "edds --set max_pool=0"]
)
def test_summary_methods_write_their_final_outliers(run, method):
    table = drifting_table(3000)
    table[1100, "x"] = 500.0
    table.write_csv("in.csv")
    run(f"stream in.csv --columns x,y --id name --method {method} --final-outliers far.csv -o out.csv")
    assert table[1100, "name"] in pl.read_csv("far.csv")["id"]
    assert (pl.read_csv("out.csv")["cluster"] >= 0).mean() > 0.6


@pytest.mark.parametrize("method", ["canopy", "idbscan --eps 0.4", "amf-idbscan --eps 0.4"])
def test_methods_that_keep_every_row_resume_and_list_them(run, method):
    table = drifting_table(1300)
    table[1250, "x"] = None
    for rows in table.head(1200), table:
        rows.write_csv("in.csv")
        run(f"stream in.csv --columns x,y --method {method} -o out.csv")
    live = pl.read_csv(run("labels").encode())
    assert live["id"].to_list() == [*range(1250), *range(1251, 1300)]
    assert live["cluster"].tail(49).to_list() == clusters_in(Path("out.csv").read_text())[-49:]


def test_methods_that_label_all_rows_again_take_growing_batches():
    learner, rows, labelled = learner_for(ebbscan.Canopy(), has_times=False), 0, 0
    while rows < 10**7:
        rows += learner.default_batch(rows)
        labelled += rows
    assert labelled < 4 * rows


@pytest.mark.parametrize("options", [AGED, "--columns x,y --method oded"])
def test_the_report_tells_the_events(run, options):
    drifting_table(1500).write_csv("in.csv")
    run(f"stream in.csv {options} --report r.html")
    assert "was born" in Path("r.html").read_text()


def test_a_strange_row_scores_highest_on_arrival(run):
    table = drifting_table(2500)
    table[2100, "y"], table[7, "x"] = 500.0, None
    table.write_csv("in.csv")
    scored = pl.read_csv(run(f"stream in.csv {AGED} --outliers -o -").encode())
    assert (scored["outlier_score"].arg_max(), scored["outlier_score"].null_count()) == (2100, 1)
    assert scored[2100, "reason"].startswith("y 500")
    assert scored.row(7)[-3:] == (-1, None, None)


def test_a_mixed_table_is_encoded_once_and_for_all(run):
    kinds = np.arange(1200) % 2
    size = np.random.default_rng(0).normal(size=1200) + 20 * kinds
    table = pl.DataFrame({"kind": np.array(["cat", "dog"])[kinds], "size": size})
    table.write_csv("in.csv")
    assert json.loads(run("stream in.csv --json"))["used"] == ["kind", "size"]
    Path("new.csv").write_text("kind,size\ncat,0\ndog,20\ncat,20\n")
    assert grouping(clusters_in(run("predict new.csv"))) == [0, 1, -1]
