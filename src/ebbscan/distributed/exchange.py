"""Delivers parcels from many senders to many receivers."""

from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef

from .graph import Graph
from .steps import Inbox, Outbox

MOST_DIRECT_PARCELS = 1024


class Delivery(NamedTuple):
    inboxes: list[Any]  # for each receiver
    receipts: list[TaskRef]  # small tasks that end as senders hand in their parcels, where that takes long


def exchange_directly(graph: Graph, outboxes: list[TaskRef], receivers: int) -> Delivery:
    """Each receiver's parcels, by a task per pair. It copies least, but suits only few chunks and parts."""
    # The receiver itself depends on the parcels, so that the scheduler weighs its work when it places them.
    return Delivery([[graph.add(dict.get, box, receiver) for box in outboxes] for receiver in range(receivers)], [])


def exchange_by_shuffle(graph: Graph, outboxes: list[TaskRef], receivers: int) -> Delivery:
    """Each receiver's parcels, by Dask's peer-to-peer shuffle, which buffers on disk and has no task per pair.

    The parcels are the cells of an array with a row per sender, which is rechunked into a column per receiver.
    Shuffling a data frame instead would copy each several times, in memory that Dask can neither see nor spill.
    """
    import dask.array as da

    name, senders = graph.new_name("pack"), len(outboxes)
    receipts = [graph.add(len, outbox) for outbox in outboxes]
    tasks = [Task((name, at, 0), _pack, outboxes[at], receivers, receipts[at]) for at in range(senders)]
    packing = {task.key: task for task in tasks}
    rows = da.Array(packing, name, ((1,) * senders, (receivers,)), meta=np.empty((0, 0), object))
    columns = rows.rechunk((senders, 1), method="p2p")
    graph.tasks.update(columns.__dask_graph__())
    return Delivery([Task(None, _unpack, TaskRef(column)) for column in columns.__dask_keys__()[0]], receipts)


class _Cells(np.ndarray):
    """An array of parcels. Dask would take a plain one for 8 bytes a cell, and so never drain its buffers."""


@sizeof.register(_Cells)
def _size_of_cells(cells: _Cells) -> int:
    return cells.nbytes + sum(parcel.rows.nbytes + parcel.values.nbytes for parcel in cells.flat if parcel)


def _pack(outbox: Outbox, receivers: int, _receipt: int) -> _Cells:
    """The receipt is an argument because Dask would otherwise leave it for last, and keep the outbox until then."""
    cells = np.empty((1, receivers), object)
    for receiver, parcel in outbox.items():
        cells[0, receiver] = parcel
    return cells.view(_Cells)


def _unpack(column: np.ndarray) -> Inbox:
    return column.ravel().tolist()
