"""A table's number columns, unscaled, as points to cluster."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ebbscan.table.columns import holds_lists, recognise, unpack
from ebbscan.table.names import count_of, find_column, fold, list_names
from ebbscan.table.numbers import SLIP_SHARE, NumberColumn, find_gaps
from ebbscan.table.table import Table

TIME_NAME = re.compile(r"(?:.* )?(?:date|time|datetime|timestamp)")
_EARLIEST_DAY_NUMBER = 20_000  # 1954 as spreadsheets count days; Unix times are larger still
_ID_NAME = re.compile(r"(?:.* )?(?:id|index|row|key)|unnamed: 0|#")


@dataclass(frozen=True)
class Points:
    """The rows that have a number in every used column."""

    values: np.ndarray  # shape (complete rows, used columns)
    complete: np.ndarray  # for each row of the table, whether it is in `values`
    used: list[str]
    notes: list[str]

    def spread(self, labels: np.ndarray) -> np.ndarray:
        """Extend the points' labels to every row of the table, with -1 for rows that have a gap."""
        everywhere = np.full(len(self.complete), -1, dtype=np.int64)
        everywhere[self.complete] = labels
        return everywhere

    def row_number(self, point: int) -> int:
        """The data row, counted from 1, that a point came from."""
        return int(np.flatnonzero(self.complete)[point]) + 1


def extract_points(table: Table, columns: Sequence[str] = (), ignore: Sequence[str] = ()) -> Points:
    """Take the named columns, or else every number column, less those in `ignore`."""
    ignored = {find_column(name, table.columns) for name in ignore}
    named = [find_column(name, table.columns) for name in columns]
    if len(set(named)) < len(named):
        raise ValueError(f"A column is named twice in {list_names(named)}; name each once.")
    notes: list[str] = []
    used: dict[str, pl.Series] = {}
    for name in named or table.columns:
        if name in ignored:
            continue
        if holds_lists(table.frame.get_column(name)):
            used |= _read_lists(table, name, bool(named))
        elif (values := _read_column(table, name, bool(named), notes)) is not None:
            used[name] = values
    if not used:
        raise ValueError(
            f"No number column is left to cluster on among {list_names(table.columns)}; "
            "check --ignore, --separator, --decimal and --header-row."
        )
    if with_commas := [name for name in used if table.decimal_marks.get(name) == ","]:
        notes.append(f"The comma was read as the decimal mark in {list_names(with_commas, 4)} (see --decimal).")
    return _complete_rows(pl.DataFrame(used), notes)


def _read_lists(table: Table, name: str, is_required: bool) -> dict[str, pl.Series]:
    """A column of embeddings gives one number column for each place: `name[0]`, `name[1]` and so on."""
    column = recognise(table, name)
    if column is None and is_required:
        raise ValueError(f"The lists in column {name!r} differ in length; give every row as many numbers.")
    return {cells.name: cells for cells in unpack(replace(column, slips=0).read(table))} if column else {}


def _read_column(table: Table, name: str, is_required: bool, notes: list[str]) -> pl.Series | None:
    cells, numbers = table.frame.get_column(name), table.numbers(name)
    if numbers is None:
        if is_required:
            raise ValueError(f"Column {name!r} {_describe_contents(cells)}; choose columns that hold numbers.")
        return None
    if len(numbers.unreadable):
        _refuse_or_note_words(cells, numbers, is_required, notes)
        return None
    for row in numbers.values.is_infinite().arg_true().head(1):
        raise ValueError(
            f"Row {row + 1:,} has {cells[row]!r} in column {name!r}, which is infinitely far from every other row; "
            "correct or empty that cell."
        )
    if not is_required and (kind := _suspicious_kind(name, numbers.values)):
        notes.append(
            f"Column {name!r} looks like {kind} but counts in distances; to leave it out, add {_ignore(name)}."
        )
    return numbers.values


def _describe_contents(cells: pl.Series) -> str:
    filled = cells.filter(~find_gaps(cells)) if cells.dtype == pl.String else cells.drop_nulls()
    return f"holds values such as {str(filled[0])[:40]!r}" if len(filled) else "has only gaps"


def _refuse_or_note_words(cells: pl.Series, numbers: NumberColumn, is_required: bool, notes: list[str]) -> None:
    row = numbers.unreadable[0]
    finding = f"Row {row + 1:,} has {cells[row][:40]!r} among the numbers of column {cells.name!r}"
    if is_required:
        raise ValueError(f"{finding}; correct or empty that cell.")
    if len(numbers.unreadable) <= max(1, SLIP_SHARE * numbers.values.count()):
        raise ValueError(f"{finding}; correct or empty that cell, or leave the column out with {_ignore(cells.name)}.")
    notes.append(f"{finding}, one of {len(numbers.unreadable):,} such cells, so the column was not used.")


def _ignore(name: str) -> str:
    return f"--ignore {shlex.quote(name)}"


def _suspicious_kind(name: str, values: pl.Series) -> str | None:
    if fold(name) == "cluster":
        return "the labels of an earlier run"
    if TIME_NAME.fullmatch(fold(name)) and (values.drop_nulls() > _EARLIEST_DAY_NUMBER).all():
        return "dates stored as numbers"
    if len(values) < 5 or values.has_nulls() or values[0] % 1:
        return None
    counts_rows = values[-1] - values[0] == len(values) - 1 and (values.diff() == 1).all()
    is_named_id = _ID_NAME.fullmatch(fold(name)) and (values == values.floor()).all()
    return "a row number or id" if counts_rows or is_named_id else None


def _complete_rows(numbers: pl.DataFrame, notes: list[str]) -> Points:
    values = numbers.to_numpy(order="c", writable=True)
    gaps = {cells.name: cells.null_count() for cells in numbers if cells.has_nulls()}
    if not gaps:
        return Points(values, np.ones(len(values), dtype=bool), numbers.columns, notes)
    complete = ~np.isnan(values).any(axis=1)
    worst = max(gaps, key=gaps.__getitem__)
    where = f"column {worst!r} has {count_of(gaps[worst], 'gap')}"
    if not complete.any():
        raise ValueError(
            f"Every row has a gap in a used column ({where}); choose fuller columns with --columns or --ignore."
        )
    notes.append(
        f"{count_of(int((~complete).sum()), 'row')} with a gap got -1 without being clustered: "
        f"the first is row {int(complete.argmin()) + 1:,}, and {where}."
    )
    return Points(values[complete], complete, numbers.columns, notes)
