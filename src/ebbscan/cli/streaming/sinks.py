"""Outputs that grow with the state and survive a crash with it.

New text is first saved inside the state, and only then appended to its file. So a file is never ahead of the
state, and whatever it lacks after a crash is there for the next run to add.
"""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from ebbscan.cli.streaming.state import Record, State
from ebbscan.stream.lineage import Event
from ebbscan.table import read_table
from ebbscan.table.line_parser import JSON_LINE
from ebbscan.table.names import list_names
from ebbscan.table.writing import extension_of, flat_cells, write_table

_APPENDABLE = (".csv", ".tsv", ".jsonl", ".ndjson")
_JSON_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?$"


class Sink:
    """A file, or standard output, which no later run can mend."""

    def __init__(self, path: str, state: State) -> None:
        self.path, self.queued = path, bytearray()
        self.record: Record = {} if path == "-" else state.record_of(path, state.outputs)
        self.record.setdefault("size", 0)  # the bytes that are surely in the file
        if path != "-":
            self._recover(bytes(self.record.get("pending", b"")))

    def stage(self) -> None:
        """Put the queued text into the state, which is saved next."""
        if self.queued and self.path != "-":
            self.record["pending"] = np.frombuffer(bytes(self.queued), np.uint8)

    def flush(self) -> None:
        if self.path == "-":
            sys.stdout.buffer.write(self.queued)
            sys.stdout.buffer.flush()
        elif self.queued or not self.record["size"]:
            self._append()
        self.record["size"] += len(self.queued)
        self.record.pop("pending", None)
        self.queued.clear()

    def finish(self) -> None:
        pass

    def create(self) -> None:
        """Leave a file even if there was nothing to tell."""
        if self.path != "-" and not Path(self.path).exists():
            Path(self.path).touch()

    def _append(self) -> None:
        try:
            with Path(self.path).open("r+b" if self.record["size"] else "wb") as file:
                file.seek(self.record["size"])
                file.write(self.queued)
                file.truncate()
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.path) from error

    def _recover(self, pending: bytes) -> None:
        size, known = Path(self.path).stat().st_size if Path(self.path).exists() else 0, self.record["size"]
        if known and not size:  # moved away or emptied, as logs are
            self.record["size"], pending = 0, self.record.get("header", "").encode() + pending
        elif known and not known <= size <= known + len(pending) + self.record.get("withdrawn", 0):
            raise ValueError(
                f"{self.path!r} has changed since this state last wrote to it; move it away or name another file."
            )
        self.queued += pending


class EventSink(Sink):
    def add(self, events: list[Event], rows: int, time: str | float | None) -> None:
        for event in events:
            line = {**event._asdict(), "row": rows} | ({} if time is None else {"time": time})
            self.queued += json.dumps(line).encode() + b"\n"


class RowSink(Sink):
    """Formats that cannot be appended to are collected as CSV beside the state, and written whole at the end."""

    def __init__(self, path: str, state: State) -> None:
        self.target, self.extension = path, ".csv" if path == "-" else extension_of(Path(path))
        if self.extension not in _APPENDABLE:
            path, self.extension = f"{state.path}.{Path(path).name}.csv", ".csv"
        super().__init__(path, state)

    def check_columns(self, names: list[str]) -> None:
        """Refuse rows that would not line up with those written before."""
        known = self.record.get("columns")
        if known and (self.record["size"] or self.queued) and set(names) != set(known) and self.record.get("header"):
            raise ValueError(
                f"{self.target!r} has the columns {list_names(known)}, but these rows have {list_names(names)}; "
                "write them to another file."
            )

    def add(self, frame: pl.DataFrame, added: Mapping[str, np.ndarray | pl.Series], *, is_text: bool) -> None:
        labels = pl.DataFrame(dict(added))
        if self.extension in (".jsonl", ".ndjson"):
            text = _json_lines(frame, labels, is_text)
        else:
            frame = pl.DataFrame([flat_cells(cells) for cells in frame if cells.name != JSON_LINE]).hstack(labels)
            separator = "\t" if self.extension == ".tsv" else ","
            if not self.record["size"] and not self.queued:
                self.record.update(columns=frame.columns, header=frame.clear().write_csv(separator=separator))
                self.queued += self.record["header"].encode()
            text = frame[self.record["columns"]].write_csv(separator=separator, include_header=False)
        self.queued += text.encode()

    def withdraw_last_line(self) -> None:
        """Let the next row take the place of the last, which was read while half written."""
        if self.path == "-" or not self.record["size"] or self.queued:
            return
        with Path(self.path).open("rb") as file:
            file.seek(max(0, self.record["size"] - (1 << 24)))
            tail = file.read(self.record["size"] - file.tell())
        self.record["withdrawn"] = len(tail) - tail.rfind(b"\n", 0, -1) - 1
        self.record["size"] -= self.record["withdrawn"]

    def flush(self) -> None:
        super().flush()
        self.record.pop("withdrawn", None)

    def finish(self) -> None:
        if self.path != self.target and self.record["size"]:
            write_table(read_table(self.path, separator=",", header_row=1), self.target)


def _json_lines(frame: pl.DataFrame, labels: pl.DataFrame, is_text: bool) -> str:
    if JSON_LINE in frame.columns:
        start = pl.col(JSON_LINE).str.strip_suffix("}").str.strip_chars_end()
        start = pl.when(start == "{").then(start).otherwise(start + ",")
        ends = labels.select(pl.struct(pl.all()).struct.json_encode().str.slice(1)).to_series()
        lines = frame.select(start).to_series() + ends
    elif is_text:
        # Each cell is typed on its own, since a column's type could differ from one block to the next.
        pairs = [json.dumps(cells.name, ensure_ascii=False) + ":" + _json_cell(cells) for cells in frame.hstack(labels)]
        lines = pl.select("{" + pl.concat_str([pl.lit(pair) for pair in pairs], separator=",") + "}").to_series()
    else:
        return pl.DataFrame([flat_cells(c) if c.dtype == pl.Binary else c for c in frame]).hstack(labels).write_ndjson()
    return lines.str.join("\n").item() + "\n"


def _json_cell(cells: pl.Series) -> pl.Series:
    cell = pl.col("c").cast(pl.String)
    quoted = pl.struct(cell).struct.json_encode().str.strip_prefix('{"c":').str.strip_suffix("}")
    return cells.to_frame("c").select(pl.when(cell.str.contains(_JSON_NUMBER)).then(cell).otherwise(quoted)).to_series()


def check_writable(option: str, path: str | None) -> None:
    if path is None or path == "-":
        return
    target = Path(path).resolve()
    if (target.exists() and not target.is_file()) or not os.access(target.parent, os.W_OK):
        raise ValueError(f"{option} needs a file in a folder that can be written to, and {path!r} is not one.")
