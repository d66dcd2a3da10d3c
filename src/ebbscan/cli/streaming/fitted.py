"""Turns the result of `cluster` into a state that the other commands can use."""

from pathlib import Path
from typing import Any

import numpy as np

import ebbscan
from ebbscan.cli.features import Features
from ebbscan.cli.options import Reading
from ebbscan.cli.streaming.recipe import Recipe
from ebbscan.cli.streaming.source import Source
from ebbscan.cli.streaming.state import State, sole_writer
from ebbscan.engine.metrics import METRICS


def check_new_state(path: str) -> None:
    """Refuse, before any work is done, to overwrite anything but an earlier result of `cluster`."""
    with sole_writer(path):
        if Path(path).exists() and not State.open(path).is_whole_table:
            raise ValueError(
                f"The state {path!r} holds a stream, which would be lost; delete it or choose another name."
            )


def save_fitted(path: str, model: Any, features: Features, file: str, reading: Reading) -> None:
    """Save a model that was fitted on `features`, with how they were read. Rows get their positions as ids.

    DBSCAN, fitted or not, is saved as the IncrementalDBSCAN of the same rows, so that they can come and go.
    """
    table, points = features.table, features.points
    metric, ids = getattr(model, "metric", "euclidean"), features.rows
    if isinstance(model, ebbscan.DBSCAN | ebbscan.IncrementalDBSCAN) and metric in METRICS:
        eps, window = getattr(model, "eps_", model.eps), getattr(model, "window", None)
        model = ebbscan.IncrementalDBSCAN(eps, model.min_samples, metric, window).fit(points.values, ids=ids)
    recipe = Recipe(points.used, metric, encoder=features.encoder)
    recipe.adopt_marks(table)
    state = State(
        Path(path), model, recipe, rows=len(table), is_whole_table=True, gaps=np.flatnonzero(~points.complete)
    )
    source = Source(file, state, reading)
    if not source.is_pipe:  # so that `stream` adds only the rows appended to it
        for block in source.new_blocks():
            if len(rows := block.table.frame.head(len(table) - source.taken)):
                source.take(rows)
    with sole_writer(path):
        state.save()
