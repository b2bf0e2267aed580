"""An optimizer benchmark under its paper's settings, with each result beside the paper's value."""

from collections.abc import Sequence
from decimal import Decimal

from bearingflow.optimizers.benchmark import ERROR_TOLERANCE, Benchmark, format_optimizer_name
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.tables import Table, find_best_cells, list_row_cells

MAX_RATIO = 3
VARIANT_NOTES = {
    "isabo_fitted": (
        "ISABO follows the paper's text. ISABO (fitted) is the variant that was chosen, from about 25, for its fit to "
        "this table; it is no evidence of what the authors ran."
    ),
    "ibka": (
        "The IBKA paper leaves open which random numbers are drawn per coordinate. Our variant was chosen by its fit "
        "to this table, so its agreement with the paper is not independent evidence."
    ),
    "ibka_fitted": (
        "Nor does the paper state a boundary rule. IBKA clips, as all baselines do. IBKA (fitted) resamples "
        "out-of-bounds coordinates, a rule chosen for its fit to this table and not given to the baselines."
    ),
}


def build(inputs: BuilderInputs, *, title: str, budget: str, statistics: Sequence[str]) -> Table:
    """Tabulate `statistics` of the runs in `inputs["trials"]` beside the paper's values in `inputs["files"]`."""
    benchmark = Benchmark.from_files(inputs["trials"], inputs["files"])
    rows, body = [], []
    for function in benchmark.functions:
        for statistic in statistics:
            cells = [function, statistic]
            for method in benchmark.methods:
                value = benchmark.compute_statistic(function, method, statistic)
                paper_text = benchmark.get_paper_value(function, method, statistic)
                floor = 0 if statistic == "std" else benchmark.get_minimum(function)
                mark = " *" if paper_text and is_far_from_paper(value, paper_text, floor) else ""
                cells.append(f"{value:.4g}" + (f" ({float(paper_text):.4g}){mark}" if paper_text else ""))
                rows.append(
                    {"protocol": "published", "budget": budget, "function": function, "method": method}
                    | {"metric": statistic, "value": value, "runs": benchmark.runs}
                    | {"std": benchmark.compute_statistic(function, method, "std") if statistic == "mean" else None}
                    | {"paper_value": float(paper_text) if paper_text else None}
                )
            body.append(cells)
    header = ["Function", "Statistic", *map(format_optimizer_name, benchmark.methods)]
    notes, best_cells = _build_notes(benchmark, body), find_best_cells(body, min, list_row_cells(body, 2))
    return Table(f"{title}: ours (printed)", notes, rows, header, body, 2, best_cells=best_cells)


def is_far_from_paper(value: float, paper_text: str, floor: float) -> bool:
    """Return whether `value` and `paper_text`, measured from `floor`, differ by a ratio above `MAX_RATIO`."""
    # The paper's value may have been rounded by half a unit in its last digit.
    rounding = 0.5 * 10.0 ** int(Decimal(paper_text).as_tuple().exponent) if float(paper_text) else 0
    error, paper_error = value - floor, float(paper_text) - floor
    return (
        error > MAX_RATIO * (paper_error + rounding) + ERROR_TOLERANCE
        or paper_error - rounding > MAX_RATIO * error + ERROR_TOLERANCE
    )


def _build_notes(benchmark: Benchmark, body: Sequence[Sequence[str]]) -> list[str]:
    counts = ", ".join(
        f"{format_optimizer_name(name)} {benchmark.get_mean_evaluations(name, 'published'):,.0f}"
        for name in benchmark.methods
    )
    notes = [
        f"The best value found in each of {benchmark.runs} runs of {benchmark.iterations} iterations. "
        f"Equal iterations are not equal work. Evaluations per run: {counts}."
    ]
    if compared := [cell for row in body for cell in row if "(" in cell]:
        far_count = sum(cell.endswith("*") for cell in compared)
        notes.append(
            f"A star marks a value far from the paper's ({far_count} of {len(compared)}): the error above the known "
            f"minimum, or the standard deviation, differs more than {MAX_RATIO}-fold and by more "
            f"than {ERROR_TOLERANCE:g}. "
            "The papers made 30 runs of 2500 iterations."
        )
    return notes + [VARIANT_NOTES[name] for name in benchmark.methods if name in VARIANT_NOTES]
