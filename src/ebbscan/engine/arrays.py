"""Array types and the two layouts that kernels rely on."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Indices = NDArray[np.int32]
Flags = NDArray[np.bool_]

CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An uninitialised array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % CACHE_LINE)


def frozen(points: NDArray[Any]) -> Floats:
    """A read-only float64 C view or copy. Each other dtype or layout would compile the kernels anew."""
    array = np.asarray(points, np.float64, "C")
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view
