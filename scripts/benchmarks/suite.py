"""Runs the kernel benchmarks, and describes the machine."""

import os
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from statistics import geometric_mean

import numba
from llvmlite.binding import get_host_cpu_name

from bearingflow.arrays import FloatArray
from bearingflow.report.timings import BenchmarkRow
from benchmarks import (
    decomposition_kernels,
    entropies,
    gwo,
    search,
    training,
    vmd_limit,
    vmd_long,
    vmd_tasks,
    vmd_threads,
    vmd_unseen,
    vmd_windows,
)
from benchmarks.timing import import_reference
from benchmarks.workload import build_workload

OTHER_REFERENCES = (decomposition_kernels.REFERENCE, entropies.REFERENCE, gwo.REFERENCE)


def measure_all(
    recordings: Sequence[FloatArray],
    other_rigs: Mapping[str, Sequence[FloatArray]],
    *,
    windows: int,
    long_samples: int,
    decomposition_samples: int,
    rounds: int,
    agents: int,
    iterations: int,
    gwo_iterations: int,
    training_windows: int,
) -> tuple[list[BenchmarkRow], list[BenchmarkRow]]:
    """Return the benchmark rows for `recordings`, and those for `other_rigs`.

    `windows` and `training_windows` are window counts; `agents` and `iterations` size the IBKA search;
    `decomposition_samples` is the window length for SVMD, MVMD and FMD. All benchmarks use one core, except the
    two-core benchmark, which is skipped when Numba is limited to one thread.
    """
    for module in (*vmd_tasks.REFERENCES.values(), *OTHER_REFERENCES):
        import_reference(module)
    workload = build_workload(recordings, windows=windows, long_samples=long_samples)
    thread_count = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        rows = vmd_windows.measure_windows(workload, rounds=rounds)
        fastest = min(vmd_tasks.REFERENCES, key=lambda name: _average_seconds(rows, name))
        if thread_count > 1:
            rows += vmd_threads.measure_threading(workload, rounds=3 * rounds)
        rows += vmd_limit.measure_transform_limit(workload.noisy, rounds=rounds)
        rows += vmd_long.measure_long_signal(workload.long, modes=6, rounds=1, references=[fastest])
        rows += search.measure_search(workload.noisy[1], fastest, agents=agents, iterations=iterations)
        # EntropyHub's approximate entropy takes over 0.5 s per window.
        rows += entropies.measure_entropies(workload.noisy[: max(1, windows // 3)], rounds=rounds)
        rows += training.measure_training(windows=training_windows, rounds=rounds)
        rows += gwo.measure_gwo(iterations=gwo_iterations)
        rows += decomposition_kernels.measure_full_mvmd(recordings, decomposition_samples)
        rows += decomposition_kernels.measure_decompositions(recordings, "", windows, decomposition_samples)
        unseen_rows = vmd_unseen.measure_unseen_inputs(other_rigs, fastest, windows=windows, long_samples=long_samples)
        for name, rig in other_rigs.items():
            unseen_rows += decomposition_kernels.measure_decompositions(rig, name, windows // 2, decomposition_samples)
        return rows, unseen_rows
    finally:
        numba.set_num_threads(thread_count)


def _average_seconds(rows: Sequence[BenchmarkRow], method: str) -> float:
    return geometric_mean(row.value for row in rows if (row.method, row.metric) == (method, "seconds"))


def describe_machine() -> str:
    """Return one line with the operating system, the processor and the package versions."""
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("numba", "numpy", *vmd_tasks.REFERENCES, *OTHER_REFERENCES)
    )
    processor = f"{platform.machine()} ({get_host_cpu_name()}), {os.cpu_count()} cores"
    return f"{platform.system()} on {processor}; Python {platform.python_version()}, {packages}"
