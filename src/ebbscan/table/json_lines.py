"""JSON Lines, and a JSON array of objects."""

import json
import re
from contextlib import suppress

import numpy as np
import polars as pl

from ebbscan.table.formats import JSON_ARRAY_START
from ebbscan.table.limits import MAX_DEPTH, check_width
from ebbscan.table.table import Table

_KEYS_KEPT_IN_ORDER = 32
_FIRST_STRETCH_BYTES = 1 << 14
_STRING = re.compile(rb'"((?:[^"\\\n]++|\\.)*+)"?[ \t]*+(:?)')
_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}\n'))


def read_json_lines(data: bytes) -> Table:
    """Read UTF-8 text that holds one object a line, or one array of them."""
    # Polars takes minutes over very deep values or very many different keys.
    check_depth(data)
    _check_keys(data)
    is_array = JSON_ARRAY_START.match(data) is not None
    with suppress(pl.exceptions.PolarsError):
        read = pl.read_json if is_array else pl.read_ndjson
        frame = read(data, infer_schema_length=None)
        # A value that does not fit its column's type, such as a number among objects, silently becomes null.
        gaps = {cells.name: cells.null_count() for cells in frame if _may_have_lost_values(cells)}
        if not gaps or read(data, schema=dict.fromkeys(gaps, pl.String)).null_count().row(0) == tuple(gaps.values()):
            return Table(_in_written_order(frame, data))
    # The json module also takes the NaN that Python writes, and lets a message name the line.
    lines = [data] if is_array else data.splitlines()
    rows = [row for number, line in enumerate(lines, start=1) if line.strip() for row in _objects(line, number)]
    names = list(dict.fromkeys(name for row in rows for name in row))
    check_width(len(names))
    return Table(pl.DataFrame({name: _as_column([row.get(name) for row in rows]) for name in names}))


def check_depth(data: bytes) -> None:
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    outline = unescaped.translate(None, _NO_STRUCTURE).replace(b'""', b"")
    marks = np.frombuffer(re.sub(rb'"[^"\n]*"?', b"", outline), np.uint8)
    steps = np.isin(marks, list(b"[{")).view(np.int8) - np.isin(marks, list(b"]}"))
    if steps.cumsum().max(initial=0) > MAX_DEPTH:
        raise ValueError(f"The JSON is nested over {MAX_DEPTH} levels deep, or its brackets are unclosed; correct it.")


def _check_keys(data: bytes) -> None:
    """Count the different keys in an ever longer stretch of the text, for as long as new ones keep coming."""
    keys: set[bytes] = set()
    end, known = _FIRST_STRETCH_BYTES, -1
    while len(keys) > known:
        known, end = len(keys), 2 * end
        keys = {text for text, colon in _STRING.findall(data, 0, end) if colon}
        check_width(len(keys))


def _may_have_lost_values(cells: pl.Series) -> bool:
    return cells.has_nulls() and cells.dtype not in (pl.String, pl.Float64, pl.Boolean)


def _in_written_order(frame: pl.DataFrame, data: bytes) -> pl.DataFrame:
    """Polars shuffles the keys of an object that has over 32."""
    if frame.width <= _KEYS_KEPT_IN_ORDER:
        return frame
    start = data.index(b"{")
    text = data[start : None if JSON_ARRAY_START.match(data) else data.find(b"\n", start) + 1 or None].decode()
    places = {name: place for place, name in enumerate(json.JSONDecoder(strict=False).raw_decode(text)[0])}
    names = sorted(frame.columns, key=lambda name: (places.get(name, len(places)), name))
    return pl.DataFrame({name: frame.get_column(name) for name in names})


def _as_column(values: list[object]) -> pl.Series:
    """Values of one type keep it. Those that no one type holds become their JSON text."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 or not kinds & {dict, list}:
        with suppress(pl.exceptions.PolarsError, TypeError, OverflowError):
            cells = pl.from_dicts([{"": value} for value in values], infer_schema_length=None, strict=False).to_series()
            if cells.null_count() == values.count(None):
                return cells
    text = [value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False) for value in values]
    return pl.Series(text, dtype=pl.String)


def _objects(data: bytes, line: int) -> list[dict[str, object]]:
    text = data.decode()
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"Line {line + error.lineno - 1:,} is not valid JSON ({error.msg}); give one whole object per line."
        ) from error
    except ValueError as error:
        raise ValueError(f"Line {line:,} has a number of thousands of digits; put it in quotes.") from error
    rows = value if isinstance(value, list) else [value]
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"Line {line:,} is not a JSON object; give one object per line, with column names as keys.")
    return rows
