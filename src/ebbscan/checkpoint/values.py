"""Estimators and their values as JSON plus arrays. Each JSON object has one key, which names its kind."""

import math
from datetime import timedelta
from typing import Any

import numpy as np

import ebbscan

_PLAIN = {type(None), bool, int, str}
_COLUMN_FIELDS = ("n_features_in_", "feature_names_in_", "feature_keys_")


def _public_estimator(name: str) -> Any:
    """The class of that public name, or None. A file can make nothing else."""
    found = getattr(ebbscan, name) if name in ebbscan.__all__ else None
    return found if isinstance(found, type) and hasattr(found, "_restore") else None


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []

    def estimator(self, model: Any) -> dict[str, Any]:
        name = type(model).__name__
        if _public_estimator(name) is not type(model):
            raise ValueError(f"Only ebbscan's own estimators can be saved, not a {name}. Use pickle for others.")
        columns = {field: value for field, value in vars(model).items() if field in _COLUMN_FIELDS}
        return {
            "class": name,
            "parameters": self.encode(model.get_params(deep=False), name),
            "columns": self.encode(dict(sorted(columns.items())), name),
            "state": self.encode(model._export(), name),
        }

    def encode(self, value: Any, field: str) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
            return {"objects": self.encode(value.tolist(), field)}
        if isinstance(value, str):
            return str(value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.arrays.append(np.asarray(value))
            return {"array" if isinstance(value, np.ndarray) else "scalar": len(self.arrays) - 1}
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": repr(value)}
        if isinstance(value, timedelta):
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        if isinstance(value, list):
            return value if set(map(type, value)) <= _PLAIN else [self.encode(item, field) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value), field)}
        if isinstance(value, dict):
            return {"dict": [[self.encode(key, field), self.encode(item, str(key))] for key, item in value.items()]}
        if hasattr(value, "get_params"):
            return {"estimator": self.estimator(value)}
        kind = "function" if callable(value) else type(value).__name__
        raise ValueError(
            f"{field} is a {kind}, which a state cannot hold, since it stores data and never code. "
            "Give it as a name or a number, or use pickle."
        )


class Decoder:
    def __init__(self, arrays: list[np.ndarray]) -> None:
        self.arrays = arrays

    def estimator(self, saved: dict[str, Any]) -> Any:
        kind = _public_estimator(saved["class"])
        if kind is None:
            raise ValueError(f"this ebbscan has no estimator {saved['class']!r}")
        model, columns = kind(**self.decode(saved["parameters"])), self.decode(saved["columns"])
        if state := dict(self.decode(saved["state"])):  # columns alone would make an unfitted model look fitted
            _check_columns(columns)
            vars(model).update({field: columns[field] for field in _COLUMN_FIELDS if field in columns})
        model._restore(state)
        return model

    def decode(self, saved: Any) -> Any:
        if isinstance(saved, list):
            return saved if set(map(type, saved)) <= _PLAIN else [self.decode(item) for item in saved]
        if not isinstance(saved, dict):
            return saved
        ((kind, content),) = saved.items()
        match kind:
            case "array":
                return self.arrays[content]
            case "scalar":
                return self.arrays[content][()]
            case "objects":
                return np.fromiter(self.decode(content), object)
            case "float":
                return float(content)
            case "timedelta":
                return timedelta(*content)
            case "tuple":
                return tuple(self.decode(content))
            case "dict":
                return {self.decode(key): self.decode(item) for key, item in content}
            case "estimator":
                return self.estimator(content)
        raise ValueError(f"a value is of the unknown kind {kind!r}")


def _check_columns(columns: dict[str, Any]) -> None:
    count, *lists = (columns.get(field) for field in _COLUMN_FIELDS)
    if count is not None and (
        not isinstance(count, int | np.integer) or any(names is not None and len(names) != count for names in lists)
    ):
        raise ValueError("its columns do not add up")
