"""Reads one column, from a list or any library, as a NumPy array or as codes.

Text is factorised by the hashing of the library that holds it, so that Python only ever looks at
the distinct values.
"""

import math
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import countOf
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.factorize import factorize
from hornbeam.data.texts import Texts
from hornbeam.data.values import EXACT_INTEGERS, nested_cells
from hornbeam.errors import InputError

# Fewer rows are not worth loading a kernel for.
_ROWS_FOR_A_KERNEL = 2000


@dataclass(frozen=True)
class Coded:
    """A column of categories, as indices into a list of values. Code -1 is a missing cell."""

    codes: NDArray[np.integer[Any]]
    categories: Sequence[Any]
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """The value of each cell, with None for a missing one."""
        return np.asarray(np.fromiter([*self.categories, None], object)[self.codes], dtype)

    def __sizeof__(self) -> int:
        return self.codes.nbytes + 64 * len(self.categories)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.codes, self.categories, self.ordered)

    @cached_property
    def texts(self) -> Texts:
        return Texts(self.categories)

    def counts(self) -> NDArray[np.int64]:
        """The rows of each category."""
        return np.bincount(
            np.add(self.codes, 1, dtype=np.intp), minlength=len(self.categories) + 1
        )[1:]

    def present(self) -> list[Any]:
        """The categories that some row holds."""
        return list(compress(self.categories, self.counts().tolist()))

    def compacted(self) -> "Objects":
        """With only the categories that some row holds."""
        held = self.counts() > 0
        codes = np.append(held.cumsum() - 1, -1).astype(np.int32)[self.codes]
        return Objects(codes, list(compress(self.categories, held.tolist())))


class Objects(Coded):
    """Values that nobody declared to be categories, each of which some row holds.

    They may be numbers or dates, or text that spells them.
    """

    def present(self) -> list[Any]:
        return list(self.categories)

    def compacted(self) -> "Objects":
        return self


# An array here holds booleans, numbers, datetime64 or timedelta64.
Series = NDArray[Any] | Coded


