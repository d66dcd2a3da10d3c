"""Clusters a table of many files: workers read it, write it out with labels, and total up its clusters."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dask import delayed
from dask.delayed import Delayed
from distributed import Client

from ..engine.arrays import Floats, Ints
from ..engine.space import Space
from ..table import write_table
from ..table.profiles import Profile
from .files import Piece, Reader, pieces_of
from .job import computing, finish, label_chunks
from .tallies import Tally, add_tallies, keep_largest, profiles_of, radii_on_globe, tally_rows

PIECES_TRIED = 20  # in search of one with a usable row
PROFILED_CELLS = 20_000  # clusters times columns, so that the summary cannot fill the client's memory
FAN_IN = 8


class FileJob:
    """Call `cluster`, then `write_and_total`, then `profile`."""

    def __init__(self, client: Client, files: list[Path], reader: Reader) -> None:
        self.client, self.reader = client, reader
        found = client.gather(client.map(pieces_of, list(map(str, files)), pure=False))
        self.pieces: list[Piece] = [piece for pieces in found for piece in pieces]
        if not self.pieces:
            raise ValueError("The files have no data rows; give a table with at least one.")
        self.columns = client.submit(reader.choose_columns, self.pieces[:PIECES_TRIED], pure=False).result()
        self._load_rows = partial(reader.load_rows, columns=self.columns)

    def cluster(self, space: Space, min_samples: int) -> None:
        chunks = [delayed(self._load_rows)(piece) for piece in self.pieces]
        self.labelled, self._is_geo = label_chunks(self.client, chunks, space, min_samples), space.metric == "geo"

    def write_and_total(self, folder: Path | None, label_column: str) -> tuple[Tally, int]:
        """The totals of the largest clusters, and how many rows all clusters hold."""
        digits = max(5, len(str(len(self.pieces))))
        names = [f"part-{at:0{digits}}{piece.extension}" for at, piece in enumerate(self.pieces)]
        write = partial(_write_piece, partial(self.reader.load, columns=self.columns), label_column, self._is_geo)
        tallies = [
            delayed(write)(piece, labels, folder and str(folder / name))
            for piece, labels, name in zip(self.pieces, self.labelled.labels, names, strict=True)
        ]
        largest = delayed(keep_largest)(
            _folded(add_tallies, tallies), max(10, PROFILED_CELLS // len(self.columns.used))
        )
        total = self._result("Writing" if folder else "Summarising", largest, [tally[0] for tally in tallies])
        if folder:
            _check_written(folder, set(names))
        return total

    def profile(self, tally: Tally) -> list[Profile]:
        if not self._is_geo:
            return profiles_of(tally, self.columns.used, None)
        shared = delayed(tally, traverse=False)
        radii = [
            delayed(radii_on_globe)(delayed(self._load_rows)(piece), labels, shared)
            for piece, labels in zip(self.pieces, self.labelled.labels, strict=True)
        ]
        greatest = self._result("Summarising", _folded(_greatest, radii), [delayed(len)(some) for some in radii])
        return profiles_of(tally, self.columns.used, greatest)

    def _result(self, phase: str, task: Delayed, milestones: list[Delayed]) -> Any:
        with computing(self.client, [task, *milestones]) as futures:
            finish(phase, futures)
            return futures[0].result()


def _write_piece(
    load: Callable[[Piece], Any], label_column: str, is_geo: bool, piece: Piece, labels: Ints, path: str | None
) -> Tally:
    table, points = load(piece)
    if len(points.values) != len(labels):
        raise ValueError(f"{piece.path!r} changed while it was being clustered; run this again once it is complete.")
    if path:
        if not Path(path).parent.is_dir():
            raise ValueError("A worker cannot find the output folder; choose one that every worker can write to.")
        write_table(table, path, {label_column: points.spread(labels)})
    return tally_rows(points.values, labels, table, is_geo)


def _check_written(folder: Path, names: set[str]) -> None:
    for draft in folder.glob(".ebbscan-*"):  # left by a worker that died while writing
        shutil.rmtree(draft)
    if {path.name for path in folder.iterdir()} != names:
        raise ValueError("The workers' files did not all arrive; choose an output folder that this machine shares.")


def _folded(combine: Callable[[list[Any]], Any], tasks: list[Delayed]) -> Delayed:
    while len(tasks) > 1:
        tasks = [delayed(combine)(tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
    return tasks[0]


def _greatest(radii: list[Floats]) -> Floats:
    return np.max(radii, axis=0)
