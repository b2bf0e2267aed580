"""Times a call at its default input size and at ten times that size."""

import logging
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from bearingflow.report.timings import OUR_METHOD, BenchmarkRow
from benchmarks.memory import track_peak_memory
from benchmarks.timing import summarise_timings, time_interleaved

SCALES = (1, 10)
SHORT_SECONDS = 0.3  # a slower call is timed for one round only
LONG_SECONDS = 5  # a slower call is not repeated, because its warm-up cost is negligible


class Case(NamedTuple):
    """A timed `library_call` and its reference implementations by name; `description` labels its rows."""

    description: str
    library_call: Callable[[], object]
    references: Mapping[str, Callable[[], object]] = {}
    same_library: bool = False
    """Whether `library_call` only adds validation to the first of `references`, and so cannot be much faster."""


def measure_at_scales(benchmark: str, build_case: Callable[[int], Case], *, rounds: int) -> list[BenchmarkRow]:
    """Return the timings of `build_case(scale)` for each of `SCALES`, over up to `rounds` rounds.

    Each call runs once beforehand at scale 1, to import modules and load compiled code.
    """
    rows = []
    for scale in SCALES:
        case = build_case(scale)
        if scale == 1:
            for call in (case.library_call, *case.references.values()):
                call()
        rows += [row._replace(scale=scale) for row in _measure_case(benchmark, case, rounds)]
    return append_growth(rows)


def append_growth(rows: Sequence[BenchmarkRow]) -> list[BenchmarkRow]:
    """Return `rows` and a `growth` row: the CPU time at the last scale divided by that at the first."""
    first, *_, last = (row for row in rows if (row.method, row.metric) == (OUR_METHOD, "seconds"))
    growth = last._replace(metric="growth", value=last.value / first.value, std=None)
    logging.getLogger(__name__).info("%s, %s: %.3g s, growth %.1f", last.benchmark, last.case, last.value, growth.value)
    return [*rows, growth]


def _measure_case(benchmark: str, case: Case, rounds: int) -> list[BenchmarkRow]:
    def make_row(metric: str, value: float, method: str = OUR_METHOD, runs: int = 1) -> BenchmarkRow:
        return BenchmarkRow(benchmark, case.description, method, metric, value, runs=runs)

    def time_call() -> tuple[float, float]:
        start, wall_start = time.process_time(), time.perf_counter()
        case.library_call()
        return time.process_time() - start, time.perf_counter() - wall_start

    get_peak_bytes = track_peak_memory()
    seconds, wall_seconds = time_call()
    memory = [make_row("peak_megabytes", get_peak_bytes() / 1e6)] if get_peak_bytes else []
    if seconds < SHORT_SECONDS:
        samples = time_interleaved({OUR_METHOD: case.library_call, **case.references}, rounds)
        (wall_seconds,) = time_interleaved({OUR_METHOD: case.library_call}, 1, time.perf_counter)[OUR_METHOD]
    else:
        if seconds < LONG_SECONDS and rounds > 1:
            seconds, wall_seconds = time_call()
        samples = {OUR_METHOD: [seconds], **time_interleaved(case.references, 1)}
    library_row = make_row("seconds", statistics.median(samples[OUR_METHOD]), runs=len(samples[OUR_METHOD]))
    timed = summarise_timings(benchmark, case.description, samples) if case.references else [library_row]
    flag_rows = [make_row("same_library", 1, next(iter(case.references)))] if case.same_library else []
    return [*timed, make_row("wall_seconds", wall_seconds), *memory, *flag_rows]
