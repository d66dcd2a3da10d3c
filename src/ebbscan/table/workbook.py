"""Excel workbooks, in and out."""

import logging
import math
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl
import xlsxwriter

from ebbscan.table.header import describe_start, find_start, number_positions, start_at
from ebbscan.table.names import find_column, list_names, own_names, unique_names
from ebbscan.table.rows import drop_non_data
from ebbscan.table.table import Table

_HEAD_ROWS = 100
_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_575, 16_384, 32_767
_EXACT_BELOW = 10**15  # Excel keeps 15 digits
_DAY_ZERO = date(1899, 12, 31)  # on which the reader puts a time that has no date
_FIRST_TRUE_DAY = date(1900, 3, 1)  # Excel has no earlier dates but two months that are a day out

# The reader warns of each empty column, which is ordinary in a sheet.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def read_workbook(data: bytes, sheet: str | None, header_row: int | None) -> Table:
    try:
        return _read_sheet(fastexcel.read_excel(data), sheet, header_row)
    except fastexcel.FastExcelError as error:
        raise ValueError("The file is not a readable workbook; save it again as .xlsx or CSV.") from error


def _read_sheet(book: fastexcel.ExcelReader, sheet: str | None, header_row: int | None) -> Table:
    name, rows = _choose_sheet(book, sheet, _HEAD_ROWS + (header_row or 0))
    start = find_start(rows) if header_row is None else start_at(header_row)
    if start.data >= len(rows):
        return Table(pl.DataFrame())
    frame = book.load_sheet(name, header_row=None, skip_rows=start.data, schema_sample_rows=None).to_polars()
    frame = pl.DataFrame([_restore_type(cells) for cells in _restore_digits(frame, book, name, start.data)])
    header = unique_names([""] * frame.width) if start.header is None else rows[start.header]
    frame.columns = unique_names(header)
    table = Table(frame, own_names=own_names(header))
    if sheet is None and len(book.sheet_names) > 1:
        table.notes.append(f"Read sheet {name!r} of {list_names(book.sheet_names)} (see --sheet).")
    if header_row is None:
        table.notes += describe_start(start, rows)
    drop_non_data(table)
    return table


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None, count: int) -> tuple[str, list[list[str]]]:
    """The sheet asked for, or else the first with a column of numbers, and its first rows as text."""
    names = book.sheet_names
    if wanted is not None:
        by_position = wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names)
        names = [names[int(wanted) - 1] if by_position else find_column(wanted, names, kind="sheet")]
    heads = []
    for name in names:
        head = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=count, dtypes="string").to_polars()
        rows = [[cell or "" for cell in row] for row in head.rows()]
        if number_positions(rows[1:]):
            return name, rows
        heads.append((name, rows))
    return heads[0]


def _restore_digits(frame: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str, skip_rows: int) -> pl.DataFrame:
    """In a column that mixes numbers and text the reader rounds to nine decimals, so fetch those numbers again."""
    mixed = [cells for cells in frame if cells.dtype == pl.String and cells.cast(pl.Float64, strict=False).count()]
    if not mixed:
        return frame
    exact = book.load_sheet(sheet, header_row=None, skip_rows=skip_rows, dtypes="float").to_polars()
    for cells in mixed:
        numbers = exact.get_column(cells.name)
        was_rounded = ((cells.cast(pl.Float64, strict=False) - numbers).abs() > 0).fill_null(False)
        frame = frame.with_columns(numbers.cast(pl.String).zip_with(was_rounded, cells))
    return frame


def _restore_type(cells: pl.Series) -> pl.Series:
    """A workbook stores the year 2016 as 2016.0, and a time of day as a date."""
    if cells.dtype == pl.Datetime and (cells.dt.date() == _DAY_ZERO).all():
        return cells.dt.time()
    if cells.dtype == pl.Float64 and ((cells == cells.floor()) & (cells.abs() < _EXACT_BELOW)).all():
        return cells.cast(pl.Int64)
    return cells


class _Exact(float):
    """The writer formats numbers to 16 digits, and some need 17 to be read back the same."""

    def __format__(self, spec: str) -> str:
        return repr(self)


def write_workbook(frame: pl.DataFrame, header: list[str], path: Path) -> None:
    if frame.height > _MAX_ROWS or frame.width > _MAX_COLUMNS:
        raise ValueError(
            f"A sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns, and the table has {frame.height:,} "
            f"and {frame.width:,}; write .csv or .parquet instead."
        )
    frame = pl.DataFrame([_fit_for_excel(cells.alias(repr(cells.name))) for cells in frame])
    book = xlsxwriter.Workbook(path, {"constant_memory": True})
    sheet = book.add_worksheet()
    writers = [_cell_writer(book, sheet, dtype) for dtype in frame.dtypes]
    for at, name in enumerate(header):
        sheet.write_string(0, at, name)
    for number, row in enumerate(frame.iter_rows(), start=1):
        for at, cell in enumerate(row):
            if cell is not None:
                writers[at](number, at, cell)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error


def _cell_writer(book: Any, sheet: Any, dtype: pl.DataType) -> Callable[[int, int, Any], object]:
    """Left to choose, the library turns some text into formulas and links, and infinity into a formula."""

    def write_float(row: int, at: int, number: float) -> None:
        if math.isfinite(number):
            sheet.write_number(row, at, _Exact(number))
        else:
            sheet.write_string(row, at, str(number))

    if dtype.is_temporal():
        look = "hh:mm:ss" if dtype == pl.Time else "yyyy-mm-dd" if dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
        return partial(sheet.write_datetime, cell_format=book.add_format({"num_format": look}))
    if dtype.is_numeric():
        return write_float if dtype.is_float() else sheet.write_number
    return sheet.write_boolean if dtype == pl.Boolean else sheet.write_string


def _fit_for_excel(cells: pl.Series) -> pl.Series:
    """Turn into text what a cell of its own type would round or refuse."""
    if cells.dtype == pl.Float32:
        return cells.cast(pl.String).cast(pl.Float64)  # 0.1, not 0.10000000149011612
    if _has_own_type(cells):
        return cells
    text = cells.cast(pl.String)
    if (text.str.len_chars() > _MAX_CHARACTERS).any():
        raise ValueError(
            f"Column {cells.name} has text longer than a sheet's {_MAX_CHARACTERS:,} characters; "
            "write .csv or .parquet instead."
        )
    return text


def _has_own_type(cells: pl.Series) -> bool:
    if cells.dtype.is_integer():
        return (cells.cast(pl.Float64).abs() < _EXACT_BELOW).all()
    if cells.dtype in (pl.Date, pl.Datetime):
        is_zoned = getattr(cells.dtype, "time_zone", None) is not None
        return not is_zoned and cells.cast(pl.Date).is_between(_FIRST_TRUE_DAY, date.max).all()
    return cells.dtype.is_float() or cells.dtype in (pl.Boolean, pl.Time)
