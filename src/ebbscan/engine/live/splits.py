"""Decides whether a component fell apart when it lost a core site.

Nearly always the lost site's core neighbours, the *seeds*, are connected among themselves. If not, each
connected group of them searches outward in turn. Groups that meet go on as one, and a group that runs dry
has split off, so the cost is that of the smaller side.
"""

import numpy as np

from ..arrays import Ints
from ..distance import Radius, near_row
from ..jit import inline, subroutine
from ..lanes import ALL_LANES, LANES, assign, equal
from ..loops import lanes_of
from ..machine import first_lane, int64, scratch
from ..tree import Tree
from ..walk import STACK, members_near_rows, pop, push, push_ancestors, push_members, rows_near_node
from .components import join, leave, new_component, stir, touch
from .sketches import Sketches, scan
from .state import NONE, RESHAPED, Components, Records, Search, Slots


@subroutine
def group_seeds(
    tree: Tree, radius: Radius, cores: Ints, sketches: Sketches, hits: Ints, found: int, search: Search, usage: Records
) -> int:
    """Return the number of seeds if they form several groups, each seed's `groups` record naming its own; else 0."""
    count = 0
    for at in range(found):
        leaf = hits[at, 0]
        for lane in lanes_of(hits[at, 1] & cores[leaf]):
            search.seeds[count], target = leaf * LANES + lane, search.packed[count >> 5]
            # A wide row is read faster from where its values lie together.
            source = sketches.points[tree.members[leaf, lane]] if len(sketches.codes) else tree.blocks[leaf, :, lane]
            for axis in range(len(source)):
                target[axis, count & 31] = source[axis]
            count += 1
    blocks = count + 31 >> 5
    for block in range(blocks):
        search.unreached[block] = (1 << min(LANES, count - block * LANES)) - 1
    done = reached = 0
    for first in range(count):
        if not search.unreached[first >> 5] >> (first & 31) & 1:
            continue
        search.unreached[first >> 5] ^= 1 << (first & 31)
        begin, search.queue[reached], reached = reached, first, reached + 1
        while done < reached < count:
            # Seeds that follow each other lie together, so a scattered choice reaches the rest sooner.
            chosen = done + ((done * 40503 & 65535) * (reached - done) >> 16)
            seed = search.queue[chosen]
            search.queue[chosen], search.queue[done], done = search.queue[done], seed, done + 1
            for block in range(blocks):
                if search.unreached[block]:
                    near = near_row(radius, search.packed[block], search.packed[seed >> 5], seed & 31)
                    for lane in lanes_of(near & search.unreached[block]):
                        search.queue[reached], reached = block * LANES + lane, reached + 1
                    search.unreached[block] &= ~near
        usage[0].work += ((done - begin) * blocks + reached - begin) // 4
        if reached - begin == count:
            return 0
        for at in range(begin, reached):
            search.groups[search.queue[at]].parent = first
    return count


@inline
def _leader(groups: Records, group: int) -> int:
    while groups[group].parent != group:
        groups[group].parent = groups[groups[group].parent].parent
        group = int64(groups[group].parent)
    return group


@inline
def _reach(search: Search, visits: int, group: int, leaf: int, lanes: int) -> int:
    """Add lanes of a leaf to a group, which absorbs any group that has them. Return the number of visits."""
    marks, groups, mine = search.marks[leaf], search.groups, search.groups[group]
    new = lanes & equal(marks, NONE)
    if new:
        visit = search.visits[visits]
        visit.leaf, visit.lanes, visit.group, visit.next = leaf, new, group, NONE
        _enqueue(search, group, visits, visits)
    rest = lanes & ~new
    while rest:
        mark = marks[first_lane(rest)]
        rest &= ~equal(marks, mark)
        met = _leader(groups, int64(mark))
        if met != group:
            groups[met].parent = mine.parent
            if groups[met].head != NONE:
                _enqueue(search, group, int64(groups[met].head), int64(groups[met].tail))
    assign(marks, lanes, group)
    return visits + (new != 0)


@inline
def _enqueue(search: Search, group: int, head: int, tail: int) -> None:
    record = search.groups[group]
    if record.head == NONE:
        record.head = head
    else:
        search.visits[record.tail].next = head
    record.tail = tail


