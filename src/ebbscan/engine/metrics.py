"""The tuned metrics' names and the checks on density parameters. Light enough to import anywhere."""

import math
from numbers import Integral, Real

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine", "haversine", "geo")
BORDERS = ("first", "nearest")
EARTH_RADIUS = 6_371_008.8


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def check_density(eps: object, min_samples: object) -> None:
    if isinstance(eps, bool) or not isinstance(eps, (float, Real)) or not 0 < float(eps) < math.inf:
        raise ValueError(f"eps is the neighbourhood's radius and must be a finite number above 0, not {eps!r}.")
    check_count("min_samples", min_samples)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
