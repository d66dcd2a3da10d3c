"""What regrouped clusters inherit from the old ones: ids, weights, and the time of their last sign of life."""

import numpy as np

from ...engine.arrays import Floats, Ints
from ...engine.summaries.moments import measure
from ..lineage import pair_labellings
from .convex import Convex
from .numbering import named
from .state import Batch, Outcome

SLIGHT_GAIN = 0.1  # of a cluster's rows: no more than its tails


def succession(old: Convex, points: Floats, before: Ints, after: Ints, count: int, batch: Batch) -> Outcome:
    """The clusters that `after` marks among `points`, then the old ones that had no row there.

    `before` has each row's position among the old clusters, or any higher number for a new one. The labels
    returned are positions too.
    """
    before = np.where((before < len(old.ids)) & (after >= 0), before, -1)
    is_heir, rows = before >= 0, np.bincount(before + 1, minlength=len(old.ids) + 1)[1:]
    is_kept = np.bincount(after[: len(batch.points)] + 1, minlength=count + 1)[1:] >= batch.min_samples
    is_kept[after[is_heir]] = True
    after = named(after, np.where(is_kept, is_kept.cumsum() - 1, -1))
    ids, events = pair_labellings(before[:0], named(before, old.ids), after, batch.next_id)

    sources, heirs = before[is_heir], after[is_heir]
    weights = np.bincount(heirs, old.weights[sources] / rows[sources], len(ids)).astype(np.float64)
    refreshed = np.where(ids >= batch.next_id, batch.now, -np.inf)
    np.maximum.at(refreshed, heirs, old.refreshed[sources])
    found = measure(points, after, len(ids))._replace(weights=weights)

    # A cluster that was neither merged, split nor much extended keeps its summary, which knows more than these rows do.
    source = np.full(len(ids), -1)
    source[heirs] = sources
    shared = np.bincount(heirs[source[heirs] == sources], minlength=len(ids))
    is_same = (shared == np.bincount(heirs, minlength=len(ids))) & (shared == named(source, rows))
    gained = np.bincount(after[batch.pooled :][~is_heir[batch.pooled :]] + 1, minlength=len(ids) + 1)[1:]
    is_same &= gained <= SLIGHT_GAIN * shared
    found.means[is_same], found.variances[is_same] = old.means[source[is_same]], old.variances[source[is_same]]

    idle = old.where(rows == 0)
    summary = old.with_clusters(
        np.concatenate((ids, idle.ids)), found.followed_by(idle.moments), np.concatenate((refreshed, idle.refreshed))
    )
    return Outcome(summary, after, events, max(batch.next_id, int(ids.max(initial=-1)) + 1))
