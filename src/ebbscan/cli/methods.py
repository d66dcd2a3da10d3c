"""The names that `--method` takes, and `--set`, which reaches their parameters."""

import ast
import inspect
from collections.abc import Iterable
from typing import Any

import ebbscan

METHODS = {
    "adaptive": "AdaptiveDBSCAN",
    "dbscan": "DBSCAN",
    "incremental": "IncrementalDBSCAN",
    "amf-idbscan": "AMFIDBSCAN",
    "idbscan": "IDBSCAN",
    "dmdbscan": "DMDBSCAN",
    "vmdbscan": "VMDBSCAN",
    "canopy": "Canopy",
    "einckm": "EINCKM",
    "edds": "EDDS",
    "oded": "ODED",
}
_WORDS = {"true": True, "false": False, "none": None}


def method_name(text: str) -> str:
    """The listed spelling of a method, given in any case, with or without its hyphen, or as its class."""
    wanted = text.lower().replace("-", "").replace("_", "")
    for name, class_name in METHODS.items():
        if wanted in (name.replace("-", ""), class_name.lower()):
            return name
    raise ValueError(f"--method must be one of {', '.join(METHODS)}, not {text!r}.")


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read each `name=value`. A value is a number, true, false, none, a list such as 1,2, or else a word.

    >>> parse_settings(["max-window=3", "refine=false", "eps_levels=0.1,0.4", "arrivals=paper"])
    {'max_window': 3, 'refine': False, 'eps_levels': (0.1, 0.4), 'arrivals': 'paper'}
    """
    settings = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise ValueError(f"--set takes name=value, not {assignment!r}.")
        try:
            value = _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            value = text
        settings[name.replace("-", "_")] = value
    return settings


def gives_radius(parameters: dict[str, Any]) -> bool:
    """Whether the user chose a distance, which is then in the data's own units."""
    return any(parameters.get(name) not in (None, "auto") for name in ("eps", "eps_levels", "t1", "t2"))


def parameters_of(name: str) -> list[str]:
    return list(inspect.signature(getattr(ebbscan, METHODS[method_name(name)])).parameters)


def build_method(
    name: str,
    *,
    eps: float | str | None = None,
    min_samples: int | None = None,
    metric: str = "euclidean",
    settings: dict[str, Any] | None = None,
) -> Any:
    """An unfitted estimator. What is not given is chosen from the data, and what it cannot take is refused."""
    name = method_name(name)
    known, chosen = parameters_of(name), dict(settings or {})
    for parameter in chosen.keys() - known:
        raise ValueError(f"{name} has no parameter {parameter!r}; --set can reach {', '.join(known)}.")
    given = {"eps": eps, "min_samples": min_samples, "metric": None if metric == "euclidean" else metric}
    for parameter, value in given.items():
        option = "--geo or --metric" if parameter == "metric" else f"--{parameter.replace('_', '-')}"
        if value is None:
            continue
        if parameter not in known:
            raise ValueError(f"{name} takes no {option}; drop it or choose another --method.")
        if chosen.setdefault(parameter, value) != value:
            raise ValueError(f"{option} and --set both give {parameter}; drop one.")
    defaults = {parameter: value for parameter, value in [("eps", "auto"), ("border", "nearest")] if parameter in known}
    return getattr(ebbscan, METHODS[name])(**defaults | chosen)
