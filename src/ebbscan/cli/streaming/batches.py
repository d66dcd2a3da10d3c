"""Where batches end. That depends on the rows alone, so a resumed run cuts a file just as a clean run does."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from ebbscan.stream.clock import show_time

WITNESSES = 3  # how many later rows show that a time was a slip


@dataclass(frozen=True)
class Limits:
    rows: int
    span: float | None  # how far a batch may move the clock


def earlier_copies(ids: pl.Series) -> np.ndarray:
    """For each row, the position of the last earlier row with its id, or -1."""
    if ids.n_unique() == len(ids):
        return np.full(len(ids), -1)
    position = pl.int_range(pl.len()).shift().over("id")
    earlier = pl.when(pl.col("id").is_not_null()).then(position).fill_null(-1)
    return ids.to_frame("id").select(earlier).to_series().to_numpy()


def end_of_batch(times: np.ndarray, copies: np.ndarray | None, start: int, newest: float, limits: Limits) -> int:
    """A batch stops before a row that moves the clock too far, or that repeats one of its ids.

    Late rows do not move the clock, so unsorted input and bursts still make full batches.

    >>> end_of_batch(np.array([5.0, 1.0, 6.0, 8.0]), None, 0, 5.0, Limits(rows=10, span=2.0))
    3
    """
    last, reach = min(len(times), start + limits.rows), 128
    latest = max(newest, times[start]) + (limits.span or 0.0)
    while True:  # look a short way first, since most batches are far smaller than the limit
        end = min(last, start + reach)
        stops = times[start:end] > latest if limits.span else np.zeros(end - start, bool)
        if copies is not None:
            stops |= copies[start:end] >= start
        first = int(stops.argmax())
        if stops[first] or end == last:
            return start + first if stops[first] else end
        reach *= 8


def check_lone_leap(times: np.ndarray, at: int, newest: float, age: float, *, dated: bool) -> None:
    """Refuse a time that would empty the window, when the rows after it carry on from before it."""
    following = times[at + 1 : at + 1 + WITNESSES]
    if times[at] - age <= newest or len(following) < WITNESSES or following.min() == -math.inf:
        return
    before = newest if newest > -math.inf else following[0]
    if (np.abs(following - before) < age).all() and (following <= times[at] - age).all():
        raise leap_error(at, times[at], newest, dated=dated)


def leap_error(at: int, time: float, newest: float, *, dated: bool) -> ValueError:
    others = f"the newest so far, {show_time(newest, dated=dated)}" if newest > -math.inf else "the rows around it"
    return ValueError(
        f"Row {at + 1:,} has the time {show_time(time, dated=dated)}, so far past {others} that it would empty the "
        "window; correct it if it is a typo, or add --allow-gaps if it is real."
    )
