"""The decorators that compile kernels, and their cache on disk."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without reference counts and a view such as `blocks[leaf]` is free.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@functools.cache
def _engine_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@functools.cache
def _explain_wait() -> None:
    logging.getLogger("ebbscan").warning("Compiling ebbscan's kernels for this machine. Later runs skip this wait.")


class _EngineCache(FunctionCache):
    """Numba's cache watches only a kernel's own file; this one also sees edits to its callees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._version = (numba.__version__, _engine_digest())

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba's own first imports all that it needs to compile, which takes longer than a typical command.
        compiled = None
        with contextlib.suppress(OSError):
            compiled = self._load_overload(signature, target_context)
        if compiled is None:
            _explain_wait()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk must not fail the fit
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every run
        dispatcher._cache = _EngineCache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of its callers."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, and that does enough work to be worth a call."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function)
