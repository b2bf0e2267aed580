"""Benchmark of the wall time of batched VMD on two cores against one core."""

import time
from functools import partial

import numba
import numpy as np

from bearingflow.report.timings import BenchmarkRow
from benchmarks.timing import average_speedups, compare_timings
from benchmarks.vmd_tasks import MODES, VmdTask
from benchmarks.workload import Workload

REPEATS = 10  # at full size, this gives the 480 windows of one of the papers' experiments


def measure_threading(workload: Workload, *, rounds: int) -> list[BenchmarkRow]:
    """Time `REPEATS` copies of the windows of `workload` on two threads and on one, for each mode count in `MODES`."""
    windows = np.concatenate([workload.clean, workload.noisy] * REPEATS)
    rows = []
    for modes in MODES:
        task = VmdTask(windows, modes)
        rows += compare_timings(
            benchmark="vmd_two_cores",
            case=f"{len(windows)} windows, K = {modes}",
            library_call=partial(_decompose_on_threads, 2, task),
            references={"one core": partial(_decompose_on_threads, 1, task)},
            rounds=rounds,
            clock=time.perf_counter,
        )
    return [*rows, average_speedups(rows, "vmd_two_cores")]


def _decompose_on_threads(thread_count: int, task: VmdTask) -> None:
    previous_thread_count = numba.get_num_threads()
    numba.set_num_threads(thread_count)
    task.decompose_batch()
    numba.set_num_threads(previous_thread_count)
