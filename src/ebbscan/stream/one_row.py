"""River's interface, one row at a time, without depending on river."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ..engine.arrays import Floats, Ints
from ..validation import unchanged_on_error


class OneRowMixin(ABC):
    """A row is a mapping from feature to number, or a sequence. The first row learnt fixes the features."""

    _supervised = False  # river's pipelines ask

    def __new__(cls, *_: Any, **__: Any) -> Self:
        # Pipelines take only river's own kind. Importing it here would slow down everyone who has no use for it.
        if "river.base" in sys.modules:
            sys.modules["river.base"].Clusterer.register(cls)
        return super().__new__(cls)

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        """An unfitted copy, under river's name."""
        if include_attributes:
            raise ValueError("clone() gives an unfitted model. For a fitted one, use copy.deepcopy().")
        return clone(self).set_params(**new_params or {})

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
