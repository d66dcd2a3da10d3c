"""Arrays and data frames as tables."""

from typing import Any

import numpy as np
import polars as pl

from ebbscan.table.names import unique_names
from ebbscan.table.table import Table


def has_names(X: Any) -> bool:
    return _is_records(X) or (hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns))


def _is_records(X: Any) -> bool:
    return isinstance(X, list) and bool(X) and isinstance(X[0], dict)


def as_table(X: Any) -> Table:
    """Wrap a pandas or polars frame, a list of dicts or an array, whose columns are named x0, x1 and so on."""
    if isinstance(X, Table):
        return X
    if isinstance(X, pl.DataFrame):
        return Table(X, decimal=".")
    if _is_records(X):
        return Table(pl.from_dicts(X, infer_schema_length=None, strict=False), decimal=".")
    if hasattr(X, "iloc") and X.ndim == 2:
        columns = [_from_pandas(cells) for _, cells in X.items()]
    else:
        columns = [_from_numpy(cells) for cells in _as_array(X).T]
    names = list(X.columns) if has_names(X) else [f"x{position}" for position in range(len(columns))]
    if len(set(names)) < len(names):
        names = unique_names(names)
    return Table(pl.DataFrame(dict(zip(names, columns, strict=True))), decimal=".")


def _as_array(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        raise TypeError("Sparse input is not supported, since centring would fill it; pass X.toarray().")
    array = np.asarray(X)
    if array.ndim != 2:
        raise ValueError(
            f"Expected a table of rows and columns, not the shape {array.shape}. "
            "Reshape your data with reshape(-1, 1) if it is one column."
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported; give the real and imaginary parts as two columns.")
    return array


def _from_pandas(cells: Any) -> pl.Series:
    # polars.from_pandas would need pyarrow for anything but plain numbers.
    if getattr(cells.dtype, "tz", None):
        cells = cells.dt.tz_convert(None)
    if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        return _from_numpy(cells.to_numpy())
    values = _from_numpy(np.where(cells.isna().to_numpy(), np.array(None), cells.to_numpy(dtype=object)))
    return values.cast(pl.String).cast(pl.Categorical) if cells.dtype == "category" else values


def _from_numpy(cells: np.ndarray) -> pl.Series:
    if cells.dtype.kind in "Mm":
        return pl.Series(cells.astype(f"{cells.dtype.kind}8[us]"))
    if cells.dtype != object:
        return pl.Series(np.ascontiguousarray(cells))
    items = cells.tolist()
    try:
        values = pl.Series(items)
        if values.dtype != pl.Object:
            return values
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        pass  # cells of mixed types, which are read as their text would be
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)
