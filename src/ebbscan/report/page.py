"""One HTML file that needs no network."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bokeh.embed import json_item
from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined

from ebbscan.report import phrases
from ebbscan.report.colours import colour_of
from ebbscan.table.writing import replacing


def write_page(path: str | os.PathLike[str], template: str, charts: Mapping[str, Any], **content: Any) -> None:
    """Fill a template, in which `charts` are placed by key, and write it whole or not at all."""
    pages = Environment(loader=PackageLoader("ebbscan.report"), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"colour": colour_of, "count": "{:,}".format, "percent": "{:.1%}".format}
    pages.filters |= {"value": phrases.describe_value, "score": phrases.describe_score}
    pages.policies["json.dumps_kwargs"] = {}  # sorted keys would put Bokeh's references before what they refer to
    pages.globals["centre_of"] = phrases.describe_centre
    text = pages.get_template(template).render(
        bokeh=Resources(mode="inline", components=["bokeh"], log_level="warn").render_js(),
        charts={key: json_item(chart, key) for key, chart in charts.items()},
        **content,
    )
    with replacing(Path(path)) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
