"""Random calls on a model, each checked against a plain list of rows and a brute-force refit."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from numpy.testing import assert_array_equal
from oracle import assert_same_partition, brute_force_dbscan, brute_force_predict
from samples import KINDS, table_for, telling_eps

from ebbscan import IncrementalDBSCAN
from ebbscan.engine.metrics import METRICS
from ebbscan.stream import live_clusters


def expected_ids(before, after, next_id):
    """The pairing rule, from each core row's old id and new group. Groups are numbered by their oldest core."""
    shared = Counter((before[row], group) for row, group in after.items() if row in before)
    ids = {}
    for old, group in sorted(shared, key=lambda pair: (-shared[pair], pair)):
        if group not in ids and old not in ids.values():
            ids[group] = old
    fresh = sorted(set(after.values()) - set(ids))
    return ids | {group: next_id + rank for rank, group in enumerate(fresh)}, shared


class Mirror:
    """Follows a model's calls and checks everything that it says."""

    def __init__(self, **parameters):
        self.model, self.rows, self.newest = IncrementalDBSCAN(**parameters), {}, -np.inf
        self.cores, self.reported, self.next_cluster = {}, {}, 0

    def insert(self, X, ids=None, times=None, weights=None):
        update = self.model.insert(X, ids, times, weights, replace=True)
        assert ids is None or update.ids.tolist() == ids
        for at, row in enumerate(update.ids.tolist()):
            self.rows.pop(row, None)
            self.rows[row] = X[at], 0 if times is None else times[at], 1 if weights is None else weights[at]
        labels = self.check(update, None if times is None else max(times))
        assert update.labels.tolist() == [labels.get(row, -1) for row in update.ids.tolist()]
        self.reported |= dict(zip(update.ids.tolist(), update.labels.tolist(), strict=True))

    def delete(self, ids):
        self.rows = {row: value for row, value in self.rows.items() if row not in ids}
        self.check(self.model.delete(ids))

    def check(self, update, now=None):
        model, live = self.model, list(self.rows)
        if model.max_age:
            self.newest = max(self.newest, -np.inf if now is None else now)
            live = [row for row in live if self.rows[row][1] > self.newest - model.max_age]
        live = live[-model.window :] if model.window else live
        assert update.expired.tolist() == [row for row in self.rows if row not in set(live)]
        self.rows = {row: self.rows[row] for row in live}
        assert model.ids_.tolist() == live
        groups, is_core = np.empty(0, int), np.empty(0, bool)
        if live:
            X, _, weights = map(np.array, zip(*self.rows.values(), strict=True))
            weights = None if (weights == 1).all() else weights
            groups, is_core = brute_force_dbscan(X, model.eps_, model.min_samples, model.metric, weights)
        assert_array_equal(model.core_of(), is_core)
        assert_same_partition(model.labels_of(), groups)
        after = {row: group for row, group, core in zip(live, groups.tolist(), is_core, strict=True) if core}
        ids, shared = expected_ids(self.cores, after, self.next_cluster)
        assert model.labels_of().tolist() == [ids.get(group, -1) for group in groups.tolist()]
        self.check_events(update.events, set(ids.values()), {(old, ids[group]) for old, group in shared})
        self.cores = {row: ids[group] for row, group in after.items()}
        self.next_cluster = max([self.next_cluster - 1, *ids.values()]) + 1
        return dict(zip(live, model.labels_of().tolist(), strict=True))

    def check_events(self, events, clusters, flows):
        replayed = set(self.cores.values())
        for kind, cluster, others in events:
            assert bool(others) == (kind in ("split", "merged"))
            for named in others or (cluster,):
                assert (named in replayed) == (kind in ("merged", "died"))
                replayed ^= {named}
            assert kind != "born" or all(new != cluster for _, new in flows)
            assert kind != "died" or all(old != cluster for old, _ in flows)
            assert all(((cluster, other) if kind == "split" else (other, cluster)) in flows for other in others)
        assert replayed == clusters

    def check_changes(self):
        now = dict(zip(self.rows, self.model.labels_of().tolist(), strict=True))
        ids, labels = self.model.changes()
        found = list(zip(ids.tolist(), labels.tolist(), strict=True))
        assert found == [(row, label) for row, label in now.items() if label != self.reported[row]]
        self.reported = now


