"""JSON Lines, and a JSON array of objects."""

import json
import re

import polars as pl

from ebbscan.table.table import Table


def read_json_lines(text: str) -> Table:
    is_array = text[:100].lstrip().startswith("[")
    try:
        read = pl.read_json if is_array else pl.read_ndjson
        return Table(read(text.encode(), infer_schema_length=None))
    except pl.exceptions.PolarsError:
        # The json module also takes the NaN that Python writes, and lets a message name the line.
        lines = [text] if is_array else re.split(r"\r\n?|\n", text)
        rows = [row for number, line in enumerate(lines, start=1) if line.strip() for row in _objects(line, number)]
        return Table(pl.from_dicts(rows, infer_schema_length=None, strict=False))


def _objects(text: str, line: int) -> list[dict[str, object]]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"Line {line + error.lineno - 1:,} is not valid JSON ({error.msg}); give one whole object per line."
        ) from error
    rows = value if isinstance(value, list) else [value]
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"Line {line:,} is not a JSON object; give one object per line, with column names as keys.")
    return rows
