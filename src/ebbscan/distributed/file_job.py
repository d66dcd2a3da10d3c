"""Clusters a table of many files: workers read it, write it out with labels, and total up its clusters."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import TaskRef
from distributed import Client

from ..engine.arrays import Floats, Ints
from ..engine.space import Space
from ..table import write_table
from ..table.summary import Profile
from .files import Columns, Piece, Reader, pieces_of
from .graph import Graph
from .job import label_chunks
from .tallies import Tally, add_tallies, largest_clusters, largest_first, profiles_of, radii_on_globe, tally_rows
from .waiting import finish

PIECES_TRIED = 20  # in search of one with a usable row
PROFILED_CELLS = 20_000  # clusters times columns, so that the summary cannot fill the client's memory
FAN_IN = 8


class FileJob:
    """Call `cluster`, then `write_and_total`, then `profile`."""

    def __init__(self, client: Client, files: list[Path], reader: Reader) -> None:
        self.client, self.reader = client, reader
        listings = client.map(pieces_of, list(map(str, files)), pure=False)
        finish("Opening files", listings)
        found = client.gather(listings)
        self.pieces: list[Piece] = [piece for pieces in found for piece in pieces]
        if not self.pieces:
            raise ValueError("The files have no data rows; give a table with at least one.")
        choice = client.submit(reader.choose_columns, self.pieces[:PIECES_TRIED], pure=False)
        finish("Reading columns", [choice])
        self.columns = choice.result()

    def cluster(self, space: Space, min_samples: int) -> None:
        graph, self._is_geo = Graph(), space.metric == "geo"
        self.labelled = label_chunks(self.client, graph, self._load_rows(graph), space, min_samples)

    def write_and_total(self, folder: Path | None, label_column: str) -> tuple[Tally, int]:
        """The totals of the largest clusters, and how many rows all clusters hold."""
        graph, digits = Graph(), max(5, len(str(len(self.pieces))))
        names = [f"part-{at:0{digits}}{piece.extension}" for at, piece in enumerate(self.pieces)]
        sizes, profiled = TaskRef(self.labelled.cluster_sizes.key), max(10, PROFILED_CELLS // len(self.columns.used))
        settings = self.reader, self.columns, label_column, self._is_geo, graph.add(largest_clusters, sizes, profiled)
        tallies = [
            graph.add(_write_piece, *settings, piece, TaskRef(labels.key), folder and str(folder / name))
            for piece, labels, name in zip(self.pieces, self.labelled.labels, names, strict=True)
        ]
        total = self._result(
            "Writing" if folder else "Summarising", graph, _folded(graph, add_tallies, tallies), tallies
        )
        if folder:
            _check_written(folder, set(names))
        return largest_first(total), int(self.client.submit(np.sum, self.labelled.cluster_sizes).result())

    def profile(self, tally: Tally) -> list[Profile]:
        if not self._is_geo:
            return profiles_of(tally, self.columns.used, None)
        graph = Graph()
        shared = graph.share(tally)
        radii = [
            graph.add(radii_on_globe, rows, TaskRef(labels.key), shared)
            for rows, labels in zip(self._load_rows(graph), self.labelled.labels, strict=True)
        ]
        greatest = self._result("Summarising", graph, _folded(graph, _greatest, radii), radii)
        return profiles_of(tally, self.columns.used, greatest)

    def _load_rows(self, graph: Graph) -> list[TaskRef]:
        return [graph.add(self.reader.load_rows, piece, self.columns) for piece in self.pieces]

    def _result(self, phase: str, graph: Graph, task: TaskRef, steps: list[TaskRef]) -> Any:
        # Waiting on the steps themselves would keep their results in memory.
        with graph.computing(self.client, [task, *(graph.add(len, step) for step in steps)]) as futures:
            finish(phase, futures)
            return futures[0].result()


def _write_piece(
    reader: Reader,
    columns: Columns,
    label_column: str,
    is_geo: bool,
    profiled: Ints,
    piece: Piece,
    labels: Ints,
    path: str | None,
) -> Tally:
    table, points = reader.load(piece, columns)
    if len(points.values) != len(labels):
        raise ValueError(f"{piece.path!r} changed while it was being clustered; run this again once it is complete.")
    if path:
        if not Path(path).parent.is_dir():
            raise ValueError("A worker cannot find the output folder; choose one that every worker can write to.")
        write_table(table, path, {label_column: points.spread(labels)})
    return tally_rows(points.values, labels, profiled, table, is_geo)


def _check_written(folder: Path, names: set[str]) -> None:
    for draft in folder.glob(".ebbscan-*"):  # left by a worker that died while writing
        shutil.rmtree(draft)
    if {path.name for path in folder.iterdir()} != names:
        raise ValueError("The workers' files did not all arrive; choose an output folder that this machine shares.")


def _folded(graph: Graph, combine: Callable[[list[Any]], Any], tasks: list[TaskRef]) -> TaskRef:
    while len(tasks) > 1:
        tasks = [graph.add(combine, tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
    return tasks[0]


def _greatest(radii: list[Floats]) -> Floats:
    return np.max(radii, axis=0)
