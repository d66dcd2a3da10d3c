"""How a table's cells become a model's rows, fixed by the first rows so that all later ones are read alike."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ebbscan.stream.clock import show_time
from ebbscan.table import Table
from ebbscan.table.blocks import with_rows
from ebbscan.table.columns import Column, holds_lists, unpack
from ebbscan.table.coordinates import check_coordinates
from ebbscan.table.dates import read_dates
from ebbscan.table.names import find_column
from ebbscan.table.numbers import find_gaps, parse_numbers
from ebbscan.table.points import Points

_LATEST_SECOND = 1e11  # the year 5138; Unix milliseconds are larger


class Rows(NamedTuple):
    """Rows of the input, side by side with what the model needs of them."""

    frame: pl.DataFrame
    values: np.ndarray
    usable: np.ndarray  # no gap in a used column, the time or the id
    times: np.ndarray  # numbers, or microseconds; -inf where there is none
    ids: pl.Series | None

    def after(self, count: int) -> "Rows":
        ids = None if self.ids is None else self.ids.slice(count)
        return Rows(self.frame.slice(count), self.values[count:], self.usable[count:], self.times[count:], ids)

    def then(self, later: "Rows") -> "Rows":
        ids = None if self.ids is None or later.ids is None else pl.concat([self.ids, later.ids])
        values, usable, times = (np.concatenate(pair) for pair in zip(self[1:4], later[1:4], strict=True))
        return Rows(pl.concat([self.frame, later.frame]), values, usable, times, ids)


@dataclass
class Recipe:
    """The fields are saved under their names."""

    used: list[str]
    metric: str = "euclidean"
    time: str | None = None
    id: str | None = None
    is_dated: bool | None = None  # whether the model counts in dates or in numbers; None if it has no clock
    decimal_marks: dict[str, str] = field(default_factory=dict)
    date_formats: list[str] = field(default_factory=list)
    encoder: Any = None
    read_dates: bool = False  # whether the time column has held dates

    @property
    def has_dates(self) -> bool:
        """Whether times are microseconds since 1970."""
        return bool(self.is_dated or self.read_dates)

    @property
    def columns(self) -> Any:
        """What reads the used columns in their own units."""
        return self.encoder or self.used

    @property
    def sources(self) -> list[str]:
        """For each column of the points, the table's column that it stands for."""
        return self.encoder.sources_ if self.encoder else self.used

    def show_time(self, time: float | None) -> str | float | None:
        """A row's time as a user would write it."""
        if time is None or time == -np.inf:
            return None
        return show_time(time, dated=True) if self.has_dates else time

    def adopt_marks(self, table: Table) -> None:
        """Take the decimal marks that a new input settles; those it leaves open stay as they were."""
        table = self._unpacked(table)
        for name in [*self.used, *filter(None, [self.time])]:
            cells = _column(table, name)
            mark, known = table.decimal_marks[cells.name], self.decimal_marks.get(name)
            has_marks = cells.dtype == pl.String and cells.str.contains("[.,]").any()
            self.decimal_marks[name] = mark if mark and (has_marks or table.decimal or not known) else known or "."

    def read(self, table: Table) -> Rows:
        values = self.points(table)
        usable, times, ids = ~np.isnan(values).any(axis=1), np.full(len(table), -np.inf), None
        if self.time is not None:
            times = self._times(_column(table, self.time))
            usable &= ~np.isnan(times)
        if self.id is not None:
            ids = _id_text(_column(table, self.id))
            usable &= ids.is_not_null().to_numpy()
            ids = ids.scatter(np.flatnonzero(~usable), None)
        return Rows(table.frame, values, usable, np.where(usable, times, -np.inf), ids)

    def points(self, table: Table) -> np.ndarray:
        """One row of numbers for each row of the table, with NaN for gaps."""
        if self.encoder is not None:
            return np.asarray(self.encoder.transform(table), np.float64)
        table = self._unpacked(table)
        values = np.column_stack([self._numbers(_column(table, name), name) for name in self.used])
        if self.metric == "geo":
            check_coordinates(Points(values, np.ones(len(values), bool), self.used, []), in_degrees=True)
        return values

    def plain_cells(self, frame: pl.DataFrame) -> dict[str, list[Any]]:
        """The cells that the encoder reads, as text or lists of numbers, which it reads alike and a state can hold."""
        columns = {name: _column(Table(frame), name) for name in self.used}
        return {
            name: (cells.cast(pl.List(pl.Float64)) if holds_lists(cells) else _as_text(cells)).to_list()
            for name, cells in columns.items()
        }

    def _unpacked(self, table: Table) -> Table:
        """Unless it is encoded, a column of lists is used place by place, as `name[0]`, `name[1]` and so on."""
        lengths = Counter(name.rpartition("[")[0] for name in self.used if name.endswith("]"))
        packed = [name for name in lengths if name in table.columns and f"{name}[0]" not in table.columns]
        if self.encoder is not None or not packed:
            return table
        vectors = (Column(name, "vector", length=lengths[name]).read(table) for name in packed)
        return with_rows(table, table.frame.with_columns(part for cells in vectors for part in unpack(cells)))

    def _numbers(self, cells: pl.Series, name: str) -> np.ndarray:
        if cells.dtype.is_numeric():
            values = cells.cast(pl.Float64)
            is_bad = values.is_infinite()
        else:
            cells = cells.cast(pl.String)
            values = parse_numbers(cells, self.decimal_marks.get(name, "."))
            is_bad = values.is_infinite().fill_null(~find_gaps(cells)) if values.has_nulls() else values.is_infinite()
        for row in is_bad.arg_true().head(1):
            raise ValueError(
                f"Row {row + 1:,} has {str(cells[row])[:40]!r} in column {cells.name!r}, which is not a finite "
                "number; correct or empty that cell."
            )
        return values.to_numpy()

    def _times(self, cells: pl.Series) -> np.ndarray:
        if self.date_formats or not holds_numbers(cells):
            if self.is_dated is False and holds_values(cells):
                raise ValueError(
                    f"Column {cells.name!r} does not hold numbers; if it holds dates, give the age a unit, as in 2h."
                )
            dates, self.date_formats = read_dates(cells, self.date_formats)
            self.read_dates = True
            return dates.cast(pl.Int64).cast(pl.Float64).to_numpy()
        times = self._numbers(cells, self.time or "")
        if not self.is_dated:
            return times
        for row in np.flatnonzero(np.abs(times) > _LATEST_SECOND)[:1].tolist():
            raise ValueError(
                f"Row {row + 1:,} has {cells[row]!r} in column {cells.name!r}, too large to count seconds; correct "
                "it, or give the age as a plain number in the column's own unit."
            )
        return np.round(times * 1e6)


