"""Finding the header among the first rows of a text file or a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from ebbscan.table.numbers import is_gap, looks_like_number

Row = Sequence[str]


@dataclass(frozen=True)
class Start:
    """Where a table starts, as positions in the rows examined."""

    header: int | None
    data: int


def find_start(rows: Sequence[Row]) -> Start:
    """Tell titles, the header and the data apart. Nothing below the header is ever passed over.

    >>> find_start([["Survey", ""], ["x", "y"], ["1", "2"], ["3", "4"]])
    Start(header=1, data=2)
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    content = [at for at, row in enumerate(rows) if filled[at] and not is_comment(row)]
    if not content:
        return Start(None, len(rows))
    lower_half = content[len(content) // 2 :]
    usual = median_low(filled[at] for at in lower_half)
    numeric = number_positions([rows[at] for at in content[1:] or content])
    # pandas leaves the name of its index blank, which is half the header of a Series.
    wide = [at for at in content if 2 * filled[at] > usual or _lacks_only_first(rows[at], usual)]
    candidates: list[int] = []
    for at in wide:
        if not numeric or _names_numbers(rows[at], numeric, may_be_years=not candidates):
            candidates.append(at)
        elif filled[at] >= usual:
            break
    if candidates:
        # Of equally full rows the first is the header, unless a blank line sets it apart as a preamble.
        header = max(candidates, key=lambda at: (filled[at], at + 1 in content, -at))
        return Start(header, header + 1)
    first = next(at for at in content if at in wide or any(map(looks_like_number, rows[at])))
    above = rows[first - 1] if first else []
    if is_comment(above) and len(above) == len(rows[first]) > 1:  # as numpy.savetxt writes it
        return Start(first - 1, first)
    return Start(None, first)


def start_at(header_row: int) -> Start:
    """The start that `--header-row` names: counted from 1, with 0 for no header."""
    return Start(header_row - 1 if header_row else None, header_row)


def describe_start(start: Start, rows: Sequence[Row]) -> list[str]:
    """Say what was assumed, unless the header is simply the first row."""
    if start.header is None:
        return [
            f"No header was found, so the data start at row {start.data + 1} and the columns are named "
            "column_1, column_2 and so on (see --header-row)."
        ]
    if any(cell.strip() for row in rows[: start.header] for cell in row):
        return [f"Row {start.header + 1} is the header; what stands above it was skipped (see --header-row)."]
    return []


def is_comment(row: Row) -> bool:
    """Whether a row is a remark: it starts with `#`, which is not a column's name, a code or a gap."""
    if not row or not row[0].startswith("#") or is_gap(row[0]):
        return False
    return len(row) == 1 or (row[0].startswith("# ") and not any(map(looks_like_number, row[1:])))


def number_positions(rows: Sequence[Row]) -> list[int]:
    """The positions at which numbers are at least as common as words."""
    balance: dict[int, int] = {}
    for row in rows:
        for position, cell in enumerate(row):
            if not is_gap(cell):
                balance[position] = balance.get(position, 0) + (1 if looks_like_number(cell) else -1)
    return [position for position, lead in balance.items() if lead >= 0]


def _lacks_only_first(row: Row, usual: int) -> bool:
    return len(row) == usual and all(map(str.strip, row[1:]))


def _names_numbers(row: Row, numeric: list[int], may_be_years: bool) -> bool:
    """Whether a row holds names where the rows below hold numbers."""
    cells = [row[at].strip() for at in sorted(numeric) if at < len(row) and not is_gap(row[at])]
    numbers = [cell for cell in cells if looks_like_number(cell)]
    if cells and 2 * len(numbers) <= len(cells):
        return True
    if not may_be_years or len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 6 for cell in numbers):
        return False
    # Wide tables name their columns by year, and pandas by position.
    whole = [int(cell) for cell in numbers]
    are_years = whole == sorted(set(whole)) and whole[0] >= 1900 and whole[-1] <= 2100
    return are_years or (len(whole) > 2 and whole == list(range(len(whole))))
