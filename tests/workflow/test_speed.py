from importlib.util import find_spec

import pytest

KERNEL_BENCHMARKS = {"svmd", "mvmd", "mvmd_iterations", "fmd"}


def test_benchmarks_match_reference_implementations(workflow, monkeypatch):
    for module in ("fast_vmdpy", "EntropyHub", "mealpy", "pysdkit"):
        if not find_spec(module):
            pytest.skip(f"needs {module}")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    workflow.run_snakemake("speed", "--set-threads", "measure_stages=1", cores=2)
    rows = workflow.read_table("speed")
    assert {row["dataset"] for row in rows} == {"simulated_rig"}
    compared = {row["benchmark"] for row in rows if row["metric"] == "speedup"}
    assert compared >= {"vmd_batch", "vmd_single", "vmd_two_cores", "vmd_long", "ibka_search", "entropy", "gwo"}
    assert compared >= {"vmd_unseen_batch", "vmd_unseen_single", "vmd_short"}
    assert compared >= KERNEL_BENCHMARKS
    assert any(row["metric"] == "percent_of_limit" for row in rows)
    differences = [(row["benchmark"], float(row["value"])) for row in rows if row["metric"] == "difference"]
    assert (
        0 < max(value for benchmark, value in differences if benchmark not in {"vmd_short", *KERNEL_BENCHMARKS}) < 1e-3
    )
    # These are relative to the modes' peak, which is lower than the signal's.
    assert 0 < max(value for benchmark, value in differences if benchmark in KERNEL_BENCHMARKS) < 2e-2
    assert {float(row["value"]) for row in rows if row["metric"] == "percent_agreeing"} == {100}
    # The largest of 200 short windows, some of which stop at another iteration than the reference.
    assert 0 < max(value for benchmark, value in differences if benchmark == "vmd_short") < 2e-2
    iteration_counts = {(row["case"], row["method"]): float(row["value"]) for row in rows if row["metric"] == "sweeps"}
    assert len(iteration_counts) == 6 * (3 if find_spec("vmdrs_py") else 2) + 15 * 2
    for (case, _), count in iteration_counts.items():
        if not any(odd_length in case for odd_length in ("(odd)", "(prime)", "5,003")):  # references drop a sample
            assert count == pytest.approx(iteration_counts[case, "bearingflow"], rel=0.03)

    scaled_benchmarks = {
        (row["benchmark"], row["interface"]) for row in rows if (row["metric"], row["scale"]) == ("growth", "10")
    }
    assert scaled_benchmarks >= {
        (stage, "python") for stage in ("reading", "search", "network", "head", "train", "diagnose")
    }
    assert scaled_benchmarks >= {(stage, "python") for stage in ("verdict", "levels", "status")}
    assert scaled_benchmarks >= {("sheet", "command"), ("check", "command"), ("diagnose", "snakemake")}
