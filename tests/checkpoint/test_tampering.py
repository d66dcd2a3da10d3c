"""States whose checksums are right but whose contents are not: each must be refused or work."""

import warnings
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from tampering import corrupt, tamper

import ebbscan
from ebbscan.checkpoint.archive import read_archive, write_archive

ROWS = np.random.default_rng(0).normal(size=(90, 2)) * 0.3 + np.arange(90)[:, None] % 3 * 4
ESTIMATORS = [name for name in ebbscan.__all__ if hasattr(getattr(ebbscan, name), "_restore")]


def rows_for(name):
    return pl.DataFrame({"x": ROWS[:, 0], "kind": list("abc") * 30}) if name == "TableEncoder" else ROWS


def load_and_use(path, rows):
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        model = ebbscan.load(path)
        for method in "predict", "transform", "partial_fit":
            with suppress(ValueError):
                getattr(model, method, len)(rows)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_altered_state_is_refused_or_works(tmp_path, name):
    path, random = tmp_path / "state", np.random.default_rng(0)
    ebbscan.save(getattr(ebbscan, name)().fit(rows_for(name)), path)
    manifest, arrays = read_archive(path)
    for _ in range(40):
        print(tamper(manifest, arrays, path, random))
        load_and_use(path, rows_for(name))


def test_damaged_bytes_are_refused_or_change_nothing(tmp_path):
    path, random = tmp_path / "state", np.random.default_rng(0)
    ebbscan.save(ebbscan.IncrementalDBSCAN().fit(ROWS), path)
    whole = path.read_bytes()
    for _ in range(300):
        change = corrupt(whole, path, random)
        try:
            ebbscan.save(ebbscan.load(path), path)
        except ValueError:
            continue
        assert path.read_bytes() == whole, change


def test_an_empty_array_cannot_claim_endless_rows(tmp_path):
    manifest = {"model": {"class": "DBSCAN", "parameters": {"objects": {"array": 0}}}}
    write_archive(tmp_path / "state", manifest, [np.empty((10**7, 0))])
    with pytest.raises(ValueError, match="claims many rows"):
        ebbscan.load(tmp_path / "state")
