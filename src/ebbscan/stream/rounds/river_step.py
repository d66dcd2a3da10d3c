"""Lets an estimator be the last step of a river pipeline, without depending on river."""

import sys
from typing import Any, Self

from sklearn.base import clone


class RiverStepMixin:
    _supervised = False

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
