"""The container: an uncompressed .npz holding a JSON manifest and numbered arrays."""

import json
import math
import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

FORMAT = 1
_MANIFEST = "ebbscan.npy"
_MOST_EMPTY_ROWS = 10**6  # rows of no columns take no room in the file, but would in memory


def write_archive(path: Path, manifest: dict[str, Any], arrays: list[np.ndarray]) -> None:
    text = json.dumps({"format": FORMAT, **manifest}, allow_nan=False, separators=(",", ":"))
    members = {_MANIFEST: np.frombuffer(text.encode(), np.uint8)} | {f"{n}.npy": a for n, a in enumerate(arrays)}
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=_draft_prefix(target)) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                _write_members(file, members)
                file.flush()
                os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error  # the draft's name would puzzle


def remove_drafts(path: Path) -> None:
    """Delete what a killed writer left beside `path`. Only the file's one writer may call this."""
    target = path.resolve()
    for entry in target.parent.iterdir():
        if entry.name.startswith(_draft_prefix(target)):
            shutil.rmtree(entry, ignore_errors=True)


def read_archive(path: Path) -> tuple[dict[str, Any], list[np.ndarray]]:
    with path.open("rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                if _MANIFEST not in archive.namelist():
                    raise _foreign(path)
                return _read_members(archive, path)
        except (_Refusal, MemoryError):
            raise
        except Exception as error:  # zipfile and NumPy's header parser have no common error for bad bytes
            raise damaged(path, error) from error


class _Refusal(ValueError):
    """An error that already names the file and the remedy."""


def damaged(path: Path, error: Exception) -> ValueError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")[:200]
    return _Refusal(f"The state {str(path)!r} is cut off or damaged ({cause}); restore a copy or start a new state.")


def _foreign(path: Path) -> ValueError:
    return _Refusal(f"{str(path)!r} is not an ebbscan state; name a file that save() or --state wrote.")


def _read_members(archive: zipfile.ZipFile, path: Path) -> tuple[dict[str, Any], list[np.ndarray]]:
    members = archive.infolist()
    # Nothing is compressed, so loading can never take much more memory than the file's own size.
    if sum(member.file_size for member in members) > path.stat().st_size:
        raise ValueError("it claims to hold more than its own size")
    manifest = json.loads(_read_array(archive, _MANIFEST).tobytes())
    if manifest["format"] > FORMAT:
        raise _Refusal(
            f"The state {str(path)!r} has format {manifest['format']}, but this ebbscan reads up to {FORMAT}; "
            "upgrade ebbscan."
        )
    return manifest, [_read_array(archive, f"{number}.npy") for number in range(len(members) - 1)]


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(member)
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - member.tell():
            raise ValueError("an array is not the size it claims")
        if shape and shape[0] > _MOST_EMPTY_ROWS and not math.prod(shape) * dtype.itemsize:
            raise ValueError("an empty array claims many rows")
    with archive.open(name) as member:  # reading to the end checks the member's CRC
        return npy.read_array(member, allow_pickle=False)


def _write_members(file: IO[bytes], members: dict[str, np.ndarray]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            # A bare ZipInfo has a fixed date, so equal models give equal bytes.
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def _draft_prefix(target: Path) -> str:
    return f".{target.name[:100]}.draft-"


def _sync_folder(folder: Path) -> None:
    """Make the new name outlast a power cut. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
