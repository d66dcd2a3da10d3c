"""The summary of a clustering, as plain text."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from ebbscan.report.phrases import describe_centre, describe_row, describe_scores, describe_settings, group_notes
from ebbscan.table.names import count_of
from ebbscan.table.summary import Profile

_CLUSTERS_SHOWN, _COLUMNS_SHOWN, _NAMES_SHOWN, _NOTES_SHOWN = 10, 3, 12, 30


class Summary(TypedDict):
    """What `--json` prints."""

    rows: int
    clusters: int
    noise: int  # every row labelled -1, those with gaps included
    rows_with_gaps: int
    skipped_rows: int
    method: NotRequired[str]
    eps: float | None
    min_samples: int | None
    metric: str
    suggested_eps: float | None
    columns: list[str]
    used: list[str]
    carried: list[str]
    encoding: NotRequired[dict[str, str]]  # column -> what was done with it, if the columns were encoded
    scores: NotRequired[dict[str, float | None]]
    notes: list[str]
    output: str | None
    profiles: list[Profile]


def format_summary(summary: Summary, destination: str = "FILE") -> str:
    """`destination` is the kind of thing that -o names."""
    lines = [
        describe_counts(summary),
        f"Settings:      {describe_settings(summary)}",
    ]
    if scores := summary.get("scores"):
        lines.append(f"Scores:        {describe_scores(scores)}")
    if encoding := summary.get("encoding"):
        lines += ["", *encoding_lines(encoding)]
    else:
        lines.append(f"Used unscaled: {join_names(summary['used'])}")
        lines += [f"Carried along: {join_names(summary['carried'])}"] if summary["carried"] else []
    if summary["profiles"]:
        lines += ["", *profile_lines(summary)]
    closing = output_lines(summary["output"], f"To save the rows with their clusters, add -o {destination}.")
    return as_text(lines, summary["notes"] + closing)


def describe_counts(summary: Mapping[str, Any]) -> str:
    rows, noise, gaps = summary["rows"], summary["noise"], summary["rows_with_gaps"]
    text = f"{count_of(rows, 'row')}: {count_of(summary['clusters'], 'cluster')}, {count_of(noise, 'noise row')}"
    return text + (f" ({noise / rows:.1%})" if rows else "") + (f", {gaps:,} of them for a gap" if gaps else "")


def output_lines(output: str | None, hint: str) -> list[str]:
    return [hint] if output is None else [] if output == "-" else [f"Wrote {output}"]


def as_text(lines: list[str], notes: list[str]) -> str:
    """A summary and its closing notes. Line breaks and escape codes in the table's text cannot act on the terminal."""
    lines = [*lines, "", *notes] if notes else lines
    return "\n".join("".join(letter if letter.isprintable() else " " for letter in line) for line in lines)


def grid_lines(grid: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in grid]


def encoding_lines(encoding: dict[str, str]) -> list[str]:
    """What was done with each column, with those treated alike on one line."""
    notes = group_notes(encoding)
    names = {note: join_names(columns) for note, columns in list(notes.items())[:_NOTES_SHOWN]}
    width = max((len(text) for text in names.values() if len(text) <= 28), default=0)
    lines = [f"  {text + ':':<{width + 1}} {note}" for note, text in names.items()]
    rest = sum(len(columns) for note, columns in notes.items() if note not in names)
    return ["Columns", *lines, *([f"  --json also lists {count_of(rest, 'more column')}."] if rest else [])]


def join_names(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def profile_lines(summary: Summary) -> list[str]:
    profiles = summary["profiles"][:_CLUSTERS_SHOWN]
    centre = profiles[0].get("centre", {})  # a stream may know only sizes
    is_grid = len(centre) <= _COLUMNS_SHOWN and not any(isinstance(value, str) for value in centre.values())
    lines = _grid(profiles, summary["rows"]) if is_grid else _paragraphs(profiles, summary["rows"])
    if rest := len(summary["profiles"]) - len(profiles):
        lines.append(f"--json also lists {count_of(rest, 'smaller cluster')}.")
    return lines


def _grid(profiles: list[Profile], rows: int) -> list[str]:
    """A few number columns fit side by side, and show by themselves what sets a cluster apart."""
    names, is_geo = list(profiles[0].get("centre", {})), "radius_metres" in profiles[0]
    headings = [*names, "radius"] if is_geo else [f"{name}: centre (extent)" for name in names]
    grid = [["cluster", "rows", "share", *headings, *(["typical row"] if "representative" in profiles[0] else [])]]
    for profile in profiles:
        if is_geo:
            cells = [*(f"{profile['centre'][name]:.5f}" for name in names), f"{profile['radius_metres']:,.0f} m"]
        else:
            cells = [describe_centre(profile, name) for name in names]
        cells += [f"{profile['representative']['index'] + 1:,}"] if "representative" in profile else []
        grid.append([str(profile["cluster"]), f"{profile['size']:,}", f"{profile['size'] / rows:.1%}", *cells])
    return grid_lines(grid)


def _paragraphs(profiles: list[Profile], rows: int) -> list[str]:
    lines = []
    for profile in profiles:
        findings = [finding["text"] for finding in profile.get("distinctive", [])]
        named = {finding["column"] for finding in profile.get("distinctive", [])}
        others = [name for name in profile["centre"] if name not in named]
        centre = [f"{name} {describe_centre(profile, name)}" for name in others[:_COLUMNS_SHOWN]]
        lines += [
            f"Cluster {profile['cluster']}: {count_of(profile['size'], 'row')} ({profile['size'] / rows:.1%})",
            *(f"  {'' if place else 'apart by':<9}{text}" for place, text in enumerate(findings)),
            *([f"  centre   {_clip(centre)}"] if centre else []),
        ]
        if "representative" in profile:
            lines.append(f"  typical  row {profile['representative']['index'] + 1:,}: {_clip(describe_row(profile))}")
    return lines


def _clip(parts: list[str], width: int = 90) -> str:
    """As many whole parts as fit on a line."""
    text = parts[0]
    for part in parts[1:]:
        if len(text) + len(part) > width:
            return f"{text}, ..."
        text += f", {part}"
    return text
