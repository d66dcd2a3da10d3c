"""What the workers do, in order. Every step gives the same result if a lost worker makes it run again."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.arrays import Floats, Indices, Ints
from ..engine.crew import Crew
from ..engine.dbscan import cluster
from ..engine.parts.routes import NOBODY, find_leaders, route
from ..engine.parts.seams import mark_fragments, number_fragments, place_owned
from ..engine.space import Space
from .plan import Plan, Sample

Rows = NDArray[Any]
NO_LEADERS = np.empty(0, np.int32)
ROWS_PER_SAMPLED_ROW = 4096  # at most, so that the sample keeps up with the number of parts


class Parcel(NamedTuple):
    """Rows on their way from a chunk to a part, or their fragments on the way back."""

    sender: int
    rows: Indices  # within the chunk; `~row` for a copy in a halo
    values: Rows


Outbox = dict[int, Parcel]  # by receiver
Inbox = list[Parcel | None]  # None from a sender that had nothing for this receiver


class Fragments(NamedTuple):
    """What a part knows of each of its fragments."""

    first_rows: Ints  # in the table, of its first core
    sizes: Ints  # counting the rows that the part owns


class Findings(NamedTuple):
    """What a chunk adds to that."""

    seams: Indices  # the distinct pairs of fragments that share a core row
    piles: Indices  # the fragments of rows that stayed behind
    pile_sizes: Ints


def survey(rows: Rows, chunk: int, space: Space, cells_wanted: int) -> Sample:
    """Check a chunk and draw a sample of its points."""
    try:
        points = _embed(rows, space)
    except ValueError as error:
        raise ValueError(f"In chunk {chunk}, counting from its first row: {error}") from None
    wanted = max(cells_wanted // points.shape[1], len(points) // ROWS_PER_SAMPLED_ROW, 16)
    chosen = np.random.default_rng(chunk).choice(len(points), min(wanted, len(points)), replace=False)
    return Sample(points.take(chosen, axis=0), len(points))


def thin_piles(rows: Rows, plan: Plan) -> Indices:
    return find_leaders(_embed(rows, plan.space), plan.piles, plan.min_samples)


def send_rows(rows: Rows, chunk: int, leaders: Indices | None, plan: Plan) -> Outbox:
    # A chunk that Dask has spilled or sent may be unaligned, and `take` would then copy all of it for every part.
    rows = np.require(rows, requirements=("C", "A"))
    routes = route(_embed(rows, plan.space), plan.cuts, NO_LEADERS if leaders is None else leaders)
    return {
        part: Parcel(chunk, entries.copy(), rows.take(_row_of(entries), axis=0, mode="clip"))
        for part, entries in enumerate(routes)
        if len(entries)
    }


def cluster_part(inbox: Inbox, part: int, plan: Plan) -> tuple[Outbox, Fragments]:
    """The replies to the chunks, and the part's fragments.

    A halo row may lack neighbours here, but one that is core here is core in the whole table.
    """
    parcels = sorted(filter(None, inbox), key=lambda parcel: parcel.sender)  # the rows then have the table's order
    if not parcels:
        return {}, Fragments(np.empty(0, np.int64), np.empty(0, np.int64))
    entries = np.concatenate([parcel.rows for parcel in parcels])
    rows = np.concatenate([parcel.values for parcel in parcels])
    clustering = cluster(rows, plan.space.eps, plan.min_samples, plan.space.metric, border="nearest", threads=1)
    marks, firsts = mark_fragments(entries, *clustering)
    senders, ends = np.array([parcel.sender for parcel in parcels]), np.cumsum([len(parcel.rows) for parcel in parcels])
    replies = {
        parcel.sender: Parcel(part, parcel.rows.copy(), share.copy())
        for parcel, share in zip(parcels, np.split(marks, ends[:-1]), strict=True)
    }
    first_rows = plan.starts[senders[np.searchsorted(ends, firsts, "right")]] + _row_of(entries[firsts])
    sizes = np.bincount(np.where(entries >= 0, marks + 1, 0), minlength=len(firsts) + 1)[1:]
    return replies, Fragments(first_rows, sizes)


def count_fragments(fragments: Fragments) -> int:
    return len(fragments.sizes)


def first_fragments(counts: list[int]) -> Ints:
    """The number, among all fragments, of each part's first."""
    return np.cumsum([0, *counts])


def collect(inbox: Inbox, size: int, leaders: Indices | None, bases: Ints) -> tuple[Indices, Findings]:
    """Each row's fragment, and what the chunk learns by seeing the verdicts of all parts."""
    fragments, seams = np.full(size, -1, np.int32), [np.empty(0, np.int64)]
    # Arrays that crossed the network may be read-only, which would compile the kernel a second time.
    for part, entries, marks in filter(None, inbox):
        place_owned(_read_only(entries), _read_only(marks), bases[part], fragments)
    for part, entries, marks in filter(None, inbox):
        shared = np.flatnonzero((entries < 0) & (marks >= 0))
        seams.append((marks[shared].astype(np.int64) + bases[part]) << 32 | fragments[~entries[shared]])
    followers = np.empty(0, np.intp)
    if leaders is not None:
        followers = np.flatnonzero(leaders != NOBODY)
        fragments[followers] = fragments[leaders[followers]]
    pairs = np.unique(np.concatenate(seams)).view(np.int32).reshape(-1, 2)
    return fragments, Findings(pairs, *np.unique(fragments[followers], return_counts=True))


def number_clusters(parts: list[Fragments], chunks: list[Findings]) -> Ints:
    first_rows = np.concatenate([part.first_rows for part in parts])
    return number_fragments(first_rows, np.concatenate([chunk.seams for chunk in chunks]))


def size_clusters(parts: list[Fragments], chunks: list[Findings], clusters: Ints) -> Ints:
    sizes = np.zeros(clusters.max() + 2, np.int64)  # the last is for noise
    np.add.at(sizes, clusters[:-1], np.concatenate([part.sizes for part in parts]))
    for chunk in chunks:
        np.add.at(sizes, clusters[chunk.piles], chunk.pile_sizes)
    return sizes[:-1]


def label_rows(collected: tuple[Indices, Findings], clusters: Ints) -> Ints:
    return clusters[collected[0]]  # `take` would copy an unaligned table for every chunk


def _embed(rows: Rows, space: Space) -> Floats:
    with Crew(0) as crew:  # Dask has given this task one thread
        return space.embed(rows, crew)


def _row_of(entries: Indices) -> Indices:
    return entries ^ (entries >> 31)


def _read_only(array: Indices) -> Indices:
    view = np.require(array, requirements="A").view()
    view.setflags(write=False)
    return view
