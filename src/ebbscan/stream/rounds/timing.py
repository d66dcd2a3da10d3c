"""Reads a lifetime and the times of rows, and never mistakes rounds for time or time for rounds."""

import math
from datetime import datetime
from typing import Any

import numpy as np

from ...engine.arrays import Floats
from ...validation import is_auto
from ..clock import LONGEST_GAP, TimeGapError, as_age, as_times, check_gaps, is_duration, show_time
from .state import Clock

AUTOMATIC_ROUNDS = 10.0


def as_lifetime(lifetime: Any) -> float:
    if is_auto(lifetime):
        return AUTOMATIC_ROUNDS
    return math.inf if _is_endless(lifetime) else as_age("lifetime", lifetime)


def _is_endless(lifetime: Any) -> bool:
    return lifetime is None or (isinstance(lifetime, float) and lifetime == math.inf)


def _unit_of(lifetime: Any, time: Any) -> str:
    if is_duration(lifetime):
        if time is None:
            raise ValueError(f"The lifetime is a duration, {lifetime}, so rows need a time. Pass datetimes as time.")
        return "dates"
    return "rounds" if time is None or is_auto(lifetime) or _is_endless(lifetime) else "numbers"


def advance(clock: Clock, lifetime: Any, time: Any, count: int, *, allow_gaps: bool) -> tuple[Clock, Floats | None]:
    """The clock after `count` more rows, and their times if ages are read from those rather than from rounds."""
    unit = _unit_of(lifetime, time)
    if clock.unit not in ("", unit):
        raise ValueError(
            f"So far the lifetime has been measured in {clock.unit}, and this call would measure it in {unit}. "
            "Give a time in every call or in none, or start anew with fit()."
        )
    if time is None:
        return Clock(unit, clock.newest, clock.dated), None
    first = np.asarray(time).flat[0] if np.size(time) else None
    dated = isinstance(first, datetime | np.datetime64)
    if dated and unit == "numbers":
        raise ValueError(
            f"The times are dates, but lifetime={lifetime!r} is a plain number, which counts rounds or numeric time. "
            "Give a duration such as timedelta(days=7), or leave the times out."
        )
    times = as_times(time, count, dated=dated or unit == "dates")
    newest = float(times.max())
    if clock.newest > -math.inf and dated != clock.dated:
        raise ValueError("Some calls give dates as times and others numbers. Give the same kind in every call.")
    if newest < clock.newest:
        raise ValueError(
            f"Time runs backwards: these rows end at {show_time(newest, dated=dated)}, but the model has reached "
            f"{show_time(clock.newest, dated=dated)}. No rows were added. Send the rows in order of time"
            + (", or leave the times out." if unit == "rounds" else ".")
        )
    if unit == "rounds":
        return Clock(unit, newest, dated), None
    if not allow_gaps:
        _check_gaps(times, clock.newest, as_lifetime(lifetime), dated=dated)
    return Clock(unit, newest, dated), times


def _check_gaps(times: Floats, newest: float, lifetime: float, *, dated: bool) -> None:
    """A window's check, in the terms of a model that has a lifetime."""
    try:
        check_gaps(times, newest, lifetime, dated=dated)
    except TimeGapError as error:
        error.args = (
            f"Row {error.row} has the time {show_time(times[error.row], dated=dated)}, over {LONGEST_GAP:,} lifetimes "
            "past the one before it, so every cluster would expire. No rows were added. Mend it if it is a typo; "
            "if the gap is real, pass allow_gaps=True.",
        )
        raise
