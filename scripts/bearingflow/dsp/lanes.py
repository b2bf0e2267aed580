"""A Numba SIMD type of sixteen float32 or float64 lanes, which LLVM maps to the processor's vector registers.

Numba's auto-vectoriser chooses the width, and thus the order of a sum, by processor. This type fixes both.
"""

import operator
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba.extending
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from bearingflow.arrays import FloatArray

# Numba's stubs lack some of `njit`'s options, and count an intrinsic's typing context among its arguments.
njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic

WIDTH = 16
_INDEX = ir.IntType(32)


def compile_cached(function: Callable[..., Any]) -> Any:
    """Compile `function`, which uses lanes, with Numba's on-disk cache.

    The cache tracks only the function's own file, so its key gains a checksum of this file and of the files of the
    compiled functions that its module has imported.
    """
    imported = (value.py_func for value in function.__globals__.values() if numba.extending.is_jitted(value))
    files = {__file__, *(callee.__code__.co_filename for callee in imported)} - {function.__code__.co_filename}
    function.__qualname__ += f"_{zlib.crc32(b''.join(Path(file).read_bytes() for file in sorted(files))):x}"
    return njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def compile_internal(function: Callable[..., Any]) -> Any:
    """Compile `function` for calls from compiled code only, which saves compiling its Python wrapper."""
    return njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def compile_reduction(function: Callable[..., Any]) -> Any:
    """Compile `function` as `compile_internal` does, but let LLVM reorder its sums in order to vectorise them."""
    return njit(error_model="numpy", fastmath={"reassoc"}, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(manager.lookup(numba_type.dtype).get_value_type(), WIDTH))


def _get_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type = signature.args[0]
    indices = cgutils.unpack_tuple(builder, arguments[1]) if array_type.ndim > 1 else [arguments[1]]
    array = context.make_array(array_type)(context, builder, arguments[0])
    pointer_type = context.get_value_type(Lanes(array_type.dtype)).as_pointer()
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array_type, array, indices), pointer_type)


def _get_index_type(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim) if array.ndim > 1 else types.intp


def _shuffle_lanes(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


@compile_internal
def allocate_aligned(size: int) -> FloatArray:
    """Return an uninitialised array of `size` float32 values that starts on a cache line."""
    buffer = np.empty(size + WIDTH, np.float32)
    offset = (-np.int64(buffer.ctypes.data) // 4) % WIDTH
    return buffer[offset : offset + size]


@intrinsic
def load_lanes(typing: Any, array: Any, start: Any) -> Any:
    """Load sixteen values of the contiguous `array` from index `start` (int or tuple), without bounds check."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_pointer(context, builder, signature, arguments), align=4)

    return Lanes(array.dtype)(array, _get_index_type(array)), emit_code


@intrinsic
def store_lanes(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """Store the sixteen `values` in `array` at index `start`, without bounds check."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _get_pointer(context, builder, signature, arguments), align=4)

    return types.void(array, _get_index_type(array), Lanes(array.dtype)), emit_code


def _define_broadcast(dtype: Any) -> Any:
    """Return an intrinsic that converts a value to `dtype`, and returns a vector with it in every lane."""

    @intrinsic
    def broadcast_value(typing: Any, value: Any) -> Any:
        def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = context.get_value_type(signature.return_type)(None)
            return _shuffle_lanes(builder, builder.insert_element(vector, arguments[0], _INDEX(0)), [0] * WIDTH)

        return Lanes(dtype)(dtype), emit_code

    return broadcast_value


broadcast, broadcast_float64 = _define_broadcast(types.float32), _define_broadcast(types.float64)


@intrinsic
def multiply_add(typing: Any, first: Any, second: Any, addend: Any) -> Any:
    """Return `first` * `second` + `addend`, as one fused instruction where available."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type, name = arguments[0].type, f"llvm.fmuladd.v{WIDTH}f{first.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector_type, [vector_type] * 3), name)
        return builder.call(function, arguments)

    return first(first, first, first), emit_code


@intrinsic
def count_greater(typing: Any, counts: Any, values: Any, thresholds: Any) -> Any:
    """Return `counts`, plus 1 in each lane where `values` exceed `thresholds`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        incremented = builder.fadd(arguments[0], arguments[0].type([1.0] * WIDTH))
        return builder.select(builder.fcmp_ordered(">", *arguments[1:]), incremented, arguments[0])

    return counts(counts, counts, counts), emit_code


@intrinsic
def sum_lanes(typing: Any, values: Any) -> Any:
    """Return the sum of the lanes of `values`, by pairwise reduction."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while (count := vector.type.count) > 1:
            halves = range(count // 2), range(count // 2, count)
            vector = builder.fadd(*(_shuffle_lanes(builder, vector, half) for half in halves))
        return builder.extract_element(vector, _INDEX(0))

    return values.dtype(values), emit_code


@intrinsic
def sort_lanes(typing: Any, first: Any, second: Any) -> Any:
    """Return the minimum and the maximum of `first` and `second` in each lane. Neither may hold NaN."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        extremes = [builder.select(builder.fcmp_ordered(order, *arguments), *arguments) for order in "<>"]
        return context.make_tuple(builder, signature.return_type, extremes)

    return types.UniTuple(first, 2)(first, first), emit_code


def _define_permutation(lanes: list[int]) -> Any:
    """Return an intrinsic from two vectors to two vectors, which hold the `lanes` of the arguments' concatenation."""

    @intrinsic
    def permute_lanes(typing: Any, first: Any, second: Any) -> Any:
        def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            masks = (ir.Constant(ir.VectorType(_INDEX, WIDTH), half) for half in (lanes[:WIDTH], lanes[WIDTH:]))
            vectors = [builder.shuffle_vector(*arguments, mask) for mask in masks]
            return context.make_tuple(builder, signature.return_type, vectors)

        return types.UniTuple(first, 2)(first, first), emit_code

    return permute_lanes


interleave_lanes = _define_permutation([lane // 2 + lane % 2 * WIDTH for lane in range(2 * WIDTH)])
deinterleave_lanes = _define_permutation([*range(0, 2 * WIDTH, 2), *range(1, 2 * WIDTH, 2)])
reverse_lanes = _define_permutation([lane ^ (WIDTH - 1) for lane in range(2 * WIDTH)])  # each of the two vectors


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply_instruction(typing: Any, left: Any, right: Any) -> Any:
        def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return left(left, left), emit_code

    @overload(operation)
    def select_overload(left, right):  # type: ignore[no-untyped-def]  # Numba requires the lambda's signature
        is_lanes = isinstance(left, Lanes) and left == right
        return (lambda left, right: apply_instruction(left, right)) if is_lanes else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
