"""Float32 copies of the rows, centred and in units of the radius, with a bound on their rounding error."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Singles
from ..crew import Crew
from ..distance import EUCLIDEAN
from ..jit import kernel
from ..lanes import sum_of_squares
from ..loops import claimed
from .sieve import Sieve, empty_sieve, round_row

WIDE_COLUMNS = 20
CENTRE_SAMPLE = 63
LARGEST = 1e15  # clipping keeps float32 squares finite, and only ever brings rows closer


class Centre(NamedTuple):
    point: Floats
    spread: float  # a typical row's squared distance from it


class Screen(NamedTuple):
    """Half the squared distance of rows i and j is `halves[i] + halves[j] - singles[i] @ singles[j]`.

    In float32 that is wrong by less than `slack * (halves[i] + halves[j])`.
    """

    points: Floats
    singles: Singles
    halves: Singles
    limit: float  # the squared radius, in the units of `points`
    slack: float
    sieve: Sieve


def is_wide(points: Floats, norm: int) -> bool:
    return points.shape[1] > WIDE_COLUMNS and norm == EUCLIDEAN


def centre_of(points: Floats) -> Centre:
    """A median, since a few far rows would drag a mean away and with it the precision of all the others."""
    sample = points[:: len(points) // CENTRE_SAMPLE + 1]
    point = np.sort(sample, axis=0)[len(sample) // 2].copy()
    with np.errstate(over="ignore"):
        spread = float(np.sort(((sample - point) ** 2).sum(axis=1))[len(sample) // 2])
    return Centre(point, min(max(spread or 1.0, 1e-280), 1e280))


def build_screen(points: Floats, centre: Centre, limit: float, crew: Crew) -> Screen:
    """Rows that are to be compared need the same `centre` and `limit`."""
    singles, halves = np.empty(points.shape, np.float32), np.empty(len(points), np.float32)
    scale = 1 / math.sqrt(max(limit, 1e-300))
    sieve = empty_sieve(len(points), points.shape[1], math.sqrt(centre.spread) * scale)
    screen = Screen(points, singles, halves, limit, (points.shape[1] + 16) * 2.0**-23, sieve)
    crew.run("Centring", _convert, len(points), screen, centre.point, scale)
    return screen


@kernel
def _convert(ticket: Ints, screen: Screen, centre: Floats, scale: float) -> None:
    for row in claimed(ticket):
        point, single = screen.points[row], screen.singles[row]
        for axis in range(len(point)):
            value = (point[axis] - centre[axis]) * scale
            value = value if value < LARGEST else LARGEST
            single[axis] = value if value > -LARGEST else -LARGEST
        screen.halves[row] = sum_of_squares(single) / 2
        round_row(screen.sieve, row, single)
