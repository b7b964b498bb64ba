"""`Lanes`: one SIMD register of float64 values, as a Numba type with ordinary operators.

Kernels step through rows WIDTH at a time. Spelling the vectors out keeps strict IEEE arithmetic
(NaN checks and compensated sums survive), and costs nothing on groups of a few rows, where a
compiler's vectorised loops spend their time on set-up.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model, type_callable

_features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDTH = 8 if "+avx512f" in _features else 4

Lanes: TypeAlias = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)


class _Register(types.Type):  # type: ignore[misc]
    pass


@register_model(_Register)
class _RegisterModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES if numba_type == _LANES else _FLAGS)


_LANES, _MASK = _Register("Lanes"), _Register("LaneMask")


def splat(builder: Any, value: Any, width: int = WIDTH) -> Any:
    vector = ir.VectorType(value.type, width)
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))


def _widened(context: Any, builder: Any, called: Any, values: Any) -> list[Any]:
    """Return the arguments with plain numbers copied into every lane."""
    return [
        splat(builder, context.cast(builder, value, kind, types.float64))
        if isinstance(kind, types.Number)
        else value
        for kind, value in zip(called.args, values, strict=True)
    ]


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def _llvm(name: str) -> Callable[..., Any]:
    return lambda b, *values: call_llvm(b, f"llvm.{name}.v{WIDTH}f64", _DOUBLES, *values)


def _operator(function: Any, arity: int, emit: Callable[..., Any], result: Any = _LANES) -> None:
    """Let a Python operator take lanes, or lanes and a number."""

    @infer_global(function)
    class _Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: Any, _: Any) -> Any:
            applies = any(isinstance(kind, _Register) for kind in kinds)
            return signature(result, *kinds) if applies else None

    def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
        return emit(builder, *_widened(context, builder, called, values))

    lower_builtin(function, *[_Register] * arity)(lower)
    if arity == 2:
        lower_builtin(function, _Register, types.Number)(lower)
        lower_builtin(function, types.Number, _Register)(lower)


def _comparison(sign: str) -> Callable[..., Any]:
    compare = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, left, right: compare(builder, sign, left, right)


for _name, _emit in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _operator(getattr(operator, _name), 2, getattr(ir.IRBuilder, _emit))
    _operator(getattr(operator, f"i{_name}"), 2, getattr(ir.IRBuilder, _emit))
for _name, _sign in (("lt", "<"), ("gt", ">"), ("eq", "=="), ("ne", "!=")):
    _operator(getattr(operator, _name), 2, _comparison(_sign), _MASK)
_operator(operator.or_, 2, ir.IRBuilder.or_, _MASK)
_operator(operator.and_, 2, ir.IRBuilder.and_, _MASK)
_operator(operator.neg, 1, ir.IRBuilder.fneg)
_operator(abs, 1, _llvm("fabs"))


def primitive(typer: Callable[..., Any], lower: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that exists only inside kernels."""

    def function(*_: Any) -> Any:
        raise NotImplementedError("Lanes exist only inside kernels.")

    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


def _lanewise(emit: Callable[..., Any], result: Any = _LANES) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
        return emit(builder, *_widened(context, builder, called, values))

    return primitive(lambda first, second=None, third=None: result, lower)


def _address(context: Any, builder: Any, called: Any, values: Any) -> Any:
    array = context.make_array(called.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _DOUBLES.as_pointer())


def _load(context: Any, builder: Any, called: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, called, values), align=8)


def _store(context: Any, builder: Any, called: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, called, values), align=8)
    return context.get_dummy_value()


def _load_padded(context: Any, builder: Any, called: Any, values: Any) -> Any:
    length = context.make_array(called.args[0])(context, builder, values[0]).nitems
    left, address = builder.sub(length, values[1]), _address(context, builder, called, values)
    loaded = cgutils.alloca_once(builder, _DOUBLES)
    # Masked loads do not set the processor prefetching, so they are kept for the last lanes.
    is_whole = builder.icmp_signed(">=", left, left.type(WIDTH))
    with builder.if_else(is_whole, likely=True) as (whole, partial):
        with whole:
            builder.store(builder.load(address, align=8), loaded)
        with partial:
            inside = builder.icmp_signed("<", _INTEGERS(list(range(WIDTH))), splat(builder, left))
            arguments = (
                address,
                ir.IntType(32)(8),
                inside,
                _widened(context, builder, called, values)[2],
            )
            builder.store(
                call_llvm(builder, f"llvm.masked.load.v{WIDTH}f64.p0", _DOUBLES, *arguments), loaded
            )
    return builder.load(loaded)


