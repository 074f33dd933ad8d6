"""The compiled form of _vectors.py.

Numba keeps an array in memory however short it is. These vectors stay in registers, and LLVM maps
them to whatever the processor has.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# What an intrinsic returns to Numba: its signature, and a function that emits its code.
Intrinsic = tuple[Any, Callable[[Any, Any, Any, Any], Any]]

_INDEX = ir.IntType(32)
_with_constants = intrinsic(prefer_literal=True)


class _Vector(types.Type):  # type: ignore[misc]
    """At the top level of a module, so that the cache of kernels can pickle it."""

    def __init__(self, item: Any, length: int) -> None:
        self.item, self.length = item, length
        super().__init__(f"Vector({item}, {length})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        item = manager.lookup(vector.item).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, vector.length))


def _vector_among(*given: Any) -> Any:
    return next((each for each in given if isinstance(each, _Vector)), None)


def _shuffled(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _joined(builder: Any, items: list[Any]) -> Any:
    vector = ir.VectorType(items[0].type, len(items))(ir.Undefined)
    for lane, item in enumerate(items):
        vector = builder.insert_element(vector, item, _INDEX(lane))
    return vector


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: _Vector) -> Any:
    if given == wanted:
        return value
    number = context.cast(builder, value, given, wanted.item)
    return _shuffled(builder, _joined(builder, [number]), [0] * wanted.length)


def _last_two(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The last two arguments, both as vectors."""
    wanted = _vector_among(*signature.args[-2:])
    pairs = zip(arguments[-2:], signature.args[-2:], strict=True)
    return [_as_vector(context, builder, value, given, wanted) for value, given in pairs]


def item_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the item of the first argument that the second counts."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(array.data, [index])


def _call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    typed = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, typed, name), arguments)


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    """Integers are taken to be unsigned."""
    is_whole = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_unsigned if is_whole else builder.fcmp_ordered)(symbol, a, b)


def _in_whole_vectors(_: Any, n_items: Any, length: Any) -> Intrinsic:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0], builder.urem(*arguments))

    return types.int64(types.int64, types.int64), generate


def _filled(_: Any, number: Any, length: Any) -> Intrinsic:
    vector = _Vector(types.unliteral(number), length.literal_value)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number, vector)

    return vector(number, length), generate


def _load(_: Any, array: Any, index: Any, length: Any) -> Intrinsic:
    vector = _Vector(array.dtype, length.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = item_address(context, builder, signature, arguments)
        typed = builder.bitcast(address, context.get_value_type(vector).as_pointer())
        return builder.load(typed, align=1)

    return vector(array, index, length), generate


def _store(_: Any, array: Any, index: Any, vector: Any) -> Intrinsic:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = item_address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), 1)

    assert vector.item == array.dtype
    return types.none(array, index, vector), generate


def _vector_of(_: Any, numbers: Any) -> Intrinsic:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _joined(builder, cgutils.unpack_tuple(builder, arguments[0]))

    return _Vector(numbers.dtype, len(numbers))(numbers), generate


def _bytes_of(_: Any, word: Any) -> Intrinsic:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        apart = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(8), 8))
        return builder.uitofp(apart, ir.VectorType(ir.DoubleType(), 8))

    return _Vector(types.float64, 8)(types.uint64), generate


def _unzipped(_: Any, pairs: Any) -> Intrinsic:
    halves = types.UniTuple(_Vector(pairs.item, 4), 2)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        lanes = (0, 4, 2, 6), (1, 5, 3, 7)
        parts = [_shuffled(builder, arguments[0], own) for own in lanes]
        return context.make_tuple(builder, halves, parts)

    return halves(pairs), generate


def _tiled(_: Any, vector: Any, times: Any) -> Intrinsic:
    lanes = [*range(vector.length)] * times.literal_value
    signature = _Vector(vector.item, len(lanes))(vector, times)
    return signature, lambda _, builder, __, arguments: _shuffled(builder, arguments[0], lanes)


