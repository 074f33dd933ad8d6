"""Runs a kernel as Python, with the results that it gives when compiled.

Numba widens an integer to 64 bits before any arithmetic, where NumPy would overflow in the array's
own type, and it reads a record's fields as attributes. The kernel gets arrays that do the same.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


def interpret(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with np.errstate(all="ignore"):
        return _as_returned(function(*map(_as_argument, arguments)))


def _as_argument(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_as_argument, value))
    if isinstance(value, float):
        return np.float64(value)  # which can be divided by zero
    if not isinstance(value, np.ndarray | np.generic):
        return value
    if isinstance(value, np.void):
        return _Records(np.asarray(value).reshape(1))[0]
    if value.dtype.names:
        return _Records(np.asarray(value))
    if value.dtype.kind in "bi" or (value.dtype.kind == "u" and value.itemsize < 8):
        return _Integers(value) if isinstance(value, np.ndarray) else value.item()
    return value


def _as_returned(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_as_returned, value))
    return value.item() if isinstance(value, np.generic) else value


class _Array:
    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.array, name)

    def ravel(self) -> NDArray[Any]:
        return self.array.ravel()

    def reshape(self, *shape: Any) -> Any:
        return _as_argument(self.array.reshape(*shape))


class _Integers(_Array):
    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self._items: Any = array.data  # A memoryview gives Python's integers, and quickly.

    def __getitem__(self, index: Any) -> Any:
        if type(index) is slice:
            return _Integers(self.array[index])
        try:
            return self._items[index]
        except (NotImplementedError, TypeError):  # It is not the index of one item.
            return _as_argument(self.array[index])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items) if self.array.ndim == 1 else map(_Integers, self.array)

    def __setitem__(self, index: Any, value: Any) -> None:
        try:
            self._items[index] = value
        except (NotImplementedError, TypeError, ValueError):
            # As in compiled code, a value that is too large keeps its low bits.
            self.array[index] = np.array(value).astype(self.array.dtype)


class _Records(_Array):
    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__(array)
        self._fields = {name: _as_argument(array[name]) for name in array.dtype.names or ()}
        self._record_type = _record_type(array.dtype)
        self._made: dict[Any, _Record] = {}

    def __getitem__(self, index: Any) -> Any:
        if type(index) is int and index in self._made:
            return self._made[index]
        item = self.array[index]
        if type(item) is np.ndarray:
            return _Records(item)
        record = self._made[index] = self._record_type(item, self._fields, index)
        return record

    def __setitem__(self, index: Any, record: "_Record") -> None:
        self.array[index] = record._item


class _Record:
    def __init__(self, item: np.void, fields: dict[str, Any], index: Any) -> None:
        self._item, self._fields, self._index = item, fields, index


@cache
def _record_type(dtype: np.dtype[Any]) -> type[_Record]:
    def field(name: str) -> property:
        def write(record: _Record, value: Any) -> None:
            record._fields[name][record._index] = value

        return property(lambda record: record._fields[name][record._index], write)

    return type("Record", (_Record,), {name: field(name) for name in dtype.names or ()})
