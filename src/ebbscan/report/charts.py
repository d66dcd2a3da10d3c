"""The Bokeh figures of a clustering."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from bokeh.models import (
    BasicTickFormatter,
    ColumnDataSource,
    HoverTool,
    Label,
    LinearColorMapper,
    PlainText,
    Span,
    WheelZoomTool,
)
from bokeh.plotting import figure

from ebbscan.report.colours import INK, NOISE, PALETTE, slots_of
from ebbscan.report.plane import Plane

_CURVE_POINTS = 600
_FONT = "system-ui, sans-serif"


def blank_figure(x_label: str, y_label: str, height: int, **options: Any) -> Any:
    zoom = WheelZoomTool()
    chart = figure(height=height, sizing_mode="stretch_width", tools=["pan", zoom, "reset", "save"], **options)
    chart.toolbar.logo, chart.toolbar_location = None, "above"
    # Bokeh would read a plain string with $$ in it as TeX.
    chart.xaxis.axis_label, chart.yaxis.axis_label = PlainText(x_label[:90]), PlainText(y_label[:70])
    for axis in chart.axis:
        axis.update(axis_label_text_font_style="normal", axis_label_text_font=_FONT, major_label_text_font=_FONT)
        axis.update(axis_line_color=None, major_tick_line_color=None, minor_tick_line_color=None)
        if isinstance(axis.formatter, BasicTickFormatter):
            axis.formatter.power_limit_high = 12
    chart.grid.grid_line_color, chart.outline_line_color = "#EEF0F3", "#D9DCE1"
    return chart


def add_tags(chart: Any, x: Any, y: Any, texts: Sequence[str], lift: int = 0) -> None:
    chart.text(
        x,
        y,
        text=texts,
        anchor="center",
        y_offset=-lift,
        padding=(4, 1),
        border_radius=4,
        background_fill_color="white",
        background_fill_alpha=0.85,
        border_line_color="#9AA0AA",
        text_color=INK,
        text_font_size="12px",
        text_font_style="bold",
    )


def scatter(
    plane: Plane, labels: np.ndarray, dots: np.ndarray, counts: np.ndarray, hover: Mapping[str, Any], height: int
) -> Any:
    """One dot for each of the rows in `dots`. `hover` has more to say about each dot, by heading."""
    chart = blank_figure(plane.x_label, plane.y_label, height, match_aspect=plane.aspect is not None)
    chart.aspect_scale = float(plane.aspect or 1)
    chart.toolbar.active_scroll = chart.select_one(WheelZoomTool)
    order = np.argsort(labels[dots] >= 0, kind="stable")  # noise goes underneath
    rows, counts = dots[order], counts[order]
    data = {"x": plane.x[rows], "y": plane.y[rows], "slot": slots_of(labels[rows]), "cluster": labels[rows] * 1.0}
    data["alpha"] = (0.8 if counts.max() == 1 else 0.45 + 0.55 * np.log(counts) / np.log(counts.max())) * np.ones(
        len(rows), np.float32
    )
    data |= {f"hover{place}": np.asarray(values)[order] for place, values in enumerate(hover.values())}
    colours = LinearColorMapper(palette=[*PALETTE, NOISE], low=-0.5, high=len(PALETTE) + 0.5)
    marks = chart.scatter(
        "x",
        "y",
        source=ColumnDataSource(data),
        size=float(np.clip(height / 2.2 / np.sqrt(len(rows)), 2, 8)),
        fill_color={"field": "slot", "transform": colours},
        fill_alpha="alpha",
        line_color=None,
    )
    tips = [("cluster", "@cluster{0}"), *((heading, f"@hover{place}") for place, heading in enumerate(hover))]
    if not plane.is_projected:
        tips += [(plane.x_label, "@x{0.[000000]}"), (plane.y_label, "@y{0.[000000]}")]
    chart.add_tools(HoverTool(renderers=[marks], tooltips=tips, limit=2, visible=False))
    frame = chart.scatter(*plane.frame(), size=0, line_color=None)
    chart.x_range.update(renderers=[frame], range_padding=0.1)
    chart.y_range.update(renderers=[frame], range_padding=0.1)
    return chart


def tag_clusters(chart: Any, plane: Plane, labels: np.ndarray, most: int) -> None:
    """Write ids on the largest clusters, since colours repeat. A tag sits by a row, and never on another tag."""
    step = len(labels) // 100_000 + 1
    rows = pl.DataFrame({"x": plane.x[::step], "y": plane.y[::step], "cluster": labels[::step]})
    width, height = (high - low for low, high in plane.frame())
    if plane.aspect:
        width = max(width, 1.5 * height / plane.aspect)
        height = width * plane.aspect / 1.5
    off_centre = ((pl.col("x") - pl.col("x").median()) / width) ** 2 + (
        (pl.col("y") - pl.col("y").median()) / height
    ) ** 2
    spots = rows.filter(pl.col("cluster") >= 0).group_by("cluster")
    largest = spots.agg(pl.col("x", "y").get(off_centre.arg_min()), pl.len()).sort(-pl.col("len").cast(int), "cluster")
    tags: list[tuple[int, float, float]] = []
    for cluster, x, y, _ in largest.head(most).iter_rows():
        if all(abs(x - left) > 0.03 * width or abs(y - up) > 0.035 * height for _, left, up in tags):
            tags.append((cluster, x, y))
    # Lifted, or a tag would hide a compact cluster.
    add_tags(chart, [tag[1] for tag in tags], [tag[2] for tag in tags], [str(tag[0]) for tag in tags], lift=17)


def ring_outliers(chart: Any, x: np.ndarray, y: np.ndarray, texts: Sequence[str]) -> None:
    source = ColumnDataSource({"x": x, "y": y, "text": list(texts)})
    rings = chart.scatter("x", "y", source=source, size=13, fill_alpha=0, line_color=INK, line_width=1.2)
    chart.add_tools(HoverTool(renderers=[rings], tooltips=[("outlier", "@text")], attachment="above", visible=False))


def distance_curve(distances: np.ndarray, k: int, eps: float | None, unit: str) -> Any:
    shares = np.linspace(0, 1, min(_CURVE_POINTS, max(2, len(distances))))
    heights = np.quantile(distances, shares, method="nearest")
    top = max(1.6 * (eps or 0), 1.3 * float(np.quantile(heights, 0.98))) or 1.0
    chart = blank_figure("rows, densest first (%)", f"distance to hold {k} rows{unit}", 300, y_range=(-top / 50, top))
    line = chart.line(100 * shares, heights, line_width=2.5, line_color=PALETTE[0])
    tips = [("rows", "@x{0.0}%"), ("within", "@y")]
    chart.add_tools(HoverTool(renderers=[line], tooltips=tips, mode="vline", visible=False))
    if eps is not None:
        chart.add_layout(Span(location=eps, dimension="width", line_color=PALETTE[4], line_dash="dashed", line_width=2))
        chart.add_layout(
            Label(x=0, y=eps, y_offset=4, text=f"eps {eps:g}", text_color=PALETTE[4], text_font_size="13px")
        )
    return chart
