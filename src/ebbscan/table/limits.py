"""Sizes past which a file is surely not the table it was taken for."""

import polars as pl

MAX_COLUMNS = 20_000
MAX_DEPTH = 50  # of JSON values
MAX_CELL_CHARACTERS = 131_072  # also the limit of the standard csv module


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}; "
            "check that it has one row per line, or keep fewer columns."
        )


def check_size(frame: pl.DataFrame) -> None:
    check_width(frame.width)
    for cells in frame:
        # Byte lengths are stored, so they screen the column at no cost.
        if cells.dtype != pl.String or not (cells.str.len_bytes() > MAX_CELL_CHARACTERS).any():
            continue
        for row in (cells.str.len_chars() > MAX_CELL_CHARACTERS).arg_true().head(1):
            raise ValueError(
                f"Row {row + 1:,} has a cell of over {MAX_CELL_CHARACTERS:,} characters in column {cells.name!r}; "
                "shorten it, or look for an unclosed quote."
            )
