"""The parts shared by published methods whose table grows and never shrinks."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..batch.published import PublishedMethod
from ..engine.arrays import Ints
from ..engine.interrupts import uninterrupted
from ..validation import as_rows
from .incremental import IncrementalDBSCAN


class Growing(NamedTuple):
    """An array with room at its end. Extending it leaves the shorter one as it was."""

    room: NDArray[Any]
    size: int

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Growing":
        return cls(values, len(values))

    @property
    def values(self) -> NDArray[Any]:
        view = self.room[: self.size]
        view.setflags(write=False)
        return view

    def extended(self, values: NDArray[Any]) -> "Growing":
        if not len(values):
            return self
        room, size = self.room, self.size + len(values)
        if size > len(room):
            room = np.empty((size + size // 2, *room.shape[1:]), room.dtype)
            room[: self.size] = self.values
        room[self.size : size] = values
        return Growing(room, size)


class GrowingMethod(PublishedMethod):
    """Its model also has `extended(points)`, which gives the model that follows it."""

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Add rows; `labels_` then covers all rows so far. Automatic parameters keep their first values."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        if self._parameters() != self._settings:
            raise ValueError(
                "A parameter has changed since the first rows came. Set it back, or start anew with fit()."
            )
        points = self._later_points(X)
        if len(points):
            with uninterrupted():
                self._model = self._fitted().extended(points)
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Label new rows, -1 where no cluster takes them and before any learning. The model does not change."""
        if self.__sklearn_is_fitted__():
            return super().predict(X)
        return np.full(len(as_rows(self, X, reset=False, ensure_min_samples=0)), -1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def saved_stream(state: dict[str, Any], name: str, shape: tuple[int, int]) -> IncrementalDBSCAN:
    """A copy of a saved IncrementalDBSCAN, whose ids must count a table of this shape from 0."""
    saved = state[name]
    if not isinstance(saved, IncrementalDBSCAN) or not np.array_equal(saved.ids_, np.arange(shape[0])):
        raise ValueError(f"The saved {name} do not fit the saved rows.")
    if getattr(saved, "n_features_in_", shape[1]) != shape[1]:
        raise ValueError(f"The saved {name} have {saved.n_features_in_} columns, not {shape[1]}.")
    return copy(saved)
