"""A SIMD vector of eight float32 for numba. LLVM lowers it to one AVX2 register or two NEON registers.

Loads and stores have no bounds checks; offsets count floats from the start of a contiguous array. Fast-math
reordering is off, so a lane's result depends neither on the other lanes nor on the optimiser. The intrinsics
have the conventional SIMD names.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from highlightd_kernels.layout import LANES

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)


class VectorType(types.Type):
    """The numba type of a vector."""

    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _emit_vector_pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


def _emit_llvm_call(builder: Any, name: str, *operands: Any) -> Any:
    function_type = ir.FunctionType(_FLOATS, [_FLOATS] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, operands)


def _make_lanewise_intrinsic(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, _, operands: emit(builder, *operands)


@intrinsic
def load(typing_context: Any, array: Any, offset: Any) -> Any:
    """Load the LANES floats of `array` that start at flat index `offset`."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.load(_emit_vector_pointer(context, builder, array, *operands), align=4, typ=_FLOATS)

    return vector(array, types.intp), emit


@intrinsic
def store(typing_context: Any, array: Any, offset: Any, value: Any) -> Any:
    """Store `value` in the LANES floats of `array` that start at flat index `offset`."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        builder.store(operands[2], _emit_vector_pointer(context, builder, array, *operands[:2]), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def splat(typing_context: Any, value: Any) -> Any:
    """Broadcast the scalar `value` to every lane."""

    def emit(builder: Any, scalar: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
        return builder.shuffle_vector(first, first, _INTS([0] * LANES))

    return _make_lanewise_intrinsic(vector(types.float32), emit)


@intrinsic
def sum_lanes(typing_context: Any, value: Any) -> Any:
    """Return the sum of the lanes, added from first to last."""

    def emit(builder: Any, operand: Any) -> Any:
        return reduce(builder.fadd, [builder.extract_element(operand, _INT(lane)) for lane in range(LANES)])

    return _make_lanewise_intrinsic(types.float32(vector), emit)


@intrinsic
def multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend` per lane, fused if the processor supports it."""
    return _make_lanewise_intrinsic(
        vector(vector, vector, vector),
        lambda builder, *operands: _emit_llvm_call(builder, "fmuladd", *operands),
    )


@intrinsic
def sqrt(typing_context: Any, value: Any) -> Any:
    """Return the square root of each lane."""
    return _make_lanewise_intrinsic(
        vector(vector), lambda builder, operand: _emit_llvm_call(builder, "sqrt", operand)
    )


@intrinsic
def select_if_greater(typing_context: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true if left > right else if_false` per lane."""

    def emit(builder: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), if_true, if_false)

    return _make_lanewise_intrinsic(vector(vector, vector, vector, vector), emit)


@intrinsic
def log(typing_context: Any, value: Any) -> Any:
    """Return the natural logarithm of each lane, within 1e-5. Lanes must be positive normal floats."""

    def emit(builder: Any, operand: Any) -> Any:
        def make_constant(constant: float) -> Any:
            return _FLOATS([constant] * LANES)

        # Split into 2^exponent * mantissa with the mantissa in [sqrt(1/2), sqrt(2)).
        bits = builder.bitcast(operand, _INTS)
        root_half_bits, mantissa_bits = _INTS([0x3F3504F3] * LANES), _INTS([23] * LANES)
        exponent = builder.ashr(builder.sub(bits, root_half_bits), mantissa_bits)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa_bits)), _FLOATS)
        # ln m = 2 atanh(r) with r = (m - 1) / (m + 1); three terms of the series suffice as |r| < 0.172.
        ratio = builder.fdiv(
            builder.fsub(mantissa, make_constant(1.0)), builder.fadd(mantissa, make_constant(1.0))
        )
        square = builder.fmul(ratio, ratio)
        series = _emit_llvm_call(builder, "fmuladd", square, make_constant(2 / 5), make_constant(2 / 3))
        series = _emit_llvm_call(builder, "fmuladd", square, series, make_constant(2.0))
        exponent_term = builder.fmul(builder.sitofp(exponent, _FLOATS), make_constant(math.log(2)))
        return _emit_llvm_call(builder, "fmuladd", ratio, series, exponent_term)

    return _make_lanewise_intrinsic(vector(vector), emit)


@intrinsic
def transpose(
    typing_context: Any,
    source: Any,
    source_offset: Any,
    source_stride: Any,
    target: Any,
    target_offset: Any,
    target_stride: Any,
) -> Any:
    """Transpose a LANES x LANES tile from `source` into `target`. Offsets and row strides count floats."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        def emit_row_pointer(array_type: Any, tile: Any, row: int) -> Any:
            array, start, stride = tile
            offset = builder.add(start, builder.mul(stride, stride.type(row)))
            return _emit_vector_pointer(context, builder, array_type, array, offset)

        rows = [
            builder.load(emit_row_pointer(source, operands[:3], row), align=4, typ=_FLOATS)
            for row in range(LANES)
        ]
        # Swap the off-diagonal blocks of every 2x2, then 4x4, then 8x8 sub-tile.
        for size in (1, 2, 4):
            upper = _INTS([LANES + lane - size if lane & size else lane for lane in range(LANES)])
            lower = _INTS([LANES + lane if lane & size else lane + size for lane in range(LANES)])
            rows = [
                builder.shuffle_vector(rows[row & ~size], rows[row | size], lower if row & size else upper)
                for row in range(LANES)
            ]
        for row, values in enumerate(rows):
            builder.store(values, emit_row_pointer(target, operands[3:], row), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


def _overload_operator(python_operator: Any, instruction: str) -> None:
    @intrinsic
    def apply_instruction(typing_context: Any, left: Any, right: Any) -> Any:
        return _make_lanewise_intrinsic(
            vector(vector, vector), lambda builder, *operands: getattr(builder, instruction)(*operands)
        )

    @overload(python_operator, strict=False)
    def select_implementation(left: Any, right: Any) -> Any:
        return (lambda left, right: apply_instruction(left, right)) if left == right == vector else None


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")
