"""Plan one target from keyword arguments, and build it in the calling process."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bearingflow.config.loading import merge_config, resolve_config
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.in_process import get_output_path, run_jobs
from bearingflow.engine.jobs import Job, Plan, PublishedOutput
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.engine.run_records import write_run_record
from bearingflow.plan.index import write_indexes
from bearingflow.plan.targets import Targets
from bearingflow.report.pages import write_index


def build_target(
    target: str,
    plan_outputs: Callable[[Plan], Sequence[PublishedOutput]],
    config: Mapping[str, Any],
    results_directory: Path,
    rule: str,
) -> tuple[Job, Path]:
    """Build and publish under `results_directory` the `target` that `plan_outputs` plans from the user's `config` keys.

    Returns the published job of `rule`, and the path of its output.
    """
    config = {key: str(value) if isinstance(value, Path) else value for key, value in config.items()}
    merged_config = merge_config(config)
    plan = Plan(resolve_config(merged_config), FileCache(results_directory / "logs" / "files.json"), results_directory)
    plan.merged_config = merged_config
    Targets(plan)  # validates the methods and the experiments, as the workflow does
    outputs, results = plan_outputs(plan), ResultsDirectory(results_directory)
    get_path = partial(get_output_path, results_directory=results_directory)
    run_jobs(plan, outputs, results)
    write_indexes(plan, results_directory, lambda job: str(get_path(job)))
    write_index(results)
    write_run_record(plan, target, outputs)
    job = next(output.job for output in outputs if output.job.rule == rule)
    return job, get_path(job)
