"""Leaving out the rows that are not data: blanks, comments, units and a closing total."""

import re

import polars as pl

from ebbscan.table.names import count_of
from ebbscan.table.numbers import is_gap
from ebbscan.table.table import Table

_UNIT = re.compile(r"\s*(\(\D*\d?\)|\[\D*\d?\]|[$€£¥%]|°[CF]?|[mck]m|[mk]g|k?m/[sh]|k?Hz|[hk]Pa|kWh?)\s*")
_TOTAL = re.compile(r"\s*(grand total|totals?|sum)\s*+:?\s*", re.IGNORECASE)


def drop_non_data(table: Table) -> None:
    """Remove those rows from a table that was laid out by a person or a spreadsheet, and note it."""
    empty = _find_empty_rows(table.frame)
    if len(empty):
        keep = pl.repeat(True, len(table), eager=True).scatter(empty, False)
        table.frame = table.frame.filter(keep)
        table.skipped_rows = len(empty)
        table.notes.append(f"Skipped {count_of(len(empty), 'blank or comment row')}.")
    if _starts_with_units(table.frame):
        table.frame = table.frame.slice(1)
        table.notes.append("Skipped the row of units below the header.")
    if label := _closing_total(table.frame):
        table.frame = table.frame.head(-1)
        table.notes.append(f"Skipped the last row, which is marked {label!r}.")


def _find_empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Each column narrows the suspects, so a full table costs one pass over its first column."""
    first = frame.to_series()
    # Blanks and "#" sort outside this range, and comparing is much quicker than matching.
    is_plain = first.is_between(pl.lit("$"), pl.lit("~")) if first.dtype == pl.String else first.is_not_null()
    suspects = (~is_plain).fill_null(True).arg_true()
    for position, column in enumerate(frame):
        if suspects.is_empty():
            break
        cells, pattern = column.gather(suspects), r"^\s*$" if position else r"^(?:\s*$|#[\s#])"
        is_blank = cells.str.contains(pattern).fill_null(True) if cells.dtype == pl.String else cells.is_null()
        suspects = suspects.filter(is_blank)
    return suspects


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """Whether the first row holds only the likes of `(kg)`, `[m/s]` and `$`."""
    if frame.height < 2:
        return False
    filled = [str(cell) for cell in frame.row(0) if cell is not None and not is_gap(str(cell))]
    # A unit that the next row has too, such as a lone `$`, is a value.
    repeated = any(cell in filled for cell in frame.row(1))
    return bool(filled) and all(map(_UNIT.fullmatch, filled)) and not repeated


def _closing_total(frame: pl.DataFrame) -> str | None:
    if frame.height < 2:
        return None
    for column, cell in zip(frame, frame.row(-1), strict=True):
        # A word that other rows have too is a category.
        if isinstance(cell, str) and _TOTAL.fullmatch(cell) and (column == cell).sum() == 1:
            return cell.strip()
    return None