def is_from(library: str, class_name: str, value: Any) -> bool:
    """`isinstance` that does not import the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, class_name))


def read_series(values: Any, subject: str) -> Series:
    """`subject` is what messages call the column."""
    if isinstance(values, np.ndarray):
        return _read_array(values, subject)
    if is_from("pandas", "Series", values):
        return _read_pandas(values, subject)
    if isinstance(values, Coded):
        return values
    if isinstance(values, list | tuple | range):
        return _read_list(values, subject)
    if is_from("pandas.api.extensions", "ExtensionArray", values) or is_from(
        "pandas", "Index", values
    ):
        return _read_pandas(sys.modules["pandas"].Series(values), subject)
    if is_from("polars", "Series", values):
        return _read_polars(values, subject)
    if is_from("pyarrow", "Array", values) or is_from("pyarrow", "ChunkedArray", values):
        return _read_arrow(values, subject)
    return _read_array(np.asarray(values), subject)


def as_coded(series: Series) -> Coded:
    """An array's categories are its distinct values, in order."""
    if isinstance(series, Coded):
        return series
    if series.dtype.kind in "biu" and len(series):
        low, high = int(series.min()), int(series.max())
        if 0 <= low <= high <= len(series) + 256:  # Counting beats sorting.
            indices = series.astype(np.intp, copy=False)
            held = np.bincount(indices[:: 1 + len(indices) // 1024], None, high + 1) > 0
            held = held if held[low:].all() else np.bincount(indices) > 0
            categories = held.nonzero()[0].astype(series.dtype).tolist()
            if len(categories) <= high:
                indices = (held.cumsum() - 1)[indices]
            return Objects(indices, categories)
    distinct, codes = np.unique(series, return_inverse=True)
    return Objects(codes, list(distinct) if series.dtype.kind in "mM" else distinct.tolist())


def take(series: Series, rows: NDArray[Any]) -> Series:
    if not isinstance(series, Coded):
        return np.asarray(series[rows])
    taken = Coded(series.codes[rows], series.categories, series.ordered)
    return taken.compacted() if isinstance(series, Objects) else taken


def array_has_zone(native: Any, series: Series) -> bool | None:
    """What the type of a column of times says, which NumPy's cannot."""
    if isinstance(series, Coded) or series.dtype.kind != "M":
        return None
    held = getattr(native, "dtype", getattr(native, "type", None))
    held = getattr(held, "pyarrow_dtype", held)
    for attribute in "tz", "time_zone":
        if hasattr(held, attribute):
            return getattr(held, attribute) is not None
    return False if is_from("pandas", "Series", native) else None


def _read_array(array: NDArray[Any], subject: str) -> Series:
    if array.ndim != 1:
        raise InputError(f"{subject} must have one value per row, but has shape {array.shape}.")
    if array.dtype.kind == "c":
        raise InputError(f"{subject} holds complex numbers. Complex data not supported.")
    if array.dtype.kind in "biufmM" and not is_from("numpy.ma", "MaskedArray", array):
        return array
    return _read_list(array.tolist(), subject)


def _read_list(values: Sequence[Any], subject: str) -> Series:
    if len(values) and type(values[0]) is not str:
        types = types_of(values)
        if types <= {int, float, NoneType, np.float64, np.int64}:
            numbers = exact_numbers(values, whole=types <= {int, np.int64})
            if numbers is not None:
                return numbers
    try:
        codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        raise nested_cells(subject) from None
    return Objects(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), list(codes))


def types_of(values: Sequence[Any]) -> set[type]:
    first = set(map(type, values[:256]))
    if len(first) == 1 and countOf(map(type, values), type(values[0])) == len(values):
        return first
    return set(map(type, values))


def exact_numbers(values: Sequence[Any], *, whole: bool = False) -> NDArray[Any] | None:
    """Python numbers as an array, or None if one of them might be rounded on the way."""
    try:  # Packing is three times as quick as NumPy's conversion.
        packed = struct.Struct(f"{len(values)}{'q' if whole else 'd'}").pack(*values)
    except (struct.error, OverflowError):
        return (
            exact_numbers([math.nan if v is None else v for v in values])
            if None in values
            else None
        )
    numbers = np.frombuffer(bytearray(packed), np.int64 if whole else np.float64)
    return numbers if whole or not may_be_rounded(numbers) else None


def may_be_rounded(numbers: NDArray[Any]) -> bool:
    """Whether any number is so large that float64 skips integers there."""
    if not numbers.size:
        return False
    extremes = (np.fmin, np.fmax) if numbers.dtype.kind == "f" else (np.minimum, np.maximum)
    low, high = (extreme.reduce(numbers, axis=None) for extreme in extremes)
    return bool(float(high) >= EXACT_INTEGERS or float(low) <= -EXACT_INTEGERS)


def _read_pandas(series: Any, subject: str) -> Series:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _read_array(series.to_numpy(), subject)
    if getattr(dtype, "storage", None) == "pyarrow" and dtype.type is str:
        return _read_arrow(series.array.__arrow_array__(), subject)
    if dtype.name == "category":
        return Coded(series.array.codes, dtype.categories.tolist(), bool(dtype.ordered))
    if is_from("pandas", "ArrowDtype", dtype):
        return _read_arrow(series.array.__arrow_array__(), subject)
    if dtype.kind != "O":
        return _read_typed(series, subject)
    try:
        codes, distinct = series.array.factorize()
    except TypeError:
        raise nested_cells(subject) from None
    return Objects(codes, distinct.tolist())


def _read_polars(series: Any, subject: str) -> Series:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype == polars.String and "pyarrow" in sys.modules:  # Twice as quick, if it is at hand.
        return _read_arrow(series.to_arrow(), subject)
    if ordered := isinstance(dtype, polars.Enum):
        categories = dtype.categories
    elif isinstance(dtype, polars.String | polars.Categorical):
        own = polars.Categories.random()  # The default ones are shared by every column.
        series = series.cast(polars.String).cast(polars.Categorical(own))
        categories = own.to_series()
    else:
        return _read_typed(series, subject)
    codes = series.to_physical().cast(polars.Int32)
    codes = codes.fill_null(-1) if codes.has_nulls() else codes
    held = Objects if dtype == polars.String else Coded
    return held(codes.to_numpy(), categories.to_list(), ordered)


def _read_arrow(array: Any, subject: str) -> Series:
    arrow = sys.modules["pyarrow"]
    if isinstance(array, arrow.Array):
        array = arrow.chunked_array([array])
    held = array.type
    is_text = held in (arrow.large_string(), arrow.string())
    if is_text and len(array) >= _ROWS_FOR_A_KERNEL and (coded := factorize(array)):
        return Objects(*coded)
    if is_text := is_text or held == arrow.string_view():
        array = array.dictionary_encode()
    elif not arrow.types.is_dictionary(array.type):
        return _read_typed(array, subject)
    array = array.combine_chunks()
    codes = array.indices.cast(arrow.int32()).fill_null(-1).to_numpy()
    return (Objects if is_text else Coded)(codes, array.dictionary.to_pylist(), array.type.ordered)


def _read_typed(native: Any, subject: str) -> Series:
    """Any library's column of something other than text or categories."""
    import narwhals as nw

    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype == nw.Boolean:
        return Coded(series.cast(nw.Int8).fill_null(-1).to_numpy(), (False, True))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return _read_array(series.to_numpy(), subject)
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        numbers: NDArray[Any] = series.to_numpy()  # Floats, if a cell is missing.
        if numbers.dtype.kind in "iu" or not may_be_rounded(numbers):
            return numbers
    return _read_list(series.to_list(), subject)
