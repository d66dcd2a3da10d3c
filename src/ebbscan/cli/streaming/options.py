"""The options that say what `stream` learns."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

from ebbscan.cli.methods import parse_settings
from ebbscan.cli.options import Count, Radius, Repeated, Space

if TYPE_CHECKING:
    from ebbscan.cli.streaming.settings import Settings

_SECONDS = {"ms": 1e-3, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600}
_SECONDS |= {"hour": 3600, "d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}


def parse_age(option: str, text: str) -> float | timedelta:
    """A plain number, or a duration.

    >>> parse_age("--max-age", "250"), str(parse_age("--max-age", "1h 30min"))
    (250, '1:30:00')
    """
    try:
        if not re.fullmatch(r"(?:[\d.]+ ?[a-zA-Z]+ ?)+", text) or "M" in text:  # M could be months
            age: Any = int(text) if text.isdecimal() else float(text)
        else:
            parts = re.findall(r"([\d.]+) ?([a-z]+)", text.lower())
            age = timedelta(
                seconds=sum(float(n) * (_SECONDS.get(u) or _SECONDS[u.removesuffix("s")]) for n, u in parts)
            )
        if age > 0 * age:
            return age
    except (ValueError, KeyError, OverflowError):
        pass
    raise ValueError(f"{option} takes a positive number, or a duration such as 30s, 15min, 2h or 7d, not {text!r}.")


@Parameter(name="*", group=Group("Model (the state remembers these)", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Model:
    """What is learnt, and for how long.

    Parameters
    ----------
    eps
        Rows at most this far apart are neighbours (metres with --geo). By default auto: chosen from the rows.
    min_samples
        How many neighbours, itself included, make a row the core of a cluster; 5 by default.
    window
        Keep only this many of the latest rows.
    max_age
        Keep only rows younger than this: a duration such as 90s, 15min, 2h or 7d, or a number in the unit of --time.
    time
        The column of dates or numbers that says when each row happened.
    id
        The column that names each row. A row with a live id takes that row's place. By default rows count from 0.
    method
        incremental (exact DBSCAN, the default), oded, einckm, edds, amf-idbscan, idbscan or canopy.
    lifetime
        How long oded or edds remembers: a duration with --time, or a number of batches.
    set
        Any other parameter of the method, as name=value.
    """

    eps: Radius = None
    min_samples: Count = None
    window: Count = None
    max_age: str | None = None
    time: str | None = None
    id: str | None = None
    method: str | None = None
    lifetime: str | None = None
    set: Repeated = ()

    def settings(self, space: Space) -> "Settings":
        from ebbscan.cli.streaming.settings import Settings

        given: dict[str, Any] = {"eps": self.eps, "min_samples": self.min_samples, "window": self.window}
        for name, text in ("max_age", self.max_age), ("lifetime", self.lifetime):
            given[name] = None if text is None else parse_age(f"--{name.replace('_', '-')}", text)
        parameters = parse_settings(self.set)
        for name, value in given.items():
            if value is not None and parameters.setdefault(name, value) != value:
                raise ValueError(f"--{name.replace('_', '-')} and --set both give {name}; drop one.")
        return Settings(self.method, parameters, space.taking_metric(parameters), self.time, self.id)
