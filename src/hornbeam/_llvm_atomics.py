"""The compiled form of _atomics.py."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hornbeam._llvm_vectors import Intrinsic, item_address

_SPINS = 400_000


def _fetch_and_add(_: Any, counters: Any, index: Any, amount: Any) -> Intrinsic:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = item_address(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, arguments[2], "seq_cst")

    return types.int64(counters, index, types.int64), generate


def _compare_and_swap(_: Any, counters: Any, index: Any, expected: Any, new: Any) -> Intrinsic:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = item_address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "seq_cst"), 1)

    return types.boolean(counters, index, types.int64, types.int64), generate


def _changes_soon(_: Any, counters: Any, index: Any, seen: Any) -> Intrinsic:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = item_address(context, builder, signature, arguments)

        def has_changed() -> Any:
            return builder.icmp_signed(
                "!=", builder.load_atomic(address, "acquire", 8), arguments[2]
            )

        with (
            cgutils.for_range(builder, cgutils.intp_t(_SPINS)) as loop,
            builder.if_then(has_changed()),
        ):
            loop.do_break()
        return has_changed()

    return types.boolean(counters, index, types.int64), generate


fetch_and_add, compare_and_swap = map(intrinsic, (_fetch_and_add, _compare_and_swap))
changes_soon = intrinsic(_changes_soon)
