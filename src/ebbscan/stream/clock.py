"""Times and ages as plain floats: numbers as they are, dates and durations in microseconds."""

import math
from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np

from ..engine.arrays import Floats

LONGEST_GAP = 1000  # times max_age
_MICROSECOND = np.timedelta64(1, "us")


def is_duration(age: object) -> bool:
    return isinstance(age, timedelta | np.timedelta64)


def as_age(name: str, age: Any) -> float:
    if is_duration(age):
        value = float(np.timedelta64(age) / _MICROSECOND)
    else:
        value = float(age) if isinstance(age, Real) and not isinstance(age, bool) else math.nan
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive number or timedelta, not {age!r}.")
    return value


def as_times(times: Any, count: int, *, dated: bool) -> Floats:
    """One time for each of `count` rows; a single one serves all. A date with no zone is taken as UTC."""
    values = np.asarray(times)
    if values.dtype == object and all(isinstance(time, datetime) for time in values.flat):
        values = np.array([_as_utc(time) for time in values.flat], "datetime64[us]").reshape(values.shape)
    if values.size and values.dtype.kind not in ("M" if dated else "iuf"):
        wanted = "datetimes, since the age is a timedelta" if dated else "numbers, since the age is a number"
        raise ValueError(f"The times must be {wanted}, but the first is {values.flat[0]!r}.")
    if values.shape not in ((), (count,)):
        raise ValueError(f"Give one time for each of the {count} rows; the shape of the times is {values.shape}.")
    if dated:
        values = (values.astype("datetime64[us]") - np.datetime64(0, "us")) / _MICROSECOND
    floats = np.full(count, values, np.float64)
    if not np.isfinite(floats).all():
        raise ValueError(f"Row {np.argmin(np.isfinite(floats))} has a missing or infinite time. Drop it or fill it.")
    return floats


def _as_utc(time: datetime) -> datetime | None:
    if time != time:  # pandas' NaT
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def show_time(time: float, *, dated: bool) -> str:
    return str(np.datetime64(int(time), "us")).removesuffix(".000000") if dated else f"{time:.15g}"


class TimeGapError(ValueError):
    """A time so far ahead that it is likely a typo. `row` is its position in the batch."""

    row: int


def check_gaps(times: Floats, newest: float, max_age: float, *, dated: bool) -> None:
    """Refuse a time that leaps far ahead of all others, since it would empty the window for good."""
    start = newest if newest > -math.inf else float(np.sort(times)[(len(times) - 1) // 2])
    if times.max() - start <= LONGEST_GAP * max_age:
        return
    ahead = np.append(start, np.sort(times[times > start]))
    for leap in np.flatnonzero(np.diff(ahead) > LONGEST_GAP * max_age)[:1]:
        before, after = (show_time(time, dated=dated) for time in ahead[leap : leap + 2])
        row = int(np.argmax(times == ahead[leap + 1]))
        error = TimeGapError(
            f"Row {row} has the time {after}, over {LONGEST_GAP:,} times max_age past the newest, {before}. No rows "
            "were added. Mend it if it is a typo; if the gap is real, call advance() first or pass allow_gaps=True."
        )
        error.row = row
        raise error