def _pack(context: Any, builder: Any, called: Any, values: Any) -> Any:
    registers = [_DOUBLES(ir.Undefined)] * len(called.return_type)
    for place, number in enumerate(cgutils.unpack_tuple(builder, values[0])):
        which, lane = divmod(place, WIDTH)
        registers[which] = builder.insert_element(registers[which], number, ir.IntType(32)(lane))
    return context.make_tuple(builder, called.return_type, registers)


def _prefetch(context: Any, builder: Any, called: Any, values: Any) -> Any:
    for_reading, every_cache, data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
    address = builder.bitcast(_address(context, builder, called, values), cgutils.voidptr_t)
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, every_cache, data)
    return context.get_dummy_value()


def _across(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Return the code that folds a register in halves down to one number."""

    def emit(builder: Any, value: Any) -> Any:
        half = WIDTH // 2
        while half:
            order = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ half for lane in range(WIDTH)])
            value = combine(builder, value, builder.shuffle_vector(value, value, order))
            half //= 2
        return builder.extract_element(value, ir.IntType(32)(0))

    return emit


def _on_bits(emit: Callable[..., Any]) -> Callable[..., Any]:
    def on_doubles(builder: Any, *values: Any) -> Any:
        integers = [builder.bitcast(value, _INTEGERS) for value in values]
        return builder.bitcast(emit(builder, *integers), _DOUBLES)

    return on_doubles


def _fma(context: Any, builder: Any, called: Any, values: Any) -> Any:
    if called.return_type == _LANES:
        return _llvm("fma")(builder, *_widened(context, builder, called, values))
    return call_llvm(builder, "llvm.fma.f64", ir.DoubleType(), *values)


# Magnitudes order like their bits, with NaN above infinity, so a NaN is never lost.
_larger = _on_bits(lambda b, x, y: b.select(b.icmp_signed(">", x, y), x, y))

# load(array, i) and store(array, i, lanes) touch array[i : i + WIDTH], which must exist.
load = primitive(lambda array, index: _LANES, _load)
store = primitive(lambda array, index, lanes: types.none, _store)
# load_padded(array, i, padding) puts `padding` in the lanes past the end of the array.
load_padded = primitive(lambda array, index, padding: _LANES, _load_padded)
# pack(floats) turns a tuple of floats into a tuple of lanes.
pack = primitive(lambda floats: types.UniTuple(_LANES, len(floats) // WIDTH), _pack)
# prefetch(array, i) starts to bring array[i] into the cache; it need not exist.
prefetch = primitive(lambda array, index: types.none, _prefetch)
# fma(a, b, c) is a*b + c with one rounding, for lanes or for three floats.
fma = primitive(lambda a, b, c: _LANES if _LANES in (a, b, c) else types.float64, _fma)
lanes_of = _lanewise(lambda _, value: value)
where = _lanewise(ir.IRBuilder.select)
sqrt = _lanewise(_llvm("sqrt"))
rint = _lanewise(_llvm("rint"))
larger_magnitude = _lanewise(_larger)
largest_magnitude = _lanewise(_across(_larger), types.float64)
total = _lanewise(_across(ir.IRBuilder.fadd), types.float64)
bits_and = _lanewise(_on_bits(ir.IRBuilder.and_))
bits_or = _lanewise(_on_bits(ir.IRBuilder.or_))
bits_to_exponent = _lanewise(_on_bits(lambda b, x: b.shl(x, _INTEGERS(52))))
bits_from_exponent = _lanewise(_on_bits(lambda b, x: b.lshr(x, _INTEGERS(52))))
