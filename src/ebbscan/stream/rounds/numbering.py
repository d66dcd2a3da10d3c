"""The ids of clusters."""

import numpy as np

from ...engine.arrays import Flags, Ints
from ..lineage import Event
from .state import Stream

_NOISE = np.array([-1])


def inherit_ids(old_ids: Ints, groups: Ints, is_kept: Flags, next_id: int) -> tuple[Ints, list[Event], int]:
    """Give each kept group the oldest id among the old clusters that went into it, or else a new one.

    Returns every group's id (-1 if it is not kept), the events, and the next unused id.
    """
    ids, merged = [-1] * len(is_kept), dict[int, list[int]]()
    for old, group in sorted(zip(old_ids.tolist(), groups.tolist(), strict=False)):
        if ids[group] < 0:
            ids[group] = old
        else:
            merged.setdefault(ids[group], []).append(old)
    born = [group for group, kept in enumerate(is_kept.tolist()) if kept and ids[group] < 0]
    for cluster, group in enumerate(born, next_id):
        ids[group] = cluster
    events = [Event("born", ids[group]) for group in born]
    events += [Event("merged", cluster, tuple(others)) for cluster, others in sorted(merged.items())]
    return np.array(ids, np.int64), events, next_id + len(born)


def named(labels: Ints, ids: Ints) -> Ints:
    """Turn positions among `ids` into ids, leaving -1 as it is."""
    return np.concatenate((ids, _NOISE))[labels]


def renumbered(stream: Stream, labels: Ints, events: list[Event]) -> tuple[Stream, Ints, list[Event]]:
    """Give the ids among `labels` the numbers from 0, and all other ids the numbers after, wherever they appear."""
    is_unused = np.bincount(labels + 1, minlength=stream.next_id + 1)[1:] == 0
    numbers = is_unused.argsort(kind="stable").argsort()

    def translated(event: Event) -> Event:
        return Event(event.kind, int(numbers[event.cluster]), tuple(numbers[list(event.others)].tolist()))

    history = tuple(line._replace(events=tuple(map(translated, line.events))) for line in stream.history)
    summary = stream.summary._replace(ids=numbers[stream.summary.ids])
    return stream._replace(summary=summary, history=history), named(labels, numbers), list(map(translated, events))
