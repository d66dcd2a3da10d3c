"""Options that several commands share."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

if TYPE_CHECKING:
    from ebbscan.table import Table
    from ebbscan.table.points import Points

InputFile = Annotated[str, Parameter(allow_leading_hyphen=True)]
Flag = Annotated[bool, Parameter(negative="", show_default=False)]
Repeated = Annotated[
    tuple[str, ...], Parameter(negative="", consume_multiple=False, json_list=False, show_default=False)
]


@Parameter(name="*", group=Group("Distance", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Space:
    """Which columns place a row, and how distance is measured.

    Parameters
    ----------
    columns
        Cluster on these columns, as in a,b. By default, on every useful column; with eps, on every number column.
    ignore
        Leave these columns out of distances.
    geo
        Latitude and longitude columns in degrees, as in lat,lon. Then eps is in metres.
    metric
        euclidean (the default), manhattan, chebyshev, cosine, haversine (radians) or geo.
    scale
        Encode all columns first, categories and dates too: robust, or range for 0 to 1. With none, or by
        default when eps is given, number columns are used as they are.
    """

    columns: Repeated = ()
    ignore: Repeated = ()
    geo: str | None = None
    metric: str | None = None
    scale: Literal["robust", "range", "none"] | None = None

    def choose_metric(self) -> str:
        from ebbscan.engine.metrics import METRICS

        metric = self.metric.lower() if self.metric else "geo" if self.geo is not None else "euclidean"
        if metric not in METRICS:
            raise ValueError(f"--metric must be one of {', '.join(METRICS)}, not {self.metric!r}.")
        if self.geo is not None and (self.columns or metric != "geo"):
            other = "--columns" if self.columns else f"--metric {metric}"
            raise ValueError(f"--geo sets both the columns and the metric, so it cannot go with {other}; drop one.")
        if self.scale not in (None, "none") and metric in ("geo", "haversine"):
            raise ValueError("--scale would distort latitude and longitude, which need no scaling; drop it.")
        return metric

    def locate(self, table: "Table") -> "Points":
        from ebbscan.table.coordinates import check_coordinates
        from ebbscan.table.points import extract_points

        columns = self.columns if self.geo is None else (self.geo,)
        points = extract_points(table, split_names(columns, table.columns), split_names(self.ignore, table.columns))
        if (metric := self.choose_metric()) in ("geo", "haversine"):
            check_coordinates(points, in_degrees=metric == "geo")
        return points


@Parameter(name="*", group=Group("Output", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where results go.

    Parameters
    ----------
    output
        Write the rows and their clusters to a .csv, .tsv, .parquet, .jsonl or .xlsx file; - is standard output.
    label_column
        The name of the added column; for outliers, of the score.
    json
        Print the summary as one JSON object.
    """

    output: Annotated[str | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None
    label_column: str = "cluster"
    json: Flag = False

    def check(self, source: str, *, report: str | None = None, state: str | None = None) -> None:
        """Refuse, before any work is done, outputs that cannot be written or that would overwrite each other."""
        from ebbscan.table.writing import check_destination

        if self.json and self.output == "-":
            raise ValueError("--json and -o - both need standard output; write the rows to a file instead.")
        if self.output is not None:
            check_destination(self.output, source)
        if report is not None:
            _check_report(report)
            from ebbscan.cli.streaming.state import check_distinct_files

            check_distinct_files({"FILE": source, "-o": self.output, "--report": report, "--state": state})


@Parameter(name="*", group=Group("Reading", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file may leave open.

    Parameters
    ----------
    separator
        What divides the cells: one character, tab, or space for aligned text.
    decimal
        The decimal mark: a point or a comma.
    header_row
        The row that holds the column names, counted from 1; 0 if there is none.
    encoding
        The encoding of a text file, such as cp1252 or utf-16.
    sheet
        The name or number of a workbook's sheet.
    """

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None

    def read(self, file: str) -> "Table":
        from ebbscan.table import read_table

        return read_table(file, **asdict(self))


def _check_report(report: str) -> None:
    target = Path(report)
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise ValueError(f"--report writes a web page, so give it a file name that ends in .html, not {report!r}.")
    if not os.access(target.resolve().parent, os.W_OK):
        raise ValueError(f"The folder of {report!r} is missing or read-only; choose another for the report.")


def split_names(values: tuple[str, ...], columns: list[str]) -> list[str]:
    """Split at commas, except in a value that is itself a column's name."""
    from ebbscan.table.names import fold

    known = set(map(fold, columns))
    return [name for value in values for name in ([value] if fold(value) in known else value.split(","))]
