"""Benchmarks of VMD, its search and the entropies on rigs, lengths and batch sizes that they were not tuned on."""

from collections.abc import Mapping, Sequence

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.report.timings import BenchmarkRow
from benchmarks import entropies, search, vmd_long, vmd_windows
from benchmarks.rigs import find_next_prime
from benchmarks.timing import compare_timings
from benchmarks.vmd_tasks import MODES, VmdTask
from benchmarks.workload import WINDOW

EVEN, ODD, PRIME = 1500, 2205, 3001
LENGTHS = {EVEN: "even", ODD: "odd", PRIME: "prime"}
SHORT_LENGTH = 256
SHORT_PER_WINDOW = 100  # short windows per window of the main benchmark


def measure_unseen_inputs(
    rigs: Mapping[str, Sequence[FloatArray]], reference: str, *, windows: int, long_samples: int
) -> list[BenchmarkRow]:
    """Time one round against `reference` on the recordings of `rigs`.

    `windows` and `long_samples` are the sizes of the main benchmarks. The other window lengths use the last rig.
    """
    concatenated = {name: np.concatenate(recordings, dtype=np.float64) for name, recordings in rigs.items()}
    last_rig, batch_size = list(concatenated)[-1], max(1, windows // 4)
    batches = {
        f"{batch_size} windows of {name}": _cut_windows(samples, batch_size, WINDOW)
        for name, samples in concatenated.items()
    }
    for length, kind in LENGTHS.items():
        batches[f"{batch_size} windows of {length} samples ({kind})"] = _cut_windows(
            concatenated[last_rig], batch_size, length
        )
    rows = vmd_windows.measure_batches(batches, "vmd_unseen", [reference], rounds=1)

    short_task = VmdTask(_cut_windows(concatenated[last_rig], SHORT_PER_WINDOW * windows, SHORT_LENGTH), MODES[0])
    case = f"{len(short_task.signals):,} windows of {SHORT_LENGTH} samples, K = {short_task.modes}"
    rows += compare_timings(
        benchmark="vmd_short",
        case=case,
        library_call=short_task.decompose_batch,
        references=short_task.bind_references([reference]),
        rounds=1,
    )
    rows += short_task.compare_results("vmd_short", case)
    rows += vmd_long.measure_long_signal(
        np.resize(concatenated[last_rig], find_next_prime(long_samples)), modes=3, rounds=1, references=[reference]
    )

    window = _cut_windows(concatenated[last_rig], 3, EVEN)[1]
    rows += search.measure_search(
        window, reference, agents=batch_size + 2, iterations=1, title=f"one window of {EVEN} samples"
    )
    entropy_windows = _cut_windows(concatenated[last_rig], min(2, batch_size), PRIME)
    return rows + entropies.measure_entropies(entropy_windows, rounds=1)


def _cut_windows(samples: FloatArray, window_count: int, length: int) -> FloatArray:
    return samples[np.linspace(0, len(samples) - length, window_count).astype(int)[:, None] + np.arange(length)]
