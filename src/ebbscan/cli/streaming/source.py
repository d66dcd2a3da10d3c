"""An input, and how much of it a state has taken."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, replace

import polars as pl

from ebbscan.cli.options import Reading
from ebbscan.cli.streaming.state import Record, State
from ebbscan.table.blocks import Block, read_blocks
from ebbscan.table.chunks import is_pipe
from ebbscan.table.line_parser import JSON_LINE
from ebbscan.table.names import count_of
from ebbscan.table.writing import flat_cells


class Source:
    """A file is known by its path and a digest of the cells taken, so rows not yet taken may still be corrected."""

    def __init__(
        self, path: str, state: State, reading: Reading, *, follow: bool = False, can_redo: bool = True
    ) -> None:
        self.path, self.follow, self.is_pipe = path, follow, is_pipe(path)
        self.record: Record = {} if self.is_pipe else state.record_of(path, state.inputs)
        if reading != Reading() or "reading" not in self.record:
            self.record["reading"] = asdict(reading)
        self.taken = self.known = self.record.get("rows", 0)
        # The last row taken had no line end, and no row has followed it, so it may yet be replaced.
        self._is_open = can_redo and self.record.get("open_at") == state.rows and self.known > 0
        self.must_redo_last = False
        self._digest = hashlib.sha256()

    def new_blocks(self) -> Iterator[Block]:
        """Yield the rows that the state has not taken, after checking those that it has."""
        seen, known = 0, self.known
        for block in read_blocks(self.path, follow=self.follow, **self.record["reading"]):
            frame = block.table.frame
            if seen < known and len(frame):
                old = self._pass_over(frame.head(known - seen), seen + len(frame) >= known)
                seen += min(len(frame), known - seen)
                block = block._replace(table=replace(block.table, frame=frame.slice(old)))
            if block.is_lull and seen < known - self._is_open:
                raise self._rewritten()
            yield block
        if seen < known:
            raise self._rewritten()

    def take(self, frame: pl.DataFrame, open_at: int | None = None) -> None:
        """Note that the state now has these rows. `open_at` is its count of rows, if the last has no line end."""
        self.taken += len(frame)
        if self.is_pipe:
            return
        self._add(frame.head(-1))
        before_last = self._digest.hexdigest()
        self._add(frame.tail(1))
        self.record.update(rows=self.taken, digest=self._digest.hexdigest(), open_at=open_at, before_last=before_last)

    def _pass_over(self, frame: pl.DataFrame, is_end: bool) -> int:
        """How many of these rows need not be taken again."""
        if not is_end:
            self._add(frame)
            return len(frame)
        self._add(frame.head(-1))
        before_last = self._digest.copy()
        self._add(frame.tail(1))
        if self._digest.hexdigest() == self.record["digest"]:
            return len(frame)
        if not (self._is_open and before_last.hexdigest() == self.record["before_last"]):
            raise self._rewritten()
        self._digest, self.must_redo_last = before_last, True
        self.taken = self.known = self.known - 1
        return len(frame) - 1

    def _add(self, frame: pl.DataFrame) -> None:
        cells = (
            frame[[JSON_LINE]] if JSON_LINE in frame.columns else pl.DataFrame([flat_cells(cells) for cells in frame])
        )
        self._digest.update(cells.fill_null("").write_csv(include_header=False).encode())

    def _rewritten(self) -> ValueError:
        return ValueError(
            f"{self.path!r} was rewritten: it no longer starts with the {count_of(self.known, 'row')} that the state "
            "took from it. Restore it, give it another name to add all its rows, or use a new state."
        )
