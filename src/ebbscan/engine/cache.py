"""Compiled kernels on disk: one checksummed file for each kernel, signature and CPU.

Numba's own cache does not do. It misses edits to a callee in another file, trusts a damaged file, and keeps an index
that two processes can leave pointing at each other's code.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import stat
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

_ENGINE = Path(__file__).parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """Loads and saves one kernel for Numba's dispatcher. What cannot be loaded is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}".removeprefix("ebbscan.engine.")

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would refresh the context here, which takes longer than a typical command. That adds only what
        # compiling needs and the symbols of its allocator, which kernels are compiled without.
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            if (payload := _read(folder / name)) is not None:
                return CompileResult._rebuild(context, *pickle.loads(payload))
        _explain_wait()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        folder = _writable_folder()
        if folder is not None and not compiled.library.has_dynamic_globals:  # those are addresses in this process
            with contextlib.suppress(OSError):  # a full disk must not fail the fit
                _write(folder / self._file_name(signature, compiled.codegen), serialize.dumps(compiled._reduce()))

    def _file_name(self, signature: Any, codegen: Any) -> str:
        variant = signature, codegen.magic_tuple(), sys.implementation.cache_tag, bool(numba.config.BOUNDSCHECK)
        return f"{self._name}-{_short_hash(repr(variant))}.kernel"


def _read(path: Path) -> bytes | None:
    """A file's payload, unless the file is missing, damaged or made from other sources."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return payload if checksum == _checksum(payload) else None


def _write(path: Path, payload: bytes) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(_checksum(payload) + payload)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _checksum(payload: bytes) -> bytes:
    return hashlib.sha256(_sources_digest() + payload).digest()


@functools.cache
def _sources_digest() -> bytes:
    versions = f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode()
    return hashlib.sha256(versions + b"".join(path.read_bytes() for path in sorted(_ENGINE.rglob("*.py")))).digest()


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


@functools.cache
def _folders() -> list[Path]:
    """Where kernels are kept: the folder that the user names, or else beside the code and in the user's cache."""
    this_install = _short_hash(str(_ENGINE))
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, f"ebbscan-{this_install}").absolute()]
    beside_code, personal = _ENGINE / "__pycache__", Path(user_cache_dir("ebbscan", appauthor=False))
    return [beside_code, personal / this_install] if _is_private(personal) else [beside_code]


def _is_private(folder: Path) -> bool:
    """Whether a folder like ~/.cache/ebbscan can be trusted with code. It cannot if the home is missing or /tmp."""
    up_to_home = [path for path in (folder, *folder.parents[:2]) if os.access(path, os.F_OK)]
    shared = os.name == "posix" and any(path.stat().st_mode & stat.S_IWOTH for path in up_to_home)
    return folder.is_absolute() and not shared


@functools.cache
def _writable_folder() -> Path | None:
    for folder in _folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@functools.cache
def _explain_wait() -> None:
    outlook = "Later runs skip this wait." if _writable_folder() else "To keep them, set NUMBA_CACHE_DIR to a folder."
    logging.getLogger("ebbscan").warning("Compiling ebbscan's kernels for this machine. %s", outlook)
