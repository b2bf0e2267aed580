"""Run planned jobs in the calling process, with the scripts and the output paths of the Snakemake rules."""

import copy
import os
import random
import re
import runpy
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bearingflow.config.home import HOME
from bearingflow.engine.code import SCRIPTS, is_library_file
from bearingflow.engine.jobs import STATE_DIRECTORY, Job, Plan, PublishedOutput, collect_ancestors
from bearingflow.engine.provenance import collect_provenance
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.errors import InputError

RULE_OUTPUT = re.compile(r'^rule (\w+):\n(?:(?: .*)?\n)*?    output:\n +\w+=(?:directory\()?"results/(.+?)"', re.M)
_loaded_code_digests: dict[frozenset[Path], str] = {}


class _NamedValues(SimpleNamespace):
    """A rule's params, as a script reads them from `snakemake`."""

    def items(self) -> Any:
        return vars(self).items()


class _Inputs(_NamedValues):
    def __getattr__(self, name: str) -> list[str]:
        """Return no paths for an input that the plan omits, as the rules do."""
        return []


def get_output_path(job: Job, results_directory: Path) -> Path:
    """Return the file or directory under `results_directory` that the rule of `job` declares as its output."""
    return results_directory / _read_output_patterns()[job.rule].format(job=job.name)


def find_missing_jobs(outputs: Sequence[Job | PublishedOutput], results_directory: Path) -> list[Job]:
    """Return the jobs that `outputs` need and that have no output in `results_directory`, upstream ones first."""

    def list_missing(jobs: Iterator[Job]) -> list[Job]:
        return [job for job in jobs if not get_output_path(job, results_directory).exists()]

    # As in Snakemake, a deleted stage file is rebuilt only if a missing one depends on it.
    dependencies: dict[Job, list[Job]] = {}
    pending = list_missing(output.job if isinstance(output, PublishedOutput) else output for output in outputs)
    while pending:
        if (job := pending.pop()) not in dependencies:
            dependencies[job] = list_missing(job.iter_upstream())
            pending += dependencies[job]
    return list(TopologicalSorter(dependencies).static_order())


def run_jobs(plan: Plan, outputs: Sequence[Job | PublishedOutput], results: ResultsDirectory) -> None:
    """Run, one at a time, the jobs of `plan` that `outputs` need and that have no output yet. Then publish `outputs`.

    A job's exception reaches the caller, and no public file has changed by then.
    """
    from threadpoolctl import threadpool_limits

    plan.file_cache.save()
    # BLAS rounds differently with several threads, and Snakemake gives each job one.
    with _preserve_random_state(), threadpool_limits(1, "blas"):
        _refresh_modules(plan, collect_ancestors(outputs))
        for job in find_missing_jobs(outputs, results.directory):
            _run_script(plan, job, results.directory)
    for output in outputs:
        if isinstance(output, PublishedOutput) and not results.is_current(output.path, output.job.identity):
            source = get_output_path(output.job, results.directory) / output.member
            results.publish_file(source, output.path, output.job.identity, output.linked_paths)


@cache
def _read_output_patterns() -> dict[str, str]:
    """Return each rule's output path, relative to results/. Loading the rules in Snakemake would take seconds."""
    return dict(match for file in HOME.glob("rules/*.smk") for match in RULE_OUTPUT.findall(file.read_text("utf-8")))


def _run_script(plan: Plan, job: Job, results_directory: Path) -> None:
    def get_paths(upstream: Job | Sequence[Job]) -> Any:
        if isinstance(upstream, Job):
            return str(get_output_path(upstream, results_directory))
        return [*map(get_paths, upstream)]

    params = copy.deepcopy({**job.params, "assumptions": job.assumptions})
    match job.rule:  # the params that a rule adds to the plan's
        case "exhibit":
            params |= {"files": [*map(str, job.files)], "provenance": collect_provenance(plan, job, sys.orig_argv)}
        case "train_network":
            params["checkpoint"] = str(results_directory / "checkpoints" / f"{job.name}.safetensors")
        case "examine_recording" | "apply_model":
            params["forced"] = str(results_directory.parent / STATE_DIRECTORY / "forced")
    log_file = results_directory / "logs" / f"{job.identity}.log"
    log_file.parent.mkdir(parents=True, exist_ok=True)
    snakemake = SimpleNamespace(
        in_process=True,
        rule=job.rule,
        input=_Inputs(**{name: get_paths(upstream) for name, upstream in job.inputs.items()}),
        output=[get_paths(job)],
        params=_NamedValues(**params),
        log=[str(log_file)],
    )
    runpy.run_path(str(SCRIPTS / f"{job.rule}.py"), {"snakemake": snakemake})


def _refresh_modules(plan: Plan, jobs: set[Job]) -> None:
    """Keep a module that was imported before an edit from writing results under the edited code's fingerprint."""
    code_roots = {frozenset(map(Path, job.assumptions["code_roots"])) for job in jobs}
    for library_roots in (frozenset(filter(is_library_file, roots)) for roots in code_roots):
        digest = plan.code.compute_digest(library_roots)
        if _loaded_code_digests.setdefault(library_roots, digest) != digest:
            raise InputError(f"bearingflow's code in {SCRIPTS} has changed since it was imported. Restart Python.")
    user_files = set(map(str, plan.code.find_user_files(frozenset().union(*code_roots))))
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") if user_files else None
        if file and name != "__main__" and os.path.realpath(file) in user_files:
            del sys.modules[name]


@contextmanager
def _preserve_random_state() -> Iterator[None]:
    """Restore the global generators of Python, NumPy and PyTorch, which a user's component may seed or advance."""
    import numpy as np

    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield
