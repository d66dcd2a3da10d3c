"""The arrays of a live index.

Rows are numbered in order of arrival. Equal rows share a *site*, which has the number of the first of them and
takes one *slot* (leaf * LANES + lane) in the tree. Connected core sites form a *component*.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Ints
from ..distance import Radius
from ..jit import inline
from ..machine import int64
from ..tree import Tree
from .sketches import Sketches

Records = NDArray[Any]
NONE = -1
COUNT_CEILING = 32  # times min_samples, so that sums of weights stay exact


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


ROW = _record(site="i4", next_copy="i4", is_live="?")
SITE = _record(
    coarse_weight="f8",  # in two parts, each of which adds and subtracts exactly
    fine_weight="f8",
    former_cluster="i8",  # if it ceased to be core in the step under way
    slot="i4",
    copies="i4",  # not counting those that arrived in the step under way
    oldest="i4",
    newest="i4",
    before="i4",  # a ring of the component's sites
    after="i4",
    is_stirred="?",  # its label, or a border row's beside it, may have changed since the last look
)
COMPONENT = _record(
    cluster="i8",  # the lasting id; during a step, the id that its rows had before
    rows="i4",  # during a step, only those that were core before it
    sites="i4",
    head="i4",
    merged_into="i4",
    change="i4",
)
UNTOUCHED, SHRUNK, RESHAPED = range(3)
USAGE = _record(leaves="i8", branches="i8", components="i8", work="i8", most_stirred="i8")
GROUP = _record(parent="i4", head="i4", tail="i4", component="i4")
VISIT = _record(lanes="i8", leaf="i4", group="i4", next="i4")


class Slots(NamedTuple):
    """By leaf and lane."""

    cores: Ints  # masks; all lanes for a branch
    plain: Ints  # masks of the lanes whose weight is 1, which saves reading the weights
    counts: Floats  # the weight within reach: exact below min_samples, otherwise a lower bound
    weights: Floats  # at most min_samples, so a large pile grows and shrinks unnoticed
    tags: Indices  # the component


class Components(NamedTuple):
    records: Records
    touched: Indices  # a list
    free: Indices  # a list
    stirred: Indices  # a list of sites; once it has `most_stirred`, all count as stirred
    usage: Records


class Search(NamedTuple):
    """The workspace for deciding whether a component has split."""

    hits: Ints  # a neighbourhood found by sketches
    seeds: Indices  # slots
    packed: Floats  # the seeds' points, as blocks
    unreached: Ints  # by block
    queue: Indices
    groups: Records
    visits: Records
    marks: Indices  # by leaf and lane: the group that reached it
    expanded: Ints  # by leaf


class Survey(NamedTuple):
    """The neighbourhoods of a step's rows, as far as there is room."""

    hits: Ints  # leaf << LANES | lanes
    spans: Ints  # by item: where its hits start and stop; empty if they were not kept


class Live(NamedTuple):
    tree: Tree
    radius: Radius
    min_samples: float
    points: Floats  # by row
    weights: Floats  # by row
    rows: Records
    sites: Records
    table: Indices  # sites, hashed by their points
    slots: Slots
    sketches: Sketches
    components: Components
    search: Search
    hits: Ints  # the last neighbourhood, as (leaf, lanes)
    survey: Survey
    pending: Indices  # a list of sites that may have become core
    pending_items: Indices  # beside it: the item of each in the survey, or NONE
    lost: Indices  # a list of sites that are core no more
    doubtful: Indices  # a list of slots whose lower bound has run out


@inline
def slot_of(sites: Records, site: int) -> tuple[int, int]:
    """A site's leaf and lane."""
    slot = int64(sites[site].slot)
    return slot >> 5, slot & 31
