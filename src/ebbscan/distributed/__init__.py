"""Exact DBSCAN on a Dask cluster."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimator import DBSCAN as DBSCAN

__all__ = ["DBSCAN"]


def require_dask() -> None:
    if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
        raise ModuleNotFoundError(
            'Clustering across machines needs Dask; in a clone of ebbscan, run: pip install ".[distributed]"'
        )


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that workers and the command line do without scikit-learn.
    if name != "DBSCAN":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_dask()
    from .estimator import DBSCAN

    return DBSCAN
