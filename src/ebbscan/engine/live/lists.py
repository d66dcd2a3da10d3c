"""Lists of fixed capacity for kernels, which cannot allocate. A list keeps its length in its first item."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from ..arrays import Indices
from ..jit import inline
from ..machine import I64, int64


def new_list(capacity: int) -> Indices:
    items = np.empty(capacity + 1, np.int32)
    items[0] = 0
    return items


@inline
def append(items: Indices, item: int) -> None:
    items[0] += 1
    items[items[0]] = item


@inline
def take_last(items: Indices) -> int:
    items[0] -= 1
    return int64(items[items[0] + 1])


@intrinsic
def listed(_: Any, items: Any) -> Any:
    """The items there are now. An intrinsic, since without reference counts a function cannot return a slice."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(items)(context, builder, args[0])
        view.nitems = builder.sext(builder.load(view.data), I64)
        view.shape = builder.insert_value(view.shape, view.nitems, 0)
        view.data = builder.gep(view.data, [I64(1)])
        return view._getvalue()

    return items(items), emit
