"""A stream's rows with their added columns, as text that can be appended to."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from ebbscan.checkpoint.archive import damaged
from ebbscan.cli.streaming.sinks import Sink
from ebbscan.cli.streaming.state import State
from ebbscan.table import Table
from ebbscan.table.line_parser import JSON_LINE
from ebbscan.table.names import as_keys, list_names, own_names, unique_names
from ebbscan.table.writing import extension_of, flat_cells, header_line, write_table

_APPENDABLE = (".csv", ".tsv", ".jsonl", ".ndjson")
_JSON_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?$"
_LONGEST_LINE = 1 << 24


class RowSink(Sink):
    """Formats that cannot be appended to are collected as CSV beside the state, and written whole at the end."""

    def __init__(self, path: str, state: State) -> None:
        self.target, self.extension = path, ".csv" if path == "-" else extension_of(Path(path))
        if self.extension not in _APPENDABLE:
            path, self.extension = f"{state.path}.{Path(path).name}.csv", ".csv"
        super().__init__(path, state)
        self._own_names: dict[str, str] = {}
        self._is_text, self._state_path = True, state.path

    def begin(self, sample: Table, added: list[str]) -> None:
        """Get ready for an input that starts so. Refuse rows that would not line up with those written before."""
        known, names = self.record.get("columns"), sample.columns + added
        if known and not self.is_empty and set(names) != set(known):
            raise ValueError(
                f"{self.target!r} has the columns {list_names(known)}, but these rows have {list_names(names)}; "
                "write them to another file."
            )
        self._own_names, self._is_text = sample.own_names, sample.separator is not None

    def add(self, frame: pl.DataFrame, added: Mapping[str, np.ndarray | pl.Series]) -> None:
        columns = frame.to_dict() | {name: pl.Series(values) for name, values in added.items()}
        lines = columns.pop(JSON_LINE, None)
        if self.extension in (".csv", ".tsv"):
            if self.path != self.target:
                self._note_types(None if self._is_text or lines is not None else columns)
            text = self._delimited(columns)
        elif not len(frame):
            return
        elif lines is not None:
            text = _extend_json_lines(lines, pl.DataFrame(dict(added)).write_ndjson())
        else:
            keys = as_keys(columns, self._own_names)
            text = _json_lines(dict(zip(keys, columns.values(), strict=True)), self._is_text)
        self.queued += text.encode()

    def withdraw_last_line(self) -> None:
        """Let the next row take the place of the last, which was read while half written."""
        if self.path == "-" or not self.record["size"] or self.queued:
            return
        with Path(self.path).open("rb") as file:
            file.seek(max(0, self.record["size"] - _LONGEST_LINE))
            tail = file.read(self.record["size"] - file.tell())
        self.record["withdrawn"] = len(tail) - tail.rfind(b"\n", 0, -1) - 1
        self.record["size"] -= self.record["withdrawn"]

    def flush(self) -> None:
        super().flush()
        self.record.pop("withdrawn", None)

    def finish(self) -> None:
        if self.path == self.target or not self.record["size"]:
            return
        try:
            # Not `read_table`, which would take some of these rows for comments or totals.
            frame = pl.read_csv(Path(self.path).read_bytes(), has_header=False, infer_schema=False)
            header, frame = [name or "" for name in frame.row(0)], frame.slice(1)
            frame.columns = unique_names(header)
            table = Table(frame, "," if len(frame) else None, own_names=own_names(header))
            if "types" in self.record:
                typed = map(_as_type, table.frame, self._saved_types())
                table = Table(pl.DataFrame(dict(zip(table.columns, typed, strict=True))), own_names=table.own_names)
        except pl.exceptions.PolarsError as error:
            raise self.changed() from error
        write_table(table, self.target)

    @property
    def is_empty(self) -> bool:
        return not self.record["size"] and not self.queued

    def _delimited(self, columns: dict[str, pl.Series]) -> str:
        separator, is_first = "\t" if self.extension == ".tsv" else ",", self.is_empty
        if is_first or "columns" not in self.record:
            header = header_line((self._own_names.get(name, name) for name in columns), separator)
            self.record.update(columns=list(columns), header=header)
        frame = pl.DataFrame({name: flat_cells(columns[name]) for name in self.record["columns"]})
        return self.record["header"] * is_first + frame.write_csv(separator=separator, include_header=False)

    def _note_types(self, columns: dict[str, pl.Series] | None) -> None:
        """Remember the columns' types for as long as every input has the same."""
        if columns and self.is_empty:
            empty = pl.DataFrame({str(place): cells.clear() for place, cells in enumerate(columns.values())})
            self.record["types"] = np.frombuffer(empty.write_ipc(None).getvalue(), np.uint8)
        elif "types" in self.record and not (
            columns and self._saved_types() == [columns[name].dtype for name in self.record.get("columns", ())]
        ):
            del self.record["types"]

    def _saved_types(self) -> list[pl.DataType]:
        try:
            return list(pl.read_ipc_schema(io.BytesIO(self.record["types"].tobytes())).values())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise damaged(self._state_path, ValueError("its column types cannot be read")) from error


def _as_type(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Undo the spelling of a column in CSV. One that cannot be read back, such as a duration, stays text."""
    with suppress(pl.exceptions.PolarsError):
        if dtype.is_nested():
            return text.str.json_decode(pl.List(dtype.inner) if isinstance(dtype, pl.Array) else dtype).cast(dtype)
        if isinstance(dtype, pl.Date | pl.Time | pl.Datetime):
            return text.str.strptime(dtype)
        return (
            text == "true"
            if dtype == pl.Boolean
            else text.str.decode("hex")
            if dtype == pl.Binary
            else text.cast(dtype)
        )
    return text


def _extend_json_lines(lines: pl.Series, additions: str) -> str:
    """Each line as it was written, with the keys of its line of `additions`."""
    start = pl.first().str.strip_suffix("}").str.strip_chars_end()
    starts = lines.to_frame().select(pl.when(start == "{").then(start).otherwise(start + ",")).to_series()
    return (starts + pl.Series(additions.split("\n")[:-1]).str.slice(1)).str.join("\n").item() + "\n"


def _json_lines(columns: dict[str, pl.Series], is_text: bool) -> str:
    if not is_text:
        return pl.DataFrame(
            {name: flat_cells(c) if c.dtype == pl.Binary else c for name, c in columns.items()}
        ).write_ndjson()
    # Each cell is typed on its own, since a column's type could differ from one block to the next.
    pairs = [pl.lit(json.dumps(name, ensure_ascii=False) + ":" + _json_cell(cells)) for name, cells in columns.items()]
    return pl.select("{" + pl.concat_str(pairs, separator=",") + "}").to_series().str.join("\n").item() + "\n"


def _json_cell(cells: pl.Series) -> pl.Series:
    cell = pl.col("c").cast(pl.String)
    quoted = pl.struct(cell).struct.json_encode().str.strip_prefix('{"c":').str.strip_suffix("}")
    return cells.to_frame("c").select(pl.when(cell.str.contains(_JSON_NUMBER)).then(cell).otherwise(quoted)).to_series()
