"""The benchmarks: bearingflow's time beside the fastest reference implementation's, with equivalence checks."""

import json
from collections.abc import Sequence
from itertools import groupby

from bearingflow.report.exhibits import BuilderInputs, speed_stages
from bearingflow.report.formatting import format_duration
from bearingflow.report.tables import Table
from bearingflow.report.timings import OUR_METHOD, BenchmarkRow

BENCHMARK_TITLES = {
    "vmd_batch": "VMD, a batch",
    "vmd_single": "VMD, one window per call",
    "vmd_two_cores": "VMD on two cores",
    "vmd_limit": "VMD against its FFTs alone",
    "vmd_long": "VMD, one long signal",
    "vmd_unseen_batch": "VMD, a batch of other inputs",
    "vmd_unseen_single": "VMD, other inputs, one per call",
    "vmd_short": "VMD, many short windows",
    "svmd": "Successive VMD",
    "mvmd": "Multivariate VMD",
    "mvmd_iterations": "Multivariate VMD, without PySDKit's convergence test",
    "fmd": "Feature mode decomposition",
    "ibka_search": "IBKA search",
    "entropy": "Entropy",
    "ctfat_training": "CTFAT, a training epoch",
    "ctfat_inference": "CTFAT, inference",
    "gwo": "Grey wolf optimizer",
}
HEADER = ("Benchmark", "Case", "Ours", "Reference", "Reference time", "Speed-up", "Checks")
METHOD_NOTE = (
    "Times are CPU time on one core, as medians of interleaved rounds; the two-core benchmark uses wall time and needs "
    "an idle machine. Start-up and compilation are excluded. The speed-up is relative to the fastest reference "
    "implementation of each case. Every VMD uses the reference code's stopping rule. Checks give our value, then the "
    "reference's; a difference is the largest between the two results, for VMD as a fraction of the signal's peak. "
    "For SVMD, MVMD and FMD it is a fraction of the reference modes' peak, and a window agrees if it is within 2%. "
    "CTFAT is compared with a large matrix product of the same operation count."
)


def build(inputs: BuilderInputs, *, dataset: str, stages_dataset: str, budget: str) -> Table:
    """Tabulate `inputs["timings"]`. The CSV rows also include `inputs["stages"]`, measured on `stages_dataset`."""
    timings = json.loads(inputs["timings"].read_text())
    rows = [BenchmarkRow(**row) for row in timings["rows"] + timings["unseen"]]
    body = [_format_case(list(case)) for _, case in groupby(rows, lambda row: (row.benchmark, row.case))]
    signals = f"Signals: {dataset}; from the other inputs on, {stages_dataset}."
    notes = [METHOD_NOTE, f"{signals} Budget: {budget}. Machine: {timings['machine']}."]
    if not any(row.benchmark == "vmd_two_cores" for row in rows):
        notes.append("This run had one core. For the two-core benchmark, run `speed` again with -c2 --forceall.")
    csv_rows = [{"budget": budget, "dataset": dataset, **row} for row in timings["rows"]]
    csv_rows += [{"budget": budget, "dataset": stages_dataset, **row} for row in timings["unseen"]]
    stages = speed_stages.build(inputs, dataset=stages_dataset, budget=budget).rows
    return Table(
        "Speed against reference implementations", notes, [*csv_rows, *stages], HEADER, body, row_header_count=2
    )


def _format_case(rows: Sequence[BenchmarkRow]) -> list[str]:
    values = {(row.method, row.metric): row.value for row in rows}
    seconds = {row.method: row.value for row in rows if row.metric == "seconds"}
    reference = min(seconds.keys() - {OUR_METHOD}, key=seconds.__getitem__, default="")
    checks = [
        f"{metric.replace('_', ' ')} "
        + " and ".join(
            _format_number(values[method, metric]) for method in (OUR_METHOD, reference) if (method, metric) in values
        )
        for metric in dict.fromkeys(row.metric for row in rows)
        if metric not in ("seconds", "speedup")
    ]
    speedup = values.get((OUR_METHOD, "speedup"))
    times = [format_duration(seconds[method]) if method in seconds else "" for method in (OUR_METHOD, reference)]
    ratio = "" if speedup is None else f"{speedup:.{2 if speedup < 10 else 0}f}"
    return [BENCHMARK_TITLES[rows[0].benchmark], rows[0].case, times[0], reference, times[1], ratio, "; ".join(checks)]


def _format_number(value: float) -> str:
    return f"{value:.1g}" if value < 0.1 else f"{value:.5g}"
