"""Collapses equal rows into one site, so that a pile of duplicates costs no more than a row."""

import numpy as np

from ..arrays import Floats, Indices
from ..jit import inline, kernel
from ..machine import bit_pattern, int64, prefetch
from .state import NONE, Records

MIXER = 0x2545F4914F6CDD1D


@inline
def home_of(point: Floats, table: Indices) -> int:
    code = 0
    for value in point:
        code = (code ^ bit_pattern(value + 0.0)) * MIXER  # adding 0 makes -0.0 equal to 0.0
        code ^= code >> 32
    return (code * MIXER >> 24) & len(table) - 1


@inline
def _same(point: Floats, other: Floats) -> bool:
    for axis in range(len(point)):  # noqa: SIM110 (Numba has no generator expressions)
        if point[axis] != other[axis]:
            return False
    return True


@inline
def enrol(points: Floats, table: Indices, rows: Records, sites: Records, row: int) -> int:
    """Add a row to the site of its point, founding it if need be, and return the site."""
    at = home_of(points[row], table)
    while table[at] != NONE and not _same(points[table[at]], points[row]):
        at = at + 1 & len(table) - 1
    if table[at] == NONE:
        table[at], site = row, sites[row]
        site.coarse_weight, site.fine_weight, site.former_cluster = 0.0, 0.0, NONE
        site.slot, site.copies, site.oldest, site.is_stirred = NONE, 0, NONE, False
    site = sites[table[at]]
    if site.oldest == NONE:
        site.oldest = row
    else:
        rows[site.newest].next_copy = row
    site.newest = row
    rows[row].site, rows[row].next_copy, rows[row].is_live = table[at], NONE, True
    return int64(table[at])


@inline
def withdraw(rows: Records, sites: Records, row: int) -> None:
    site = sites[rows[row].site]
    rows[row].is_live = False
    site.copies -= 1
    while site.oldest != NONE and not rows[site.oldest].is_live:
        site.oldest = rows[site.oldest].next_copy


@inline
def reweigh(sites: Records, number: int, weight: float, sign: float, min_samples: float) -> float:
    """Add or take away a row's weight, and return what the site now counts for."""
    site, weight = sites[number], min(weight, min_samples)
    coarse = np.floor(weight * 1024) / 1024
    site.coarse_weight += sign * coarse
    site.fine_weight += sign * (weight - coarse)
    return min(site.coarse_weight + site.fine_weight, min_samples)


@kernel
def collapse(
    points: Floats,
    weights: Floats,
    count: int,
    min_samples: float,
    table: Indices,
    rows: Records,
    sites: Records,
    site_weights: Floats,
) -> None:
    """Enrol the first `count` rows. `site_weights` is by site, and stays negative for a row that founds none."""
    for row in range(count):
        prefetch(table, home_of(points[min(row + 16, count - 1)], table))
        site = enrol(points, table, rows, sites, row)
        sites[site].copies += 1
        site_weights[row] = -1.0
        site_weights[site] = reweigh(sites, site, weights[row], 1.0, min_samples)
