"""What river's pipelines, model selection and estimator checks ask of a step, beyond learning and predicting."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator


class RiverNames(BaseEstimator):
    _is_stochastic = False
    _mutable_attributes: frozenset[str] = frozenset()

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
