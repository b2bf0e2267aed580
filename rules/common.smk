# Connects the plan, which names each job by its fingerprint, to the rules, which declare its inputs and outputs.

import json
import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from bearingflow.engine.failures import DISK_FULL_MESSAGE, is_disk_full
from bearingflow.engine.jobs import STATE_DIRECTORY, Job, Plan, PublishedOutput
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.provenance import collect_provenance
from bearingflow.engine.pruning import find_unused_outputs, prune_outputs
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.errors import InputError
from bearingflow.plan.report_jobs import TABLE_FILES, get_figure_files
from bearingflow.plan.targets import Targets
from bearingflow.plan.train import BUNDLE_FILES
from bearingflow.config.loading import merge_config, resolve_config, restore_raw_paths

ENVIRONMENT = str(HOME / "envs" / "environment.yaml")
RESULTS = ResultsDirectory(Path("results"))
START_TIME = time.time()


@contextmanager
def handle_planning_errors():
    """Exit with one line on a planning error, not a traceback. Do not use in a `run:` block, where an exit hangs."""
    try:
        yield
        file_cache.save()
    except (InputError, OSError) as error:
        sys.exit(DISK_FULL_MESSAGE if is_disk_full(error) else f"Error: {error}")


file_cache = FileCache(STATE_DIRECTORY / "files.json")
with handle_planning_errors():
    merged_config = merge_config(restore_raw_paths(config, get_raw_config_arguments()))
    # The Snakemake process of a cluster job is given only its output file, and planning every target takes seconds.
    submitted_targets = [] if is_main_process() else os.environ.get("BEARINGFLOW_TARGETS", "").split()
    targets = Targets(Plan(resolve_config(merged_config), file_cache), submitted_targets)
targets.plan.merged_config = merged_config
targets.plan.environment_file = Path(ENVIRONMENT) if is_conda_enabled() else None
if is_forced():  # the environment passes it on to the Snakemake processes of cluster jobs, which plan again
    os.environ.setdefault("BEARINGFLOW_FORCE_ID", str(START_TIME))
targets.plan.force_id = os.environ.get("BEARINGFLOW_FORCE_ID", "")
if is_main_process():  # a cluster job's provenance has this command, not its own
    os.environ.update(
        BEARINGFLOW_COMMAND=json.dumps([Path(sys.argv[0]).name.replace("__main__.py", "snakemake"), *sys.argv[1:]])
    )
FIGURE_FILES = get_figure_files(targets.plan.config.figure_formats)


wildcard_constraints:
    job=r"[a-z0-9_-]+-[0-9a-f]{12}",


# Inputs and params. The wildcard `job` is the job's name in the plan.


def get_job(wildcards):
    with handle_planning_errors():
        return targets.get_job(wildcards.job)


def get_stage_path(job):
    """Return the output path that the rule of `job` declares."""
    return str(getattr(rules, job.rule).output[0]).format(job=job.name)


def get_stage_inputs(dependency):
    """Return the output of the job or jobs in `dependency`, marked ancient, as a fingerprinted path cannot go stale.

    It is not marked if Snakemake may rebuild an existing file: downstream of an ancient input it would skip even the
    jobs whose outputs are missing, and report success.
    """
    if not isinstance(dependency, Job):
        return [get_stage_inputs(job) for job in dependency]
    return get_stage_path(dependency) if can_rebuild_outputs() else ancient(get_stage_path(dependency))


def upstream(name):
    """Return an input function for the planned input `name`, which is empty if the method skips that stage."""
    return lambda wildcards: get_stage_inputs(get_job(wildcards).inputs.get(name, []))


def get_all_inputs(wildcards):
    return {name: get_stage_inputs(dependency) for name, dependency in get_job(wildcards).inputs.items()}


def get_external_inputs(wildcards):
    """Return the job's external files, such as recordings. They are ancient, as the fingerprint covers their content.

    Snakemake rejects a file with a future timestamp or braces in its name. Those are omitted, but the job reads them.
    """
    files = dict.fromkeys(get_job(wildcards).files)
    return [ancient(str(file)) for file in files if "{" not in str(file) and file.stat().st_mtime < time.time()]


