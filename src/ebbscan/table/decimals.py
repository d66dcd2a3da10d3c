"""Telling a decimal comma from a decimal point."""

import polars as pl

from ebbscan.table.numbers import NUMBER_PATTERNS, SAMPLE_ROWS


def choose_decimal_marks(frame: pl.DataFrame, separator: str | None) -> dict[str, str | None]:
    """Choose each column's decimal mark from a sample of rows; None where nothing settles it.

    A value such as `0,5` or `1,234.5` settles its own column. A column with only values such as `1,234`
    follows the other columns.

    >>> choose_decimal_marks(pl.DataFrame({"a": ["0,5"], "b": ["1.234"]}), ";")
    {'a': ',', 'b': ','}
    """
    votes = _count_votes(frame)
    settled = {name: "." if point >= comma else "," for name, point, comma, _ in votes if point or comma}
    in_use = set(settled.values())
    common = in_use.pop() if len(in_use) == 1 else None
    marks: dict[str, str | None] = {cells.name: (cells.dtype == pl.String and common) or "." for cells in frame}
    for name, _, _, has_comma in votes:
        # Semicolons are how spreadsheets save where the comma is the decimal mark, so `1.234` is open there too.
        is_open = separator == ";" or (has_comma and separator != ",")
        marks[name] = settled.get(name) or common or (None if is_open else ".")
    return marks


def _count_votes(frame: pl.DataFrame) -> list[tuple[str, int, int, bool]]:
    """Per column of marked numbers: how many need a decimal point, how many a comma, and whether any has a comma."""
    sample = frame.gather_every(max(1, frame.height // SAMPLE_ROWS))
    columns = [pl.DataFrame({"column": cells.name, "cell": cells}) for cells in sample if cells.dtype == pl.String]
    if not columns:
        return []
    cell = pl.col("cell")
    point, comma = (cell.str.contains(NUMBER_PATTERNS[mark]) for mark in ".,")
    marked = pl.concat(columns).filter(cell.str.contains("[.,]")).with_columns(point=point, comma=comma)
    point, comma = pl.col("point"), pl.col("comma")
    votes = marked.filter(point | comma).group_by("column")
    return votes.agg((point & ~comma).sum(), (comma & ~point).sum(), cell.str.contains(",").any()).rows()
