"""The input checks that all estimators share."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from .engine.crew import usable_cores


def as_rows(estimator: Any, X: Any, *, reset: bool, **options: Any) -> Any:
    """`X` as a float array, its columns recorded (`reset`) or checked. The engine refuses NaN and infinity."""
    # scikit-learn's checks take longer than clustering a small array, and find nothing wrong with a plain one.
    is_plain = type(X) is np.ndarray and X.dtype.char in "df" and X.ndim == 2 and X.size > 0
    if is_plain and "feature_names_in_" not in estimator.__dict__:
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.__dict__.get("n_features_in_"):
            return X
    return validate_data(estimator, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite=False, **options)


def check_some_weight(sample_weight: Any) -> None:
    if sample_weight is not None and not np.asarray(sample_weight).any():
        raise ValueError("Every sample_weight is zero, so no row could be core. Give some a positive weight.")


def threads_for(n_jobs: object) -> int | None:
    """`None` and -1 mean every core that the process may use, -2 all but one, and so on."""
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if int(n_jobs) > 0 else max(1, usable_cores() + 1 + int(n_jobs))


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


class unchanged_on_error:
    """Undo the attributes that a block set on an estimator, if the block fails or is interrupted."""

    def __init__(self, estimator: object) -> None:
        self.attributes, self.before = estimator.__dict__, estimator.__dict__.copy()

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is not None:
            self.attributes.clear()
            self.attributes.update(self.before)
