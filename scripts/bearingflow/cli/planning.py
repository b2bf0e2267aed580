"""Plans a target from the options that its run would get, and changes no cache. For `explain` and `archive`."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bearingflow.cli import check_config_files
from bearingflow.config.checking import build_name_error
from bearingflow.config.home import HOME
from bearingflow.config.loading import merge_config, resolve_config, restore_raw_paths
from bearingflow.config.mappings import RawConfig
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.garbage_collection import pause_garbage_collection
from bearingflow.engine.in_process import find_missing_jobs
from bearingflow.engine.jobs import STATE_DIRECTORY, Job, Plan, PublishedOutput, collect_ancestors
from bearingflow.errors import InputError
from bearingflow.plan.targets import Targets


@dataclass(frozen=True)
class PlannedTarget:
    """The target `name`, as `plan` builds it."""

    name: str
    plan: Plan
    outputs: Sequence[Job | PublishedOutput]

    @cached_property
    def jobs(self) -> set[Job]:
        """All its jobs."""
        return collect_ancestors(self.outputs)

    @cached_property
    def missing_jobs(self) -> list[Job]:
        """The jobs that a run would start."""
        return list(find_missing_jobs(self.outputs, self.plan.dependencies.results_directory))

    def replan(self, merged_config: RawConfig) -> PlannedTarget:
        """Return the same target under `merged_config`."""
        return _plan_target(self.name, merged_config, self.plan.file_cache, self.plan.environment_file)


def build_parser(command: str, description: str) -> argparse.ArgumentParser:
    """Return a parser of `bearingflow <command> TARGET` and of those of Snakemake's options that affect a plan."""
    parser = argparse.ArgumentParser(f"bearingflow {command}", description=description)
    parser.add_argument("target", help="such as demo, train or the name of an experiment")
    repeated = {"nargs": "+", "action": "store", "default": []}
    parser.add_argument("--configfile", "--configfiles", metavar="FILE", help="as in the run", **repeated)  # type: ignore[arg-type]
    parser.add_argument("-C", "--config", metavar="KEY=VALUE", help="as in the run", **repeated)  # type: ignore[arg-type]
    parser.add_argument("-d", "--directory", type=Path, default=Path(), help="as in the run")
    parser.add_argument("--sdm", choices=["conda"], help="as in the run")
    parser.add_argument("-c", "--cores", help=argparse.SUPPRESS)  # accepted, so that a run's options can be reused
    return parser


@contextmanager
def open_target(options: argparse.Namespace) -> Iterator[tuple[PlannedTarget, RawConfig]]:
    """Enter the directory in `options`, and yield the planned target and the user's config."""
    user_config = _read_user_config(options.configfile, options.config)
    environment_file = HOME / "envs" / "environment.yaml" if options.sdm else None
    with chdir(options.directory.expanduser()), tempfile.TemporaryDirectory() as cache_directory:
        for cache_file in STATE_DIRECTORY.glob("*.json"):
            shutil.copy(cache_file, cache_directory)
        file_cache = FileCache(Path(cache_directory, "files.json"))
        yield _plan_target(options.target, merge_config(user_config), file_cache, environment_file), user_config


def _plan_target(
    name: str, merged_config: RawConfig, file_cache: FileCache, environment_file: Path | None
) -> PlannedTarget:
    plan = Plan(resolve_config(merged_config), file_cache)
    plan.merged_config, plan.environment_file = merged_config, environment_file
    targets = Targets(plan)
    if name not in targets.by_name:
        raise build_name_error("TARGET", "target", name, targets.by_name)
    return PlannedTarget(name, plan, targets.plan_outputs(name))


@pause_garbage_collection()
def _read_user_config(files: Sequence[str], entries: Sequence[str]) -> RawConfig:
    """Combine the config `files` and the KEY=VALUE `entries` with Snakemake's own functions."""
    from snakemake.cli import parse_config
    from snakemake.common.configfile import load_configfile
    from snakemake.utils import update_config
    from snakemake_interface_common.exceptions import WorkflowError

    check_config_files(["--configfile", *files])
    config: RawConfig = {}
    try:
        for file in files:
            update_config(config, load_configfile(file))
        update_config(config, parse_config(entries))
    except (WorkflowError, ValueError) as error:
        raise InputError(str(error)) from None
    return restore_raw_paths(config, dict(entry.split("=", 1) for entry in entries))
