"""CSV, TSV and aligned text."""

import re
from collections.abc import Iterable

import polars as pl

from ebbscan.table.header import is_comment
from ebbscan.table.layout import (
    ALIGNED,
    ALIGNED_CELL,
    HEAD_CHARACTERS,
    Layout,
    has_padded_quotes,
    sniff_layout,
    split_rows,
)
from ebbscan.table.rows import drop_non_data
from ebbscan.table.table import Table

_LINE_END = re.compile(r"\r\n?|\n")


def read_delimited(text: str, separator: str | None, header_row: int | None) -> Table:
    head = text[: text.find("\n", HEAD_CHARACTERS) + 1 or None]
    layout = sniff_layout(head, separator, header_row)
    if not layout.names:
        return Table(pl.DataFrame())
    body = _skip_lines(text, layout.lines_before_data)
    frame = parse_aligned(body, layout) if layout.separator == ALIGNED else parse_regular(body, layout)
    if frame is None:
        records = split_rows(text, layout.separator, strict=True)
        frame = frame_from_rows((record for record in records if record[0] > layout.lines_before_data), layout)
    if frame.width > 1 and layout.names[-1] == f"column_{frame.width}" and not frame.to_series(-1).count():
        frame.drop_in_place(layout.names[-1])  # every line ends with a separator
    table = Table(frame, layout.separator, notes=list(layout.notes))
    drop_non_data(table)
    return table


def frame_from_rows(records: Iterable[tuple[int, list[str]]], layout: Layout) -> pl.DataFrame:
    """Build a frame from (line number, cells) pairs, refusing a row whose cells do not line up with the names."""
    width = len(layout.names)
    rows = []
    for line, cells in records:
        if len(cells) != width and (is_comment(cells) or not any(map(str.strip, cells))):
            cells = [""] * width
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise _ragged(line, len(cells), width)
        rows.append([cell or None for cell in cells[:width]])
    return pl.DataFrame(rows, schema=dict.fromkeys(layout.names, pl.String), orient="row")


def _ragged(line: int, cells: int, width: int) -> ValueError:
    return ValueError(
        f"Line {line:,} has {cells} {'cell' if cells == 1 else 'cells'} where the table has {width} columns; "
        "correct or remove that line, or set --separator or --header-row."
    )


def _skip_lines(text: str, count: int) -> str:
    offset = 0
    for _ in range(count):
        end = _LINE_END.search(text, offset)
        offset = end.end() if end else len(text)
    return text[offset:]


def parse_regular(body: str, layout: Layout) -> pl.DataFrame | None:
    """Parse on every core; None if the text needs the csv module, which is more lenient and names the bad line."""
    if "\r" in body and re.search(r"\r(?!\n)", body):
        return None
    if '"' in body and has_padded_quotes(body, layout.separator):
        return None
    try:
        frame = pl.read_csv(
            body.encode(),
            has_header=False,
            separator=layout.separator,
            schema=dict.fromkeys(layout.names, pl.String),
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None
    return None if _has_short_rows(frame, body, layout.separator) else frame


def _has_short_rows(frame: pl.DataFrame, body: str, separator: str) -> bool:
    """Polars pads a short row with nulls, which would hide a lost cell; the count of separators betrays it."""
    if not frame.to_series(-1).has_nulls():
        return False
    dividing = body.count(separator)
    if '"' in body:
        dividing -= sum(int(cells.str.count_matches(separator, literal=True).sum()) for cells in frame)
    blank_lines = len(re.findall(r"\n(?=\r?\n)", "\n" + body))
    return dividing != (frame.height - blank_lines) * (frame.width - 1)


def parse_aligned(body: str, layout: Layout) -> pl.DataFrame:
    lines = pl.Series(_LINE_END.split(body.rstrip()) if "\r" in body else body.rstrip().split("\n"))
    rows = lines.str.replace(r"^#[\s#].*", "").str.extract_all(ALIGNED_CELL)
    widths, width = rows.list.len(), len(layout.names)
    for at in ((widths != width) & (widths > 0)).arg_true().head(1):
        raise _ragged(layout.lines_before_data + at + 1, widths[at], width)
    return pl.DataFrame(
        {name: rows.list.get(at, null_on_oob=True).str.strip_chars('"') for at, name in enumerate(layout.names)}
    )
