"""The inner loops of `alignment.py`: resampling to log frequency, correlating frames, and the Viterbi search."""

import math

import numpy as np
from numba import float32, float64, uint64

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.complex_lanes import load_complex, store_complex
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    deinterleave_lanes,
    interleave_lanes,
    load_lanes,
    multiply_add,
    sort_lanes,
    store_lanes,
)


@compile_cached
def interpolate_columns(rows: FloatArray, lower: IntArray, weights: FloatArray, output: FloatArray) -> None:
    """Set column c of `output` to the columns `lower[c]` and the next of `rows`, weighted by `weights[c]` (2,)."""
    for row in range(len(rows)):
        for column in range(len(lower)):
            low, high = rows[row, uint64(lower[column])], rows[row, uint64(lower[column] + 1)]
            output[row, column] = low * weights[column, 0] + high * weights[column, 1]


@compile_cached
def correlate_frames(
    frames: FloatArray, rotations: FloatArray, paths: IntArray, gains: FloatArray, gap: int, products: FloatArray
) -> None:
    """Fill `products` with each frame times the conjugate sum of the frames at `gap` or more from it, of all rows.

    Before the sum, term k of a frame is multiplied by its entry of `gains` (paths, frames), and by `rotations` at k
    times its entry of `paths`, modulo their count. `frames` has shape (rows, frames, terms) and `products` (paths,
    frames, terms). They and `rotations` are complex arrays viewed as float32, and `WIDTH` divides their term count.
    """
    row_count, frame_count, size = len(frames), frames.shape[1], len(rotations) // 2
    part_size = 2 * WIDTH * frame_count
    terms, factors = allocate_aligned(row_count * part_size), allocate_aligned(part_size)
    totals, sums = allocate_aligned(part_size), allocate_aligned(part_size + 2 * WIDTH)  # `sums` are cumulative
    store_complex(sums, 0, (broadcast(0.0), broadcast(0.0)))
    for column in range(0, frames.shape[2], 2 * WIDTH):
        for row in range(row_count):
            for frame in range(frame_count):
                low, high = load_lanes(frames, (row, frame, column)), load_lanes(frames, (row, frame, column + WIDTH))
                store_complex(terms, row * frame_count + frame, deinterleave_lanes(low, high))
        for path in range(len(paths)):
            for frame in range(frame_count):
                shift, gain = paths[path, frame] % size, gains[path, frame]
                index = shift * (column // 2) % size
                for lane in range(2 * WIDTH * frame, 2 * WIDTH * frame + WIDTH):
                    factors[uint64(lane)] = gain * rotations[uint64(2 * index)]
                    factors[uint64(lane + WIDTH)] = gain * rotations[uint64(2 * index + 1)]
                    index += shift - size * (index + shift >= size)
                store_complex(totals, frame, (broadcast(0.0), broadcast(0.0)))
            for start in range(0, row_count * frame_count, frame_count):
                real, imaginary = load_complex(sums, 0)
                for frame in range(frame_count):
                    (a, b), (c, d) = load_complex(terms, start + frame), load_complex(factors, frame)
                    real, imaginary = real + (a * c - b * d), imaginary + multiply_add(a, d, b * c)
                    store_complex(sums, frame + 1, (real, imaginary))
                for frame in range(frame_count):
                    first = max(frame - gap + 1, 0)
                    before = load_complex(sums, first)
                    after = load_complex(sums, min(max(frame + gap, first), frame_count))
                    c, d = real - after[0] + before[0], imaginary - after[1] + before[1]
                    (a, b), (e, f) = load_complex(terms, start + frame), load_complex(totals, frame)
                    store_complex(
                        totals, frame, (multiply_add(a, c, multiply_add(b, d, e)), multiply_add(b, c, f) - a * d)
                    )
            for frame in range(frame_count):
                real, imaginary = load_complex(totals, frame)
                low, high = interleave_lanes(real, imaginary)
                store_lanes(products, (path, frame, column), low)
                store_lanes(products, (path, frame, column + WIDTH), high)


@compile_cached
def trace_paths(
    correlations: FloatArray, max_shift: int, penalties: FloatArray, paths: IntArray, on_path: FloatArray
) -> None:
    """Fill `paths` (paths, frames) with the shifts that maximise the sum of scores less the `penalties` of each step.

    The scores are the circular `correlations` (paths, frames, shifts) up to `max_shift` either way, over the mean of
    their frame's and their path's standard deviation. `on_path` (2, paths, frames) gets the scores and correlations.
    """
    frame_count, state_count, max_step = correlations.shape[1], 2 * max_shift + 1, len(penalties) // 2
    row_size = state_count + 2 * max_step + WIDTH  # with -inf around the states
    totals, gains = allocate_aligned(frame_count * row_size), allocate_aligned(frame_count)
    for path in range(len(paths)):
        for index in range(frame_count * row_size):
            totals[index] = -np.inf
        mean_deviation = 0.0
        for frame in range(frame_count):
            total = square_sum = 0.0
            for state in range(state_count):
                value = float64(correlations[path, frame, state - max_shift])
                totals[uint64(frame * row_size + max_step + state)] = value
                total, square_sum = total + value, square_sum + value * value
            gains[frame] = math.sqrt(max(square_sum - total * total / state_count, 0.0) / state_count)
            mean_deviation += gains[frame] / frame_count
        for frame in range(frame_count):
            gains[frame] = 2 / (gains[frame] + mean_deviation + 1e-9)
            for start in range(frame * row_size, frame * row_size + state_count, WIDTH):
                best = broadcast(-np.inf if frame else 0.0)
                for step in range(len(penalties) if frame else 0):
                    best = sort_lanes(load_lanes(totals, start - row_size + step) - broadcast(penalties[step]), best)[1]
                scores = load_lanes(totals, start + max_step) * broadcast(gains[frame])
                store_lanes(totals, start + max_step, scores + best)
        first_column, column_count = max_step, state_count
        for frame in range(frame_count - 1, -1, -1):
            best_column, best_total = max_step, float32(-np.inf)
            for step in range(column_count):
                candidate = totals[frame * row_size + first_column + step]
                if frame < frame_count - 1:
                    candidate -= penalties[step]
                if candidate > best_total:
                    best_column, best_total = first_column + step, candidate
            first_column, column_count = best_column - max_step, len(penalties)
            paths[path, frame] = first_column - max_shift
            on_path[1, path, frame] = correlations[path, frame, first_column - max_shift]
            on_path[0, path, frame] = on_path[1, path, frame] * gains[frame]
