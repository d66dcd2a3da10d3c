"""Exact, fast density clustering that stays current as rows arrive and leave."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .batch.dbscan import DBSCAN as DBSCAN
    from .batch.dbscan import dbscan as dbscan
    from .stream.incremental import IncrementalDBSCAN as IncrementalDBSCAN
    from .stream.incremental import Update as Update
    from .stream.lineage import Event as Event
    from .table import read_table as read_table

# Names load on first use, so that the command line does not wait for scikit-learn.
_HOMES = {
    "DBSCAN": "batch.dbscan",
    "dbscan": "batch.dbscan",
    "IncrementalDBSCAN": "stream.incremental",
    "Update": "stream.incremental",
    "Event": "stream.lineage",
    "read_table": "table",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
