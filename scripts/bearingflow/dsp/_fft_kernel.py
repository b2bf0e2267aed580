"""An in-place FFT of sixteen rows at once, one in each lane, by decimation in frequency with radices 2, 3, 4 and 5.

The buffer holds one complex vector per point. The transform leaves the bins in digit-reversed order, and the output
step reads them by index.
"""

import math
from typing import Any

from numba import uint64

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.complex_lanes import load_complex, store_complex
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    compile_internal,
    interleave_lanes,
    load_lanes,
    multiply_add,
    store_lanes,
)

SIN_60 = math.sqrt(0.75)
COS_72, COS_144, SIN_72, SIN_144 = (f(k * math.tau / 5) for f in (math.cos, math.sin) for k in (1, 2))


@compile_cached
def transform_rows(
    rows: FloatArray,
    window: FloatArray,
    input_step: int,
    passes: IntArray,
    twiddles: FloatArray,
    real_pairs: IntArray,
    output_indices: IntArray,
    returns_power: bool,
    output: FloatArray,
) -> None:
    """Transform `rows` into `output`, which are contiguous float32 matrices with at least `WIDTH` columns.

    Column c of `rows` is vector c * `input_step` of the zero-padded input. Unless `window` is empty, each row's mean
    is removed and the window applied. Each of `passes` is (first point, end point, radix, span, twiddle step). Each of
    `real_pairs` is the points of the bins k and N - k of a real signal that was read as N complex values, and where to
    put the second. Column c of `output` is the vector `output_indices[c]`, or its point's power if `returns_power`.
    """
    tile, width, last_row = 2 * passes[0, 1] + 2, rows.shape[1], len(rows) - 1
    buffer = allocate_aligned(WIDTH * (tile + 2 * WIDTH))
    for first_row in range(0, len(rows), WIDTH):
        for index in range(width if input_step == 1 else 0, tile):
            store_lanes(buffer, WIDTH * index, broadcast(0.0))
        total = excess = broadcast(0.0)  # Kahan's sum, as the rows may have a large offset
        for column in range(0, width, WIDTH):
            start, subtotal = min(column, width - WIDTH), broadcast(0.0) - excess  # the last tiles overlap
            for lane in range(WIDTH):
                store_lanes(buffer, WIDTH * (tile + lane), load_lanes(rows, (min(first_row + lane, last_row), start)))
            _transpose_tile(buffer, tile)
            for index in range(column, start + WIDTH):
                value = load_lanes(buffer, WIDTH * (tile + index - start))
                store_lanes(buffer, WIDTH * index * input_step, value)
                subtotal = subtotal + value
            total, excess = total + subtotal, ((total + subtotal) - total) - subtotal
        mean = total / broadcast(width)
        for index in range(len(window)):
            value = load_lanes(buffer, WIDTH * index * input_step)
            store_lanes(buffer, WIDTH * index * input_step, (value - mean) * broadcast(window[index]))

        for index in range(len(passes)):
            _apply_pass(buffer, passes, index, twiddles)
        for index in range(len(real_pairs)):
            mirror = load_complex(buffer, real_pairs[index, 1])
            even, odd = _add_and_subtract(
                load_complex(buffer, real_pairs[index, 0]), (mirror[0], broadcast(0.0) - mirror[1])
            )
            low, high = _add_and_subtract_rotated(even, _multiply(odd, twiddles, index))
            store_complex(buffer, real_pairs[index, 2], (broadcast(0.5) * high[0], broadcast(-0.5) * high[1]))
            store_complex(buffer, real_pairs[index, 0], _scale(0.5, low))

        for column in range(0, output.shape[1], WIDTH):
            start = min(column, output.shape[1] - WIDTH)
            for lane in range(WIDTH):
                value = load_lanes(buffer, WIDTH * output_indices[start + lane])
                if returns_power:
                    imaginary = load_lanes(buffer, WIDTH * (output_indices[start + lane] + 1))
                    value = multiply_add(value, value, imaginary * imaginary)
                store_lanes(buffer, WIDTH * (tile + lane), value)
            _transpose_tile(buffer, tile)
            for row in range(first_row, min(first_row + WIDTH, len(rows))):
                store_lanes(output, (row, start), load_lanes(buffer, WIDTH * (tile + row - first_row)))


