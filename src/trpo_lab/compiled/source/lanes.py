"""A vector type and the few instructions that Numba lacks. Its own vectoriser keeps no tile in registers."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from trpo_lab.compiled.layout import LANES
from trpo_lab.compiled.target import target

WIDE = 4 * LANES if "+avx512f" in target().features else LANES
"""The columns of a tile. Four rows of it fill half the registers."""
_HAS_FMA = target().has_fma()
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Lanes({dtype}, {count})")


register_model(Lanes)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count)
    )
)


def _instruction(result: Callable[..., Any], emit: Callable[..., Any], arity: int) -> Any:
    """`result` maps the arguments' types to its own. `emit` gets a builder, that type, and the arguments."""

    def typed(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, context.get_value_type(signature.return_type), *values)

        return result(*kinds)(*kinds), generate

    by_arity = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
    return intrinsic(by_arity[arity - 1])


def _first(kind: Any, *_: Any) -> Any:
    return kind


def _pick(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(places)), places))


def _as(builder: Any, kind: Any, value: Any) -> Any:
    """A number or a vector in the type `kind`. A number goes into every lane."""
    if isinstance(kind, ir.VectorType) and not isinstance(value.type, ir.VectorType):
        first = builder.insert_element(kind(ir.Undefined), _as(builder, kind.element, value), _INDEX(0))
        return _pick(builder, first, [0] * kind.count)
    if value.type == kind:
        return value
    is_double = getattr(kind, "element", kind) == ir.DoubleType()
    return builder.fpext(value, kind) if is_double else builder.fptrunc(value, kind)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, *values: Any) -> Any:
        is_vector = isinstance(kind, ir.VectorType)
        suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
        return builder.call(function, [_as(builder, kind, value) for value in values])

    return emit


def _multiply_add(builder: Any, kind: Any, *values: Any) -> Any:
    a, b, c = (_as(builder, kind, value) for value in values)
    if getattr(kind, "element", kind) == ir.DoubleType():
        return builder.fadd(builder.fmul(a, b), c)
    return _llvm("fma")(builder, kind, a, b, c) if _HAS_FMA else _emulated_fma(builder, kind, a, b, c)


def _emulated_fma(builder: Any, kind: Any, *values: Any) -> Any:
    """The bits of the instruction, and much faster than the C library's.

    In doubles the product is exact. The sum is rounded to odd, so that rounding it again to a float is as
    good as rounding once (Boldo and Melquiond 2008).
    """
    wide, word = (
        ir.VectorType(each, kind.count) if isinstance(kind, ir.VectorType) else each
        for each in (ir.DoubleType(), ir.IntType(64))
    )
    a, b, c = (builder.fpext(value, wide) for value in values)
    product = builder.fmul(a, b)
    total = builder.fadd(product, c)
    part = builder.fsub(total, product)
    error = builder.fadd(builder.fsub(product, builder.fsub(total, part)), builder.fsub(c, part))
    is_inexact = builder.zext(builder.fcmp_ordered("!=", error, wide(None)), word)
    went_outward = builder.fcmp_ordered("<", builder.fmul(error, total), wide(None))
    toward_zero = builder.add(builder.bitcast(total, word), builder.sext(went_outward, word))
    return builder.fptrunc(builder.bitcast(builder.or_(toward_zero, is_inexact), wide), kind)


def _loader(count: int) -> Any:
    return _instruction(
        lambda pointer: Lanes(pointer.dtype, count),
        lambda builder, kind, pointer: builder.load(builder.bitcast(pointer, kind.as_pointer()), align=4),
        1,
    )


def _store(builder: Any, _: Any, pointer: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=4)


def _prefetch(builder: Any, _: Any, pointer: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, _INDEX, _INDEX, _INDEX])
    function = cgutils.get_or_insert_function(
        builder.module, signature, f"llvm.prefetch.{pointer.type.intrinsic_name}"
    )
    builder.call(
        function, [pointer, _INDEX(0), _INDEX(2), _INDEX(1)]
    )  # to be read, from the second cache, as data


def _fold(builder: Any, _: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        halves = (_pick(builder, vector, list(range(start, start + half))) for start in (0, half))
        vector = builder.fadd(*halves)
    return builder.extract_element(vector, _INDEX(0))


def _clamp(builder: Any, kind: Any, value: Any, *bounds: Any) -> Any:
    for comparison, bound in zip("<>", (_as(builder, kind, each) for each in bounds), strict=True):
        value = builder.select(builder.fcmp_ordered(comparison, value, bound), bound, value)
    return value


def _where_positive(builder: Any, kind: Any, value: Any, test: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, kind(None)), value, kind(None))


load, load_wide = _loader(LANES), _loader(WIDE)
store = _instruction(lambda *_: types.void, _store, 2)
prefetch = _instruction(lambda _: types.void, _prefetch, 1)
"""A hint, which no address can make fail."""
like = _instruction(_first, lambda builder, kind, _, value: _as(builder, kind, value), 2)
"""like(model, value): the value, in the model's type."""
widen = _instruction(lambda kind: Lanes(types.float64, kind.count), _as, 1)
fold = _instruction(lambda kind: kind.dtype, _fold, 1)
"""The sum of the lanes, by adding one half to the other."""
fma = _instruction(_first, _multiply_add, 3)
"""a · b + c in the type of a. Floats are rounded once, and doubles twice, on every processor."""
sqrt = _instruction(_first, _llvm("sqrt"), 1)
clamp = _instruction(_first, _clamp, 3)
"""NaN stays NaN."""
where_positive = _instruction(_first, _where_positive, 2)
"""where_positive(value, test): the value, or else 0."""
bits_of = _instruction(lambda _: types.int64, lambda builder, kind, value: builder.bitcast(value, kind), 1)
from_bits = _instruction(lambda _: types.float64, lambda builder, kind, bits: builder.bitcast(bits, kind), 1)


def _operator(symbol: Any, left: type, emit: Callable[..., Any]) -> None:
    apply = _instruction(_first, emit, 2)
    overload(symbol, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, left) else None
    )


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, kind, a, b: getattr(builder, name)(a, _as(builder, kind, b))


_operator(operator.add, Lanes, _arithmetic("fadd"))
_operator(operator.mul, Lanes, _arithmetic("fmul"))
_operator(operator.truediv, Lanes, _arithmetic("fdiv"))
_operator(operator.add, types.CPointer, lambda builder, _, pointer, offset: builder.gep(pointer, [offset]))
