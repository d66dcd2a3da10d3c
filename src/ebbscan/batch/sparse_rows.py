"""Rows that may be sparse, as the plain arrays that a state file holds."""

from typing import Any

from scipy import sparse


def pack_rows(rows: Any) -> Any:
    if not sparse.issparse(rows):
        return rows
    return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": list(rows.shape)}


def unpack_rows(packed: Any) -> Any:
    if not isinstance(packed, dict):
        return packed
    rows = sparse.csr_array((packed["data"], packed["indices"], packed["indptr"]), shape=packed["shape"])
    rows.check_format()
    return rows
