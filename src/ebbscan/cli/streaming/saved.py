"""The shape of what the command line keeps in a state. A file of any other shape is refused before it is used."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ebbscan.table.encoder import TableEncoder


@dataclass(frozen=True)
class _Array:
    dtype: type
    ndim: int = 1


# A type or None stands for itself, a range for a count, a tuple for a choice, a list for any number of its one item,
# and a dict for a record: `name?` may be absent, and the key `str` stands for any name.
_COUNT = range(2**62)
_FILE = {"path": str, "relative": str}
_READING = {"encoding": str, "header_row": (_COUNT, None)} | dict.fromkeys(
    ("separator", "decimal", "sheet"), (str, None)
)
_INPUT = _FILE | {"reading": _READING, "decimal_marks?": {str: str}}
_OUTPUT = _FILE | {"size": _COUNT, "withdrawn?": _COUNT, "pending?": _Array(np.uint8)}
_COMMAND = {
    "recipe": {
        "used": [str],
        "metric": str,
        "time": (str, None),
        "id": (str, None),
        "is_dated": (bool, None),
        "decimal_marks": {str: str},
        "date_formats": [str],
        "encoder": (TableEncoder, None),
        "read_dates": bool,
    },
    "rows": _COUNT,
    "newest": (float, int, None),
    "batch": (range(1, 2**62), None),
    "inputs": [(_INPUT, _INPUT | {"rows": _COUNT, "open_at": (_COUNT, None), "digest": str, "before_last": str})],
    "outputs": [(_OUTPUT, _OUTPUT | {"columns": [str], "header": str, "types?": _Array(np.uint8)})],
    "scoring": (
        {"points": _Array(np.float64, 2), "cells": {str: ([(str, None)], [([(float, None)], None)])}, "size": _COUNT},
        None,
    ),
    "is_whole_table": bool,
    "gaps": (_Array(np.int64), tuple),
}


def check_saved(saved: Any) -> None:
    for name, shape in _COMMAND.items():
        if not _fits(saved[name], shape):
            raise ValueError(f"its {name!r} is not as ebbscan writes it")
    has_dates = saved["recipe"]["is_dated"] or saved["recipe"]["read_dates"]
    if has_dates and saved["newest"] not in (None, -np.inf) and not abs(saved["newest"]) < _COUNT.stop:
        raise ValueError("its latest time is no date")
    if not (np.diff(np.r_[-1, saved["gaps"], saved["rows"]]) > 0).all():
        raise ValueError("its rows with gaps are not among its rows")


def _fits(value: Any, shape: Any) -> bool:
    match shape:
        case None:
            return value is None
        case range():
            return type(value) is int and value in shape
        case _Array():
            return isinstance(value, np.ndarray) and (value.dtype, value.ndim) == (shape.dtype, shape.ndim)
        case tuple():
            return any(_fits(value, choice) for choice in shape)
        case list():
            return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
        case dict():
            return isinstance(value, dict) and _fits_record(value, shape)
    return isinstance(value, shape)


def _fits_record(record: dict[Any, Any], shape: dict[Any, Any]) -> bool:
    if str in shape:
        return all(isinstance(name, str) and _fits(item, shape[str]) for name, item in record.items())
    shapes = {name.removesuffix("?"): item for name, item in shape.items()}
    is_whole = {name for name in shape if not name.endswith("?")} <= record.keys() <= shapes.keys()
    return is_whole and all(_fits(item, shapes[name]) for name, item in record.items())
