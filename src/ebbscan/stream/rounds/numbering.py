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
    ids, olds = np.full(len(is_kept), next_id), groups[: len(old_ids)]
    np.minimum.at(ids, olds, old_ids)
    is_new, is_lost, merged = ids == next_id, ids[olds] != old_ids, dict[int, list[int]]()
    born = range(next_id, next_id + int(np.count_nonzero(is_new & is_kept)))
    ids[is_new] = -1
    ids[is_new & is_kept] = born
    for heir, lost in sorted(zip(ids[olds[is_lost]].tolist(), old_ids[is_lost].tolist(), strict=True)):
        merged.setdefault(heir, []).append(lost)
    events = [Event("born", cluster) for cluster in born]
    return ids, events + [Event("merged", heir, tuple(lost)) for heir, lost in merged.items()], born.stop


def heirs(events: list[Event], next_id: int) -> Ints:
    """For every id given out, the one that it had become after all these merges."""
    ids = np.arange(next_id)
    for event in reversed(events):
        if event.kind == "merged":
            ids[list(event.others)] = ids[event.cluster]
    return ids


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
