"""The summary of a clustering, as plain text."""

import math
from typing import TypedDict

from ebbscan.table.names import count_of
from ebbscan.table.profiles import Profile

_CLUSTERS_SHOWN, _COLUMNS_SHOWN, _NAMES_SHOWN = 10, 3, 12


class Summary(TypedDict):
    """What `--json` prints."""

    rows: int
    clusters: int
    noise: int  # every row labelled -1, those with gaps included
    rows_with_gaps: int
    skipped_rows: int
    eps: float
    min_samples: int
    metric: str
    suggested_eps: float | None
    columns: list[str]
    used: list[str]
    carried: list[str]
    notes: list[str]
    output: str | None
    profiles: list[Profile]


def format_summary(summary: Summary) -> str:
    rows, noise, gaps = summary["rows"], summary["noise"], summary["rows_with_gaps"]
    unit = " metres" if summary["metric"] == "geo" else ""
    lines = [
        f"{count_of(rows, 'row')}: {count_of(summary['clusters'], 'cluster')}, "
        f"{count_of(noise, 'noise row')} ({noise / rows:.1%})" + (f", {gaps:,} of them for a gap" if gaps else ""),
        f"Settings:      eps {summary['eps']:g}{unit}, min-samples {summary['min_samples']}, "
        f"metric {summary['metric']}",
        f"Used unscaled: {_join(summary['used'])}",
    ]
    if summary["carried"]:
        lines.append(f"Carried along: {_join(summary['carried'])}")
    if summary["profiles"]:
        lines += ["", *_profile_lines(summary)]
    closing = list(summary["notes"])
    if summary["output"] is None:
        closing.append("To save the rows with their clusters, add -o FILE.")
    elif summary["output"] != "-":
        closing.append(f"Wrote {summary['output']}")
    return "\n".join(map(_printable, lines + ([""] if closing else []) + closing))


def _join(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def _printable(line: str) -> str:
    """Keep line breaks and escape codes in a column's name from acting on the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)


def _profile_lines(summary: Summary) -> list[str]:
    profiles, names = summary["profiles"][:_CLUSTERS_SHOWN], summary["used"][:_COLUMNS_SHOWN]
    is_geo = summary["metric"] == "geo"
    headings = [*names, "radius"] if is_geo else [f"{name}: centre (extent)" for name in names]
    grid = [["cluster", "rows", "share", *headings]]
    for profile in profiles:
        if is_geo:
            cells = [*(f"{profile['centre'][name]:.5f}" for name in names), f"{profile['radius_metres']:,.0f} m"]
        else:
            cells = [_centre_and_extent(profile["centre"][name], *profile["extent"][name]) for name in names]
        size = profile["size"]
        grid.append([str(profile["cluster"]), f"{size:,}", f"{size / summary['rows']:.1%}", *cells])
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in grid]
    hidden = {"smaller cluster": summary["clusters"] - len(profiles), "more column": len(summary["used"]) - len(names)}
    if rest := [count_of(count, noun) for noun, count in hidden.items() if count]:
        lines.append(f"--json also lists {' and '.join(rest)}.")
    return lines


def _centre_and_extent(centre: float, low: float, high: float) -> str:
    """Show enough digits to tell the ends apart, however far from zero the cluster lies."""
    size, span = max(abs(low), abs(high)), high - low
    digits = min(15, 3 + max(0, math.ceil(math.log10(size / span)))) if 0 < span < math.inf else 6
    if 1 <= size < 1e15:
        digits = max(digits, len(str(int(size))) + 1)  # no exponent on everyday numbers
    return f"{centre:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"
