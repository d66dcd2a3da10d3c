"""Outputs that grow with the state and survive a crash with it.

New text is first saved inside the state, and only then appended to its file. So a file is never ahead of the
state, and whatever it lacks after a crash is there for the next run to add.
"""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ebbscan.cli.streaming.state import Record, State
from ebbscan.stream.lineage import Event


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
        """The run is over, and all is flushed."""

    def create(self) -> None:
        """Leave a file even if there was nothing to tell."""
        if self.path != "-" and not Path(self.path).exists():
            Path(self.path).touch()

    def changed(self) -> ValueError:
        return ValueError(
            f"{self.path!r} has changed since this state last wrote to it; move it away or name another file."
        )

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
            raise self.changed()
        self.queued += pending


class EventSink(Sink):
    def add(self, events: list[Event], rows: int, time: str | float | None) -> None:
        for event in events:
            line = {**event._asdict(), "row": rows} | ({} if time is None else {"time": time})
            self.queued += json.dumps(line).encode() + b"\n"


def save_and_flush(state: State, sinks: Sequence[Sink]) -> None:
    """A checkpoint. The saved state still holds the text, until it is saved once more."""
    for sink in sinks:
        sink.stage()
    state.save()
    for sink in sinks:
        sink.flush()
