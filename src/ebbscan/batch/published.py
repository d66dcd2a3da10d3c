"""What the estimators for Canopy, AMF-IDBSCAN, IDBSCAN, DMDBSCAN and VMDBSCAN have in common."""

import math
from numbers import Real
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError

from ..engine.arrays import Floats, Ints, frozen
from ..engine.metrics import check_count, check_density
from ..engine.radius import suggest_eps
from ..engine.space import check_finite
from ..validation import as_rows, is_auto, threads_for, unchanged_on_error

SMALLEST_RADIUS, LARGEST_RADIUS = 1e-100, 1e100  # so that squared distances stay well inside the floats


def learnt(name: str) -> Any:
    """A fitted attribute that is read from the model, which may work it out on first use."""
    return property(lambda estimator: attrgetter(name)(estimator._fitted()))


class PublishedMethod(ClusterMixin, BaseEstimator):
    """Checks the input and keeps all that is learnt in one *model*, which a failed call never replaces.

    A model has `labels`, `columns`, `threads`, `predict(points)` and `export()`.
    """

    n_jobs: int | None
    labels_ = learnt("labels")

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster `X`, of shape (n_rows, n_features), into `labels_`."""
        with unchanged_on_error(self):
            points = frozen(np.array(as_rows(self, X, reset=True), np.float64, order="C"))  # the model keeps this copy
            check_finite(points)
            self._keep(self._learn(points, threads_for(self.n_jobs)))
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Label new rows, -1 where no cluster takes them. The model does not change."""
        return self._fitted().predict(self._later_points(X))

    def _learn(self, points: Floats, threads: int | None) -> Any:
        raise NotImplementedError

    def _rebuild(self, state: dict[str, Any], threads: int | None) -> Any:
        raise NotImplementedError

    def _keep(self, model: Any) -> None:
        self._model, self._settings = model, self._parameters()

    def _parameters(self) -> dict[str, Any]:
        return self.get_params(deep=False) | {"n_jobs": None}

    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} has no rows yet. Call fit first.")
        self._model.threads = threads_for(self.n_jobs)
        return self._model

    def _later_points(self, X: ArrayLike) -> Floats:
        points = frozen(as_rows(self, X, reset=False, ensure_min_samples=0))
        check_finite(points)
        if points.shape[1] != self._model.columns:
            raise ValueError(f"The model has {self._model.columns} columns, but the new rows have {points.shape[1]}.")
        return points

    def _export(self) -> dict[str, Any]:
        return self._fitted().export() if self.__sklearn_is_fitted__() else {}

    def _restore(self, state: dict[str, Any]) -> None:
        if state:
            self._keep(self._rebuild(state, threads_for(self.n_jobs)))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __getstate__(self) -> dict[str, Any]:
        return {**{name: value for name, value in self.__dict__.items() if name != "_model"}, "_state": self._export()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if exported := self.__dict__.pop("_state"):
            self._model = self._rebuild(exported, None)


def checked_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, float | Real)
        or not (low <= float(value) <= high and math.isfinite(value))
    ):
        allowed = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise ValueError(f"{name} must be a finite number {allowed}, not {value!r}.")
    return float(value)


def checked_count(name: str, value: Any) -> int:
    check_count(name, value)
    return min(int(value), 2**62)


def checked_radius(name: str, value: Any) -> float:
    return checked_number(name, value, SMALLEST_RADIUS, LARGEST_RADIUS)


def chosen_radius(name: str, value: float) -> float:
    if not SMALLEST_RADIUS <= value <= LARGEST_RADIUS:
        raise ValueError(f"The automatic {name} is {value:g}, too extreme to work with. Rescale the columns.")
    return float(value)


def resolve_min_samples(min_samples: Any, columns: int) -> int:
    return min(max(2 * columns, 5), 20) if is_auto(min_samples) else checked_count("min_samples", min_samples)


def resolve_eps(eps: Any, min_samples: int, points: Floats, threads: int | None) -> float:
    if is_auto(eps):
        return chosen_radius("eps", suggest_eps(points, min_samples, threads=threads))
    check_density(eps, min_samples)
    return checked_radius("eps", eps)


def saved_table(state: dict[str, Any], name: str, columns: int | None = None) -> Floats:
    table = frozen(np.array(state[name], np.float64))
    check_finite(table)
    if columns not in (None, table.shape[1]):
        raise ValueError(f"The saved {name} have {table.shape[1]} columns, not {columns}.")
    return table


def saved_numbers(state: dict[str, Any], name: str, count: int | None, low: int, stop: int) -> NDArray[Any]:
    """A list of `count` whole numbers, each at least `low` and less than `stop`."""
    values = np.asarray(state[name])
    is_list = values.dtype.kind in "iub" and values.ndim == 1 and count in (None, len(values))
    if not is_list or ((values < low) | (values >= stop)).any():
        raise ValueError(f"The saved {name} do not fit the saved rows.")
    return values.astype(np.int64)
