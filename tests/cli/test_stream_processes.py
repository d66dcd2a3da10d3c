"""`stream` as a real process: pipes, signals, crashes and a full disk."""

import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from stream_samples import drifting_table

from ebbscan import load
from ebbscan.cli import main

# Checkpoints come as often as they can, so that kills land in every part of one.
EAGER = """
from ebbscan.cli import main
from ebbscan.cli.streaming import runner
runner.SHORTEST_INTERVAL = runner.WORK_PER_CHECKPOINT = 0
main()
"""
LONG = "stream in.csv --state s --eps 0.4 --columns x,y --time at --max-age 5min -o out.csv --events e.jsonl"
PAIRS = "--state s --eps 1.5 --min-samples 2"


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "src"))
    started = []

    def start(line, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen([sys.executable, "-c", EAGER, *line.split()], text=True, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def clean(start):
    """The files that an undisturbed run leaves."""
    drifting_table(4000).write_csv("in.csv")
    main(LONG.split())
    results = files()
    for name in results.keys() - {"in.csv"}:
        Path(name).unlink()
    return results


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"}


def size(name):
    return Path(name).stat().st_size if Path(name).exists() else 0


def test_killed_runs_end_as_a_clean_one_does(start, clean):
    for share in np.sort(np.random.default_rng(0).uniform(0, 0.7, 3)):
        process = start(LONG)
        while size("out.csv") <= share * len(clean["out.csv"]) and process.poll() is None:
            time.sleep(0.003)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    main(LONG.split())
    assert files() == clean


@pytest.mark.parametrize("limit", [12_000, 100_000])  # first the state does not fit, then the output
def test_a_full_disk_loses_nothing(start, clean, limit):
    process = start(LONG, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "too large" in process.communicate()[1]
    assert process.returncode == 2
    assert len(load("s").ids_) >= min(300, Path("out.csv").read_text().count("\n") - 1)
    main(LONG.split())
    assert files() == clean


def test_a_slow_pipe_is_answered_row_by_row_and_saved_first(start):
    process = start(f"stream - {PAIRS}")
    print("x,y\n0,0", file=process.stdin, flush=True)
    assert [process.stdout.readline() for _ in range(2)] == ["x,y,cluster\n", "0,0,-1\n"]
    print("1,0\n5", end="", file=process.stdin, flush=True)
    assert process.stdout.readline() == "1,0,0\n"
    assert load("s").labels_.tolist() == [0, 0]
    output, errors = process.communicate("0,0\n2,oops\n")
    assert (output, process.returncode, len(load("s").ids_)) == ("50,0,-1\n", 2, 3)
    assert "Row 4 has 'oops'" in errors


def test_follow_waits_for_whole_lines_until_interrupted(start):
    with Path("in.csv").open("w") as file:
        print("x,y\n0,0\n1,0", end="", file=file, flush=True)
        process = start(f"stream in.csv --follow {PAIRS}")
        assert [process.stdout.readline() for _ in range(2)] == ["x,y,cluster\n", "0,0,-1\n"]
        print(".5", file=file, flush=True)
    assert process.stdout.readline() == "1,0.5,0\n"
    process.send_signal(signal.SIGINT)
    assert "Added 2 rows" in process.communicate()[1]
    assert process.returncode == 130