@inline
def _expand(tree: Tree, radius: Radius, cores: Ints, search: Search, visits: int, group: int, usage: Records) -> int:
    """Take a group's next visit: flood its leaf, then reach all the cores near the flooded rows."""
    visit = search.visits[search.groups[group].head]
    search.groups[group].head, leaf = visit.next, int64(visit.leaf)
    block, stack = tree.blocks[leaf], scratch(STACK, np.int64)
    flooded = frontier = visit.lanes & ~search.expanded[leaf]
    dry = cores[leaf] & ~search.expanded[leaf] & ~flooded
    while frontier and dry:
        near = near_row(radius, block, block, first_lane(frontier)) & dry
        frontier, flooded, dry = frontier & frontier - 1 | near, flooded | near, dry ^ near
    if not flooded:
        return visits
    top = push(stack, push_ancestors(stack, tree, leaf, flooded, False), leaf, flooded, ALL_LANES)
    while top:
        top, node, rows, lanes = pop(stack, top)
        usage[0].work += 1
        if node >= len(tree.blocks):
            rows &= rows_near_node(radius, block, tree, node)
            lanes &= members_near_rows(radius, tree, node, tree, leaf, rows)
            top = push_members(stack, top, tree, node, rows, lanes)
            continue
        targets = cores[node] & ~search.expanded[node] & ~equal(search.marks[node], group)
        near = flooded if node == leaf else 0
        if targets and node != leaf:
            for lane in lanes_of(rows & rows_near_node(radius, block, tree, node)):
                near |= targets & near_row(radius, tree.blocks[node], block, lane)
                if near == targets:
                    break
        if near:
            visits = _reach(search, visits, group, node, near)
    search.expanded[leaf] |= flooded
    return visits


@inline
def _expand_by_scan(
    tree: Tree, cores: Ints, sketches: Sketches, search: Search, visits: int, group: int, usage: Records
) -> int:
    """Take a group's next visit, and reach all the cores near its rows."""
    visit = search.visits[search.groups[group].head]
    search.groups[group].head = visit.next
    for lane in lanes_of(visit.lanes):
        found, work = scan(sketches, tree.members, cores, int64(visit.leaf), lane, search.hits)
        usage[0].work += work
        for at in range(found):
            visits = _reach(search, visits, group, search.hits[at, 0], search.hits[at, 1])
    return visits


@subroutine
def search_from_seeds(
    tree: Tree, radius: Radius, cores: Ints, sketches: Sketches, search: Search, seeds: int, usage: Records, budget: int
) -> int:
    """Search until one group is left, or the budget is spent. Return the number of visits."""
    groups, active, count, visits = search.groups, search.queue, 0, int64(0)
    for seed in range(seeds):
        groups[seed].head = groups[seed].component = NONE
        active[count], count = seed, count + (groups[seed].parent == seed)
    for seed in range(seeds):
        slot = int64(search.seeds[seed])
        visits = _reach(search, visits, int64(groups[seed].parent), slot >> 5, 1 << (slot & 31))
    turn = 0
    while count > 1 and usage[0].work <= budget:
        turn = (turn + 1) % count
        group = int64(active[turn])
        if len(sketches.codes):
            visits = _expand_by_scan(tree, cores, sketches, search, visits, group, usage)
        else:
            visits = _expand(tree, radius, cores, search, visits, group, usage)
        kept = 0
        for at in range(count):
            record = groups[active[at]]
            active[kept], kept = active[at], kept + (record.parent == active[at] and record.head != NONE)
        active[0], count = active[0] if kept else group, kept
    return visits


@subroutine
def split_off(
    tree: Tree, slots: Slots, sites: Records, components: Components, search: Search, visits: int, whole: int
) -> None:
    """Give each group but the last one searching a component of its own, and clear the marks."""
    records, staying = components.records, search.queue[0]
    for at in range(visits):
        visit = search.visits[at]
        assign(search.marks[visit.leaf], ALL_LANES, NONE)
        search.expanded[visit.leaf] = 0
        leader = _leader(search.groups, int64(visit.group))
        if leader == staying:
            continue
        group = search.groups[leader]
        if group.component == NONE:
            touch(components, whole, int64(RESHAPED))
            group.component = new_component(components, records[whole].cluster)
        for lane in lanes_of(visit.lanes):
            site = int64(tree.members[visit.leaf, lane])
            leave(components, sites, site, whole)
            join(components, slots, sites, site, int64(group.component))
            stir(components, sites, site)
            records[whole].rows -= sites[site].copies
            records[group.component].rows += sites[site].copies
