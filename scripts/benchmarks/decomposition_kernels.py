"""Benchmarks of SVMD, MVMD and FMD against PySDKit, at the same stopping point."""

from collections.abc import Callable, Sequence
from functools import partial
from unittest import mock

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.decompositions import fmd, mvmd, svmd
from bearingflow.report.timings import OUR_METHOD, BenchmarkRow
from benchmarks.timing import import_reference, summarise_timings, time_interleaved

REFERENCE = "pysdkit"
BATCH_SIZE = 4  # the implementations alternate after this many windows, so that both see the same machine load
MAX_DIFFERENCE = 0.02  # a window agrees if its modes differ by at most this fraction of the reference modes' peak
MVMD_CHANNELS, MVMD_MODES, MVMD_ALPHA = 3, 4, 2000
MVMD_ITERATIONS = 98  # PySDKit's default limit
FULL_MVMD_ITERATIONS = 2  # its convergence test builds a 2N x 2N matrix per mode, which takes seconds per iteration


def measure_decompositions(
    recordings: Sequence[FloatArray], rig_name: str, window_count: int, length: int
) -> list[BenchmarkRow]:
    """Time each decomposition on `window_count` windows of `length` samples. `rig_name`, if any, labels the rows."""
    pysdkit = import_reference(REFERENCE)
    stacks = _cut_stacks(recordings, window_count, length)
    case = f"{window_count} windows of {length} samples" + f" of {rig_name}" * bool(rig_name)
    rows = _compare_decompositions("svmd", case, stacks[:, 0], svmd.decompose, pysdkit.SVMD())
    # PySDKit searches for the period up to a lag of `fs` samples.
    rows += _compare_decompositions("fmd", case, stacks[:, 0], fmd.decompose, pysdkit.FMD(fs=length))
    return rows + _compare_mvmd("mvmd_iterations", case, stacks, MVMD_ITERATIONS, run_reference_mvmd_iterations)


def measure_full_mvmd(recordings: Sequence[FloatArray], length: int) -> list[BenchmarkRow]:
    """Time MVMD on one window of `length` samples, against PySDKit with its convergence test."""
    stacks = _cut_stacks(recordings, 1, length)
    return _compare_mvmd("mvmd", f"one window of {length} samples", stacks, FULL_MVMD_ITERATIONS, run_reference_mvmd)


def run_reference_mvmd(channels: FloatArray, iterations: int) -> FloatArray:
    """Return PySDKit's modes (C, K, N) of `channels` (C, N) after `iterations` iterations, in ascending frequency."""
    method = import_reference(REFERENCE).MVMD(MVMD_ALPHA, MVMD_MODES, 0, "uniform", tol=0, max_iter=iterations + 2)
    modes, _, centres = method(channels, return_all=True)
    return modes[np.argsort(centres[-1].real)].transpose(2, 0, 1)


def run_reference_mvmd_iterations(channels: FloatArray, iterations: int) -> FloatArray:
    """Return the result of `run_reference_mvmd`, without the matrix products of its convergence test."""
    with mock.patch.object(np, "dot", _skip_product):
        return run_reference_mvmd(channels, iterations)


def _skip_product(*_: FloatArray) -> float:
    return 1.0  # above any tolerance; unlike a Mock, this keeps no reference to its arguments


def _compare_mvmd(
    benchmark: str, case: str, stacks: FloatArray, iterations: int, reference: Callable[..., FloatArray]
) -> list[BenchmarkRow]:
    decompose = partial(mvmd.decompose, modes=MVMD_MODES, alpha=MVMD_ALPHA, tolerance=0, max_iterations=iterations)
    case += f", {MVMD_CHANNELS} channels, K = {MVMD_MODES}, {iterations} iterations"
    return _compare_decompositions(benchmark, case, stacks, decompose, partial(reference, iterations=iterations))


def _compare_decompositions(
    benchmark: str,
    case: str,
    windows: FloatArray,
    decompose: Callable[[FloatArray], FloatArray],
    reference: Callable[[FloatArray], FloatArray],
) -> list[BenchmarkRow]:
    """Return the total time of `decompose` on batches of `windows`, that of `reference` on each, and the agreement."""
    expected: dict[int, FloatArray] = {}

    def run_reference(indices: range) -> None:
        expected.update({index: reference(windows[index]) for index in indices})

    actual = decompose(windows)
    seconds = {OUR_METHOD: [0.0], REFERENCE: [0.0]}
    for start in range(0, len(windows), BATCH_SIZE):
        indices = range(len(windows))[start : start + BATCH_SIZE]
        calls: dict[str, Callable[[], object]] = {
            OUR_METHOD: partial(decompose, windows[indices]),
            REFERENCE: partial(run_reference, indices),
        }
        for name, (batch_seconds,) in time_interleaved(calls, rounds=1).items():
            seconds[name][0] += batch_seconds
    differences = np.array([_compute_difference(modes, expected[index]) for index, modes in enumerate(actual)])
    return [
        *summarise_timings(benchmark, case, seconds),
        BenchmarkRow(benchmark, case, REFERENCE, "difference", float(differences.max())),
        BenchmarkRow(
            benchmark, case, REFERENCE, "percent_agreeing", 100 * float(np.mean(differences <= MAX_DIFFERENCE))
        ),
    ]


def _compute_difference(modes: FloatArray, expected: FloatArray) -> float:
    padded = np.zeros(modes.shape)  # the library pads a variable number of modes with zeros
    padded[: len(expected)] = expected
    return float(np.abs(modes - padded).max() / np.abs(expected).max())


def _cut_stacks(recordings: Sequence[FloatArray], count: int, length: int) -> FloatArray:
    """Return `count` stacks (count, C, `length`) across `recordings`. Consecutive windows serve as the channels."""
    samples, size = np.concatenate(recordings, dtype=np.float64), MVMD_CHANNELS * length
    starts = np.linspace(0, len(samples) - size, count).astype(int)
    return samples[starts[:, None] + np.arange(size)].reshape(count, MVMD_CHANNELS, length)
