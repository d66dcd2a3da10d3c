"""What river's pipelines, model selection and estimator checks ask of a step, beyond learning and predicting."""

import sys
from collections.abc import Iterator
from typing import Any, Self

from sklearn.base import BaseEstimator, clone


class RiverNames(BaseEstimator):
    _supervised = _is_stochastic = False
    _mutable_attributes: frozenset[str] = frozenset()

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

    @property
    def _tags(self) -> set[str]:
        return set()

    def _get_params(self) -> dict[str, Any]:
        return self.get_params(deep=False)

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """River's way to change a model as it learns. No parameter is offered for that."""
        if new_attrs:
            raise ValueError(f"{list(new_attrs)} cannot be mutated. Use clone(new_params) for a model with new values.")

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}

    def _unit_test_skips(self) -> set[str]:
        return set()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False  # as in river, a model predicts before it has learnt
        return tags
