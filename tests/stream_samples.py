"""Seeded input for the stream commands."""

import numpy as np
import polars as pl

PAIRS = "name,x,y\na,0,0\nb,1,0\nc,100,0\nd,101,0\ne,900,0\n"


def drifting_table(rows: int) -> pl.DataFrame:
    """One row a second from three clusters that cross and part."""
    rng, step = np.random.default_rng(0), np.arange(rows)
    group = rng.integers(0, 3, rows)
    x, y = rng.normal(0, 0.3, (2, rows)) + np.array([4 * (group - 1) * np.cos(step / 400), 0.3 * group])
    at = pl.Series(np.datetime64("2026-01-01", "ms") + 1000 * step).dt.to_string("%F %T")
    return pl.DataFrame({"name": np.char.add("r", step.astype(str)), "at": at, "x": x.round(4), "y": y.round(4)})


def grouping(labels) -> list[int]:
    """Labels numbered by first appearance."""
    numbers = {-1: -1}
    return [numbers.setdefault(int(label), len(numbers) - 1) for label in labels]
