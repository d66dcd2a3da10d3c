"""`ebbscan labels`: every live row's cluster now."""

from typing import TYPE_CHECKING

from ebbscan.cli.options import DEFAULT_OUTPUT, Output

if TYPE_CHECKING:
    import numpy as np

    from ebbscan.cli.streaming.state import State


def labels(*, state: str, out: Output = DEFAULT_OUTPUT) -> None:
    """Write the id and the cluster of every live row, oldest first; by default as CSV on standard output.

    Parameters
    ----------
    state
        The file that stream or cluster --state wrote. It may be read while a stream is running.
    """
    import polars as pl

    from ebbscan.cli.streaming.answers import answer
    from ebbscan.cli.streaming.state import State
    from ebbscan.table import Table

    out.check(state)
    saved = State.open(state)
    ids, clusters = _ids_and_labels(saved)
    cells = pl.Series("id", list(map(str, ids)), pl.String) if ids.dtype == object else pl.Series("id", ids)
    answer(Table(cells.to_frame()), clusters, out, used=saved.recipe.used if saved.recipe else [])


def _ids_and_labels(state: "State") -> tuple["np.ndarray", "np.ndarray"]:
    import numpy as np

    from ebbscan.cli.streaming.learners import with_row_ids
    from ebbscan.stream.growing import GrowingMethod

    model = state.model
    is_in_order = isinstance(model, GrowingMethod) and not (state.recipe and state.recipe.id)
    is_one_fit = state.is_whole_table or not hasattr(model, "partial_fit")
    if (is_in_order or is_one_fit) and not hasattr(model, "ids_") and hasattr(model, "labels_"):
        count = len(model.labels_)
        return np.setdiff1d(np.arange(count + len(state.gaps)), state.gaps, assume_unique=True)[:count], model.labels_
    return with_row_ids(model, "labels").ids_, model.labels_
