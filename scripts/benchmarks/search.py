"""Benchmark of an IBKA search against the same search, cache and fitness over a reference VMD implementation."""

from typing import Any

from bearingflow.arrays import FloatArray
from bearingflow.report.timings import OUR_METHOD, BenchmarkRow
from bearingflow.vmd.decomposer import load_decomposer
from bearingflow.vmd.fitnesses.envelope_entropy import fitness
from bearingflow.vmd.search import CachedObjective, build_objective, minimise_objective
from benchmarks.timing import compare_timings
from benchmarks.vmd_tasks import load_reference_vmd

SEARCH_SPACE = {"modes": (3, 9), "alpha": (100, 3000)}  # the IBKA paper's ranges


def measure_search(
    window: FloatArray, reference: str, *, agents: int, iterations: int, title: str = "one noisy window"
) -> list[BenchmarkRow]:
    """Return the timings and optima of a search on `window` (sample_count,), with our VMD and with `reference`."""
    vmd = load_reference_vmd(reference)
    results: dict[str, dict[str, Any]] = {}

    def run_search(implementation: str, objective: CachedObjective) -> None:
        options, statistics = minimise_objective(objective, "ibka", agents=agents, iterations=iterations, seed=0)
        results[implementation] = {**options, **statistics}

    def run_library() -> None:
        decomposer = load_decomposer({"name": "vmd", "stopping": "absolute"}, SEARCH_SPACE)
        run_search(OUR_METHOD, build_objective(window[None], decomposer, "envelope_entropy"))

    def run_reference() -> None:
        run_search(
            reference,
            CachedObjective(
                lambda pairs: [float(fitness(vmd(window, int(modes), alpha)[0])) for modes, alpha in pairs],
                SEARCH_SPACE,
            ),
        )

    case = f"{title}, {agents} agents x {iterations} iterations"
    rows = compare_timings(
        benchmark="ibka_search", case=case, library_call=run_library, references={reference: run_reference}, rounds=1
    )
    return rows + [
        BenchmarkRow("ibka_search", case, implementation, metric, result[metric])
        for implementation, result in results.items()
        for metric in ("decompositions", "modes", "alpha", "fitness")
    ]
