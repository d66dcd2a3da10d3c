"""A table saved as many files, which workers read and write a piece at a time."""

import glob
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ..table import Table
from ..table.names import list_names
from ..table.numbers import find_gaps
from ..table.points import Points
from ..table.writing import EXTENSIONS

PIECE_BYTES = 24_000_000


class Piece(NamedTuple):
    """A whole file, or some row groups of a Parquet file."""

    path: str
    start: int = 0
    rows: int | None = None

    @property
    def extension(self) -> str:
        """That of its output: the input's own where that can be written."""
        own = (extension for extension in EXTENSIONS if self.path.lower().endswith(extension))
        return ".parquet" if self.rows is not None else next(own, ".csv")


class Columns(NamedTuple):
    """What an early piece holds, and so what every other must."""

    names: list[str]
    used: list[str]
    notes: list[str]


def find_files(pattern: str) -> list[Path]:
    """The files that a name, a folder or a glob pattern stands for, with `part-2` before `part-10`."""
    from dask.utils import natural_sort_key

    named = Path(pattern).expanduser()
    if named.is_dir():
        paths = [path for path in named.iterdir() if not path.name.startswith((".", "_"))]
        for inner in filter(Path.is_dir, paths):
            raise ValueError(
                f"{pattern!r} holds the folder {inner.name!r}; say which files you mean with a pattern, such as "
                f"{str(named / '**' / '*.parquet')!r} for those at any depth."
            )
    else:
        paths = [named] if named.exists() else list(map(Path, glob.glob(str(named), recursive=True)))  # noqa: PTH207
    if not (files := [path.absolute() for path in paths if path.is_file()]):
        raise ValueError(f"No file matches {pattern!r}; give a file, a folder or a pattern such as 'parts/*.parquet'.")
    return sorted(files, key=lambda path: natural_sort_key(str(path)))


def pieces_of(path: str) -> list[Piece]:
    import pyarrow.parquet as pq

    with _naming(Piece(path)), Path(path).open("rb") as file:
        if file.read(5) != b"PAR1\x15" and not path.lower().endswith(".parquet"):
            return [Piece(path)]
        try:
            metadata = pq.read_metadata(file)
        except (ValueError, OSError) as error:
            raise ValueError("The file is damaged, cut short or not Parquet; export it again.") from error
    pieces, start, rows, size = [], 0, 0, 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        # Repeated values are stored once, so the stored size alone would understate the memory needed.
        rows, size = rows + group.num_rows, size + max(group.total_byte_size, 8 * group.num_rows * group.num_columns)
        if size >= PIECE_BYTES:
            pieces.append(Piece(path, start, rows))
            start, rows, size = start + rows, 0, 0
    return [*pieces, Piece(path, start, rows)] if rows else pieces


@dataclass(frozen=True)
class Reader:
    """Reads pieces as the in-memory command reads a file."""

    read_file: Callable[[str], Table]
    locate: Callable[[Table], Points]

    def choose_columns(self, pieces: list[Piece]) -> Columns:
        """Go by the first of `pieces` in which no column is all gaps, or else by the one with most usable columns."""
        choices, errors = [], []
        for piece in pieces:
            with _naming(piece):
                table = self._read(piece)
            try:
                with _naming(piece):
                    choices.append(self._columns_of(table))
            except ValueError as error:
                errors.append(error)
            if not any(_gaps(cells).all() for cells in table.frame):
                break
        if not choices:
            raise errors[-1]
        return max(choices, key=lambda columns: len(columns.used))

    def load(self, piece: Piece, columns: Columns) -> tuple[Table, Points]:
        with _naming(piece):
            table = self._read(piece)
            if set(table.columns) != set(columns.names):
                odd = sorted(set(table.columns) ^ set(columns.names))
                raise ValueError(f"Not all files have {list_names(odd)}; give files with the same columns.")
            table.frame = table.frame.select(columns.names)
            gaps = [_gaps(cells) for cells in table.frame if cells.name in columns.used]  # lists give other names
            if gaps and pl.DataFrame(gaps).max_horizontal().all():
                return table, Points(np.empty((0, len(columns.used))), np.zeros(len(table), bool), columns.used, [])
            points = self.locate(table)
            if points.used != columns.used:
                odd = sorted(set(points.used) ^ set(columns.used))
                raise ValueError(
                    f"Only part of the table has numbers in {list_names(odd)}; settle that with --columns or --ignore."
                )
            return table, points

    def load_rows(self, piece: Piece, columns: Columns) -> np.ndarray:
        return self.load(piece, columns)[1].values

    def _columns_of(self, table: Table) -> Columns:
        points = self.locate(table)
        # The last note of a piece with gaps counts them, which only makes sense for the whole table.
        return Columns(table.columns, points.used, table.notes + points.notes[: None if points.complete.all() else -1])

    def _read(self, piece: Piece) -> Table:
        if piece.rows is None:
            return self.read_file(piece.path)
        try:
            scan = pl.scan_parquet(piece.path, glob=False, hive_partitioning=False)
            return Table(scan.slice(piece.start, piece.rows).collect())
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"The file is damaged ({str(error).splitlines()[0]}); export it again.") from error


def _gaps(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return find_gaps(cells)
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null()


@contextmanager
def _naming(piece: Piece) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ValueError(
            f"A worker cannot find {piece.path!r}; put the files where every worker sees them under the same path."
        ) from None
    except ValueError as error:
        counting = f", counting from its row {piece.start + 1:,}" if piece.start else ""
        raise ValueError(f"In {piece.path!r}{counting}: {error}") from None
