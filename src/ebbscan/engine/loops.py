"""Two iterators for kernels: over the lanes of a mask, and over the items that a thread claims.

Numba's own generators neither inline nor cache, so these are written as its extension types.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model

from .machine import I64, data_of, lowest_bit

NEXT, STOP, BATCH = range(3)  # the fields of a ticket; BATCH is a power of two


class _LaneIterator(types.SimpleIteratorType):
    pass


class _ClaimIterator(types.SimpleIteratorType):
    pass


@register_model(_LaneIterator)
@register_model(_ClaimIterator)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, iterator_type: Any) -> None:
        fields = [("state", types.EphemeralPointer(types.int64)), ("ticket", types.CPointer(types.int64))]
        super().__init__(manager, iterator_type, fields)


@intrinsic
def lanes_of(_: Any, mask: Any) -> Any:
    """The set bits of a mask, lowest first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        iterator = context.make_helper(builder, signature.return_type)
        iterator.state = cgutils.alloca_once_value(builder, args[0])
        return iterator._getvalue()

    return _LaneIterator("lanes", types.int64)(types.int64), emit


@lower_builtin("iternext", _LaneIterator)
@iternext_impl(RefType.UNTRACKED)
def _next_lane(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], args[0])
    mask = builder.load(iterator.state)
    result.set_valid(builder.icmp_signed("!=", mask, I64(0)))
    result.yield_(lowest_bit(builder, mask))
    builder.store(builder.and_(mask, builder.sub(mask, I64(1))), iterator.state)


@intrinsic
def claimed(_: Any, ticket: Any) -> Any:
    """The items below `ticket[STOP]` that no other thread has taken, a batch at a time."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        iterator = context.make_helper(builder, signature.return_type)
        iterator.state = cgutils.alloca_once_value(builder, I64(0))
        iterator.ticket = data_of(context, builder, signature, args, 0)
        return iterator._getvalue()

    return _ClaimIterator("claims", types.int64)(ticket), emit


@lower_builtin("iternext", _ClaimIterator)
@iternext_impl(RefType.UNTRACKED)
def _next_claim(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], args[0])
    following, stop, batch = (builder.gep(iterator.ticket, [I64(field)]) for field in (NEXT, STOP, BATCH))
    size = builder.load(batch)
    done_in_batch = builder.and_(builder.load(iterator.state), builder.sub(size, I64(1)))
    with builder.if_then(builder.icmp_signed("==", done_in_batch, I64(0))):
        builder.store(builder.atomic_rmw("add", following, size, "monotonic"), iterator.state)
    item = builder.load(iterator.state)
    result.set_valid(builder.icmp_signed("<", item, builder.load_atomic(stop, "monotonic", 8)))
    result.yield_(builder.and_(item, I64(2**63 - 1)))
    builder.store(builder.add(item, I64(1)), iterator.state)
