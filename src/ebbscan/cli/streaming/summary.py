"""What a run of `stream` did, and how the clusters stand after it."""

from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.streaming.answers import sizes_of
from ebbscan.cli.streaming.learners import RoundLearner
from ebbscan.cli.streaming.runner import Run
from ebbscan.table.names import count_of
from ebbscan.table.summary import summarize

_EVENT_KINDS = ("born", "split", "merged", "died")


def summarize_run(run: Run) -> dict[str, Any]:
    state, counts, has_rows = run.state, run.counts, not isinstance(run.learner, RoundLearner)
    used = state.recipe.used if state.recipe else []
    labels = run.learner.labels() if has_rows else np.empty(0, np.int64)
    profiles = _profiles(run, labels)
    return {
        "rows": counts["rows"],
        "rows_with_gaps": counts["gaps"],
        "late_rows": counts["late"],
        "moved_rows": counts["moved"],
        "rows_before": run.source.known,
        "total_rows": state.rows,
        "live_rows": len(labels) if has_rows else None,
        "clusters": run.learner.cluster_count(),
        "noise": int(np.count_nonzero(labels < 0)) if has_rows else counts["noise"],
        "final_outliers": counts["outliers"],
        "events": {kind: counts[kind] for kind in _EVENT_KINDS},
        "time": state.clock,
        "method": type(state.model).__name__,
        "eps": None if run.learner.is_new else getattr(state.model, "eps_", None),
        "min_samples": getattr(state.model, "min_samples", None),
        "metric": getattr(state.model, "metric", "euclidean"),
        "columns": run.intake.columns,
        "used": used,
        **({"encoding": state.recipe.encoder.notes_} if state.recipe and state.recipe.encoder else {}),
        "notes": _notes(run, has_rows=has_rows, clusters=len(profiles) if len(labels) else None),
        "output": run.outputs.rows.target if run.outputs.rows else None,
        "state": str(state.path),
        "profiles": profiles,
        **(run.outputs.highlights.describe() if run.outputs.highlights else {"arrivals": [], "unusual": []}),
    }


def _notes(run: Run, *, has_rows: bool, clusters: int | None) -> list[str]:
    notes, counts = list(run.notes), run.counts
    if counts["late"]:
        fate = "too late for the time window and got -1" if has_rows else "over a lifetime late and counted as new"
        notes.append(f"{count_of(counts['late'], 'row')} came {fate}; sort the input by time.")
    if counts["moved"]:
        notes.append(f"{count_of(counts['moved'], 'row')} took the place of a live row with the same id.")
    if counts["outliers"]:
        where = (
            f"{run.outputs.final_outliers.target} has their ids"
            if run.outputs.final_outliers
            else "--final-outliers lists them"
        )
        notes.append(f"{count_of(counts['outliers'], 'row')} left the pool without joining a cluster; {where}.")
    if clusters in (0, 1) and hasattr(run.state.model, "eps") and not run.learner.chooses_parameters:
        finding, remedy = (
            ("there is only one cluster", "smaller") if clusters else ("every live row is noise", "larger")
        )
        notes.append(f"At this eps {finding}; if that is a surprise, try a {remedy} --eps with a new state.")
    return notes


def _profiles(run: Run, labels: np.ndarray) -> list[Any]:
    recipe, values = run.state.recipe, run.learner.live_rows()
    if recipe is None or values is None or recipe.encoder is not None:  # encoded centres would mean nothing
        return sizes_of(labels)
    frame = pl.DataFrame(values, schema=recipe.used, orient="row")
    profiles = summarize(frame, labels, recipe.used, geo=recipe.metric == "geo")
    # A position among the live rows would be mistaken for a row of the file.
    return [{name: value for name, value in profile.items() if name != "representative"} for profile in profiles]
