"""The target `speed`: one job that benchmarks the kernels, one that times every stage, and their tables."""

from functools import cache, partial

from bearingflow.config.methods import resolve_method
from bearingflow.engine.code import LIBRARY
from bearingflow.engine.jobs import Job, Plan, PublishedOutput, Target
from bearingflow.plan.datasets import check_dataset, list_recordings
from bearingflow.plan.importing import plan_imports
from bearingflow.plan.report_jobs import plan_page, plan_table

KERNEL_SIZES = {
    "windows": 24,
    "long_samples": 10**6,
    "decomposition_samples": 2048,
    "rounds": 3,
    "agents": 30,
    "iterations": 20,
    "gwo_iterations": 2500,
    "training_windows": 550,
}
KERNEL_SIZES_SMOKE = {
    "windows": 2,
    "long_samples": 5000,
    "decomposition_samples": 256,
    "rounds": 1,
    "agents": 4,
    "iterations": 1,
    "gwo_iterations": 50,
    "training_windows": 20,
}
STAGE_SIZES = {
    "recordings": 12,
    "seconds": 5,
    "per_class": 120,
    "short_recordings": 200,
    "long_seconds": 360,
    "dated_recordings": 1000,
    "most_commands": None,
    "rounds": 3,
}
STAGE_SIZES_SMOKE = STAGE_SIZES | {
    "recordings": 2,
    "seconds": 1,
    "per_class": 15,
    "short_recordings": 2,
    "dated_recordings": 10,
    "most_commands": 3,
    "rounds": 1,
}
DEFAULT_RPM = 1797  # the simulated rig's speed, also used for a sheet without `rpm`


def build_targets(plan: Plan) -> dict[str, Target]:
    """Return the target `speed` by name."""
    return {"speed": Target("Benchmarks of every stage beside its peers, on this machine.", partial(_plan_speed, plan))}


def _plan_speed(plan: Plan) -> list[PublishedOutput]:
    budget = plan.config.budget
    dataset, rigs = (
        _select_local_datasets(plan, plan.config.speed.usual_data)[0],
        _select_local_datasets(plan, plan.config.speed.other_data),
    )
    datasets = {"recordings": dataset} | {rig: rig for rig in rigs}
    timings = plan.add_job(
        "measure_speed",
        dataset,
        KERNEL_SIZES_SMOKE if budget == "smoke" else KERNEL_SIZES,
        inputs={key: plan_imports(plan, list_recordings(plan, name)) for key, name in datasets.items()},
        modules=list_library_modules(),
    )
    inputs, stages_dataset = {"stages": _plan_stage_timings(plan, rigs)}, " and ".join(rigs)
    options = {"dataset": dataset, "stages_dataset": stages_dataset, "budget": budget}
    outputs = plan_table(plan, "speed", "speed", inputs | {"timings": timings}, **options)
    outputs += plan_table(plan, "speed_stages", "speed_stages", inputs, dataset=stages_dataset, budget=budget)
    return plan_page(
        plan, "speed", "Speed", ["The library beside its peers, measured on this machine in one run."], outputs
    )


def _plan_stage_timings(plan: Plan, rigs: list[str]) -> Job:
    """Plan the job that times every stage on the data sets `rigs`."""
    recordings = [entry for rig in rigs for entry in list_recordings(plan, rig)]
    budget, method = plan.config.budget, plan.config.speed.method
    settings = {
        **(STAGE_SIZES_SMOKE if budget == "smoke" else STAGE_SIZES),
        "described": [[entry.source.label, entry.source.rpm or DEFAULT_RPM] for entry in recordings],
        "name": method,
        "method": resolve_method(plan.config, method),
        "budget": budget,
    }
    inputs = {"recordings": plan_imports(plan, recordings)}
    return plan.add_job("measure_stages", "_".join(rigs), settings, inputs=inputs, modules=list_library_modules())


def _select_local_datasets(plan: Plan, path_keys: dict[str, str]) -> list[str]:
    """Return the data sets whose config key in `path_keys` is set, or else the substitute data set."""
    speed = plan.config.speed
    for name in (*path_keys, speed.stand_in):
        check_dataset(plan, name, "config.speed")
    return [name for name, path_key in path_keys.items() if plan.config.get_value(path_key)] or [speed.stand_in]


@cache
def list_library_modules() -> list[str]:
    """Return every module's name. The benchmarks run the whole workflow, so any module can change their timings."""
    files = (file.relative_to(LIBRARY.parent) for file in LIBRARY.rglob("*.py"))
    return [".".join(file.with_suffix("").parts) for file in files if file.parts[1] != "workflow"]
