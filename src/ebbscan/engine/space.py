"""Turns a metric and `eps` into points and a radius under one of three norms."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Ints, frozen
from .crew import Crew
from .distance import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Radius
from .jit import kernel
from .loops import claimed
from .metrics import EARTH_RADIUS, METRICS, check_choice

MAX_ROWS = 2**31 - 1
_NORMS = {"manhattan": MANHATTAN, "chebyshev": CHEBYSHEV}
_RADIANS_PER_UNIT = {"haversine": 1.0, "geo": math.pi / 180}
_RADIANS_PER_EPS = {"haversine": 1.0, "geo": 1 / EARTH_RADIUS}
# Unit vectors are rounded, and a pair that lies exactly at eps must stay a pair.
_UNIT_ROUNDING = 1 + 2**-48


class Space:
    """Cosine, haversine and geo are Euclidean on unit vectors, with a converted radius."""

    def __init__(self, metric: str, eps: float = 0.5) -> None:
        check_choice("metric", metric, METRICS)
        self.metric, self.eps, self.scale = metric, float(eps), 1.0
        if metric == "cosine":
            limit = 2 * min(self.eps, 3.0) * _UNIT_ROUNDING
        elif metric in _RADIANS_PER_EPS:
            angle = self.eps * _RADIANS_PER_EPS[metric]
            limit = (2 * math.sin(angle / 2)) ** 2 * _UNIT_ROUNDING if angle < math.pi else 5.0
        elif metric == "euclidean":
            if not 1e-120 < self.eps < 1e120:  # its square would leave the floats; a power of two scales exactly
                self.scale = 2.0 ** (-700 if self.eps > 1 else 700)
            limit = (self.eps * self.scale) * (self.eps * self.scale)
        else:
            limit = self.eps
        self.radius = Radius(limit, _NORMS.get(metric, EUCLIDEAN))

    def distance_of(self, reduced: Floats) -> Floats:
        """Reduced distances between embedded points, in the units of `eps`."""
        if self.metric == "cosine":
            return np.where(reduced > 5, 1.0, reduced / 2)  # only a row of zeros lies off the sphere
        if self.metric in _RADIANS_PER_EPS:
            return 2 * np.arcsin(np.minimum(np.sqrt(reduced) / 2, 1)) / _RADIANS_PER_EPS[self.metric]
        return np.sqrt(reduced) / self.scale if self.metric == "euclidean" else reduced

    def embed(self, rows: NDArray[Any], crew: Crew, first_serial: int = 0) -> Floats:
        """Check `rows` and give their points. Rows that are compared must not share a serial number."""
        points = frozen(rows)
        check_finite(points)
        if self.metric == "cosine":
            units = np.empty(points.shape)
            crew.run("Normalising", _normalise, len(points), points, units, self.eps >= 1, first_serial)
        elif self.metric in _RADIANS_PER_UNIT:
            self._check_coordinates(points)
            units = np.empty((len(points), 3))
            crew.run("Projecting", _onto_sphere, len(points), points, _RADIANS_PER_UNIT[self.metric], units)
        elif self.scale > 1 and np.abs(points).max(initial=0) > 1e300 / self.scale:
            raise ValueError(f"eps={self.eps} is too small beside values as large as these. Rescale the columns.")
        else:
            return points if self.scale == 1 else frozen(points * self.scale)
        return frozen(units)

    def _check_coordinates(self, points: Floats) -> None:
        unit = "degrees" if self.metric == "geo" else "radians"
        if points.shape[1] != 2:
            raise ValueError(
                f"The {self.metric} metric needs two columns, latitude then longitude in {unit}, "
                f"but there are {points.shape[1]}."
            )
        quarter_turn = math.pi / 2 / _RADIANS_PER_UNIT[self.metric]
        for name, column, bound in (
            ("latitude", points[:, 0], quarter_turn),
            ("longitude", points[:, 1], 4 * quarter_turn),
        ):
            reach = bound * (1 + 1e-7)  # a pole in float32 radians lies just past the bound
            if len(column) and (column.max() > reach or column.min() < -reach):
                row = int(np.argmax(np.abs(column) > reach))
                remedy = "Put latitude first and longitude second" + (
                    ", in degrees." if self.metric == "geo" else ', and use metric="geo" for degrees.'
                )
                raise ValueError(f"Row {row} has {name} {column[row]:g}, outside ±{bound:.4g} {unit}. {remedy}")


def check_finite(points: Floats) -> None:
    if points.ndim != 2 or points.shape[1] == 0:
        raise ValueError(f"Expected a table of rows and at least one column, but the shape is {points.shape}.")
    if len(points) > MAX_ROWS:
        raise ValueError(f"There are {len(points):,} rows, and one machine can take {MAX_ROWS:,}. Split the table.")
    if np.count_nonzero(np.isfinite(points)) < points.size:
        row, column = np.argwhere(~np.isfinite(points))[0]
        value = "NaN" if np.isnan(points[row, column]) else "infinity"
        raise ValueError(
            f"Row {row} has {value} in column {column}, so its distance to other rows is undefined. "
            "Drop that row or fill the value."
        )


@kernel
def _normalise(ticket: Ints, points: Floats, units: Floats, zero_is_near_all: bool, first_serial: int) -> None:
    for row in claimed(ticket):
        point, unit, largest = points[row], units[row], 0.0
        for value in point:
            largest = abs(value) if abs(value) > largest else largest
        squares = 0.0
        for axis in range(len(point)):  # dividing by the largest value first keeps the squares finite
            unit[axis] = point[axis] / largest if largest else 0.0
        for value in unit:
            squares += value * value
        shrink = 1 / math.sqrt(squares) if largest else 0.0
        for axis in range(len(point)):
            unit[axis] *= shrink
        if not largest and not zero_is_near_all:
            # As in scikit-learn, a row of zeros is at distance 1 from every other. Give it a remote place of its own.
            unit[0] = 8.0 * (first_serial + row) + 4


@kernel
def _onto_sphere(ticket: Ints, points: Floats, radians_per_unit: float, units: Floats) -> None:
    for row in claimed(ticket):
        latitude, longitude = points[row, 0] * radians_per_unit, points[row, 1] * radians_per_unit
        ring = math.cos(latitude)
        units[row, 0] = math.sin(latitude)
        units[row, 1] = ring * math.sin(longitude)
        units[row, 2] = ring * math.cos(longitude)
