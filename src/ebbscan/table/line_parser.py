"""Turns delimited text or JSON Lines into rows as it arrives, holding back a row that is not yet whole."""

import json
import re
from dataclasses import replace

import polars as pl

from ebbscan.table.columns import holds_lists
from ebbscan.table.delimited import frame_from_rows, parse_aligned, parse_regular
from ebbscan.table.json_lines import check_depth, read_json_lines
from ebbscan.table.layout import ALIGNED, HEAD_CHARACTERS, LINE, Layout, sniff_layout, split_rows
from ebbscan.table.rows import drop_non_data
from ebbscan.table.table import Table

JSON_LINE = "\0line"  # an extra column: each row of JSON Lines as it was written

_LONGEST_ROW = 16 << 20
_TOTAL = re.compile(r"(?i)\b(?:totals?|sum)\b")


class LineParser:
    def __init__(self, separator: str | None, header_row: int | None) -> None:
        self.separator, self.header_row = separator, header_row
        self.layout: Layout | None = None
        self.keys: dict[str, pl.DataType] = {}  # of JSON Lines: lists of numbers stay lists, and all else is text
        self.held, self.lines, self.rows = "", 0, 0

    def feed(self, text: str, *, is_lull: bool) -> Table:
        self.held += text
        if len(self.held) > _LONGEST_ROW:
            raise ValueError(f"Line {self.lines + 1:,} starts a row that never ends; look for an unclosed quote.")
        if not self._knows_layout(is_lull or len(self.held) >= HEAD_CHARACTERS // 2):
            return Table(pl.DataFrame())
        end = self._end_of_rows()
        last = self.held.rfind("\n", 0, max(0, end - 1)) + 1
        if not is_lull and _TOTAL.search(self.held, last, end):
            end = last  # if the input ends here, this may be a closing total
        return self._take(end)

    def finish_lines(self) -> Table:
        """At the end of the input: the rows that have a line end."""
        if not self._knows_layout(True, has_ended=True):
            return Table(pl.DataFrame())
        end = self._end_of_rows()
        return self._take(end, is_last=not self.held[end:].strip())

    def finish_open_line(self) -> Table:
        """At the very end: the row with no line end, unless it is plainly half written."""
        if not self.held.strip():
            return Table(pl.DataFrame())
        try:
            return self._take(len(self.held), is_last=True)
        except ValueError:
            if "\n" in self.held:
                raise
            return Table(pl.DataFrame(), notes=[f"Line {self.lines + 1:,} is not finished, so it was left out."])

    def _knows_layout(self, may_decide: bool, has_ended: bool = False) -> bool:
        if self.layout or self.keys or not may_decide:
            return bool(self.layout or self.keys)
        self.held = self.held.removeprefix("\ufeff")
        head = self.held if has_ended else self.held[: self._last_line_end()]
        if re.match(r'\s*\{\s*["}]', head):
            whole = head[: head.rfind("\n") + 1 or None]
            first = read_json_lines("\n".join(whole.split("\n", 1000)[:1000]).encode())
            self.keys = {
                first.own_names.get(cells.name, cells.name): pl.List(pl.Float64) if holds_lists(cells) else pl.String()
                for cells in first.frame
            }
            return bool(self.keys)
        lines = LINE.findall(head[: HEAD_CHARACTERS + head.find("\n")])
        if not head.strip() or (len(lines) <= (self.header_row or 0) and not has_ended):
            return False
        if has_ended and len(lines) > 2:
            head = head[: self._last_line_end()]  # a half-written line would mislead
        layout = sniff_layout(head, self.separator, self.header_row)
        if not layout.names or not "".join(lines[layout.lines_before_data :]).strip():
            self.held = "" if has_ended else self.held
            return False
        self.layout, self.lines = layout, layout.lines_before_data
        self.held = self.held[sum(map(len, lines[: self.lines])) :]
        return True

    def _last_line_end(self) -> int:
        return self.held.rfind("\n") + 1 or self.held.rfind("\r", 0, -1) + 1

    def _end_of_rows(self) -> int:
        """Where the last whole row ends. A line end between quotes is part of a cell."""
        end = self._last_line_end()
        if not self.layout or self.layout.separator == ALIGNED or self.held.count('"', 0, end) % 2 == 0:
            return end
        mark = re.escape(self.layout.separator)
        cell = rf'(?: *"(?:[^"]++|"")*+"|(?! *"))[^{mark}\r\n]*+'
        rows = re.match(rf"(?:{cell}(?:{mark}{cell})*+(?:\r\n?|\n))*+", self.held[:end])
        return rows.end() if rows else 0

    def _take(self, end: int, is_last: bool = False) -> Table:
        body = self.held[:end]
        if not body.strip():
            table = Table(pl.DataFrame())
        elif self.layout:
            table = self._data_rows(self._delimited(body, self.layout), self.layout, is_last)
        else:
            table = Table(self._json(body))
        self.held, self.rows = self.held[end:], self.rows + len(table)
        self.lines += body.count("\n") or body.count("\r")
        return table

    def _delimited(self, body: str, layout: Layout) -> pl.DataFrame:
        if layout.separator == ALIGNED:
            return parse_aligned(body, replace(layout, lines_before_data=self.lines))
        if "\n" in body and (frame := parse_regular(body.encode(), layout)) is not None:
            return frame
        try:
            return frame_from_rows(split_rows(body, layout.separator, strict=True), layout)
        except ValueError as error:
            raise counted_from(error, "Line", self.lines) from error

    def _data_rows(self, frame: pl.DataFrame, layout: Layout, is_last: bool) -> Table:
        # Units stand only at the top of a file and totals at the bottom, so fillers guard a block's other edges.
        filler = pl.DataFrame({name: ["0"] for name in frame.columns})
        above, below = int(self.rows > 0), int(not is_last)
        padded = pl.concat([filler] * above + [frame] + [filler] * below)
        table = Table(padded, layout.separator, own_names=layout.own_names)
        drop_non_data(table)
        table.frame = table.frame.slice(above, len(table) - above - below)
        table.notes = ([] if self.rows else layout.notes) + [note for note in table.notes if "blank" not in note]
        return table

    def _json(self, body: str) -> pl.DataFrame:
        lines = pl.Series(JSON_LINE, body.split("\n")).str.strip_chars()
        lines = lines.filter(lines != "")
        data = body.encode()
        check_depth(data)
        try:
            frame = pl.read_ndjson(data, schema=self.keys)
        except pl.exceptions.PolarsError:
            try:
                read_json_lines(data)  # names the bad line, or lets Python's NaN through
            except ValueError as error:
                raise counted_from(error, "Line", self.lines) from error
            frame = self._mended_json(lines)
        return frame.hstack([lines])

    def _mended_json(self, lines: pl.Series) -> pl.DataFrame:
        try:
            mended = (json.dumps(json.loads(line, parse_constant=str)) for line in lines)
            return pl.read_ndjson("\n".join(mended).encode(), schema=self.keys)
        except (pl.exceptions.PolarsError, json.JSONDecodeError) as error:
            raise ValueError(
                f"Line {self.lines + 1:,} or one of the next {len(lines):,} has a value unlike those before it "
                f"({str(error).splitlines()[0][:80]}); correct it."
            ) from error


def counted_from(error: ValueError, word: str, before: int) -> ValueError:
    """Turn a message about `Row 3` or `Line 3` of a block into one about the whole input."""
    return ValueError(
        re.sub(rf"^{word} ([\d,]*\d)", lambda found: f"{word} {int(found[1].replace(',', '')) + before:,}", str(error))
    )
