"""Turns Dask arrays and frames into chunks of plain rows, and chunks of labels into a Dask array."""

from typing import Any

import dask.array as da
import numpy as np
from dask import is_dask_collection
from dask.base import tokenize
from dask.task_spec import TaskRef

from .graph import Graph
from .steps import Rows


def row_chunks(graph: Graph, X: Any) -> list[TaskRef]:
    """One task for each chunk of rows, in order. Their sizes need not be known."""
    if not is_dask_collection(X) or not hasattr(X, "ndim"):
        raise TypeError(
            f"X must be a Dask array or data frame, not {type(X).__name__}. Wrap it with dask.array.from_array "
            "or dask.dataframe.from_pandas, or cluster rows that are in memory with ebbscan.DBSCAN."
        )
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, rows and columns, but has {X.ndim}.")
    if isinstance(X, da.Array):
        _check_numbers("X", X.dtype)
        return [graph.add(_join_blocks, list(map(TaskRef, blocks))) for blocks in graph.adopt(X)]
    for name, dtype in X.dtypes.items():
        _check_numbers(f"Column {name!r}", dtype)
    return [graph.add(_frame_rows, TaskRef(partition)) for partition in graph.adopt(X)]


def label_array(labels: list[Any], sizes: list[int]) -> Any:
    name = f"labels-{tokenize(labels[0].key)}"
    graph = {(name, chunk): future for chunk, future in enumerate(labels)}
    return da.Array(graph, name, (tuple(sizes),), meta=np.empty(0, np.int64))


def _check_numbers(subject: str, dtype: Any) -> None:
    if dtype.kind not in "biuf":
        raise ValueError(f"{subject} holds {dtype} values, which have no distance. Keep only columns of real numbers.")


def _join_blocks(blocks: list[Any]) -> Rows:
    return np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.hstack(blocks))


def _frame_rows(frame: Any) -> Rows:
    return np.ascontiguousarray(frame.to_numpy(np.float64, na_value=np.nan))
