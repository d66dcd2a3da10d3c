import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ebbscan.cli import main, progress

COMMAND = [sys.executable, "-m", "ebbscan"]
EXAMPLE = Path(__file__).parents[2] / "examples" / "pickups.csv"
PAIRS = "name,x,y\na,0,0\nb,1,0\nc,100,0\nd,101,0\ne,900,0\n"
PAIR_OPTIONS = ["--eps", "1.5", "--min-samples", "2"]
STOCK = """% stock
@RELATION t
@ATTRIBUTE name STRING
@ATTRIBUTE 'x pos' NUMERIC
@ATTRIBUTE y REAL
@DATA
'a, b',0,0
c,1,0
d,100,0
e,101,0
f,?,0
g,900,0
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Cluster `text` in an empty folder, and return what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        if text is not None:
            Path("in.csv").write_text(text)
        main(["cluster", "in.csv", *options])
        return capsys.readouterr().out

    return run


def test_a_raw_table_is_labelled_in_order_and_explained(run):
    summary = run(STOCK, *PAIR_OPTIONS, "-o", "out.csv")
    assert Path("out.csv").read_text().splitlines() == [
        "name,x pos,y,cluster",
        '"a, b",0,0,0',
        "c,1,0,0",
        "d,100,0,1",
        "e,101,0,1",
        "f,,0,-1",
        "g,900,0,-1",
    ]
    assert "Used unscaled: x pos, y" in summary
    assert "Carried along: name" in summary
    assert "1 row with a gap got -1" in summary


def test_scaling_a_raw_table_is_stated(run):
    summary = run(STOCK, *PAIR_OPTIONS, "--scale", "range", "-o", "out.csv")
    assert [line[-2:] for line in Path("out.csv").read_text().splitlines()[1:]] == [",0"] * 6
    assert "x pos: number, scaled to 0..1" in summary and "unscaled" not in summary


def test_json_summary(run):
    summary = json.loads(run(PAIRS, *PAIR_OPTIONS, "--columns", "X", "--json"))
    assert (summary["rows"], summary["clusters"], summary["noise"]) == (5, 2, 1)
    assert (summary["columns"], summary["used"]) == (["name", "x", "y"], ["x"])
    expected = {"cluster": 1, "size": 2, "centre": {"x": 100.5}, "extent": {"x": [100, 101]}}
    assert summary["profiles"][1].items() >= expected.items()


def test_the_example_has_six_taxi_stands(run):
    summary = json.loads(run(EXAMPLE.read_text(), "--geo", "lat,lon", "--eps", "100", "--min-samples", "10", "--json"))
    assert (summary["rows"], summary["clusters"], summary["rows_with_gaps"]) == (1500, 6, 6)


def test_a_cluster_across_the_date_line_is_centred_on_it(run):
    text = "lat,lon\n0,179.999\n0,-179.999\n"
    (profile,) = json.loads(run(text, "--geo", "lat,lon", "--eps", "300", "--min-samples", "2", "--json"))["profiles"]
    assert abs(profile["centre"]["lon"]) == pytest.approx(180)
    assert profile["radius_metres"] == pytest.approx(111.195, rel=1e-4)


@pytest.mark.parametrize(("eps", "finding"), [("0.001", "every row is noise"), ("90000", "only one cluster")])
def test_a_useless_eps_gets_a_better_one(run, eps, finding):
    options = ["--geo", "lat,lon", "--min-samples", "10", "--json", "--eps"]
    summary = json.loads(run(EXAMPLE.read_text(), *options, eps))
    assert finding in summary["notes"][-1]
    assert json.loads(run(None, *options, str(summary["suggested_eps"])))["clusters"] > 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, "--eps 1", "no file 'in.csv'"),
        ("x,y\n", "--eps 1", "no data rows"),
        ("x,y\n1,2\n3,inf\n4,5\n", "--eps 1", "Row 2 has 'inf' in column 'y'"),
        ("x,y\n1,\n,2\n", "--eps 1", "Every row has a gap"),
        ("x,y\na,b\n", "--eps 1", "No number column"),
        (PAIRS, "--eps -1", "eps"),
        (PAIRS, "--eps nan", "eps"),
        (PAIRS, "--eps wide", "wide"),
        (PAIRS, "--eps 1 --min-samples 0", "samples"),
        (PAIRS, "--eps 1 --metric taxi", "--metric must be"),
        (PAIRS, "--eps 1 --columns x,z", "no column 'z'"),
        (PAIRS, "--eps 1 --ignore nmae", "did you mean 'name'"),
        (PAIRS, "--eps 1 --columns name", "holds values such as 'a'"),
        (PAIRS, "--eps 1 --geo x", "need two columns"),
        (PAIRS, "--eps 1 --geo x,y --metric cosine", "cannot go with"),
        (PAIRS, "--eps 1 --geo x,y", "use --geo y,x"),
        ("Lat,Lon\n40,-74\n", "--eps 1 --geo lon,lat", "use --geo Lat,Lon"),
        ("x,cluster\n1,2\n", "--eps 1", "--label-column"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_no_output(run, capsys, text, options, message):
    with pytest.raises(SystemExit, match="2"):
        run(text, *options.split(), "-o", "out.csv")
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert {path.name for path in Path().iterdir()} <= {"in.csv"}


@pytest.mark.parametrize("output", ["in.csv", "link.csv", "nowhere/out.csv", "out.doc"])
def test_a_bad_destination_is_refused_and_the_input_survives(run, output):
    Path("link.csv").symlink_to("in.csv")
    with pytest.raises(SystemExit, match="2"):
        run(PAIRS, *PAIR_OPTIONS, "-o", output)
    assert Path("in.csv").read_text() == PAIRS


def test_ctrl_c_exits_130_without_output(run, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr("polars.DataFrame.write_csv", interrupt)
    with pytest.raises(SystemExit, match="130"):
        run(PAIRS, *PAIR_OPTIONS, "-o", "out.csv")
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress.showing_progress() as report:
        report("Counting", 0.5)
    assert ("Counting" in capsys.readouterr().err) == is_terminal


def test_rows_flow_through_pipes_with_the_summary_on_stderr():
    command = [*COMMAND, "cluster", "-", *PAIR_OPTIONS, "-o", "-"]
    done = subprocess.run(command, input=PAIRS, capture_output=True, text=True, check=True)
    assert [line.split(",")[-1] for line in done.stdout.splitlines()] == ["cluster", "0", "0", "1", "1", "-1"]
    assert "2 clusters" in done.stderr


def test_a_closed_pipe_is_quiet(run):
    run(PAIRS, *PAIR_OPTIONS)  # any compiling, and its message, happens here
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [*COMMAND, "cluster", "in.csv", *PAIR_OPTIONS, "-o", "-"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "polars", "sklearn"}),
        (["cluster", str(EXAMPLE)], {"pandas", "sklearn", "bokeh", "filelock", "dask"}),
        (["outliers", str(EXAMPLE)], {"pandas", "sklearn", "bokeh", "filelock", "dask"}),
        (["cluster", str(EXAMPLE), "--geo", "lat,lon", "--eps", "100", "-o", "-"], {"pandas", "sklearn"}),
    ],
)
def test_slow_imports_stay_off_the_common_path(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "ebbscan", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not unwanted & {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_a_summary_survives_a_terminal_of_another_script(tmp_path):
    (tmp_path / "in.csv").write_text("\u9577\u3055\n1\n2\n", encoding="utf-8")
    command = [sys.executable, "-m", "ebbscan", "cluster", str(tmp_path / "in.csv"), "--eps", "1", "--header-row", "1"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"\u9577" in done.stdout
