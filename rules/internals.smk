# Every use of Snakemake's undocumented internals. Each checks that the internal exists, and otherwise falls back on
# Snakemake's default behaviour. None affects the rules of a host workflow.

import inspect
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import snakemake.dag
import snakemake.script

HOME = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent
# This copy of the library, not an installed one, is what gets fingerprinted.
sys.path.insert(0, str(HOME / "scripts"))

from bearingflow.engine.failures import install_failure_messages, report_exit_code
from bearingflow.engine.launcher_pool import LauncherPool, build_python_path, can_fork

ISOLATION_KEYS = ("conda_env", "container_img", "env_modules", "shadow_dir", "bench_record")


def start_jobs_from_launchers():
    """Patch Snakemake to fork jobs from launchers, as a new interpreter's imports take longer than most jobs."""
    default_execute = getattr(getattr(snakemake.script, "PythonScript", None), "execute_script", None)
    if not default_execute or len(inspect.signature(default_execute).parameters) != 3:
        os.environ.update(PYTHONPATH=build_python_path())
        return
    launcher_pool = LauncherPool(sys.executable)

    def execute_script(script, file, edit=False):
        if Path(str(getattr(script, "basedir", ""))) != HOME / "rules":
            return default_execute(script, file, edit)
        with report_exit_code():
            return run_script(script, file, edit)

    def run_script(script, file, edit):
        code_roots = script.params.get("assumptions", {}).get("code_roots", [])
        # CUDA is not fork-safe, so a GPU job also starts a new interpreter.
        is_isolated = any(getattr(script, name, True) for name in ISOLATION_KEYS) or script.resources.get("gpu")
        if not is_isolated and can_fork(targets.plan.code.find_user_imports(map(Path, code_roots)), script.threads):
            return launcher_pool.run_script(file, code_roots, script.resources.get("tmpdir"))
        # The job must import the copy of the library that was fingerprinted, and so must any program that it starts.
        paths = build_python_path()
        preamble = (
            f"import os, sys; os.environ.update(PYTHONPATH={paths!r}); sys.path[:0] = {paths.split(os.pathsep)!r}; "
        )
        # Ctrl-C during the script's imports must not print a traceback.
        preamble += "sys.excepthook = lambda kind, *rest: kind is KeyboardInterrupt or sys.__excepthook__(kind, *rest)"
        Path(file).write_bytes(f"{preamble}\n".encode() + Path(file).read_bytes())
        return default_execute(script, file, edit)

    snakemake.script.PythonScript.execute_script = execute_script


def protect_modified_outputs():
    """`--delete-all-output` would delete a public file that the user has edited. Move it to results/kept/ first."""
    default_clean = getattr(snakemake.dag.DAG, "clean", None)

    async def clean(dag, only_temp=False, dryrun=False):
        for job in () if only_temp or dryrun else dag.jobs:
            for _, path, *_ in job.params.get("copies", []) if Path(str(job.rule.basedir)) == HOME / "rules" else ():
                RESULTS.keep_if_modified(path)
        await default_clean(dag, only_temp=only_temp, dryrun=dryrun)

    if default_clean:
        snakemake.dag.DAG.clean = clean


def quote_python():
    """Shell-quote `sys.executable`, which Snakemake inserts unquoted into commands and which may contain spaces."""
    if os.path.exists(sys.executable):
        sys.executable = shlex.quote(sys.executable)


def lift_submission_limit():
    """Disable the job rate limiter for local runs, which it slows by starting a repeating timer per finished job."""
    with suppress(AttributeError):
        if not workflow.non_local_exec:
            workflow.scheduler.job_rate_limiter = None


def is_forced():
    with suppress(AttributeError):
        return bool(workflow.dag_settings.forceall or workflow.dag_settings.forcerun)
    return False


def can_rebuild_outputs():
    """Return whether this run can rebuild an existing file: it is forced, or has rerun triggers other than mtime."""
    with suppress(AttributeError):
        settings = workflow.dag_settings
        return bool(
            settings.forcerun
            or settings.force_incomplete
            or {trigger.name for trigger in settings.rerun_triggers} != {"MTIME"}
        )
    return True


def is_main_process():
    """Return False in the Snakemake process of a cluster job."""
    return getattr(workflow, "is_main_process", True)


def is_building_outputs():
    """Return False in a dry run, and in a cluster job, whose Snakemake process plans only that job."""
    with suppress(AttributeError):
        return is_main_process() and not workflow.dryrun and workflow.execution_settings is not None
    return True


def is_conda_enabled():
    with suppress(AttributeError):
        return "CONDA" in {method.name for method in workflow.deployment_settings.deployment_method}
    return False


def get_raw_config_arguments():
    """Return the unparsed `--config` values. Snakemake parses each as YAML, which truncates `x #1.csv` at the `#`."""
    with suppress(AttributeError, TypeError, ValueError):
        if list(workflow.config_settings.config) and workflow.modifier.is_main_snakefile():
            return dict(entry.split("=", 1) for entry in workflow.config_settings.config_args)
    return {}


def get_config_files():
    with suppress(AttributeError):
        return [Path(file) for file in workflow.configfiles]
    return []


def describe_rule(name, description):
    """Set the `description` that `--list` shows for rule `name`. A generated rule cannot have a literal docstring."""
    with suppress(AttributeError):
        getattr(rules, name).rule.docstring = description


install_failure_messages()
protect_modified_outputs()
start_jobs_from_launchers()
quote_python()
