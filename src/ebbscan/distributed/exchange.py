"""Delivers parcels from many senders to many receivers."""

import pickle
from typing import Any

import dask
from dask.task_spec import TaskRef

from .graph import Graph
from .steps import Outbox, Parcel

MOST_DIRECT_PARCELS = 1024


def exchange_directly(graph: Graph, outboxes: list[TaskRef], receivers: int) -> list[Any]:
    """Each receiver's parcels, by a task per pair. It copies least, but suits only few chunks and parts."""
    # The receiver itself depends on the parcels, so that the scheduler weighs its work when it places them.
    return [[graph.add(dict.get, outbox, receiver) for outbox in outboxes] for receiver in range(receivers)]


def exchange_by_shuffle(graph: Graph, outboxes: list[TaskRef], receivers: int) -> list[Any]:
    """Each receiver's parcels, by Dask's peer-to-peer shuffle, which buffers on disk and has no task per pair."""
    import dask.dataframe as dd

    keys = [graph.add(_pack, outbox).key for outbox in outboxes]
    # The frame is shown only the packing tasks; what they depend on is in `graph` already.
    packing = {key: graph.tasks[key] for key in keys}
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_graph(packing, _pack({}), (None,) * (len(keys) + 1), keys, "parcels")
        shuffled = frame.set_index("receiver", divisions=list(range(receivers + 1)), shuffle_method="p2p")
        return [graph.add(_unpack, TaskRef(inbox)) for inbox in graph.adopt(shuffled)]


def _pack(outbox: Outbox) -> Any:
    """A frame with one row per parcel, so that the shuffle sorts a few rows instead of millions."""
    import pandas as pd

    packed = pd.Series([pickle.dumps(parcel, protocol=5) for parcel in outbox.values()], dtype=object)
    return pd.DataFrame({"receiver": pd.Series(list(outbox), dtype="int64"), "parcel": packed})


def _unpack(inbox: Any) -> list[Parcel]:
    return [pickle.loads(parcel) for parcel in inbox["parcel"]]
