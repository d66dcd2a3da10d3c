"""The page of `ebbscan stream --report`."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from bokeh.layouts import gridplot
from bokeh.models import ColumnDataSource, HoverTool

from ebbscan.report.charts import add_tags, blank_figure
from ebbscan.report.colours import INK, NOISE, OTHERS, colour_of
from ebbscan.report.page import write_page

_MOST_STEPS, _MOST_BANDS, _MOST_MARKS, _MOST_LISTED = 1000, 40, 5000, 200
_MARKERS = {"died": "x", "merged": "inverted_triangle", "split": "triangle", "born": "circle"}


def write_stream_report(
    path: str | os.PathLike[str],
    steps: Sequence[Mapping[str, Any]],
    events: Sequence[Mapping[str, Any]],
    *,
    title: str = "Stream",
    axis: str = "rows read",
    settings: str = "",
    notes: Sequence[str] = (),
) -> None:
    """Write cluster sizes over time, with the events.

    Parameters
    ----------
    steps : list of dict
        In order, each `{"at": number or datetime, "sizes": {cluster: rows}}`, with noise as cluster -1.
    events : list of dict
        In order, each `{"at": ..., "kind": "born", "cluster": 3, "others": []}`.
    axis : str
        What `at` measures.
    """
    kept = [steps[place] for place in np.linspace(0, len(steps) - 1, min(len(steps), _MOST_STEPS)).astype(int)]
    figures = {}
    if kept:
        is_dated = isinstance(kept[0]["at"], datetime | np.datetime64)
        options = {"x_axis_type": "datetime" if is_dated else "linear"}
        sizes = _stack(kept, blank_figure("", "rows", 420, **options))
        lanes = blank_figure(axis, "", 190, x_range=sizes.x_range, y_range=list(_MARKERS), **options)
        _mark(events, lanes)
        figures["sizes"] = gridplot([[sizes], [lanes]], sizing_mode="stretch_width", toolbar_options={"logo": None})
    last = dict(steps[-1]["sizes"]) if steps else {}
    noise = last.pop(-1, 0)
    write_page(
        path,
        "stream.html",
        figures,
        title=title,
        axis=axis,
        settings=settings,
        notes=notes,
        noise=noise,
        rows=noise + sum(last.values()),
        clusters=[entry for entry in Counter(last).most_common() if entry[1]],
        kinds=Counter(event["kind"] for event in events),
        event_count=len(events),
        most_marks=_MOST_MARKS,
        events=[
            {"at": _when(event["at"]), "cluster": event["cluster"], "text": _tell(event)}
            for event in reversed(events[-_MOST_LISTED:])
        ],
    )


def _stack(steps: Sequence[Mapping[str, Any]], chart: Any) -> Any:
    steps = list(steps) * (2 if len(steps) == 1 else 1)
    totals: Counter[int] = Counter()
    for step in steps:
        totals.update(step["sizes"])
    del totals[-1]
    clusters = sorted(cluster for cluster, _ in totals.most_common(_MOST_BANDS))
    named = np.array([[step["sizes"].get(cluster, 0) for step in steps] for cluster in [*clusters, -1]], dtype=float)
    others = np.array([sum(step["sizes"].values()) for step in steps]) - named.sum(axis=0)
    bands = np.vstack([named[:-1], others, named[-1]])
    tops, times = bands.cumsum(axis=0), [step["at"] for step in steps]
    names = [*(f"cluster {cluster}" for cluster in clusters), "smaller clusters", "noise"]
    for name, colour, band, top in zip(names, [*map(colour_of, clusters), OTHERS, NOISE], bands, tops, strict=True):
        source = ColumnDataSource({"at": times, "low": top - band, "high": top, "rows": band})
        area = chart.varea("at", "low", "high", source=source, fill_color=colour, fill_alpha=0.9)
        chart.line("at", "high", source=source, line_color="white", line_width=0.6)
        chart.add_tools(HoverTool(renderers=[area], tooltips=[(name, "@rows{0,0} rows")], visible=False))
    if times[0] == times[-1]:  # a single batch has no width to fill
        chart.segment(times[0], (tops - bands)[:, 0], times[0], tops[:, 0], line_width=60,
                      line_color=[*map(colour_of, clusters), OTHERS, NOISE])  # fmt: skip
    # A tag goes to the middle of the stretch in which its band is thick.
    thick = [np.flatnonzero(band >= 0.7 * band.max()) for band in bands]
    spots = [(place, at[len(at) // 2]) for place, at in enumerate(thick) if bands[place].max() > 0.045 * tops.max()]
    add_tags(
        chart,
        [times[at] for _, at in spots],
        [tops[spot] - bands[spot] / 2 for spot in spots],
        [names[place].removeprefix("cluster ") for place, _ in spots],
    )
    chart.x_range.range_padding, chart.y_range.start = 0.02, 0
    chart.xaxis.visible = False
    return chart


def _mark(events: Sequence[Mapping[str, Any]], chart: Any) -> None:
    shown = events[:: len(events) // _MOST_MARKS + 1]
    source = ColumnDataSource(
        {
            "at": [event["at"] for event in shown],
            "kind": [event["kind"] for event in shown],
            "marker": [_MARKERS[event["kind"]] for event in shown],
            "colour": [colour_of(event["cluster"]) for event in shown],
            "text": [f"{_when(event['at'])}: cluster {event['cluster']} {_tell(event)}" for event in shown],
        }
    )
    marks = chart.scatter("at", "kind", source=source, marker="marker", color="colour", size=9, line_width=1.5)
    chart.yaxis.major_label_text_color = INK
    chart.add_tools(HoverTool(renderers=[marks], tooltips=[("event", "@text")], limit=5, visible=False))


def _when(at: Any) -> str:
    return str(at)[:19].replace("T", " ") if isinstance(at, datetime | np.datetime64) else f"{at:,.15g}"


def _tell(event: Mapping[str, Any]) -> str:
    ids = list(event.get("others", ()))
    others = ", ".join(map(str, ids[:8])) + (f" and {len(ids) - 8:,} more" if len(ids) > 8 else "")
    return {"born": "was born", "died": "died", "merged": f"took in {others}", "split": f"split off {others}"}[
        event["kind"]
    ]
