import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.sizeof import sizeof
from distributed import Client
from oracle import brute_force_dbscan
from samples import KINDS, table_for, telling_eps
from sklearn.base import clone

import ebbscan
from ebbscan.distributed import DBSCAN, exchange, job, plan, steps, waiting
from ebbscan.distributed.connection import local_cluster
from ebbscan.engine.metrics import METRICS
from ebbscan.engine.progress import watching
from ebbscan.engine.space import Space


@pytest.fixture(scope="module")
def client():
    with local_cluster(2, 10**9) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(params=["direct", "shuffle"])
def either_exchange(request, monkeypatch):
    monkeypatch.setattr(job, "MOST_DIRECT_PARCELS", 10**6 if request.param == "direct" else 0)


def chunked(rows, chunks, rng):
    """Uneven chunks, the first of them empty."""
    edges = np.r_[0, 0, np.sort(rng.integers(len(rows), size=chunks - 2)), len(rows)]
    return da.from_array(rows, chunks=(tuple(np.diff(edges).tolist()), -1))


def in_memory(rows, eps, min_samples, metric="euclidean"):
    return ebbscan.DBSCAN(eps, min_samples=min_samples, metric=metric, border="nearest").fit_predict(rows)


def assert_matches_in_memory(X, rows, eps, min_samples, **options):
    model = DBSCAN(eps, min_samples, **options).fit(X)
    expected = in_memory(rows, eps, min_samples, model.metric)
    np.testing.assert_array_equal(model.labels_.compute(), expected)
    assert model.n_clusters_ == expected.max() + 1
    return model


@pytest.mark.parametrize("metric", METRICS)
def test_labels_are_those_of_brute_force(client, metric):
    rng, parts = np.random.default_rng(METRICS.index(metric)), []
    for kind in KINDS:
        rows, min_samples = table_for(metric, kind, 500, int(rng.integers(1, 4)), rng), int(rng.integers(1, 7))
        eps = telling_eps(rows, min_samples, metric, rng)
        model = DBSCAN(eps, min_samples, metric=metric, client=client, part_rows=80).fit(chunked(rows, 4, rng))
        np.testing.assert_array_equal(model.labels_.compute(), brute_force_dbscan(rows, eps, min_samples, metric)[0])
        parts.append(model.n_parts_)
    assert max(parts) >= 6


def test_clusters_that_wind_through_many_parts(client, either_exchange):
    rng = np.random.default_rng(0)
    rows = rng.uniform(0, 200, (40_000, 2))  # near the percolation radius, with many contested border rows
    model = assert_matches_in_memory(chunked(rows, 5, rng), rows, 1.3, 5, part_rows=2_000)
    assert model.n_parts_ >= 20


def test_ties_and_distances_of_exactly_eps_at_the_cuts(client):
    rng = np.random.default_rng(1)
    rows = rng.integers(0, 120, (12_000, 2)).astype(np.int16)
    assert assert_matches_in_memory(chunked(rows, 4, rng), rows, 1.0, 5, part_rows=700).n_parts_ >= 16


def test_heavy_skew_in_sorted_chunks(client, either_exchange):
    rng = np.random.default_rng(2)
    rows = np.r_[rng.normal(size=(19_000, 2)), rng.standard_cauchy((1_000, 2)) * 1e4, [[-1e200, 1e200]]]
    rows = rows[np.argsort(rows[:, 0])]
    assert assert_matches_in_memory(chunked(rows, 6, rng), rows, 0.03, 6, part_rows=2_000).n_parts_ >= 10


def test_a_pile_of_duplicates_larger_than_a_worker_could_cluster(client):
    rng = np.random.default_rng(3)
    rows = np.zeros((3_000_000, 2), np.float32)  # a thread with 1 GB has room for 2.3 million
    rows[rng.integers(len(rows), size=20_000)] = rng.uniform(-70, 70, (20_000, 2))
    assert_matches_in_memory(da.from_array(rows, chunks=(500_000, 2)), rows, 1.0, 5, part_rows=5_000)


