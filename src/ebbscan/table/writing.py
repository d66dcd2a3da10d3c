"""Writing a table with added columns, whole or not at all."""

import gzip
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from ebbscan.table.formats import STANDARD_STREAM
from ebbscan.table.names import as_keys, fold
from ebbscan.table.table import Table

EXTENSIONS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".jsonl", ".ndjson", ".xlsx")

_ROWS_PER_CHUNK = 100_000
_TRIAL_ROWS = 200


def write_table(
    table: Table, path: str | os.PathLike[str], added: Mapping[str, np.ndarray | pl.Series] | None = None
) -> None:
    """Write the table's rows and the `added` columns in the format the extension names; "-" is CSV on stdout."""
    added = added or {}
    check_new_columns(table, added)
    extension = ".csv" if os.fspath(path) == STANDARD_STREAM else extension_of(Path(path))
    is_text = extension.startswith((".csv", ".tsv"))
    columns = list(table.frame)
    if not is_text and table.separator is not None:
        columns = [_typed(cells) if table.decimal_marks[cells.name] == "." else cells for cells in columns]
    if extension != ".parquet":
        is_grid = is_text or extension == ".xlsx"
        columns = [flat_cells(cells) if is_grid or cells.dtype == pl.Binary else cells for cells in columns]
    named = dict(zip(as_keys(table.columns, table.own_names), columns, strict=True))
    frame = pl.DataFrame(named | {name: pl.Series(values) for name, values in added.items()})
    header = [*(table.own_names.get(name, name) for name in table.columns), *added]
    if os.fspath(path) == STANDARD_STREAM:
        # Through Python's own stream, so that a closed pipe raises BrokenPipeError.
        sys.stdout.buffer.writelines(_csv_pieces(frame, header))
        sys.stdout.buffer.flush()
        return
    with replacing(Path(path)) as draft:
        try:
            _write_file(frame, header, draft, extension)
        except pl.exceptions.InvalidOperationError as error:
            raise ValueError(f"The table has values that {extension} cannot hold ({error}); write .csv.") from error


def check_destination(path: str, source: str) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is the input."""
    if path == STANDARD_STREAM:
        return
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{path!r} is a folder; give the output a file name.")
    if target.exists() and _is_source(target, source):
        raise ValueError(f"{path!r} is the input file, which is never overwritten; choose another name for the output.")
    extension_of(target)
    folder = target.resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"The folder {str(target.parent)!r} is missing or read-only; choose another for the output.")


def check_new_columns(table: Table, names: Iterable[str]) -> None:
    taken = {fold(name): name for name in table.columns}
    for name in names:
        if fold(name) in taken:
            raise ValueError(
                f"The table already has a column {taken[fold(name)]!r}; give the new one another name "
                "with --label-column."
            )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` only if the block ends well."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".ebbscan-") as folder:
        draft = Path(folder, target.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _is_source(target: Path, source: str) -> bool:
    try:
        status = os.fstat(sys.stdin.fileno()) if source == STANDARD_STREAM else Path(source).stat()
    except OSError:
        return False
    return os.path.samestat(status, target.stat())


def extension_of(path: Path) -> str:
    for extension in EXTENSIONS:
        if path.name.lower().endswith(extension):
            return extension
    raise ValueError(f"The name {path.name!r} gives no output format; end it with one of {', '.join(EXTENSIONS)}.")


def _write_file(frame: pl.DataFrame, header: list[str], path: Path, extension: str) -> None:
    if extension == ".xlsx":
        from ebbscan.table.workbook import write_workbook

        write_workbook(frame, header, path)
        return
    separator = "\t" if extension.startswith(".tsv") else ","
    with path.open("wb") as file:
        if extension == ".parquet":
            frame.write_parquet(file)
        elif extension in (".jsonl", ".ndjson"):
            frame.write_ndjson(file)
        elif header == frame.columns and extension.endswith(".gz"):
            frame.write_csv(file, separator=separator, compression="gzip", compression_level=3)
        elif extension.endswith(".gz"):
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                packed.writelines(_csv_pieces(frame, header, separator))
        else:
            file.write(header_line(header, separator).encode())
            file.flush()
            frame.write_csv(file, include_header=False, separator=separator)


def header_line(names: Iterable[str], separator: str = ",") -> str:
    """Written as a row of cells, since the names of a frame cannot repeat."""
    cells = pl.DataFrame([[name or None for name in names]], orient="row")
    return cells.write_csv(include_header=False, separator=separator)


def _csv_pieces(frame: pl.DataFrame, header: list[str], separator: str = ",") -> Iterator[bytes]:
    yield header_line(header, separator).encode()
    for rows in frame.iter_slices(_ROWS_PER_CHUNK):
        yield rows.write_csv(include_header=False, separator=separator).encode()


def _typed(cells: pl.Series) -> pl.Series:
    """Give a text file's column a number type if no value loses a digit or a leading zero by it."""
    for dtype in (pl.Int64(), pl.Float64()) if cells.count() else ():
        # The first rows rule out most columns, which saves a pass over the rest.
        if _convert(cells.head(_TRIAL_ROWS), dtype) is not None and (values := _convert(cells, dtype)) is not None:
            return values
    return cells


def _convert(cells: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    values = cells.cast(dtype, strict=False)
    if values.null_count() > cells.null_count() or not values.is_finite().all():
        return None
    # Plain decimals of up to 15 digits always survive. The others must be spelled as they would be written.
    is_plain = cells.str.contains(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?$") & (cells.str.len_bytes() <= 15)
    doubtful = ~is_plain if dtype.is_float() else ~is_plain | (cells == "-0")
    return values if (values.filter(doubtful).cast(pl.String) == cells.filter(doubtful)).all() else None


def flat_cells(cells: pl.Series) -> pl.Series:
    """Spell out the values that have no place in a grid of cells."""
    if cells.dtype.is_nested():
        text = [
            None if value is None else json.dumps(value, default=str, ensure_ascii=False) for value in cells.to_list()
        ]
        return pl.Series(cells.name, text, dtype=pl.String)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells
