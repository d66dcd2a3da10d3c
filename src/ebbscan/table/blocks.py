"""A table of any length, a block of rows at a time. The rows do not depend on where the blocks end."""

import codecs
import re
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ebbscan.table.chunks import Chunk, is_pipe, read_chunks
from ebbscan.table.limits import check_size
from ebbscan.table.line_parser import LineParser
from ebbscan.table.reading import read_table
from ebbscan.table.table import Table

_BINARY_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15")
_WHOLE_TEXT = re.compile(r"(?:\s*%[^\n]*\n)*+\s*@relation\s|\s*\[\s*\{", re.IGNORECASE)  # ARFF or a JSON array
_BLOCK_CELLS = 500_000


class Block(NamedTuple):
    table: Table  # may have no rows
    is_lull: bool = False  # no more rows are at hand, though the input has not ended
    is_open: bool = False  # its one row has no line end, so a writer may still be at it


def with_rows(table: Table, frame: pl.DataFrame) -> Table:
    """Other rows of the same input."""
    return Table(frame, table.separator, table.decimal)


def read_blocks(path: str, *, follow: bool = False, **reading: Any) -> Iterator[Block]:
    """Read what `read_table` reads, with its options. Workbooks, ARFF and JSON arrays come as one block."""
    chunks = read_chunks(path, follow=follow)
    for first in chunks:
        if first.data:
            break
        yield Block(Table(pl.DataFrame()), first.is_lull)
    else:
        return
    chunks, encoding = chain([first], chunks), reading.get("encoding", "utf-8-sig")
    if not _is_read_whole(first.data, encoding):
        yield from _text_blocks(chunks, encoding, reading)
    elif follow:
        raise ValueError("--follow needs a file that grows line by line, such as CSV or JSON Lines; leave it out.")
    elif is_pipe(path):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "input").write_bytes(b"".join(chunk.data for chunk in chunks))
            yield Block(read_table(Path(folder, "input"), **reading))
    elif first.data.startswith(b"PAR1") and not path.endswith(".gz"):
        yield from _parquet_blocks(path, reading.get("decimal"))
    else:
        yield Block(read_table(path, **reading))


def _is_read_whole(start: bytes, encoding: str) -> bool:
    try:
        return start.startswith(_BINARY_STARTS) or bool(_WHOLE_TEXT.match(start.decode(encoding, "replace")))
    except LookupError:
        return True  # `read_table` then refuses the encoding by name


def _parquet_blocks(path: str, decimal: str | None) -> Iterator[Block]:
    try:
        scan = pl.scan_parquet(Path(path).resolve(), glob=False)
        step = max(1000, _BLOCK_CELLS // max(1, len(scan.collect_schema())))
        for start in range(0, scan.select(pl.len()).collect().item(), step):
            yield Block(Table(scan.slice(start, step).collect(), decimal=decimal))
    except pl.exceptions.PolarsError as error:
        raise ValueError(
            f"{path!r} is damaged or cut short ({str(error).splitlines()[0]}); export it again."
        ) from error


def _text_blocks(chunks: Iterator[Chunk], encoding: str, reading: dict[str, Any]) -> Iterator[Block]:
    if reading.get("sheet") is not None:
        raise ValueError("--sheet applies to workbooks, and this file is not one; leave it out.")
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
            raise ValueError(
                f"The input is not {encoding.removesuffix('-sig')} text; name its encoding, as in --encoding cp1252."
            ) from error
        yield Block(checked(parser.feed(text, is_lull=is_lull)), is_lull)
    yield Block(checked(parser.finish_lines()))
    yield Block(checked(parser.finish_open_line()), is_open=True)