def test_a_cluster_across_the_date_line(client):
    rng = np.random.default_rng(4)
    rows = np.c_[rng.normal(-17, 0.0005, 4_000), (rng.uniform(179.5, 180.5, 4_000) + 180) % 360 - 180]
    model = assert_matches_in_memory(chunked(rows, 4, rng), rows, 500, 5, metric="geo", part_rows=500)
    assert (model.n_clusters_, model.n_parts_ >= 8) == (1, True)


@pytest.mark.parametrize(("eps", "min_samples"), [(1e-4, 1), (1e-4, 3), (1.0, 3)])
def test_rows_of_zeros_under_cosine(client, eps, min_samples):
    rng = np.random.default_rng(5)
    rows = rng.normal(size=(900, 3)) * (rng.random((900, 1)) < 0.7)
    assert_matches_in_memory(chunked(rows, 4, rng), rows, eps, min_samples, metric="cosine", part_rows=200)


def test_wide_rows_cut_into_column_blocks(client):
    rng = np.random.default_rng(6)
    rows = rng.normal(size=(1_500, 30)) + 100 * rng.normal(size=(8, 30))[rng.integers(8, size=1_500)]
    assert assert_matches_in_memory(da.from_array(rows, chunks=(600, 11)), rows, 6.0, 5, part_rows=400).n_parts_ > 1


def test_frames_and_arrays_whose_chunks_have_unknown_sizes(client):
    rng = np.random.default_rng(7)
    frame = pd.DataFrame({"x": np.sort(rng.uniform(0, 50, 3_000)), "y": pd.array(rng.integers(50, size=3_000))})
    lazy = dd.from_pandas(frame, npartitions=5)
    kept, rows = lazy[lazy.x > 15], frame[frame.x > 15].to_numpy(float)
    model = assert_matches_in_memory(kept, rows, 1.2, 5, client=client)
    assert model.labels_.chunks == (tuple(kept.map_partitions(len).compute()),)
    assert list(model.feature_names_in_) == ["x", "y"]
    assert clone(model).client is client
    assert_matches_in_memory(kept.astype(float).to_dask_array(), rows, 1.2, 5)