def holds_values(cells: pl.Series) -> bool:
    return bool((~find_gaps(cells)).any() if cells.dtype == pl.String else cells.count())


def holds_numbers(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    sample = cells.drop_nulls().head(200)
    sample = sample.filter(~find_gaps(sample))
    return 2 * max(parse_numbers(sample, mark).count() for mark in ".,") > len(sample)


def ids_from_text(text: pl.Series) -> np.ndarray:
    """Whole numbers become integers. `007` stays text, so that it is written back as it came."""
    whole = text.cast(pl.Int64, strict=False)
    is_whole = (whole.cast(pl.String) == text).fill_null(False).to_numpy()
    numbers = whole.fill_null(0).to_numpy()
    if (is_whole | text.is_null().to_numpy()).all():
        return numbers
    return np.where(is_whole, numbers.astype(object), text.to_numpy())


def _as_text(cells: pl.Series) -> pl.Series:
    return (cells.dt.total_microseconds() / 1e6 if cells.dtype == pl.Duration else cells).cast(pl.String)


def _id_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():  # as workbooks hold whole numbers
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def _column(table: Table, name: str) -> pl.Series:
    try:
        return table.frame.get_column(find_column(name, table.columns))
    except ValueError as error:
        raise ValueError(f"The state uses the column {name!r}, which this input lacks. {error}") from error
