"""SIMD for fixed-point layers: vectors of int16 values, and of the int32 sums of their products.

Integer arithmetic is exact, so every CPU gives the same result. Loads and stores take a flat
index into a C-contiguous array and check no bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from hmax.kernels.simd import CPU_FEATURES, address, intrinsic

_HAS_512 = "+avx512bw" in CPU_FEATURES
_X86 = "avx512" if _HAS_512 else "avx2" if "+avx2" in CPU_FEATURES else None

LANES = 32 if _HAS_512 else 16  # so that `Shorts` is one register on x86, and `Sums` two

Shorts = Any  # in annotations: the value exists only inside kernels

_I16, _I32 = ir.IntType(16), ir.IntType(32)
_SHORTS, _SUMS = ir.VectorType(_I16, LANES), ir.VectorType(_I32, LANES)


class _Vector(types.Type):
    def __init__(self, name: str, layout: Any) -> None:
        self.layout = layout
        super().__init__(name=name)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.layout)  # type: ignore[no-untyped-call]


_shorts, _sums = _Vector("Shorts", _SHORTS), _Vector("Sums", _SUMS)
_VECTOR_OF = {types.int16: _shorts, types.int32: _sums}


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, args)


def _lanes(builder: Any, first: Any, second: Any, chosen: range | list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(chosen))(list(chosen)))


def _broadcast(builder: Any, value: Any, count: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _I32(0))
    return _lanes(builder, first, first, [0] * count)


def _lanewise(builder: Any, name: str, a: Any, b: Any) -> Any:
    return _call(builder, f"{name}.v{LANES}{a.type.element}", a.type, a, b)


def _saturate(builder: Any, sums: Any) -> Any:
    low = _lanewise(builder, "smin", sums, _SUMS([32767] * LANES))
    return builder.trunc(_lanewise(builder, "smax", low, _SUMS([-32768] * LANES)), _SHORTS)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`Shorts` from an int16 array, and `Sums` from an int32 one."""
    vector = _VECTOR_OF[array.dtype]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = address(context, builder, signature, args)
        return builder.load(builder.bitcast(start, vector.layout.as_pointer()), align=2)

    return vector(array, types.intp), generate


@intrinsic
def load_pair(_: Any, array: Any, index: Any) -> Any:
    """Two neighbouring int16 values, in every pair of lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.bitcast(address(context, builder, signature, args), _I32.as_pointer())
        pairs = _broadcast(builder, builder.load(start, align=2), LANES // 2)
        return builder.bitcast(pairs, _SHORTS)

    return _shorts(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(start, _SHORTS.as_pointer()), align=2)

    return types.void(array, types.intp, _shorts), generate


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes an intrinsic of a function that builds its instructions."""

    def define(build: Callable[..., Any]) -> Any:
        typed = signature, lambda _c, builder, _s, args: build(builder, *args)
        typers: dict[int, Callable[..., Any]] = {
            1: lambda _, a: typed,
            2: lambda _, a, b: typed,
            4: lambda _, a, b, c, d: typed,
        }
        return intrinsic(typers[len(signature.args)])

    return define


@_operation(_shorts(types.int16))
def splat(builder: Any, value: Any) -> Any:
    return _broadcast(builder, value)


@_operation(_shorts(_shorts, _shorts))
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return _lanewise(builder, "smax", a, b)


@_operation(_shorts(_shorts, _shorts))
def add(builder: Any, a: Any, b: Any) -> Any:
    """It saturates."""
    return _lanewise(builder, "sadd.sat", a, b)


@_operation(_shorts(_shorts, _shorts))
def multiply(builder: Any, a: Any, b: Any) -> Any:
    """a · b / 2¹⁵, rounded."""
    if _X86:
        return _call(builder, f"x86.{_X86}.pmul.hr.sw{'.512' * _HAS_512}", _SHORTS, a, b)
    product = builder.mul(builder.sext(a, _SUMS), builder.sext(b, _SUMS))
    rounded = builder.add(product, _SUMS([1 << 14] * LANES))
    return builder.trunc(builder.ashr(rounded, _SUMS([15] * LANES)), _SHORTS)


@_operation(_sums(_sums, _shorts, _shorts, _shorts))
def add_products(builder: Any, sums: Any, pair: Any, first: Any, second: Any) -> Any:
    """Each sum plus the dot product of `pair` with its own pair, of `first` and then `second`."""

    def dot(weights: Any) -> Any:
        if _X86:
            name = "x86.avx512.pmaddw.d.512" if _HAS_512 else "x86.avx2.pmadd.wd"
            return _call(builder, name, ir.VectorType(_I32, LANES // 2), pair, weights)
        terms = builder.mul(builder.sext(pair, _SUMS), builder.sext(weights, _SUMS))
        return builder.add(*(_lanes(builder, terms, terms, range(at, LANES, 2)) for at in (0, 1)))

    return builder.add(sums, _lanes(builder, dot(first), dot(second), range(LANES)))


@_operation(_shorts(_sums, types.int32))
def shift_down(builder: Any, sums: Any, bits: Any) -> Any:
    """It saturates."""
    return _saturate(builder, builder.ashr(sums, _broadcast(builder, bits)))
