"""From a path to a table: the one place that opens, decodes and recognises a file."""

import gzip
import os
import re
import sys
import zlib
from pathlib import Path

import polars as pl

from ebbscan.table.delimited import read_delimited
from ebbscan.table.json_lines import read_json_lines
from ebbscan.table.limits import check_size
from ebbscan.table.table import Table

STANDARD_STREAM = "-"

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF_START = re.compile(r"(?:\s*%[^\n]*\n)*+\s*@relation\s", re.IGNORECASE)
_FENCE = re.compile(r"\s*```\w*[ \t]*\r?\n")
_JSON_START = re.compile(r'(?:\s*(?://|#)[^\n]*\n)*+\s*(?:\[\s*)?\{\s*["}]')


def read_table(
    path: str | os.PathLike[str],
    encoding: str = "utf-8-sig",
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
) -> Table:
    """Read CSV, TSV, aligned text, ARFF, JSON Lines (all also gzipped), Parquet or xlsx.

    The format is told from the content. A file that cannot be read with certainty raises ValueError.

    Parameters
    ----------
    path : str or path
        The file, or "-" for standard input.
    encoding : str, default="utf-8-sig"
        The encoding of a text file.
    separator : str, optional
        One character, "tab", or "space" for aligned text.
    decimal : {".", ","}, optional
        The decimal mark.
    header_row : int, optional
        The row that holds the column names, counted from 1; 0 if there is none.
    sheet : str, optional
        The name of a workbook's sheet, or its position counted from 1.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}.")
    if header_row is not None and header_row < 0:
        raise ValueError(f"--header-row counts from 1, or is 0 for no header; it cannot be {header_row}.")
    is_piped = os.fspath(path) == STANDARD_STREAM
    source = "Standard input" if is_piped else repr(os.fspath(path))
    data = sys.stdin.buffer.read() if is_piped else Path(path).read_bytes()
    try:
        table = _parse(
            gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data, encoding, separator, header_row, sheet
        )
    except (pl.exceptions.PolarsError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{source} is damaged or cut short ({cause}); export it again.") from error
    if table.frame.is_empty():
        raise ValueError(f"{source} has no data rows; give a table with at least one row below its header.")
    check_size(table.frame)
    table.decimal = decimal
    return table


def decode(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise ValueError(f"--encoding {encoding!r} is unknown; try utf-8, cp1252 or utf-16.") from error
    except UnicodeError as error:
        raise ValueError(
            f"The file is not {encoding.removesuffix('-sig')} text; "
            "name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    if "\0" in text[:4]:
        raise ValueError("The file starts with zero bytes; if it is text, name its encoding: --encoding utf-16-le.")
    return text.removeprefix("\ufeff")


def _parse(data: bytes, encoding: str, separator: str | None, header_row: int | None, sheet: str | None) -> Table:
    if data.startswith(_WORKBOOK_SIGNATURES):
        from ebbscan.table.workbook import read_workbook

        return read_workbook(data, sheet, header_row)
    if sheet is not None:
        raise ValueError("--sheet applies to workbooks, and this file is not one; leave it out.")
    if data.startswith(b"PAR1\x15") or data[:4] == data[-4:] == b"PAR1":
        return Table(pl.read_parquet(data))
    text = decode(data, encoding)
    if _ARFF_START.match(text):
        from ebbscan.table.weka import read_arff

        return read_arff(text)
    if _FENCE.match(text):
        raise ValueError("The file starts with a Markdown fence; delete the lines that begin with ```.")
    if _JSON_START.match(text):
        return read_json_lines(text)
    return read_delimited(text, separator, header_row)