@compile_internal
def _transpose_tile(buffer: FloatArray, tile: int) -> None:
    """Transpose the `WIDTH` vectors from index `tile` by four perfect shuffles, to and from the following vectors."""
    for stage in range(4):
        source, destination = tile + stage % 2 * WIDTH, tile + WIDTH - stage % 2 * WIDTH
        for index in range(WIDTH // 2):
            low, high = (
                load_lanes(buffer, WIDTH * (source + index)),
                load_lanes(buffer, WIDTH * (source + WIDTH // 2 + index)),
            )
            low, high = interleave_lanes(low, high)
            store_lanes(buffer, WIDTH * (destination + 2 * index), low)
            store_lanes(buffer, WIDTH * (destination + 2 * index + 1), high)


@compile_internal
def _apply_pass(values: FloatArray, passes: IntArray, index: int, twiddles: FloatArray) -> None:
    """Split each transform of radix * span points in the pass at `index` into transforms of span points."""
    point, stop, radix, span = passes[index, 0], passes[index, 1], passes[index, 2], passes[index, 3]
    step, twiddle = passes[index, 4], 0
    while point < stop:
        a, b = load_complex(values, point), load_complex(values, point + span)
        if radix == 2:
            a, b = _add_and_subtract(a, b)
        else:
            c, last = load_complex(values, point + 2 * span), load_complex(values, point + (radix - 1) * span)
            outer_sum, outer_difference = _add_and_subtract(b, last)
            if radix == 3:
                b, c = _add_and_subtract_rotated(_add_scaled(a, -0.5, outer_sum), _scale(SIN_60, outer_difference))
                a = _add_scaled(a, 1.0, outer_sum)
            else:
                if radix == 4:
                    inner_sum, inner_difference = _add_and_subtract(a, c)
                    a, c = _add_and_subtract(inner_sum, outer_sum)
                    b, d = _add_and_subtract_rotated(inner_difference, outer_difference)
                else:
                    inner_sum, inner_difference = _add_and_subtract(c, load_complex(values, point + 3 * span))
                    b, last = _add_and_subtract_rotated(
                        _add_scaled(_add_scaled(a, COS_72, outer_sum), COS_144, inner_sum),
                        _add_scaled(_scale(SIN_72, outer_difference), SIN_144, inner_difference),
                    )
                    c, d = _add_and_subtract_rotated(
                        _add_scaled(_add_scaled(a, COS_144, outer_sum), COS_72, inner_sum),
                        _add_scaled(_scale(SIN_144, outer_difference), -SIN_72, inner_difference),
                    )
                    a = _add_scaled(_add_scaled(a, 1.0, outer_sum), 1.0, inner_sum)
                    store_complex(values, point + 4 * span, _multiply(last, twiddles, 4 * twiddle))
                store_complex(values, point + 3 * span, _multiply(d, twiddles, 3 * twiddle))
            store_complex(values, point + 2 * span, _multiply(c, twiddles, 2 * twiddle))
        store_complex(values, point + span, _multiply(b, twiddles, twiddle))
        store_complex(values, point, a)
        point, twiddle = point + 1, twiddle + step
        if twiddle == span * step:
            point, twiddle = point + (radix - 1) * span, 0


@compile_internal
def _multiply(value: Any, twiddles: FloatArray, index: int) -> Any:
    real, imaginary = broadcast(twiddles[uint64(2 * index)]), broadcast(twiddles[uint64(2 * index + 1)])
    return value[0] * real - value[1] * imaginary, multiply_add(value[0], imaginary, value[1] * real)


@compile_internal
def _scale(factor: float, value: Any) -> Any:
    return broadcast(factor) * value[0], broadcast(factor) * value[1]


@compile_internal
def _add_scaled(first: Any, factor: float, second: Any) -> Any:
    return multiply_add(broadcast(factor), second[0], first[0]), multiply_add(broadcast(factor), second[1], first[1])


@compile_internal
def _add_and_subtract(first: Any, second: Any) -> Any:
    return (first[0] + second[0], first[1] + second[1]), (first[0] - second[0], first[1] - second[1])


@compile_internal
def _add_and_subtract_rotated(first: Any, second: Any) -> Any:
    """Return `first` - i `second` and `first` + i `second`."""
    return (first[0] + second[1], first[1] - second[0]), (first[0] - second[1], first[1] + second[0])
