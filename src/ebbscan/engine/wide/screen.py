"""Float32 copies of the rows, centred and in units of the radius, with a bound on their rounding error."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Singles
from ..crew import Crew
from ..distance import EUCLIDEAN
from ..jit import kernel
from ..loops import claimed

WIDE_COLUMNS = 20
CENTRE_SAMPLE = 63
LARGEST = 1e15  # clipping keeps float32 squares finite, and only ever brings rows closer


class Screen(NamedTuple):
    """Half the squared distance of rows i and j is `halves[i] + halves[j] - singles[i] @ singles[j]`.

    In float32 that is wrong by less than `slack * (halves[i] + halves[j])`.
    """

    points: Floats
    singles: Singles
    halves: Singles
    limit: float  # the squared radius, in the units of `points`
    slack: float


def is_wide(points: Floats, norm: int) -> bool:
    return points.shape[1] > WIDE_COLUMNS and norm == EUCLIDEAN


def centre_of(points: Floats) -> Floats:
    """A median, since a few far rows would drag a mean away and with it the precision of all the others."""
    sample = np.sort(points[:: len(points) // CENTRE_SAMPLE + 1], axis=0)
    return sample[len(sample) // 2].copy()


def build_screen(points: Floats, centre: Floats, limit: float, crew: Crew) -> Screen:
    singles, halves = np.empty(points.shape, np.float32), np.empty(len(points), np.float32)
    screen = Screen(points, singles, halves, limit, (points.shape[1] + 16) * 2.0**-23)
    crew.run("Centring", _convert, len(points), screen, centre, 1 / math.sqrt(max(limit, 1e-300)))
    return screen


@kernel
def _convert(ticket: Ints, screen: Screen, centre: Floats, scale: float) -> None:
    for row in claimed(ticket):
        point, single, squares = screen.points[row], screen.singles[row], 0.0
        for axis in range(len(point)):
            value = (point[axis] - centre[axis]) * scale
            value = value if value < LARGEST else LARGEST
            single[axis] = value if value > -LARGEST else -LARGEST
        for axis in range(len(point)):
            squares += np.float64(single[axis]) * single[axis]
        screen.halves[row] = squares / 2
