"""Ranks rows by how strange they are, and says which columns make them so."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted

from .engine.arrays import Floats, Ints
from .engine.strangeness import REFERENCE_ROWS, Verdict, as_reference, choose_reference, fence_of, judge
from .validation import as_rows, threads_for, unchanged_on_error


class OutlierRanker(OutlierMixin, BaseEstimator):
    """Score every row, with no parameter to choose and whatever the columns' units.

    Columns are scaled robustly. A row's score is its mean Manhattan distance to its 1st, 2nd, 4th... nearest of
    up to 1,024 reference rows, so it is the sum of one share for each column. Row order does not matter.

    Parameters
    ----------
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.

    Attributes
    ----------
    scores_ : ndarray of shape (n_rows,)
        Finite, and higher for stranger rows. Equal rows score equally.
    threshold_ : float
        The score above which `predict` calls a row an outlier: the upper quartile of `scores_` plus 1.5 times
        their interquartile range.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 1000, 0.01]
    >>> X[17, 2] = 0.2
    >>> ranker = OutlierRanker().fit(X)
    >>> int(ranker.scores_.argmax()), int(ranker.explain(X)[17].argmax())
    (17, 2)
    """

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None, *, scaled: ArrayLike | None = None) -> Self:
        """Score the rows of `X`, of shape (n_rows, n_features), into `scores_`.

        `scaled` marks the columns to take as they are, such as `TableEncoder.is_category_`. Scaled one by one, the
        several columns of a category would each make a rare value look far away.
        """
        with unchanged_on_error(self):
            rows, threads = as_rows(self, X, reset=True), threads_for(self.n_jobs)
            self._reference = choose_reference(rows, threads, scaled)
            self.scores_ = judge(self._reference, rows, threads).shares.sum(axis=1)
            self.threshold_ = fence_of(self.scores_)
        return self

    def outlier_score(self, X: ArrayLike) -> Floats:
        """Score new rows against the fitted ones. A fitted row gets the score it has in `scores_`."""
        return self.explain(X).sum(axis=1)

    def explain(self, X: ArrayLike) -> Floats:
        """Each column's share of each row's score, of shape (n_rows, n_features). A row's shares add up to it."""
        return self._judge(X).shares

    def similar_rows(self, X: ArrayLike) -> Ints:
        """For each row, the indices of up to eight ordinary fitted rows that it was compared with, nearest first."""
        similar = self._judge(X).similar
        return self._reference.rows[similar]

    def predict(self, X: ArrayLike) -> Ints:
        """-1 for a row whose score is above `threshold_`, else 1."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: ArrayLike, y: object = None, *, scaled: ArrayLike | None = None) -> Ints:
        return np.where(self.fit(X, scaled=scaled).scores_ > self.threshold_, -1, 1)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The opposite of `outlier_score`, as scikit-learn has it."""
        return -self.outlier_score(X)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def _judge(self, X: ArrayLike) -> Verdict:
        check_is_fitted(self)
        return judge(self._reference, as_rows(self, X, reset=False), threads_for(self.n_jobs))

    def _export(self) -> dict[str, Any]:
        if "scores_" not in self.__dict__:
            return {}
        reference = {name: getattr(self._reference, name) for name in ("centres", "spreads", "points", "rows")}
        return reference | {"scores": self.scores_, "threshold": self.threshold_}

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        centres, spreads, points = (np.asarray(state[name], np.float64) for name in ("centres", "spreads", "points"))
        rows = np.asarray(state["rows"], np.int64)
        fits = (
            points.ndim == 2 and rows.shape == points.shape[:1] and centres.shape == spreads.shape == points.shape[1:]
        )
        if not (fits and points.size and len(rows) <= REFERENCE_ROWS):
            raise ValueError("The reference rows do not fit their columns.")
        if not (all(np.isfinite(values).all() for values in (centres, spreads, points)) and (spreads > 0).all()):
            raise ValueError("The reference rows and centres must be finite, and the spreads positive.")
        self._reference = as_reference(centres, spreads, points, rows)
        self.scores_, self.threshold_ = state["scores"], float(state["threshold"])
