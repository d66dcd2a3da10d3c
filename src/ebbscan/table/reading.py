"""From a path to a table: the one place that opens, decodes and recognises a file."""

import codecs
import gzip
import os
import re
import sys
import zlib
from pathlib import Path

import polars as pl

from ebbscan.table import formats
from ebbscan.table.delimited import read_delimited
from ebbscan.table.json_lines import read_json_lines
from ebbscan.table.limits import check_size
from ebbscan.table.table import Table

_FENCE = re.compile(rb"\s*```\w*[ \t]*\r?\n")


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
    formats.check_options(encoding, decimal, header_row)
    is_piped = os.fspath(path) == formats.STANDARD_STREAM
    source = "Standard input" if is_piped else repr(os.fspath(path))
    data = sys.stdin.buffer.read() if is_piped else Path(path).read_bytes()
    try:
        data = gzip.decompress(data) if data.startswith(formats.GZIP_START) else data
        table = _parse(data, encoding, separator, header_row, sheet)
    except UnicodeError as error:
        raise formats.wrong_encoding(encoding) from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise formats.damaged(source, error) from error
    if table.frame.is_empty():
        raise ValueError(f"{source} has no data rows; give a table with at least one row below its header.")
    check_size(table.frame)
    table.decimal = decimal
    return table


def _parse(data: bytes, encoding: str, separator: str | None, header_row: int | None, sheet: str | None) -> Table:
    if data.startswith(formats.WORKBOOK_STARTS):
        from ebbscan.table.workbook import read_workbook

        return read_workbook(data, sheet, header_row)
    formats.refuse_sheet(sheet)
    if formats.is_parquet(data):
        return Table(pl.read_parquet(data))
    data = _as_utf8(data, encoding)
    if formats.ARFF_START.match(data):
        from ebbscan.table.weka import read_arff

        return read_arff(data.decode())
    if _FENCE.match(data):
        raise ValueError("The file starts with a Markdown fence; delete the lines that begin with ```.")
    if formats.JSON_START.match(data):
        return read_json_lines(data)
    return read_delimited(data, separator, header_row)


def _as_utf8(data: bytes, encoding: str) -> bytes:
    """Polars reads UTF-8 and checks it as it goes, so decoding that here would only copy the file twice."""
    if not codecs.lookup(encoding).name.startswith("utf-8"):
        data = data.decode(encoding).encode()
    return data.removeprefix(codecs.BOM_UTF8)
