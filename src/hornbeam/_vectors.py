"""Short vectors of numbers for kernels, which the processor works on all at once.

Vectors take + - * / and, if they hold integers, & | >>, though not in place. A number stands for
itself in every *lane*. A comparison gives the bits of an integer, one to a lane. Lengths must be
constants, of at most 32.
An index counts the items of a C-ordered array, whatever its shape, and is not checked.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import Function, compiled_as

Vector = Any


def _in_llvm(function: Function) -> Function:
    return compiled_as(f"hornbeam._llvm_vectors:{function.__name__}")(function)


@_in_llvm
def in_whole_vectors(n_items: int, length: int) -> int:
    """How many items to leave to vectors, where a loop can take the rest one by one. Uncompiled,
    that loop is the quicker, so it gets them all."""
    return 0


@_in_llvm
def filled(number: Any, length: int) -> Vector:
    return np.full(length, number)


@_in_llvm
def load(array: NDArray[Any], index: int, length: int) -> Vector:
    return array.ravel()[index : index + length].copy()


@_in_llvm
def store(array: NDArray[Any], index: int, vector: Vector) -> None:
    array.ravel()[index : index + len(vector)] = vector


@_in_llvm
def vector_of(numbers: tuple[float, ...]) -> Vector:
    return np.array(numbers)


@_in_llvm
def bytes_of(word: np.uint64) -> Vector:
    """As eight floats, the lowest first."""
    return np.array(list(int(word).to_bytes(8, "little")), np.float64)


@_in_llvm
def unzipped(pairs: Vector) -> tuple[Vector, Vector]:
    """The first and second items of four pairs, in the order 0, 2, 1, 3, which is quickest."""
    return pairs[[0, 4, 2, 6]], pairs[[1, 5, 3, 7]]


@_in_llvm
def tiled(vector: Vector, times: int) -> Vector:
    return np.concatenate([vector] * times)


@_in_llvm
def permuted(vector: Vector, lanes: Vector) -> Vector:
    return vector[lanes]


@_in_llvm
def prefetch(array: NDArray[Any], index: int) -> None:
    """Starts to bring an item into the cache."""


@_in_llvm
def look_up(table: NDArray[Any], indices: Vector) -> Vector:
    """The indices are whole numbers of the table's own type, or one such number."""
    return table[indices.astype(np.intp) if isinstance(indices, np.ndarray) else int(indices)]


@_in_llvm
def sum_of(vector: Vector) -> float:
    """From the first lane to the last."""
    return np.float64(vector.cumsum()[-1])


@_in_llvm
def floor(vector: Vector) -> Vector:
    return np.floor(vector)


@_in_llvm
def larger(a: Vector, b: Vector) -> Vector:
    return np.where(a > b, a, b)


@_in_llvm
def smaller(a: Vector, b: Vector) -> Vector:
    return np.where(a < b, a, b)


@_in_llvm
def above(a: Vector, b: Vector) -> int:
    return _as_bits(a > b)


@_in_llvm
def at_least(a: Vector, b: Vector) -> int:
    return _as_bits(a >= b)


@_in_llvm
def count_bits(bits: int) -> int:
    return int(bits).bit_count()


@_in_llvm
def where(bits: int, chosen: Vector, other: Vector) -> Vector:
    length = len(chosen if isinstance(chosen, np.ndarray) else other)
    return np.where(_as_flags(bits, length), chosen, other)


@_in_llvm
def part(array: NDArray[Any], start: int, end: int) -> NDArray[Any]:
    """A slice of a one-dimensional array, without the checks that cost a small node so much."""
    return array[start:end]


@lru_cache(maxsize=4096)
def _as_flags(bits: int, length: int) -> NDArray[np.bool_]:
    return np.array([bits >> lane & 1 for lane in range(length)], np.bool_)


def _as_bits(flags: NDArray[np.bool_]) -> int:
    return _packed_flags(flags.tobytes())


@lru_cache(maxsize=4096)
def _packed_flags(flags: bytes) -> int:
    return sum(flag << lane for lane, flag in enumerate(flags))
