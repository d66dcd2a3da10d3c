"""Profiles of plain number columns."""

import numpy as np
import polars as pl

from ebbscan.table.summary import Profile, summarize


def profile_clusters(values: np.ndarray, labels: np.ndarray, names: list[str], is_geo: bool = False) -> list[Profile]:
    return summarize(pl.DataFrame(values, schema=names, orient="row"), labels, names, geo=is_geo)
