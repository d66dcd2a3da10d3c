"""The bytes of a file, a growing file or a pipe, a piece at a time."""

import os
import queue
import stat
import sys
import threading
import time
import zlib
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from ebbscan.table.formats import GZIP_START, STANDARD_STREAM

CHUNK_BYTES = 1 << 20
PATIENCE_SECONDS = 0.1  # how long bytes wait for more to join them

_SIGNATURE_BYTES, _OVERLAP_BYTES, _QUEUED_READS = 5, 256, 64


class Chunk(NamedTuple):
    data: bytes
    is_lull: bool = False  # nothing more is at hand, though the input has not ended


def is_pipe(path: str) -> bool:
    """Whether the input can be read only once."""
    if path == STANDARD_STREAM or path.startswith(("/dev/stdin", "/dev/fd/")):
        return True
    mode = Path(path).stat().st_mode
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def read_chunks(path: str, *, follow: bool = False) -> Iterator[Chunk]:
    """Yield the input unpacked. While a live one is quiet, empty lulls keep coming, so the caller never blocks."""
    chunks = _from_pipe(path) if is_pipe(path) else _from_file(Path(path), follow)
    start = yield from _signature(chunks)
    chunks = chain([start], chunks)
    if start.data.startswith(GZIP_START):
        chunks = _unzipped(chunks)
        chunks = chain([(yield from _signature(chunks))], chunks)
    yield from chunks


def _signature(chunks: Iterator[Chunk]) -> Generator[Chunk, None, Chunk]:
    """Gather enough bytes to tell the format by."""
    start = Chunk(b"")
    for data, is_lull in chunks:
        start = Chunk(start.data + data, is_lull)
        if len(start.data) >= _SIGNATURE_BYTES or b"\n" in start.data:
            break
        yield Chunk(b"", is_lull)
    return start


def _from_file(path: Path, follow: bool) -> Iterator[Chunk]:
    with path.open("rb") as file:
        last = b""
        while True:
            while data := file.read(CHUNK_BYTES):
                last = (last + data[-_OVERLAP_BYTES:])[-_OVERLAP_BYTES:]
                yield Chunk(data)
            if not follow:
                return
            yield Chunk(b"", is_lull=True)
            time.sleep(PATIENCE_SECONDS)
            _check_only_grew(path, file, last)


def _check_only_grew(path: Path, file: IO[bytes], last: bytes) -> None:
    with path.open("rb") as now:
        now.seek(file.tell() - len(last))
        if now.read(len(last)) != last or not os.path.sameopenfile(now.fileno(), file.fileno()):
            raise ValueError(
                f"{str(path)!r} was rewritten or replaced while it was followed; give the new file another name."
            )


def _from_pipe(path: str) -> Iterator[Chunk]:
    # A thread keeps draining the pipe during a checkpoint, and gives a wait with a timeout on every system.
    reads: queue.Queue[bytes | OSError] = queue.Queue(_QUEUED_READS)
    threading.Thread(target=_pump, args=(path, reads), daemon=True).start()
    while True:
        data, deadline = bytearray(), time.monotonic() + PATIENCE_SECONDS
        while len(data) < CHUNK_BYTES:
            try:
                piece = reads.get(timeout=max(0.0, deadline - time.monotonic()))
            except queue.Empty:
                break
            if isinstance(piece, OSError):
                raise piece
            if not piece:
                yield Chunk(bytes(data))
                return
            data += piece
        yield Chunk(bytes(data), is_lull=len(data) < CHUNK_BYTES)


def _pump(path: str, reads: "queue.Queue[bytes | OSError]") -> None:
    try:
        descriptor = sys.stdin.fileno() if path == STANDARD_STREAM else os.open(path, os.O_RDONLY)
        while piece := os.read(descriptor, 1 << 16):
            reads.put(piece)
        reads.put(b"")
    except OSError as error:
        reads.put(error)


def _unzipped(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    member = None
    for data, is_lull in chunks:
        while data or member:
            member = member or zlib.decompressobj(wbits=31)
            try:
                unpacked = member.decompress(data, CHUNK_BYTES)
            except zlib.error as error:
                raise ValueError(f"The gzipped input is damaged ({error}); export it again.") from error
            data, member = (member.unused_data, None) if member.eof else (member.unconsumed_tail, member)
            if not unpacked and not data:
                break
            yield Chunk(unpacked)
        if is_lull:
            yield Chunk(b"", is_lull=True)
    if member:
        raise ValueError("The gzipped input is cut short; export it again, or wait until it is whole.")
