"""River's interface, one row at a time, without depending on river."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..engine.arrays import Floats, Ints
from ..validation import as_rows, unchanged_on_error


class OneRowMixin(ABC):
    """A row is a mapping from feature to number, or a sequence. The first row learnt fixes the features."""

    @abstractmethod
    def _learn(self, rows: Floats, **options: Any) -> object:
        """Learn rows whose columns have been checked."""

    @abstractmethod
    def _predict(self, rows: Floats) -> Ints:
        """Label rows whose columns have been checked; -1 before any learning."""

    def learn_one(self, x: Any, **options: Any) -> None:
        """Learn one row. The options are those of `partial_fit`."""
        keys, row = self._keys_and_row(x)
        with unchanged_on_error(self):
            self.n_features_in_ = row.shape[1]
            if keys is not None:
                self.feature_keys_ = keys
            self._learn(row, **options)

    def predict_one(self, x: Any) -> int:
        """The cluster of one row, or -1."""
        return int(self._predict(self._keys_and_row(x)[1])[0])

    def _as_rows(self, X: Any, *, reset: bool) -> Floats:
        """A frame's columns are matched by name to the features that `learn_one` has seen."""
        keys = self.__dict__.get("feature_keys_")
        if keys and hasattr(X, "columns") and "feature_names_in_" not in self.__dict__:
            if set(X.columns) != set(keys):
                raise ValueError(
                    f"The model's features are {keys}, but the frame has {list(X.columns)}. Give the same."
                )
            X = X[keys].to_numpy()
        return as_rows(self, X, reset=reset, ensure_min_samples=0)

    def _keys_and_row(self, x: Any) -> tuple[list[Any] | None, Floats]:
        known, keys = self.__dict__, None
        if hasattr(x, "keys"):  # a mapping, or a row of a pandas frame
            x = x if isinstance(x, Mapping) else dict(x)
            keys = known.get("feature_keys_") or list(known.get("feature_names_in_", x))
            if len(x) != len(keys) or not all(key in x for key in keys):
                raise ValueError(
                    f"The model's features are {keys}, but this row has {list(x)}. Give each row the same."
                )
            x = [x[key] for key in keys]
        row = np.array(x, np.float64).reshape(1, -1)
        if row.size != known.get("n_features_in_", row.size):
            raise ValueError(f"The model has {self.n_features_in_} features, but this row has {row.size}.")
        return keys, row
