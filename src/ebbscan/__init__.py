"""Exact, fast density clustering that stays current as rows arrive and leave."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import scores as scores
    from .batch.adaptive import AdaptiveDBSCAN as AdaptiveDBSCAN
    from .batch.dbscan import DBSCAN as DBSCAN
    from .batch.dbscan import dbscan as dbscan
    from .batch.dmdbscan import DMDBSCAN as DMDBSCAN
    from .batch.vmdbscan import VMDBSCAN as VMDBSCAN
    from .checkpoint import load as load
    from .checkpoint import save as save
    from .outliers import OutlierRanker as OutlierRanker
    from .stream.amf_idbscan import AMFIDBSCAN as AMFIDBSCAN
    from .stream.canopy import Canopy as Canopy
    from .stream.edds import EDDS as EDDS
    from .stream.einckm import EINCKM as EINCKM
    from .stream.idbscan import IDBSCAN as IDBSCAN
    from .stream.incremental import IncrementalDBSCAN as IncrementalDBSCAN
    from .stream.incremental import Update as Update
    from .stream.lineage import Event as Event
    from .stream.oded import ODED as ODED
    from .table import read_table as read_table
    from .table.encoder import TableEncoder as TableEncoder
    from .table.summary import summarize as summarize

# Names load on first use, so that the command line does not wait for scikit-learn.
_HOMES = {
    "DBSCAN": "batch.dbscan",
    "dbscan": "batch.dbscan",
    "IncrementalDBSCAN": "stream.incremental",
    "Update": "stream.incremental",
    "Event": "stream.lineage",
    "AdaptiveDBSCAN": "batch.adaptive",
    "OutlierRanker": "outliers",
    "Canopy": "stream.canopy",
    "AMFIDBSCAN": "stream.amf_idbscan",
    "IDBSCAN": "stream.idbscan",
    "DMDBSCAN": "batch.dmdbscan",
    "VMDBSCAN": "batch.vmdbscan",
    "EINCKM": "stream.einckm",
    "EDDS": "stream.edds",
    "ODED": "stream.oded",
    "TableEncoder": "table.encoder",
    "summarize": "table.summary",
    "save": "checkpoint",
    "load": "checkpoint",
    "read_table": "table",
}
__all__ = [*_HOMES, "scores"]


def __getattr__(name: str) -> Any:
    if name in ("scores", "distributed"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
