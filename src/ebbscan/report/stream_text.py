"""The summary of a run of `ebbscan stream`, as plain text."""

from typing import Any

from ebbscan.report.phrases import describe_settings, describe_value
from ebbscan.report.terminal import as_text, encoding_lines, join_names, profile_lines
from ebbscan.table.names import count_of

WEEKDAY, TIME_OF_DAY = " (weekday)", " (time of day)"  # added to a date column's name, for the parts that count


def format_run(summary: dict[str, Any]) -> str:
    gaps, before, live = summary["rows_with_gaps"], summary["rows_before"], summary["live_rows"]
    encoding = summary.get("encoding")
    added = f"Added {count_of(summary['rows'], 'row')}"
    added += f" after the {before:,} taken before" if before else ""
    added += f"; {gaps:,} got -1 for a gap" if gaps else ""
    standing = count_of(summary["clusters"], "cluster")
    if live is not None:
        standing = f"{count_of(live, 'live row')}, {standing}, {count_of(summary['noise'], 'noise row')}"
    lines = [
        added,
        f"Now:      {standing}" + (f", at {summary['time']}" if summary["time"] is not None else ""),
        f"Events:   {', '.join(f'{count:,} {kind}' for kind, count in summary['events'].items())}",
        f"Settings: {describe_settings(summary)}",
        *(encoding_lines(encoding) if encoding else [f"Used:     {join_names(summary['used'])}"]),
    ]
    if summary["profiles"]:
        has_centres = "extent" in summary["profiles"][0]
        total = live or sum(profile["size"] for profile in summary["profiles"])
        shown: Any = summary | {"rows": total, "used": summary["used"] if has_centres else []}
        lines += ["", *profile_lines(shown)]
    lines += _highlight_lines(summary["arrivals"], summary["unusual"])
    return as_text(lines, summary["notes"])


def _highlight_lines(arrivals: list[dict[str, Any]], unusual: list[dict[str, Any]]) -> list[str]:
    lines = ["", "The clusters that took the most rows, in order of appearance"] if arrivals else []
    for arrival in arrivals:
        if arrival["first_time"] is None:
            span = f"rows {arrival['first_row']:,} to {arrival['last_row']:,}"
        else:
            span = f"{describe_value(arrival['first_time'])} to {describe_value(arrival['last_time'])}"
        lines.append(f"  Cluster {arrival['cluster']}: {count_of(arrival['size'], 'row')}, {span}")
        lines += [f"    {text}" for text in _traits(arrival)]
    lines += ["", "The strangest rows that came as noise"] if unusual else []
    for finding in unusual:
        when = "" if finding["time"] is None else f", {describe_value(finding['time'])}"
        lines.append(f"  Row {finding['row']:,}{when}: {finding['reason']}")
    return lines


def _traits(arrival: dict[str, Any]) -> list[str]:
    """What sets a cluster apart, or else its centre. Its usual time may be all that parts it from its neighbours."""
    traits = {finding["column"]: finding["text"] for finding in arrival["distinctive"]}
    centre = {name: f"{name} typically {describe_value(value)}" for name, value in arrival["centre"].items()}
    times = {
        name: text for name, text in centre.items() if name.endswith((WEEKDAY, TIME_OF_DAY)) and name not in traits
    }
    return list(((traits or dict(list(centre.items())[:3])) | times).values())
