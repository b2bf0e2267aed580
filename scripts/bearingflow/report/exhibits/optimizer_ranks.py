"""The fair comparison of optimizers: median errors at equal evaluations, with rank tests."""

import numpy as np
from scipy.stats import rankdata

from bearingflow.optimizers.benchmark import ERROR_TOLERANCE, Benchmark, format_optimizer_name
from bearingflow.optimizers.rank_tests import SIGNIFICANCE_LEVEL, run_rank_tests
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.tables import Table, find_best_cells, list_row_cells


def build(inputs: BuilderInputs, *, title: str, budget: str) -> Table:
    """Tabulate the median errors, rank tests and mean ranks of the fair runs in `inputs["trials"]`."""
    benchmark = Benchmark.from_files(inputs["trials"])
    functions, methods = benchmark.functions, benchmark.methods
    tests = {variant: run_rank_tests(benchmark, variant) for variant in benchmark.variants}
    medians = np.median(
        [[benchmark.compute_fair_errors(name, method) for method in methods] for name in functions], axis=2
    )
    rows, body = [], []

    def add_row(function: str | None, method: str, baseline: str | None, metric: str, value: float) -> None:
        id_columns = {"budget": budget, "function": function, "method": method, "rival": baseline}
        rows.append(id_columns | {"metric": metric, "value": float(value), "runs": benchmark.runs})

    for function, errors in zip(functions, medians, strict=True):
        body.append([function, "median error", *(f"{error:.3g}" for error in errors)])
        for method, error in zip(methods, errors, strict=True):
            add_row(function, method, None, "median_error", error)
        for variant, variant_tests in tests.items():
            cells = dict.fromkeys(methods, "")
            for baseline in benchmark.baselines:
                test = variant_tests[function, baseline]
                cells[baseline] = f"{test.outcome} (p = {test.p_value:.2g})"
                add_row(function, variant, baseline, "p_value_holm", test.p_value)
                add_row(function, variant, baseline, "win_probability", test.win_probability)
            body.append([function, f"{format_optimizer_name(variant)} is", *cells.values()])

    ranks = rankdata(medians, axis=1).mean(axis=0)
    body.append(["All", "mean rank", *(f"{rank:.2f}" for rank in ranks)])
    for method, rank in zip(methods, ranks, strict=True):
        add_row(None, method, None, "mean_rank", rank)
        add_row(None, method, None, "evaluations", benchmark.get_mean_evaluations(method, "fair"))

    notes = [
        f"Each optimizer gets {benchmark.get_mean_evaluations(methods[0], 'fair'):,.0f} evaluations in each of "
        f"{benchmark.runs} runs. The error is the best value found minus the known minimum; below "
        f"{ERROR_TOLERANCE:g} it "
        "counts as 0. The mean rank is that of the median error, and 1 is best.",
        "Ahead and behind come from two-sided rank-sum tests, Holm-adjusted over all of an optimizer's "
        f"{len(functions) * len(benchmark.baselines)} comparisons, at the {SIGNIFICANCE_LEVEL:.0%} "
        "level. Level means that no "
        "difference was shown, not that there is none.",
    ]
    for variant, variant_tests in tests.items():
        outcomes = [test.outcome for test in variant_tests.values()]
        counts = (f"{kind} in {outcomes.count(kind)}" for kind in ("ahead", "level", "behind"))
        notes.append(f"{format_optimizer_name(variant)} is {', '.join(counts)}.")
    return Table(
        f"{title}, made fair",
        notes,
        rows,
        ["Function", "", *map(format_optimizer_name, methods)],
        body,
        row_header_count=2,
        best_cells=find_best_cells(body, min, list_row_cells(body, 2)),
    )