class Calls(RuleBasedStateMachine):
    @initialize(
        seed=st.integers(0, 2**32),
        metric=st.sampled_from(METRICS),
        kind=st.sampled_from(KINDS),
        columns=st.sampled_from([2, 1, 4, 22]),
        min_samples=st.sampled_from([3, 1, 2, 6]),
        window=st.sampled_from([None, 1, 25, 90]),
        max_age=st.sampled_from([None, 6]),
        auto=st.sampled_from([False, False, False, True]),
        overhead=st.sampled_from([live_clusters.REBUILD_OVERHEAD, 0, 10**9]),
        worth_threads=st.sampled_from([live_clusters.WORTH_THREADS, 0]),
    )
    def start(self, seed, metric, kind, columns, min_samples, window, max_age, auto, overhead, worth_threads):
        self.rng, self.now = np.random.default_rng(seed), 0
        self.pool = table_for(metric, kind, 200, columns, self.rng)
        exact = metric in ("manhattan", "chebyshev")  # an automatic radius is a distance in the data
        eps = "auto" if auto and exact else telling_eps(self.pool[:70], min_samples, metric, self.rng)
        self.mirror = Mirror(eps=eps, min_samples=min_samples, metric=metric, window=window, max_age=max_age)
        self.patch = pytest.MonkeyPatch()
        self.patch.setattr(live_clusters, "REBUILD_OVERHEAD", overhead)
        self.patch.setattr(live_clusters, "WORTH_THREADS", worth_threads)

    def teardown(self):
        if hasattr(self, "patch"):
            self.patch.undo()

    @rule(count=st.sampled_from([1, 3, 10, 40]), named=st.sampled_from([None, int, str]), weighted=st.booleans())
    def insert(self, count, named, weighted):
        rng, self.now = self.rng, self.now + 1
        ids = named and [named(row) for row in rng.choice(60, count, replace=False)]
        times = (self.now - rng.integers(0, 8, count)).tolist()
        weights = rng.choice([0, 0.1, 0.7, 0.3, 1, 2, 1e9], count) if weighted else None
        self.mirror.insert(self.pool[rng.integers(200, size=count)], ids, times, weights)

    @rule(share=st.sampled_from([0.02, 0.2, 0.5, 1]))
    def delete(self, share):
        self.mirror.delete([row for row in self.mirror.rows if self.rng.random() < share])

    @precondition(lambda self: self.mirror.model.max_age)
    @rule(wait=st.integers(-2, 4))
    def advance(self, wait):
        self.now += wait
        self.mirror.check(self.mirror.model.advance(self.now), self.now)

    @rule()
    def changes(self):
        self.mirror.check_changes()

    @precondition(lambda self: self.mirror.rows)
    @rule()
    def predict(self):
        model, X = self.mirror.model, np.array([value[0] for value in self.mirror.rows.values()])
        cores = X[model.core_of()], model.labels_of()[model.core_of()]
        assert_array_equal(model.predict(self.pool), brute_force_predict(self.pool, *cores, model.eps_, model.metric))

    @rule()
    def reload(self):
        self.mirror.model = pickle.loads(pickle.dumps(self.mirror.model))


TestCalls = Calls.TestCase
TestCalls.settings = settings(max_examples=120, stateful_step_count=40)


@pytest.mark.parametrize("min_samples", [1, 3, 4])
@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_a_long_stream_near_percolation(min_samples, order):
    """Enough rows for branches to split, and a lattice so sparse that clusters keep splitting and merging."""
    rng = np.random.default_rng(min_samples)
    X = rng.integers(0, 26 if order == "shuffled" else [200, 20], (3600, 2)).astype(float)
    X = X if order == "shuffled" else X[np.argsort(X[:, 0], kind="stable")]
    mirror = Mirror(eps=1, min_samples=min_samples, window=600)
    for batch in np.split(X, 120):
        mirror.insert(batch)
        mirror.check_changes()
