"""Which cluster keeps which id across a change, and the events that tell of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..engine.arrays import Ints

Kind = Literal["born", "split", "merged", "died"]


class Event(NamedTuple):
    """`cluster` was born or died, `others` went into it (merged), or `others` came off it (split)."""

    kind: Kind
    cluster: int
    others: tuple[int, ...] = ()


def pair_clusters(
    overlaps: Iterable[Sequence[int]], seniority: Callable[[int], int], next_id: int
) -> tuple[dict[int, int], list[Event]]:
    """Give ids to the new clusters, pairing them with old ids greedily by most shared rows.

    An overlap is (old id, new cluster, shared rows), with -1 for a side that has none. Ties go to the older id,
    then to the new cluster of lower `seniority`, which also orders the new ids, from `next_id` up.

    >>> pair_clusters([(4, 0, 20), (7, 0, 3), (-1, 1, 0)], int, 9)
    ({0: 4, 1: 9}, [Event(kind='born', cluster=9, others=()), Event(kind='merged', cluster=4, others=(7,))])
    """
    shared: dict[tuple[int, int], int] = defaultdict(int)
    olds, news = set(), set()
    for old, new, rows in overlaps:
        olds.add(old)
        news.add(new)
        if rows and old >= 0 and new >= 0:
            shared[old, new] += rows
    rivals: dict[tuple[int, int], list[int]] = defaultdict(list)
    for (old, new), rows in shared.items():
        rivals[-rows, old].append(new)

    ids: dict[int, int] = {}
    paired, source, destination = {-1}, dict[int, int](), dict[int, list[int]]()
    for (_, old), tied in sorted(rivals.items()):
        destination.setdefault(old, tied)
        for new in tied:
            source.setdefault(new, old)
        free = [new for new in tied if new not in ids]
        if free and old not in paired:
            ids[free[0] if len(free) == 1 else min(free, key=seniority)] = old  # seniority may be costly
            paired.add(old)

    unpaired = [new for new in news if new >= 0 and new not in ids]
    born, died, splits, merges = [], [], defaultdict(list), defaultdict(list)
    for fresh, new in enumerate(sorted(unpaired, key=seniority) if len(unpaired) > 1 else unpaired, next_id):
        ids[new] = fresh
        if new in source:
            splits[source[new]].append(fresh)
        else:
            born.append(Event("born", fresh))
    for old in sorted(olds - paired):
        if old in destination:
            merges[min(ids[new] for new in destination[old])].append(old)
        else:
            died.append(Event("died", old))
    return ids, [*born, *_grouped("split", splits), *_grouped("merged", merges), *died]


def _grouped(kind: Kind, others: dict[int, list[int]]) -> list[Event]:
    return [Event(kind, cluster, tuple(others[cluster])) for cluster in sorted(others)]


def pair_labellings(departed: Ints, carried: Ints, after: Ints, next_id: int) -> tuple[Ints, list[Event]]:
    """The id of each cluster in `after`, which numbers them from 0 by seniority, and the events.

    `departed` has the old ids of the rows that left, and `carried` those of the rows in `after`. -1 is no cluster.
    """
    count = int(after.max(initial=-1)) + 1
    in_both = (carried >= 0) & (after >= 0)
    keys, rows = np.unique(carried[in_both] * count + after[in_both], return_counts=True)
    olds, news = np.divmod(keys, max(count, 1))
    # Most clusters overlap only their own successor, and need no turn in the slower general pairing.
    is_plain = (np.bincount(news)[news] == 1) & (olds.searchsorted(olds, "right") - olds.searchsorted(olds) == 1)
    ids = np.full(count, -1)
    ids[news[is_plain]] = olds[is_plain]
    kept = {-1, *olds.tolist()}
    overlaps = np.column_stack([olds, news, rows])[~is_plain].tolist()
    overlaps += [(old, -1, 0) for old in np.unique(np.append(departed, carried[~in_both])).tolist() if old not in kept]
    overlaps += [(-1, new, 0) for new in np.flatnonzero(ids < 0).tolist()]
    paired, events = pair_clusters(overlaps, int, next_id)
    ids[list(paired)] = list(paired.values())
    return ids, events
