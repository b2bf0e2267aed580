"""What a job needs to draw a noise type: its params, its code and the recordings that it reads."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from bearingflow import components
from bearingflow.engine.jobs import Job, Plan
from bearingflow.errors import InputError
from bearingflow.plan.importing import check_readable
from bearingflow.recordings.suffixes import get_reader_module
from bearingflow.windows.noise_files import list_noise_sources


def plan_noise_job(
    plan: Plan, rule: str, label: str, params: Mapping[str, Any], windows: Job, held_out: Mapping[str, Any] | None
) -> Job:
    """Plan a job of `rule` that adds the noise `params["noise_type"]` to `windows`, for the fit `held_out`."""
    spec = params["noise_type"]
    name = components.get_name(spec)
    sources = list_noise_sources(**components.get_options(spec)) if name == "recorded" else []
    check_readable(plan, sources)
    for source in sources:
        if plan.file_cache.compute_digest(Path(source.path)) in _collect_digests(windows):
            raise InputError(
                f"{source.origin}: {source.name} is also a recording of the data set, so its samples could reach both "
                "subsets. Use another file, or leave it out of the data set."
            )
    # The windows state their own folds, so only a draw of test recordings needs a separate job.
    is_drawn = name != "white" and "trained_on" in (held_out or {})
    return plan.add_job(
        rule,
        label if name == "white" else f"{label}_{Path(name).stem}",
        {**params, "held_out": held_out if is_drawn else None},
        inputs={"windows": windows},
        component_specs=[("noise_type", spec)],
        modules=[get_reader_module(source.path) for source in sources],
        files=[Path(source.path) for source in sources],
    )


@cache
def _collect_digests(job: Job) -> frozenset[str]:
    """Return the SHA-256 of each local or downloaded recording that the windows of `job` come from."""
    if job.inputs:
        return frozenset().union(*map(_collect_digests, job.iter_upstream()))
    return frozenset([*job.assumptions["file_digests"].values(), job.params.get("sha256", "")])
