"""CSV, TSV and aligned text."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from ebbscan.table.header import is_comment
from ebbscan.table.layout import (
    ALIGNED,
    ALIGNED_CELL,
    ALIGNED_QUOTES,
    HEAD_CHARACTERS,
    Layout,
    sniff_layout,
    split_rows,
)
from ebbscan.table.rows import drop_non_data
from ebbscan.table.table import Table

_LINE_END = re.compile(r"\r\n?|\n")
_QUOTE, _CR, _LF = b'"\r\n'


def read_delimited(data: bytes, separator: str | None, header_row: int | None) -> Table:
    """Read UTF-8 text."""
    layout = sniff_layout(data[: data.find(b"\n", HEAD_CHARACTERS) + 1 or None].decode(), separator, header_row)
    if not layout.names:
        return Table(pl.DataFrame())
    skipped = layout.lines_before_data
    if layout.separator == ALIGNED:
        frame = parse_aligned(_skip_lines(data.decode(), skipped), layout)
    elif (regular := parse_regular(data, layout, skipped)) is not None:
        frame = regular
    else:
        records = split_rows(data.decode(), layout.separator, strict=True)
        frame = frame_from_rows((record for record in records if record[0] > skipped), layout)
    if frame.width > 1 and layout.names[-1] == f"column_{frame.width}" and not frame.to_series(-1).count():
        frame.drop_in_place(layout.names[-1])  # every line ends with a separator
    table = Table(frame, layout.separator, notes=list(layout.notes), own_names=layout.own_names)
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


def parse_regular(data: bytes, layout: Layout, skipped: int = 0) -> pl.DataFrame | None:
    """Parse on every core; None if the text needs the csv module, which is more lenient and names the bad line.

    Polars leaves undefined what it does with text that breaks RFC 4180, so that is looked for here.
    """
    start = 0
    for _ in range(skipped):
        start = data.find(_LF, start) + 1 or len(data)
    body = np.frombuffer(data, np.uint8, offset=start)
    has_quotes = data.find(_QUOTE, start) >= 0
    if _has_bare_returns(data) or (has_quotes and _has_stray_quotes(body, layout.separator)):
        return None
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            skip_lines=skipped,
            separator=layout.separator,
            schema=dict.fromkeys(layout.names, pl.String),
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None
    return None if _has_short_rows(frame, body, layout.separator, has_quotes) else frame


def _has_bare_returns(data: bytes) -> bool:
    if _CR not in data:
        return False
    codes = np.frombuffer(data, np.uint8)
    return bool((codes.take(np.flatnonzero(codes == _CR) + 1, mode="clip") != _LF).any())


def _has_stray_quotes(body: np.ndarray, separator: str) -> bool:
    """Whether a quote neither starts nor ends a cell nor is doubled. Polars would silently drop it."""
    quotes = np.flatnonzero(body == _QUOTE)
    # Quotes take turns to open and to close. A doubled one closes the cell and opens it again.
    outside = np.r_[body.take(quotes[::2] - 1, mode="clip"), body.take(quotes[1::2] + 1, mode="clip")]
    return bool(len(quotes) % 2 or not np.isin(outside, [_QUOTE, _CR, _LF, ord(separator)]).all())


def _has_short_rows(frame: pl.DataFrame, body: np.ndarray, separator: str, has_quotes: bool) -> bool:
    """Polars pads a short row with nulls, which would hide a lost cell; the count of separators betrays it."""
    if not frame.to_series(-1).has_nulls():
        return False
    dividing = int(np.count_nonzero(body == ord(separator)))
    if has_quotes:
        dividing -= sum(int(cells.str.count_matches(separator, literal=True).sum()) for cells in frame)
    ends = np.flatnonzero(body == _LF)
    lengths = np.diff(ends, prepend=-1) - 1 - (body.take(ends - 1, mode="clip") == _CR)
    return dividing != (frame.height - int(np.count_nonzero(lengths == 0))) * (frame.width - 1)


def parse_aligned(body: str, layout: Layout) -> pl.DataFrame:
    lines = pl.Series(_LINE_END.split(body.rstrip()) if "\r" in body else body.rstrip().split("\n"))
    rows = lines.str.replace(r"^#[\s#].*", "").str.extract_all(ALIGNED_CELL)
    widths, width = rows.list.len(), len(layout.names)
    for at in ((widths != width) & (widths > 0)).arg_true().head(1):
        raise _ragged(layout.lines_before_data + at + 1, widths[at], width)
    columns = {name: rows.list.get(at, null_on_oob=True) for at, name in enumerate(layout.names)}
    if '"' in body:
        columns = {name: cells.str.replace(ALIGNED_QUOTES, "$1") for name, cells in columns.items()}
    return pl.DataFrame(columns)
