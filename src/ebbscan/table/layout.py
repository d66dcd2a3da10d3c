"""Working out from the first lines of a text file how to read the rest."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ebbscan.table.header import Row, Start, describe_start, find_start, is_comment, start_at
from ebbscan.table.limits import MAX_CELL_CHARACTERS, check_width
from ebbscan.table.names import own_names, unique_names
from ebbscan.table.numbers import looks_like_number

ALIGNED = " "  # as a separator: any run of spaces and tabs
ALIGNED_CELL = r'"[^"]*"|\S+'
ALIGNED_QUOTES = r'^"([^"]*)"$'
HEAD_CHARACTERS = 1 << 20
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")

_HEAD_ROWS = 100
_SEPARATORS = "\t;|,"  # rarest in ordinary text first, to win ties
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": ALIGNED, "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class Layout:
    """How to read the data rows of a text file."""

    separator: str
    names: list[str]
    lines_before_data: int
    notes: list[str]
    own_names: dict[str, str]


def sniff_layout(head: str, separator: str | None = None, header_row: int | None = None) -> Layout:
    """Find the separator, the column names and the first data line in the first whole lines of a file.

    >>> layout = sniff_layout("Survey\\nx;y\\n1,5;2\\n3;4,5\\n")
    >>> layout.separator, layout.names, layout.lines_before_data
    (';', ['x', 'y'], 2)
    """
    if "\0" in head[:4]:
        raise ValueError("The file starts with zero bytes; if it is text, name its encoding: --encoding utf-16-le.")
    separator = _named_separator(separator) if separator else _find_separator(head)
    records = list(islice(split_rows(head, separator), _HEAD_ROWS + (header_row or 0)))
    rows = [row for _, row in records]
    check_width(max(map(len, rows), default=0))
    start = find_start(rows) if header_row is None else start_at(header_row)
    if start.data > len(rows):
        raise ValueError(f"--header-row {header_row} is past the end of the file, which has {len(rows)} rows.")
    notes = describe_start(start, rows) if header_row is None else []
    header, header_notes = _find_header(rows, start)
    lines_before_data = records[start.data - 1][0] if start.data else 0
    return Layout(separator, unique_names(header), lines_before_data, notes + header_notes, own_names(header))


def split_rows(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's cells, with the number of the line on which the row ends."""
    lines = (line[0] for line in LINE.finditer(text))  # lazily, since most callers want only the first rows
    if separator == ALIGNED:
        for number, line in enumerate(lines, start=1):
            yield number, [_unquoted(cell) for cell in re.findall(ALIGNED_CELL, line)]
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=_has_padded_quotes(text, separator), strict=strict)
    last_line = 0
    try:
        for row in reader:
            last_line = reader.line_num
            yield last_line, row
    except csv.Error as error:
        raise ValueError(
            f"Line {last_line + 1:,} has a misplaced quote or a cell of over {MAX_CELL_CHARACTERS:,} characters "
            f"({error}); correct that line."
        ) from error


def _unquoted(cell: str) -> str:
    return cell[1:-1] if cell[0] == '"' and re.match(ALIGNED_QUOTES, cell) else cell


def _has_padded_quotes(text: str, separator: str) -> bool:
    """Whether spaces stand between a separator and an opening quote; in other files they belong to the value."""
    escaped = re.escape(separator)
    return '"' in text and re.search(f'{escaped} +"[^"{escaped}\\r\\n]', text) is not None


def _named_separator(name: str) -> str:
    separator = _SEPARATOR_NAMES.get(name.lower(), name)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator must be one ASCII character, 'tab' or 'space', not {name!r}.")
    return separator


def _find_separator(head: str) -> str:
    if declared := re.match(r'"?sep=(.)"?\r?\n', head):  # Excel's hint
        return _named_separator(declared[1])
    if re.fullmatch(r"[^,;\t|\d\n][^,;\t|\n]*\n(?:-?\d+(?:,\d+)?\r?(?:\n|\Z))+\s*", head):
        return ";"  # one named column, with decimal commas if any
    fits = {separator: _fit(head, separator) for separator in _SEPARATORS}
    best = max(fits, key=lambda separator: fits[separator][0])
    agreement, numbers = fits[best]
    aligned_agreement, aligned_numbers = _fit(head, ALIGNED)
    if aligned_agreement > 0.5 and aligned_numbers > numbers and aligned_agreement >= agreement:
        return ALIGNED
    return best if agreement else ","


def _fit(head: str, separator: str) -> tuple[float, float]:
    """The share of rows that a separator cuts to the usual width, and the share of numbers among their cells."""
    try:
        rows = [row for _, row in islice(split_rows(head, separator), _HEAD_ROWS) if row and row[0][:1] != "#"]
    except ValueError:
        return 0.0, 0.0
    width = _usual_width(rows)
    if width < 2:
        return 0.0, 0.0
    regular = [row for row in rows if len(row) == width]
    cells = [cell for row in regular for cell in row[:50]]
    return len(regular) / len(rows), sum(map(looks_like_number, cells)) / len(cells)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_header(rows: list[list[str]], start: Start) -> tuple[list[str], list[str]]:
    data = [row for row in rows[start.data :] if not is_comment(row)]
    width = _usual_width(data)
    if start.header is None:
        return unique_names([""] * width), []
    header: Row = rows[start.header]
    if is_comment(header) and header[0].startswith("# ") and not header[0].startswith("# of"):
        header = [header[0][2:], *header[1:]]
    elif header[:1] == ["#"] and len(header) == width + 1:
        header = header[1:]
    if len(header) > width > 0 and not any(map(str.strip, header[width:])):
        header = header[:width]
    regular = [row for row in data if len(row) == width > 0]
    has_row_names = len({row[0] for row in regular}) == len(regular) > 1 and any(row[-1].strip() for row in regular)
    if len(header) == width - 1 and has_row_names:  # as R writes them
        note = "The header is one name short, so the first column is taken for row names and called column_1."
        return ["", *header], [note]
    return list(header), []
