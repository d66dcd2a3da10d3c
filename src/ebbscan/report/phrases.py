"""The wording that the terminal and the page share."""

import math
import re
from collections.abc import Mapping
from typing import Any

from ebbscan.table.summary import Profile

_LONGEST_TEXT = 60


def describe_settings(summary: Mapping[str, Any]) -> str:
    eps, unit = summary.get("eps"), " metres" if summary.get("metric") == "geo" else ""
    settings = {
        "method": summary.get("method"),
        "eps": f"{eps:g}{unit}" if isinstance(eps, int | float) else eps,
        "min-samples": summary.get("min_samples"),
        "metric": summary.get("metric"),
    }
    return ", ".join(f"{name} {value}" for name, value in settings.items() if value is not None)


def describe_scores(scores: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {describe_score(score)}" for name, score in scores.items())


def describe_score(score: Any) -> str:
    if score is None or score != score:
        return "n/a"
    if isinstance(score, float):
        return f"{score:.3f}"
    return f"{score:,}" if isinstance(score, int) else str(score)


def group_notes(encoding: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that share each note, with those set aside last."""
    notes: dict[str, list[str]] = {}
    for name, note in sorted(encoding.items(), key=lambda entry: entry[1].startswith("set aside")):
        notes.setdefault(note, []).append(name)
    return notes


def describe_value(value: Any) -> str:
    if value is None:
        return "missing"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.7g}"
    text = re.sub(r"^(\d{4}-\d\d-\d\d)T(?:00:00:00|(\d\d:\d\d):\d\d)$", r"\1 \2", str(value)).rstrip()
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}..."


def describe_row(profile: Profile) -> list[str]:
    return [f"{name} {describe_value(value)}" for name, value in profile["representative"]["values"].items()]


def describe_centre(profile: Profile, name: str) -> str:
    """A number with its extent, in enough digits to tell the ends apart however far from zero the cluster lies."""
    centre = profile["centre"][name]
    if not isinstance(centre, float):
        return describe_value(centre)
    low, high = profile["extent"][name]
    size, span = max(abs(low), abs(high)), abs(high - low)
    if not span:
        return describe_value(centre)
    digits = min(15, 3 + max(0, math.ceil(math.log10(size / span)))) if span < math.inf else 6
    if 1 <= size < 1e15:
        digits = max(digits, len(str(int(size))) + 1)  # no exponent on everyday numbers
    return f"{centre:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"