def test_bad_input_is_refused_with_its_cause(client):
    rows = np.arange(20.0).reshape(10, 2)
    rows[7, 1] = np.nan
    words = dd.from_pandas(pd.DataFrame({"x": [1.0], "name": ["a"]}), npartitions=1)
    for model, X, message in [
        (DBSCAN(1), da.from_array(rows, chunks=5), "chunk 1.*Row 2 has NaN in column 1"),
        (DBSCAN(1, metric="geo"), da.full((4, 2), 139.7), "latitude 139.7"),
        (DBSCAN(1), da.zeros((0, 2)), "no rows"),
        (DBSCAN(1), da.zeros(5), "two dimensions"),
        (DBSCAN(1), words, "Column 'name'"),
        (DBSCAN(0), da.zeros((4, 2)), "eps"),
        (DBSCAN(1, metric="hamming"), da.zeros((4, 2)), "metric must be one of"),
        (DBSCAN(1, part_rows=0), da.zeros((4, 2)), "part_rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X)
        assert not hasattr(model, "labels_")
    with pytest.raises(TypeError, match="from_array"):
        DBSCAN(1).fit(rows)


@pytest.mark.parametrize(("shape", "eps", "remedy"), [((3_000_000, 2), 5.0, "eps,"), ((200_000, 64), 8.0, "columns")])
def test_halos_that_would_not_fit_are_refused(client, shape, eps, remedy):
    X = da.random.default_rng(0).normal(size=shape, chunks=(shape[0] // 4, -1))
    with pytest.raises(ValueError, match=f"cannot be cut into parts.*{remedy}"):
        DBSCAN(eps).fit(X)


def test_a_spilled_chunk_is_not_copied_for_every_part():
    copying_takes = []

    class Watched(np.ndarray):
        def take(self, *arguments, **options):
            copying_takes.append(not self.flags.aligned)
            return super().take(*arguments, **options)

    rows, space = np.random.default_rng(0).random((2_000, 2)), Space("euclidean", 0.001)
    spilled = np.frombuffer(b"." + rows.tobytes(), offset=1).reshape(rows.shape).view(Watched)
    cut = plan.make_plan([steps.survey(rows, 0, space, 1_000)], space, 5, plan.Resources(1, 1e9), part_rows=200)
    assert len(steps.send_rows(spilled, 0, None, cut)) == len(copying_takes) == 10
    assert not any(copying_takes)


def test_dask_sees_the_weight_of_shuffled_parcels():
    cells = exchange._pack({1: steps.Parcel(0, np.zeros(1_000, np.int32), np.zeros((1_000, 2)))}, 3, 1)
    assert sizeof(cells[:, 1:2].copy()) >= 20_000 > 100 > sizeof(cells[:, :1].copy())


def test_workers_whose_memory_stays_full_end_the_wait(client, monkeypatch):
    def pause_at(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    X = da.random.default_rng(0).random((1_000, 2), chunks=(250, 2))
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(waiting, "PAUSE_SECONDS", 0.3)
    client.run(pause_at, 0.001)
    try:
        while "running" in client.run(lambda dask_worker: dask_worker.status.name).values():
            pass
        with pytest.raises(ValueError, match=r"paused.*1 GB of memory are full"):
            DBSCAN(0.1).fit(X)
    finally:
        client.run(pause_at, 0.8)
    monkeypatch.undo()
    assert DBSCAN(0.1).fit(X).n_clusters_ == 1


@pytest.mark.parametrize(
    ("phase", "most_direct"),
    [("Routing rows", 0), ("Clustering parts", 0), ("Labelling", 0), ("Clustering parts", 10**6), ("Labelling", 10**6)],
)
def test_a_killed_worker_changes_nothing(client, monkeypatch, phase, most_direct):
    monkeypatch.setattr(job, "MOST_DIRECT_PARCELS", most_direct)
    X = da.random.default_rng(0).uniform(0, 400, (160_000, 2), chunks=(20_000, 2))
    client.wait_for_workers(2, timeout=120)
    victims = [min(client.run(os.getpid).values())]  # not the one that may still be restarting

    def kill_once(now, fraction):
        if victims and now == phase and (fraction > 0 or phase == "Labelling"):
            os.kill(victims.pop(), signal.SIGKILL)

    with watching(kill_once):
        labels = DBSCAN(1.3, part_rows=10_000).fit_predict(X)
    assert not victims
    np.testing.assert_array_equal(labels.compute(), in_memory(dask.compute(X, scheduler="sync")[0], 1.3, 5))


def test_a_local_worker_that_is_slow_to_restart_is_kept_and_a_run_with_none_left_ends(monkeypatch):
    X = da.random.default_rng(0).random((1_000, 2), chunks=(250, 2))
    impatient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"})
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.05)
    with impatient, local_cluster(1, 10**9) as cluster, Client(cluster, set_as_default=False) as client:
        victims = [cluster.workers[0].pid]

        def kill_once(phase, fraction):
            if victims and (phase, fraction) == ("Sampling", 1.0):
                os.kill(victims.pop(), signal.SIGKILL)

        def remove_all(phase, fraction):
            if (phase, fraction) == ("Sampling", 1.0):
                cluster.scale(0)
                cluster.sync(cluster._correct_state)

        with watching(kill_once):
            assert DBSCAN(0.1, client=client).fit(X).n_clusters_ == 1
        monkeypatch.setattr(waiting, "ABSENCE_SECONDS", 0.2)
        with watching(remove_all), pytest.raises(ValueError, match="has had no workers"):
            DBSCAN(0.1, client=client).fit(X)
        with pytest.raises(ValueError, match="has had no workers"):
            DBSCAN(0.1, client=client).fit(X)