def get_external_paths(wildcards):
    return [str(file) for file in get_job(wildcards).files]


def planned(name):
    """Return a params function for the job's planned param `name`."""
    return lambda wildcards: get_job(wildcards).params[name]


def get_all_params(wildcards):
    return dict(get_job(wildcards).params)


def get_assumptions(wildcards):
    return get_job(wildcards).assumptions


def get_provenance(wildcards, output):
    """With the parameter `output`, Snakemake does not record this param, so another command is no rerun trigger."""
    command = json.loads(os.environ.get("BEARINGFLOW_COMMAND", "[]"))
    return collect_provenance(targets.plan, get_job(wildcards), command, get_config_files())


def touch_force_stamp(wildcards):
    """Return a file whose mtime is the start of the last forced run. A batch reuses no older result."""
    stamp = STATE_DIRECTORY / "forced"
    if is_forced():
        with handle_planning_errors():
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.touch()
            os.utime(stamp, (START_TIME, START_TIME))
    return str(stamp)


def get_gpu_count(wildcards):
    from bearingflow.models.devices import needs_gpu

    return int(needs_gpu(targets.plan.config.device))


# Publishing. `patterns` are the published paths under results/.


def get_published_outputs(patterns, wildcards):
    with handle_planning_errors():
        return [targets.get_published_output(pattern.format(**wildcards)) for pattern in patterns]


def make_source_getter(patterns):
    """Return an input function for the stage files that publishing `patterns` requires."""

    def get_source_files(wildcards):
        source_jobs = [
            job for output in get_published_outputs(patterns, wildcards) for job in (output.job, *output.prerequisites)
        ]
        return get_stage_inputs(list(dict.fromkeys(source_jobs)))

    return get_source_files


def make_copy_getter(patterns):
    """Return a params function for the (source, path, job, linked paths) of each of `patterns`."""
    return lambda wildcards: [
        (
            str(Path(get_stage_path(output.job), output.member)),
            output.path,
            output.job.identity,
            list(output.linked_paths),
        )
        for output in get_published_outputs(patterns, wildcards)
    ]


def make_stamp_getter(patterns):
    """Return an input function that forces republishing with a newer stamp file, if a copy is outdated or modified."""

    def touch_stamp_if_outdated(wildcards):
        existing = [
            output
            for output in get_published_outputs(patterns, wildcards)
            if (RESULTS.directory / output.path).exists()
        ]
        if all(RESULTS.is_current(output.path, output.job.identity) for output in existing):
            return []
        stamp = STATE_DIRECTORY / "outdated" / existing[0].path
        stamp_time = max(time.time(), *((RESULTS.directory / output.path).stat().st_mtime + 2 for output in existing))
        with handle_planning_errors():
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.write_text(str(time.time_ns()))
        os.utime(stamp, (stamp_time, stamp_time))
        return [str(stamp)]

    return touch_stamp_if_outdated


# Targets.


def make_target_getter(name):
    """Return an input function for the files of the target `name`."""

    def get_target_files(wildcards):
        with handle_planning_errors():
            outputs = targets.plan_outputs(name)
        return [
            f"results/{output.path}" if isinstance(output, PublishedOutput) else get_stage_path(output)
            for output in outputs
        ]

    return get_target_files


def find_unused_stage_files(wildcards):
    with handle_planning_errors():
        used = {Path(get_stage_path(job)) for job in targets.plan_all_jobs()}
        stage_rules = [
            getattr(rules, script.stem) for script in HOME.glob("scripts/*.py") if hasattr(rules, script.stem)
        ]
        directories = {Path(rule.output[0]).parent for rule in stage_rules if "{job}" in rule.output[0]}
        directories.remove(Path(rules.download.output[0]).parent)
        return find_unused_outputs(directories, used, targets.plan.planning_errors)


def start_run():
    lift_submission_limit()
    os.environ.update(BEARINGFLOW_TARGETS=" ".join(targets.list_planned_names()))


def finish_run():
    from bearingflow.report.pages import write_index

    write_index(RESULTS)
    for message in targets.build_closing_messages(RESULTS):
        logger.warning(message)
