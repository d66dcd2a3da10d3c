import io
import json
import math
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebbscan import DBSCAN, Event, IncrementalDBSCAN, load, save
from ebbscan.checkpoint import load_with_extras, save_with_extras

ROWS = np.random.default_rng(0).integers(0, 8, (120, 2)).astype(float)


@pytest.fixture
def state(tmp_path):
    save(IncrementalDBSCAN(1.0, 3).fit(ROWS[:12]), tmp_path / "state")
    return tmp_path / "state"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def as_member(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def rewrite_manifest(path, change):
    manifest = json.loads(np.load(path)["ebbscan"].tobytes())
    change(manifest)
    member = as_member(np.frombuffer(json.dumps(manifest).encode(), np.uint8))
    rewrite(path, lambda members: members.update({"ebbscan.npy": member}))


def assert_refused(path, message):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        load(path)
    assert path.read_bytes() == before


@settings(max_examples=25, deadline=None, derandomize=True)
@given(stops=st.sets(st.integers(0, 119), max_size=6), step=st.integers(1, 9), named=st.booleans())
def test_saving_at_any_point_changes_nothing(tmp_path_factory, stops, step, named):
    path = tmp_path_factory.mktemp("states") / "state"
    kept, reloaded = (IncrementalDBSCAN(1.0, 3, window=40, max_age=timedelta(seconds=50)) for _ in range(2))
    for start in range(0, len(ROWS), step):
        numbers = np.arange(len(ROWS))[start : start + step]
        if stops & set(numbers.tolist()):
            save(reloaded, path)
            reloaded = load(path)
        options = {"ids": [f"é{n}" for n in numbers] if named else None, "times": numbers.astype("datetime64[s]")}
        expected, found = (model.insert(ROWS[numbers], **options) for model in (kept, reloaded))
        np.testing.assert_equal(found, expected)
    np.testing.assert_equal(reloaded.changes(), kept.changes())


def test_a_format_1_file_opens_and_carries_on():
    model = load(Path(__file__).with_name("format-1.npz"))
    assert (model.ids_.tolist(), model.labels_.tolist()) == (list("abdez"), [0, 0, 1, 1, -1])
    assert model.max_age == timedelta(hours=1)
    update = model.insert([[2.0]], ids=["c"], times=np.datetime64("2026-01-01T00:30"))
    assert update.events == [Event("merged", 0, (1,))]
    assert model.advance(np.datetime64("2026-01-01T01:00")).expired.tolist() == list("abdez")


@pytest.mark.parametrize("options", [{}, {"metric": "minkowski", "p": math.inf}, {"metric": "canberra"}])
def test_a_batch_model_keeps_its_columns_and_predicts(tmp_path, options):
    frame = pd.DataFrame(ROWS, columns=["x", "y"])
    model = DBSCAN(np.float32(0.5), min_samples=np.int64(3), **options).fit(frame)
    save(model, tmp_path / "state")
    loaded = load(tmp_path / "state")
    assert repr(loaded) == repr(model)
    assert loaded.feature_names_in_.tolist() == ["x", "y"]
    np.testing.assert_equal(loaded.predict(frame + 0.1), model.predict(frame + 0.1))


def test_values_keep_their_types(tmp_path):
    extras = {"a": [math.nan, -math.inf, (1, "\ud800")], "b": {1: np.timedelta64(3, "h")}, "c": [DBSCAN(2.0)]}
    save_with_extras(DBSCAN(), extras, tmp_path / "state")
    assert repr(load_with_extras(tmp_path / "state")[1]) == repr(extras)


def test_one_long_id_does_not_swell_the_file(tmp_path):
    save(IncrementalDBSCAN().fit(ROWS, ids=["x" * 100_000, *map(str, range(119))]), tmp_path / "state")
    assert (tmp_path / "state").stat().st_size < 150_000


def test_a_refused_save_leaves_the_old_file(state):
    before = state.read_bytes()
    with pytest.raises(ValueError, match="metric is a function"):
        save(DBSCAN(metric=lambda a, b: 0.0), state)
    with pytest.raises(ValueError, match="own estimators"):
        save([1], state)
    assert state.read_bytes() == before
    assert list(state.parent.iterdir()) == [state]


def test_a_cut_off_file_is_refused(state):
    whole = state.read_bytes()
    for size in range(0, len(whole), 97):
        state.write_bytes(whole[:size])
        assert_refused(state, "cut off or damaged")


def test_a_flipped_byte_is_refused_or_harmless(state):
    whole, refused = state.read_bytes(), 0
    for position in range(0, len(whole), 7):
        state.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            model = load(state)
        except ValueError:
            refused += 1
        else:
            save(model, state)
            assert state.read_bytes() == whole
    assert refused > len(whole) / 7 / 2


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "other.npz", x=[1])
    (tmp_path / "table.csv").write_text("x,y\n1,2\n")
    for path in tmp_path.iterdir():
        assert_refused(path, "not an ebbscan state")


def test_a_newer_format_is_refused(state):
    rewrite_manifest(state, lambda manifest: manifest.update(format=2))
    assert_refused(state, "upgrade ebbscan")


@pytest.mark.parametrize("name", ["read_table", "os.system", "Event"])
def test_a_file_can_make_only_estimators(state, name):
    rewrite_manifest(state, lambda manifest: manifest["model"].update({"class": name}))
    assert_refused(state, "no estimator")


def test_a_file_that_unpacks_to_more_than_its_size_is_refused(state):
    rewrite(state, lambda members: members.update({"0.npy": as_member(np.zeros(10**6))}), zipfile.ZIP_DEFLATED)
    assert_refused(state, "more than its own size")


def test_an_array_that_claims_a_huge_shape_is_refused(state):
    member = as_member(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }")
    rewrite(state, lambda members: members.update({"0.npy": member}))
    assert_refused(state, "not the size it claims")


def test_arrays_that_do_not_fit_together_are_refused(state):
    rewrite(state, lambda members: members.update({"0.npy": as_member(ROWS)}))
    assert_refused(state, "damaged")
