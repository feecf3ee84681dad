"""SIMD: sixteen float32 values as one numba value, so that kernels vectorise by construction.

LLVM maps the type to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON.
`+`, `-` and `*` work lane by lane. `load` and `store` take a flat index into a C-contiguous
array and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import models, overload, register_jitable, register_model
from numpy.typing import NDArray

from hmax.types import Array

LANES = 16

_host_features: Callable[[], str] = codegen.get_host_cpu_features
_chosen_features = getattr(config, "CPU_FEATURES", None)
CPU_FEATURES: str = _host_features() if _chosen_features is None else _chosen_features
if getattr(config, "CPU_NAME", None) == "x86-64-v3":  # a level implies its features
    CPU_FEATURES += ",+avx2"
# A value is one of 32 registers, so that a kernel can hold twice as many sums as otherwise.
HAS_WIDE_REGISTERS = "+avx512f" in CPU_FEATURES

F32x16 = Any  # in annotations: the value exists only inside kernels

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FUSABLE = ("contract",)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="F32x16")


_f32x16 = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)  # type: ignore[no-untyped-call]


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """numba's decorator. Its own annotation counts the typing context as a caller's argument."""
    return cast(Callable[..., Any], extending.intrinsic(typer))


def address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v16f32")
    return builder.call(function, args, **options)


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS([0] * LANES))


def _is_flat(array: Any) -> bool:
    return bool(array.layout == "C" and array.dtype == types.float32)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = address(context, builder, signature, args)
        return builder.load(builder.bitcast(start, _VECTOR.as_pointer()), align=4)

    return (_f32x16(array, types.intp), generate) if _is_flat(array) else None


@intrinsic
def load_one(_: Any, array: Any, index: Any) -> Any:
    """One element, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, builder.load(address(context, builder, signature, args)))

    return (_f32x16(array, types.intp), generate) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(start, _VECTOR.as_pointer()), align=4)

    return (types.void(array, types.intp, _f32x16), generate) if _is_flat(array) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number, in every lane."""
    return _f32x16(types.float32), lambda _c, builder, _s, args: _broadcast(builder, args[0])


def _unary(result: Any, build: Callable[[Any, Any], Any]) -> Any:
    def typer(_: Any, a: Any) -> Any:
        return result(_f32x16), lambda _c, builder, _s, args: build(builder, *args)

    return intrinsic(typer)


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        return _f32x16(_f32x16, _f32x16), lambda _c, builder, _s, args: build(builder, *args)

    return intrinsic(typer)


def _define_operator(symbols: tuple[Any, ...], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSABLE))

    def implementation(a, b):  # type: ignore[no-untyped-def]  # numba compares annotations
        return (lambda a, b: apply(a, b)) if a == b == _f32x16 else None

    for symbol in symbols:
        overload(symbol)(implementation)


def _and(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.and_(builder.bitcast(a, _INTEGERS), builder.bitcast(b, _INTEGERS))
    return builder.bitcast(bits, _VECTOR)


def _reduction(name: str, *start: Any) -> Any:
    return _unary(
        types.float32,
        lambda builder, a: _call(
            builder, f"vector.reduce.{name}", ir.FloatType(), *start, a, fastmath=("fast",)
        ),
    )


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")

maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
zero_below = _binary(
    lambda builder, a, limit: builder.select(builder.fcmp_ordered("<", a, limit), _VECTOR(None), a)
)
bitwise_and = _binary(_and)
sqrt = _unary(_f32x16, lambda builder, a: _call(builder, "sqrt", _VECTOR, a))
absolute = _unary(_f32x16, lambda builder, a: _call(builder, "fabs", _VECTOR, a))
reduce_add = _reduction("fadd", ir.FloatType()(0))
reduce_max = _reduction("fmax")
reduce_min = _reduction("fmin")


@register_jitable
def aligned_empty(size: int) -> Array:
    """A flat array that starts on a cache line, so that no `load` of a whole cell straddles two."""
    spare = np.empty(size + LANES, np.float32)
    start = (LANES - np.int64(spare.ctypes.data) // 4 % LANES) % LANES
    return spare[start : start + size]


@register_jitable
def aligned_zeros(size: int) -> Array:
    zeros: Array = aligned_empty(size)
    zeros[:] = 0
    return zeros


def aligned(values: NDArray[Any]) -> Array:
    """A float32 copy that starts on a cache line."""
    copy: Array = aligned_empty(values.size).reshape(values.shape)
    copy[...] = values
    return copy
