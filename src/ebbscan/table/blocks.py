"""A table of any length, a block of rows at a time. The rows do not depend on where the blocks end."""

import codecs
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ebbscan.table import formats
from ebbscan.table.chunks import Chunk, is_pipe, read_chunks
from ebbscan.table.limits import check_size
from ebbscan.table.line_parser import LineParser
from ebbscan.table.reading import read_table
from ebbscan.table.table import Table

_BLOCK_CELLS = 500_000


class Block(NamedTuple):
    table: Table  # may have no rows
    is_lull: bool = False  # no more rows are at hand, though the input has not ended
    is_open: bool = False  # its one row has no line end, so a writer may still be at it


def with_rows(table: Table, frame: pl.DataFrame) -> Table:
    """Other rows of the same input."""
    return Table(frame, table.separator, table.decimal, own_names=table.own_names)


def read_blocks(path: str, *, follow: bool = False, **reading: Any) -> Iterator[Block]:
    """Read what `read_table` reads, with its options. Workbooks, ARFF and JSON arrays come as one block."""
    encoding = reading.get("encoding", "utf-8-sig")
    formats.check_options(encoding, reading.get("decimal"), reading.get("header_row"))
    chunks = read_chunks(path, follow=follow)
    for first in chunks:
        if first.data:
            break
        yield Block(Table(pl.DataFrame()), first.is_lull)
    else:
        return
    chunks = chain([first], chunks)
    if not _is_read_whole(first.data, encoding):
        yield from _text_blocks(chunks, encoding, reading)
    elif follow:
        raise ValueError("--follow needs a file that grows line by line, such as CSV or JSON Lines; leave it out.")
    elif is_pipe(path):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "input").write_bytes(b"".join(chunk.data for chunk in chunks))
            yield Block(read_table(Path(folder, "input"), **reading))
    elif formats.is_parquet(first.data) and not path.endswith(".gz"):
        formats.refuse_sheet(reading.get("sheet"))
        yield from _parquet_blocks(path, reading.get("decimal"))
    else:
        yield Block(read_table(path, **reading))


def _is_read_whole(start: bytes, encoding: str) -> bool:
    if start.startswith(formats.WORKBOOK_STARTS) or formats.is_parquet(start):
        return True
    text = start.decode(encoding, "replace").removeprefix("\ufeff").encode(errors="replace")
    return bool(formats.ARFF_START.match(text) or formats.JSON_ARRAY_START.match(text))


def _parquet_blocks(path: str, decimal: str | None) -> Iterator[Block]:
    try:
        scan = pl.scan_parquet(Path(path).resolve(), glob=False)
        step = max(1000, _BLOCK_CELLS // max(1, len(scan.collect_schema())))
        for start in range(0, scan.select(pl.len()).collect().item(), step):
            yield Block(Table(scan.slice(start, step).collect(), decimal=decimal))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise formats.damaged(repr(path), error) from error


def _text_blocks(chunks: Iterator[Chunk], encoding: str, reading: dict[str, Any]) -> Iterator[Block]:
    formats.refuse_sheet(reading.get("sheet"))
    parser = LineParser(reading.get("separator"), reading.get("header_row"))
    decoder = codecs.getincrementaldecoder(encoding)()

    def checked(table: Table) -> Table:
        check_size(table.frame)
        table.decimal = reading.get("decimal")
        return table

    for data, is_lull in chunks:
        try:
            text = decoder.decode(data)
        except UnicodeError as error:
            raise formats.wrong_encoding(encoding) from error
        yield Block(checked(parser.feed(text, is_lull=is_lull)), is_lull)
    yield Block(checked(parser.finish_lines()))
    yield Block(checked(parser.finish_open_line()), is_open=True)
