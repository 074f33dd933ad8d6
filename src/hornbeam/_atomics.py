"""Counters that kernels on several threads may change at once.

What a thread wrote before it changed one is there for any thread that has seen the change.
"""

from threading import Lock

from hornbeam._numba import Function, compiled_as
from hornbeam.arrays import Longs

_lock = Lock()


def _in_llvm(function: Function) -> Function:
    return compiled_as(f"hornbeam._llvm_atomics:{function.__name__}")(function)


@_in_llvm
def fetch_and_add(counters: Longs, index: int, amount: int) -> int:
    with _lock:
        counters[index] += amount
        return int(counters[index] - amount)


@_in_llvm
def compare_and_swap(counters: Longs, index: int, expected: int, new: int) -> bool:
    with _lock:
        if is_expected := bool(counters[index] == expected):
            counters[index] = new
        return is_expected


@_in_llvm
def changes_soon(counters: Longs, index: int, seen: int) -> bool:
    """Compiled, it spins for about as long as a thread would take to sleep and wake."""
    return bool(counters[index] != seen)
