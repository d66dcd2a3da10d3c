"""What a column holds, and how its cells become values of that kind."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from ebbscan.table import dates
from ebbscan.table.categories import as_categories
from ebbscan.table.names import count_of, find_column
from ebbscan.table.numbers import SLIP_SHARE, find_gaps, find_slips, parse_numbers, read_numbers
from ebbscan.table.placement import as_floats
from ebbscan.table.table import Table

Kind = Literal["number", "category", "date", "time", "vector"]

_SAMPLE_ROWS = 300


@dataclass(frozen=True)
class Column:
    """How to read one column, in the first table and in later ones."""

    name: str
    kind: Kind
    decimal: str = "."
    date_formats: tuple[str, ...] = ()
    length: int = 1  # of a vector
    slips: int = 0  # cells of the first table that were neither values nor gaps

    def read(self, table: Table) -> pl.Series:
        """The values, with null for gaps: Float64, String, Datetime, Time or Array, by kind.

        A cell that cannot be read is an error, unless the first table had such cells too and said so.
        """
        if self not in table.parsed:
            cells = table.frame.get_column(find_column(self.name, table.columns))
            values = self.parse(cells, table).alias(self.name)
            for row in find_slips(cells, values).head(0 if self.slips else 1):
                wanted = {"time": "time of day", "vector": f"list of {self.length} numbers", "number": "finite number"}
                raise ValueError(
                    f"Row {row + 1:,} has {str(cells[row : row + 1].to_list()[0])[:40]!r} in column {cells.name!r}, "
                    f"where a {wanted.get(self.kind, self.kind)} was expected; correct or empty that cell."
                )
            table.parsed[self] = values
        return table.parsed[self]

    def parse(self, cells: pl.Series, table: Table) -> pl.Series:
        if self.kind == "category":
            return as_categories(cells)
        if self.kind == "date":
            return dates.read_dates(cells, self.date_formats, strict=False)[0]
        if self.kind == "time":
            return dates.parse_times_of_day(cells)
        if self.kind == "vector":
            return _as_vectors(cells, self.length)
        values = _as_numbers(cells, self.decimal)
        if len(find_slips(cells, values)) and (decimal := table.decimal_marks[cells.name]):
            return _as_numbers(cells, decimal)  # a later file may have the other mark
        return values


def recognise(table: Table, name: str, date_format: str | None = None) -> Column | None:
    """Find out what a column holds; None if it is nested or binary data."""
    cells = table.frame.get_column(name)
    kind = _kind_of(table, cells, date_format)
    if kind is None:
        return None
    formats: list[str] = []
    decimal = (table.decimal_marks[name] or ".") if kind == "number" else "."
    length = _usual_length(cells) if kind == "vector" else 1
    if kind == "date":
        values, formats = dates.read_dates(cells, date_format, strict=False)
    else:
        values = Column(name, kind, decimal, length=length).parse(cells, table)
    slips = len(find_slips(cells, values))
    if slips > max(1, SLIP_SHARE * values.count()):
        if kind == "date":
            dates.read_dates(cells, formats)  # raises, naming the first such cell
        if cells.dtype == pl.String:
            return Column(name, "category")
        if kind == "vector":
            return None
    column = Column(name, kind, decimal, tuple(formats), length, slips)
    table.parsed[column] = values.alias(name)
    return column


def holds_lists(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_numeric()


def unpack(values: pl.Series) -> list[pl.Series]:
    """A vector column as number columns named `name[0]`, `name[1]` and so on; any other column as it is."""
    if values.dtype != pl.Array:
        return [values]
    parts = enumerate(as_floats(values).T)
    return [pl.Series(f"{values.name}[{place}]", part, nan_to_null=True) for place, part in parts]


def describe_gaps(column: Column, values: pl.Series) -> str:
    """Such as '3 gaps and 1 unreadable cell', or nothing."""
    counts = {"gap": values.null_count() - column.slips, "unreadable cell": column.slips}
    return " and ".join(count_of(count, noun) for noun, count in counts.items() if count)


def _kind_of(table: Table, cells: pl.Series, date_format: str | None) -> Kind | None:
    dtype = cells.dtype
    if holds_lists(cells):
        return "vector"
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return None
    if dtype.is_temporal():
        return "time" if dtype == pl.Time else "number" if dtype == pl.Duration else "date"
    if (dtype == pl.String or dtype.is_integer()) and date_format and _looks_like_dates(cells, date_format):
        return "date"
    if dtype.is_numeric():
        return "number"
    if dtype != pl.String:
        return "category"
    decimal, sample = table.decimal_marks[cells.name], cells.gather_every(len(cells) // _SAMPLE_ROWS + 1)
    if (decimal and read_numbers(sample, decimal)) or read_numbers(cells, decimal):
        return "number"
    if _looks_like_dates(cells, None):
        return "date"
    return "time" if dates.looks_like_times_of_day(_sample(cells)) else "category"


def _usual_length(lists: pl.Series) -> int:
    return max([1, *lists.cast(pl.List(pl.Float64)).list.len().drop_nulls().mode()])


def _looks_like_dates(cells: pl.Series, date_format: str | None) -> bool:
    return dates.looks_like_dates(_sample(cells), date_format)


def _sample(cells: pl.Series) -> pl.Series:
    filled = cells.drop_nulls()
    sample = filled.gather_every(len(filled) // _SAMPLE_ROWS + 1).cast(pl.String)
    return sample.filter(~find_gaps(sample))


def _as_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    values = cells.cast(pl.Float64) if cells.dtype.is_numeric() else parse_numbers(cells.cast(pl.String), decimal)
    return values if values.is_finite().all() else values.clone().scatter((~values.is_finite()).arg_true(), None)


def _as_vectors(cells: pl.Series, length: int) -> pl.Series:
    if not cells.dtype.is_nested():
        return pl.repeat(None, len(cells), dtype=pl.Array(pl.Float64, length), eager=True)
    lists = pl.first().cast(pl.List(pl.Float64))
    return cells.to_frame().select(pl.when(lists.list.len() == length).then(lists).list.to_array(length)).to_series()
