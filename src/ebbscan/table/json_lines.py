"""JSON Lines, and a JSON array of objects."""

import json
import re
from itertools import accumulate

import polars as pl

from ebbscan.table.limits import MAX_DEPTH, check_width
from ebbscan.table.table import Table

_KEYS_KEPT_IN_ORDER = 32
_HEAD_CHARACTERS = 1 << 19
_STRING = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"?[ \t]*+(:?)')


def read_json_lines(text: str) -> Table:
    _check_shape(text[:_HEAD_CHARACTERS])
    is_array = text[:100].lstrip().startswith("[")
    try:
        read = pl.read_json if is_array else pl.read_ndjson
        return Table(_in_written_order(read(text.encode(), infer_schema_length=None), text))
    except pl.exceptions.PolarsError:
        # The json module also takes the NaN that Python writes, and lets a message name the line.
        lines = [text] if is_array else re.split(r"\r\n?|\n", text)
        rows = [row for number, line in enumerate(lines, start=1) if line.strip() for row in _objects(line, number)]
        return Table(pl.from_dicts(rows, infer_schema_length=None, strict=False))


def _check_shape(head: str) -> None:
    """Polars takes minutes over very many different keys or very deep values, so look for both first."""
    check_width(len({text for text, colon in _STRING.findall(head) if colon}))
    steps = (1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", _STRING.sub("", head)))
    if max(accumulate(steps), default=0) > MAX_DEPTH:
        raise ValueError(f"The JSON is nested over {MAX_DEPTH} levels deep, or its brackets are unclosed; correct it.")


def _in_written_order(frame: pl.DataFrame, text: str) -> pl.DataFrame:
    """Polars shuffles the keys of an object that has over 32."""
    if frame.width <= _KEYS_KEPT_IN_ORDER:
        return frame
    first = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    names = [*first, *sorted(set(frame.columns) - set(first))]
    return pl.DataFrame({name: frame.get_column(name) for name in names})


def _objects(text: str, line: int) -> list[dict[str, object]]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"Line {line + error.lineno - 1:,} is not valid JSON ({error.msg}); give one whole object per line."
        ) from error
    except RecursionError as error:
        raise ValueError(f"Line {line:,} is nested over {MAX_DEPTH} levels deep; give one flat row a line.") from error
    rows = value if isinstance(value, list) else [value]
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"Line {line:,} is not a JSON object; give one object per line, with column names as keys.")
    return rows
