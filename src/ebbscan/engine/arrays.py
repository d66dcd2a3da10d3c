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


class Slab:
    """Hands out aligned arrays from a few large allocations, which get huge pages and can be used again.

    Touching fresh memory costs about as much as building an index in it.
    """

    def __init__(self) -> None:
        self._size, self._free = 0, np.empty(0, np.uint8)
        self._used: list[NDArray[np.uint8]] = []
        self._spare: list[NDArray[np.uint8]] = []

    def recycle(self, size: int) -> None:
        """Take back every array handed out, and from now on allocate about `size` bytes at a time."""
        is_similar = 0.8 * self._size <= size <= 1.2 * self._size
        self._size, self._spare = (self._size, self._used) if is_similar else (size, [])
        self._used, self._free = [], np.empty(0, np.uint8)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        size = -(-math.prod(shape) * np.dtype(dtype).itemsize // CACHE_LINE) * CACHE_LINE
        if size > len(self._free):
            spare = self._spare.pop(0) if self._spare else self._free
            self._free = spare if size <= len(spare) else aligned((max(size, self._size),), np.uint8)
            self._used.append(self._free)
        array, self._free = np.ndarray(shape, dtype, self._free), self._free[size:]
        return array

    def full(self, shape: tuple[int, ...], value: float, dtype: DTypeLike) -> NDArray[Any]:
        array = self.empty(shape, dtype)
        array.fill(value)
        return array


def frozen(points: NDArray[Any]) -> Floats:
    """A read-only float64 C view or copy. Each other dtype or layout would compile the kernels anew."""
    array = np.asarray(points, np.float64, "C")
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view
