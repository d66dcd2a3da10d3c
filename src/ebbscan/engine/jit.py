"""The decorators that compile kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without reference counts and a view such as `blocks[leaf]` is free.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of its callers."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, and that does enough work to be worth a call."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function)


@cache
def unchecked(function: Any) -> Any:
    """A kernel that has been compiled once, to be called with exactly the same types and layouts.

    Numba takes several times longer to find the type of a tuple of forty arrays than to pass it.
    """
    (compiled,) = function.overloads.values()
    return compiled.entry_point