def _look_up(_: Any, table: Any, indices: Any) -> Intrinsic:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        start = context.make_array(table)(context, builder, arguments[0]).data

        def item(index: Any) -> Any:
            return builder.load(builder.gep(start, [builder.zext(index, ir.IntType(64))]))

        if not isinstance(indices, _Vector):
            return item(builder.fptosi(arguments[1], _INDEX))
        whole = builder.fptosi(arguments[1], ir.VectorType(_INDEX, indices.length))
        lanes = (builder.extract_element(whole, _INDEX(lane)) for lane in range(indices.length))
        return _joined(builder, list(map(item, lanes)))

    return indices(table, indices), generate


def _permuted(_: Any, vector: Any, lanes: Any) -> Intrinsic:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        order = (builder.extract_element(arguments[1], _INDEX(i)) for i in range(vector.length))
        return _joined(builder, [builder.extract_element(arguments[0], lane) for lane in order])

    return vector(vector, lanes), generate


def _prefetch(_: Any, array: Any, index: Any) -> Intrinsic:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = item_address(context, builder, signature, arguments)
        # For reading, into every level of the cache, as data.
        given = [builder.bitcast(address, cgutils.voidptr_t), *map(_INDEX, (0, 3, 1))]
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), given)

    return types.none(array, index), generate


def _sum_of(_: Any, vector: Any) -> Intrinsic:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        lanes = (builder.extract_element(arguments[0], _INDEX(i)) for i in range(vector.length))
        return reduce(builder.fadd, lanes)

    return vector.item(vector), generate


def _floor(_: Any, vector: Any) -> Intrinsic:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.floor.v{vector.length}f64", arguments[0].type, arguments)

    return vector(vector), generate


def _count_bits(_: Any, bits: Any) -> Intrinsic:
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


def _where(_: Any, bits: Any, chosen: Any, other: Any) -> Intrinsic:
    vector = _vector_among(chosen, other)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own = builder.trunc(arguments[0], ir.IntType(vector.length))
        flags = builder.bitcast(own, ir.VectorType(ir.IntType(1), vector.length))
        return builder.select(flags, *_last_two(context, builder, signature, arguments))

    return vector(types.int64, chosen, other), generate


def _part(_: Any, array: Any, start: Any, end: Any) -> Intrinsic:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.data = item_address(context, builder, signature, arguments)
        view.nitems = builder.sub(arguments[2], arguments[1])
        view.shape = cgutils.pack_array(builder, [view.nitems])
        return view._getvalue()

    assert (array.ndim, array.layout) == (1, "C")
    return array(array, types.intp, types.intp), generate


def _selection(symbol: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = _last_two(context, builder, signature, arguments)
        return builder.select(_compare(builder, symbol, a, b), a, b)

    return intrinsic(lambda _, a, b: (_vector_among(a, b)(a, b), generate))


def _comparison(symbol: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = _compare(builder, symbol, *_last_two(context, builder, signature, arguments))
        return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))

    return intrinsic(lambda _, a, b: (types.int64(a, b), generate))


def _define_operator(symbol: Any, on_floats: str, on_integers: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_whole = isinstance(signature.return_type.item, types.Integer)
        emit = getattr(builder, on_integers if is_whole else on_floats)
        return emit(*_last_two(context, builder, signature, arguments))

    type_callable(symbol)(lambda _: lambda a, b: _vector_among(a, b))
    for given in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(symbol, *given)(generate)


filled, load, tiled = map(_with_constants, (_filled, _load, _tiled))
store, vector_of, unzipped, look_up = map(intrinsic, (_store, _vector_of, _unzipped, _look_up))
floor, count_bits, where, part = map(intrinsic, (_floor, _count_bits, _where, _part))
prefetch, sum_of, permuted = map(intrinsic, (_prefetch, _sum_of, _permuted))
bytes_of, in_whole_vectors = map(intrinsic, (_bytes_of, _in_whole_vectors))
larger, smaller = _selection(">"), _selection("<")
above, at_least = _comparison(">"), _comparison(">=")
_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "")
_define_operator(operator.and_, "", "and_")
_define_operator(operator.or_, "", "or_")
_define_operator(operator.rshift, "", "lshr")
