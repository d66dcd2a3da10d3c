"""The radius with which EDDS and ODED run DBSCAN on a batch."""

from typing import Any

from ...engine.arrays import Floats
from ...engine.metrics import check_density
from ...engine.radius import ANY_RADIUS, knee_eps
from ...validation import is_auto


def check_eps(eps: Any) -> None:
    if not is_auto(eps):
        check_density(eps, 1)


def radius_for(eps: Any, chosen: float, points: Floats, min_samples: int) -> float:
    """`eps` if it is a number; else the radius already `chosen`, or if that is 0 the knee of these rows.

    A radius that came from identical rows says nothing about the units, so it is not held.
    """
    if not is_auto(eps):
        return float(eps)
    return knee_eps(points, min_samples) if chosen in (0, ANY_RADIUS) else chosen


def radius_in_use(eps: Any, chosen: float) -> float:
    if not chosen and is_auto(eps):
        raise AttributeError("eps_ is chosen in the first round, and none has run yet.")
    return chosen or float(eps)
