"""Options that several commands share."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

from ebbscan.cli.files import check_distinct_files, check_report
from ebbscan.engine.metrics import METRICS, check_density

if TYPE_CHECKING:
    from ebbscan.table import Table
    from ebbscan.table.points import Points

_UNSCALED_METRICS = ("geo", "haversine", "cosine")  # they measure from the origin, which scaling would move
_LARGEST_COUNT = 10**15


def _as_count(_: object, tokens: Sequence[Token]) -> int:
    """Cyclopts would round 2.6 to 3."""
    with suppress(ValueError):
        if (number := float(tokens[0].value)).is_integer() and abs(number) <= _LARGEST_COUNT:
            return int(number)
    raise ValueError("give a whole number of at most 15 digits.")


InputFile = Annotated[str, Parameter(allow_leading_hyphen=True)]
OutputFile = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Count = Annotated[int | None, Parameter(converter=_as_count)]
Radius = float | Literal["auto"] | None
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
        euclidean (the default), manhattan, chebyshev, cosine, haversine (radians) or geo. Not for outliers.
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
        metric = self.metric.lower() if self.metric else "geo" if self.geo is not None else "euclidean"
        if metric not in METRICS:
            raise ValueError(f"--metric must be one of {', '.join(METRICS)}, not {self.metric!r}.")
        if self.geo is not None and (self.columns or metric != "geo"):
            other = "--columns" if self.columns else f"--metric {metric}"
            raise ValueError(f"--geo sets both the columns and the metric, so it cannot go with {other}; drop one.")
        if self.scale not in (None, "none") and metric in ("geo", "haversine"):
            raise ValueError("--scale would distort latitude and longitude, which need no scaling; drop it.")
        return metric

    def taking_metric(self, settings: dict[str, Any]) -> "Space":
        """Move `--set metric=cosine` out of `settings`, since the metric also decides how columns are scaled."""
        if settings.get("metric") not in METRICS or self.metric not in (None, settings["metric"]):
            return self
        return replace(self, metric=settings.pop("metric"))

    def choose_scale(self, *, has_radius: bool) -> str:
        """A radius is in the data's own units, so with one nothing is scaled unless `--scale` asks for it."""
        return self.scale or ("none" if has_radius or self.choose_metric() in _UNSCALED_METRICS else "robust")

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
        check_report(report)
        check_distinct_files({"FILE": source, "-o": self.output, "--report": report, "--state": state})

    def tell(self, summary: Any, as_text: Callable[[Any], str], *, data: Sequence[str | None] = ()) -> None:
        """Print a summary: on standard error if the rows, or other `data`, go to standard output."""
        stream = sys.stderr if "-" in (self.output, *data) else sys.stdout
        print(json.dumps(summary) if self.json else as_text(summary), file=stream)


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
    header_row: Count = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None

    def read(self, file: str) -> "Table":
        from ebbscan.table import read_table

        return read_table(file, **asdict(self))


DEFAULT_SPACE, DEFAULT_OUTPUT, DEFAULT_READING = Space(), Output(), Reading()


def check_given_density(eps: float | str | None, min_samples: int | None) -> None:
    check_density(1.0 if eps in (None, "auto") else eps, 1 if min_samples is None else min_samples)


def split_names(values: tuple[str, ...], columns: list[str]) -> list[str]:
    """Split at commas, except in a value that is itself a column's name."""
    from ebbscan.table.names import fold

    known = set(map(fold, columns))
    return [name for value in values for name in ([value] if fold(value) in known else value.split(","))]
