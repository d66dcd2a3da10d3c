"""Canopy clustering: McCallum, Nigam and Ungar (2000), in the one-pass form of Weka."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..batch.published import (
    checked_count,
    checked_number,
    checked_radius,
    chosen_radius,
    learnt,
    saved_numbers,
    saved_table,
)
from ..engine.arrays import Floats, Ints, frozen
from ..engine.dbscan import Predictor
from ..engine.methods.canopies import choose_leaders, earliest_leader, weka_radius
from ..validation import is_auto
from .growing import Growing, GrowingMethod

LOOSE_RATIO = 1.25


class Canopy(GrowingMethod):
    """Cover the table with overlapping balls, in one pass over the rows in their order.

    The earliest leader nearer than `t2` owns a row; a row with no such leader becomes one. Distances are Euclidean.

    Parameters
    ----------
    t2 : float or "auto", default="auto"
        The tight radius. "auto" is Weka's rule, made to follow the data's units.
    t1 : float or "auto", default="auto"
        The loose radius, within which a row is a member of a canopy. At least `t2`; "auto" is 1.25 times it.
    min_size : int, default=1
        Canopies that own fewer rows are hidden, and their rows labelled -1.
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows_so_far,)
        Each row's owner. The visible canopies are numbered in the order of their leaders.
    n_canopies_ : int
    leaders_, cluster_centers_ : ndarray of shape (n_canopies_, n_features)
        Each canopy's first row, and the mean of the rows that it owns.
    t1_, t2_ : float

    Examples
    --------
    >>> model = Canopy(t2=2.0, t1=3.0).fit([[0.0], [1.0], [2.5], [9.0]])
    >>> model.labels_.tolist(), model.members_of(0).tolist()
    ([0, 0, 1, 2], [0, 1, 2])
    """

    n_canopies_, leaders_, cluster_centers_ = learnt("count"), learnt("leaders"), learnt("centres")
    t1_, t2_ = learnt("t1"), learnt("t2")

    def __init__(
        self, t2: float | str = "auto", t1: float | str = "auto", *, min_size: int = 1, n_jobs: int | None = None
    ) -> None:
        self.t2 = t2
        self.t1 = t1
        self.min_size = min_size
        self.n_jobs = n_jobs

    def members_of(self, canopy: int) -> Ints:
        """The numbers of the rows within `t1_` of a canopy's leader. A row can be in several canopies."""
        model = self._fitted()
        if not 0 <= canopy < model.count:
            raise IndexError(f"There is no canopy {canopy}: they are numbered from 0, and there are {model.count}.")
        squares = np.square(model.rows.values - model.leaders[canopy]).sum(axis=1)
        return np.flatnonzero(squares <= model.t1 * model.t1)

    def _learn(self, points: Floats, threads: int | None) -> "Canopies":
        t2 = chosen_radius("t2", weka_radius(points)) if is_auto(self.t2) else checked_radius("t2", self.t2)
        t1 = LOOSE_RATIO * t2 if is_auto(self.t1) else checked_radius("t1", self.t1)
        if t1 < t2:
            raise ValueError(f"t1 is the loose radius and must be at least t2, but t1 is {t1:g} and t2 is {t2:g}.")
        min_size = checked_count("min_size", self.min_size)
        leaders, owners = choose_leaders(points, t2, threads)
        return Canopies(t1, t2, min_size, threads, Growing.of(points), Growing.of(owners), leaders, np.bincount(owners))

    def _rebuild(self, state: dict[str, Any], threads: int | None) -> "Canopies":
        points, t2 = saved_table(state, "rows"), checked_radius("t2", state["t2"])
        owners = saved_numbers(state, "owners", len(points), 0, len(points))
        numbers, leaders, sizes = np.unique(owners, return_index=True, return_counts=True)
        if not len(points) or numbers[-1] >= len(numbers):
            raise ValueError("A saved canopy owns no row.")
        radii, min_size = (checked_number("t1", state["t1"], t2), t2), checked_count("min_size", state["min_size"])
        return Canopies(*radii, min_size, threads, Growing.of(points), Growing.of(owners), leaders, sizes)


@dataclass
class Canopies:
    t1: float
    t2: float
    min_size: int
    threads: int | None
    rows: Growing
    owners: Growing
    leader_rows: Ints  # hidden canopies included, as in `sizes`
    sizes: Ints

    @property
    def columns(self) -> int:
        return self.rows.room.shape[1]

    @cached_property
    def visible(self) -> Ints:
        return np.flatnonzero(self.sizes >= self.min_size)

    @property
    def count(self) -> int:
        return len(self.visible)

    @cached_property
    def labels(self) -> Ints:
        numbers = np.full(len(self.sizes), -1)
        numbers[self.visible] = np.arange(self.count)
        return numbers[self.owners.values]

    @cached_property
    def leaders(self) -> Floats:
        return self.rows.values[self.leader_rows[self.visible]]

    @cached_property
    def centres(self) -> Floats:
        rows, owners = self.rows.values, self.owners.values
        offsets = [np.bincount(owners, column - column[self.leader_rows][owners]) for column in rows.T]
        return self.leaders + (np.array(offsets) / self.sizes).T[self.visible]

    @cached_property
    def _visible_leaders(self) -> Predictor:
        return earliest_leader(frozen(self.leaders), self.t2)

    @cached_property
    def _all_leaders(self) -> Predictor:
        if self.count == len(self.sizes):
            return self._visible_leaders
        return earliest_leader(self.rows.values[self.leader_rows], self.t2)

    def predict(self, points: Floats) -> Ints:
        return self._visible_leaders.predict(points, self.threads)

    def extended(self, points: Floats) -> "Canopies":
        owners, leader_rows = self._all_leaders.predict(points, self.threads), self.leader_rows
        if len(free := np.flatnonzero(owners < 0)):
            leaders, found = choose_leaders(frozen(points[free]), self.t2, self.threads)
            owners[free], leader_rows = len(leader_rows) + found, np.r_[leader_rows, self.rows.size + free[leaders]]
        sizes = np.bincount(owners, minlength=len(leader_rows))
        sizes[: len(self.sizes)] += self.sizes
        rows, all_owners = self.rows.extended(points), self.owners.extended(owners)
        following = replace(self, rows=rows, owners=all_owners, leader_rows=leader_rows, sizes=sizes)
        if not len(free):
            following._all_leaders = self._all_leaders
        return following

    def export(self) -> dict[str, Any]:
        settings = {"t1": self.t1, "t2": self.t2, "min_size": self.min_size}
        return settings | {"rows": self.rows.values, "owners": self.owners.values}
