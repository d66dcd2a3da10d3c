import json
import socket
import sys
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client
from polars.testing import assert_frame_equal

from ebbscan.cli import main
from ebbscan.cli.cluster_distributed import run
from ebbscan.cli.options import Output, Reading, Space
from ebbscan.distributed import connection, file_job, job, plan
from ebbscan.engine.progress import watching


@pytest.fixture(scope="module")
def scheduler():
    with connection.local_cluster(2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def cluster(scheduler, tmp_path, monkeypatch, capsys):
    """Cluster files in an empty folder, and return what was printed."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()

    def cluster(pattern="in/*", eps=1.5, output="out", as_json=True, scheduler=scheduler, **space):
        options = {"space": Space(**space), "out": Output(output=output, json=as_json), "reading": Reading()}
        run(pattern, scheduler=scheduler, eps=eps, min_samples=3, **options)
        return (json.loads if as_json else str)(capsys.readouterr().out)

    return cluster


def save(*frames):
    for at, frame in enumerate(frames):
        pl.DataFrame(frame).write_parquet(f"in/part-{at}.parquet")


def assert_nothing_was_left():
    assert [path.name for path in Path().iterdir()] == ["in"]


@pytest.mark.parametrize(("eps", "geo"), [(0.02, None), (2_000, "lat,lon")])
def test_rows_and_summary_are_those_of_the_in_memory_command(cluster, capsys, eps, geo):
    rng = np.random.default_rng(0)
    latitudes, longitudes = rng.uniform(10, 11, 3_300), (rng.uniform(179.5, 180.5, 3_300) + 180) % 360 - 180
    latitudes[:300] = latitudes[900:1_200] = latitudes[::97] = np.nan  # two files hold nothing but gaps
    table = pl.DataFrame({"name": [f"{row:05}x" for row in range(3_300)], "lat": latitudes, "lon": longitudes})
    table = table.with_columns(pl.col("lat").fill_nan(None))
    save(*table.iter_slices(300), table.clear())
    table.write_parquet("whole.parquet")
    options = ["--eps", str(eps), "--min-samples", "3", *(["--geo", geo] if geo else [])]
    main(["cluster", "whole.parquet", "-o", "expected.parquet", "--json", *options])
    expected = json.loads(capsys.readouterr().out)

    summary = cluster(eps=eps, geo=geo)
    assert_frame_equal(pl.read_parquet("out/*.parquet"), pl.read_parquet("expected.parquet"))
    for key in ("rows", "clusters", "noise", "rows_with_gaps", "columns", "used", "carried", "metric"):
        assert summary[key] == expected[key]
    assert summary["clusters"] > 10
    for profile, wanted in zip(summary["profiles"], expected["profiles"], strict=True):
        assert [profile[key] for key in ("cluster", "size", "extent")] == [
            wanted[key] for key in ("cluster", "size", "extent")
        ]
        assert profile["centre"] == pytest.approx(wanted["centre"])
        assert profile.get("radius_metres") == pytest.approx(wanted.get("radius_metres"))


def test_a_large_file_is_read_in_pieces_and_many_clusters_are_not_all_profiled(cluster):
    table = pl.DataFrame({"x": np.arange(3_300_000) // 3 * 10.0})
    table.write_parquet("in/[one].parquet", row_group_size=500_000)
    summary = cluster("in/[one].parquet")
    assert len(list(Path("out").iterdir())) == 2
    assert_frame_equal(pl.read_parquet("out/*"), table.with_columns(cluster=pl.col("x").cast(pl.Int64) // 10))
    assert (summary["clusters"], summary["noise"], len(summary["profiles"])) == (1_100_000, 0, file_job.PROFILED_CELLS)


def test_text_files_keep_their_spelling_and_progress_is_reported(cluster):
    Path("in/a.csv").write_text("code,x\n007,0.50\n008,1.0\n009,NA\n")
    Path("in/b.csv").write_text("x,code\n1.50,010\n90,011\n")
    Path("in/_SUCCESS").touch()
    phases = {}
    with watching(phases.__setitem__):
        text = cluster("in", as_json=False, columns=("x",))
    assert Path("out/part-00000.csv").read_text() == "code,x,cluster\n007,0.50,0\n008,1.0,0\n009,NA,-1\n"
    assert Path("out/part-00001.csv").read_text() == "code,x,cluster\n010,1.50,0\n011,90,-1\n"
    assert "5 rows: 1 cluster, 2 noise rows" in text
    assert "1 (0.5 to 1.5)" in text
    assert list(phases) == ["Opening files", "Reading columns", "Sampling", "Clustering parts", "Labelling", "Writing"]
    assert set(phases.values()) == {1.0}


def test_the_command_itself_with_a_shuffle_and_more_columns_than_fit_a_line(cluster, scheduler, capsys):
    rng = np.random.default_rng(1)
    table = pl.DataFrame(rng.integers(0, 3, (2_000, 1)) * 100 + rng.random((2_000, 4)), schema=list("abcd"))
    save(*table.iter_slices(500))
    table.write_parquet("whole.parquet")
    main(["cluster", "whole.parquet", "--eps", "0.3", "-o", "expected.parquet"])
    headings = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Cluster ")]
    phases = {}
    with pytest.MonkeyPatch.context() as patch, watching(phases.__setitem__):
        patch.setattr(job, "MOST_DIRECT_PARCELS", 0)
        main(["cluster", "in/*.parquet", "--eps", "0.3", "--scheduler", scheduler, "-o", "out"])
    text = capsys.readouterr().out
    assert_frame_equal(pl.read_parquet("out/*"), pl.read_parquet("expected.parquet"))
    assert [line for line in text.splitlines() if line.startswith("Cluster ")] == headings
    assert text.count("  centre ") == len(headings) >= 3
    assert phases["Routing rows"] == 1.0


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "needs --eps"), (["--eps", "auto"], "needs --eps"), (["--state", "s"], "drop --state")],
)
def test_the_command_refuses_what_workers_cannot_do(cluster, scheduler, capsys, options, message):
    save({"x": [1.0]})
    with pytest.raises(SystemExit) as stop:
        main(["cluster", "in", "--scheduler", scheduler, "-o", "out", *options])
    assert stop.value.code
    assert message in capsys.readouterr().err
    assert_nothing_was_left()


def test_the_largest_clusters_are_found_by_all_their_rows(cluster, monkeypatch):
    # The pile's copies stay in their chunks, and the longest chain crosses several parts.
    chains = [start + np.arange(length) for start, length in zip(range(0, 4_000, 100), range(50, 90), strict=True)]
    values = np.r_[np.concatenate([*chains, 5_000 + np.arange(3_000)]), np.full(600_000, -50)].astype(float)
    save(*pl.DataFrame({"x": np.random.default_rng(2).permutation(values)}).iter_slices(200_000))
    monkeypatch.setattr(file_job, "PROFILED_CELLS", 10)
    monkeypatch.setattr(plan, "USUAL_PART_BYTES", 1e5)
    summary = cluster(output=None)
    assert [profile["size"] for profile in summary["profiles"]] == [600_000, 3_000, *range(89, 81, -1)]
    assert (summary["clusters"], summary["noise"]) == (42, 0)


def test_only_noise_and_no_output(cluster):
    save({"lat": [0.0, 5.0], "lon": [0.0, 5.0]})
    assert "every row is noise" in cluster(output=None, as_json=False, geo="lat,lon")
    assert_nothing_was_left()


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ({"x": [np.inf], "y": ["a"]}, {}, "part-1.parquet.*Row 1 has inf"),
        ({"x": [1.0]}, {}, "Not all files have 'y'"),
        ({"x": [1.0], "y": [2.0]}, {}, "Only part of the table has numbers in 'y'"),
        (None, {"pattern": "in/*.csv"}, "No file matches"),
        (None, {"output": "in"}, "never overwritten"),
        (None, {"output": "in/part-0.parquet"}, "never overwritten"),
        (None, {"output": "missing/out"}, "missing or read-only"),
        (None, {"output": "-"}, "standard input or output"),
        (None, {"eps": None}, "needs --eps"),
        (None, {"scale": "range"}, "--scale"),
        (None, {"columns": ("z",)}, "no column 'z'"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(cluster, second, options, message):
    save({"x": [1.0], "y": ["a"]}, *([second] if second else []))
    with pytest.raises(ValueError, match=message):
        cluster(**options)
    assert_nothing_was_left()


def test_a_damaged_file_and_a_taken_label_column_are_refused(cluster):
    save({"x": [1.0], "cluster": ["a"]})
    with pytest.raises(ValueError, match="--label-column"):
        cluster()
    Path("in/cut.parquet").write_bytes(Path("in/part-0.parquet").read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"cut\.parquet.*damaged"):
        cluster()


def test_files_in_an_inner_folder_are_not_passed_over(cluster):
    save({"x": [1.0]})
    Path("in/year=2020").mkdir()
    pl.DataFrame({"x": [2.0]}).write_parquet("in/year=2020/a.parquet")
    with pytest.raises(ValueError, match="holds the folder 'year=2020'"):
        cluster("in")
    assert cluster("in/**/*.parquet")["rows"] == 2


def test_a_worker_with_another_version_is_refused(cluster, scheduler, tmp_path_factory):
    save({"x": [1.0]})
    site = tmp_path_factory.mktemp("site")
    (site / "ebbscan-0.0.dist-info").mkdir()
    (site / "ebbscan-0.0.dist-info/METADATA").write_text("Name: ebbscan\nVersion: 0.0\n")
    with Client(scheduler) as client:
        client.run(lambda: sys.path.insert(0, str(site)))
        try:
            with pytest.raises(ValueError, match=r"part of the cluster has 0\.0;"):
                cluster()
        finally:
            client.run(lambda: sys.path.remove(str(site)))
    assert_nothing_was_left()


def test_a_run_interrupted_after_writing_leaves_nothing(cluster):
    save({"x": [1.0]}, {"x": [2.0]})

    def interrupt(phase, fraction):
        if (phase, fraction) == ("Writing", 1.0):
            assert len(list(Path().glob(".ebbscan-*/out/*.parquet"))) == 2
            raise KeyboardInterrupt

    with watching(interrupt), pytest.raises(KeyboardInterrupt):
        cluster()
    assert_nothing_was_left()


def test_an_unreachable_scheduler(cluster, monkeypatch):
    save({"x": [1.0]})
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # reserved, but not listening
        with pytest.raises(ValueError, match="No Dask scheduler answers"):
            cluster(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert_nothing_was_left()


def test_without_dask_the_error_names_the_install_command(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[distributed\]"'):
        cluster()


def test_a_local_cluster_fits_memory_and_listens_on_loopback_only(cluster, monkeypatch):
    save({"x": [1.0, 2.0]}, {"x": [3.0]})
    monkeypatch.setattr(connection, "usable_cores", lambda: 64)
    monkeypatch.setattr(connection, "memory_limit", lambda: 1_600_000_000)
    hosts, limits = set(), []

    def note_hosts(phase, fraction):
        if (phase, fraction) != ("Writing", 1.0):
            return
        limits.extend(worker["memory_limit"] for worker in Client.current().scheduler_info()["workers"].values())
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            hosts.update(each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN)

    with watching(note_hosts):
        assert cluster(scheduler="local")["clusters"] == 1
    assert hosts == {"127.0.0.1"}
    assert len(limits) == 1
    assert 1e9 <= limits[0] <= 1.2e9


def test_the_summary_asks_for_a_folder(cluster):
    save({"x": [0.0, 1, 2]})
    assert "add -o FOLDER." in cluster(output=None, as_json=False)
