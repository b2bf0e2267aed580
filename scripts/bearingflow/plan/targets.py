"""The registry of targets. A target is planned on request, so its data are required only then."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bearingflow.config.checking import build_name_error
from bearingflow.engine.code import SCRIPTS
from bearingflow.engine.garbage_collection import pause_garbage_collection
from bearingflow.engine.jobs import Job, Plan, PublishedOutput, Target, collect_ancestors
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.engine.run_records import write_run_record
from bearingflow.errors import InputError, NotConfiguredError
from bearingflow.monitoring.summary import format_summary
from bearingflow.plan import benchmarks, diagnose, experiments, field, leaderboard, optimizers, plant, speed, train
from bearingflow.plan.methods import check_method
from bearingflow.plan.splits import EmptyReportItemError

TARGET_MODULES = (leaderboard, field, optimizers, speed, benchmarks, train, diagnose, plant)
RESERVED_NAMES = ("all", "index", "prune", "publish_table", "publish_figure", "publish_model")


class Targets:
    """Validates the config of `plan` and holds its targets in `by_name`.

    A job or file that has not been planned is sought in the targets `likely_names` before all others.
    """

    def __init__(self, plan: Plan, likely_names: Sequence[str] = ()) -> None:
        self.plan, self._likely_names, config = plan, likely_names, plan.config
        if isinstance(config.geometries, str):
            plan.tables.add(Path(config.geometries).expanduser())
        for name, method in config.methods.items():
            check_method(plan, method, f"config.methods.{name}")
        if config.method not in config.methods:
            raise build_name_error("config.method", "method", config.method, config.methods)
        configured = experiments.build_targets(plan)
        built_in = {name: target for module in TARGET_MODULES for name, target in module.build_targets(plan).items()}
        rules = {*RESERVED_NAMES, *(script.stem for script in SCRIPTS.glob("*.py"))}
        conflicts = (rules & configured.keys()) | (built_in.keys() - {train.NAME}) & config.experiments.keys()
        for name in conflicts:
            raise InputError(f"config.experiments: {name} is the name of another target or rule. Rename it.")
        self.by_name: dict[str, Target] = configured | built_in
        if "demo" in configured:
            self.by_name["demo"] = plant.add_plant_page(plan, configured["demo"])
        for name, members in config.target_groups.items():
            for member in set(members) - self.by_name.keys():
                raise build_name_error(f"config.target_groups.{name}", "target", member, self.by_name)
            self.by_name[name] = Target(f"The targets {', '.join(members)}.", partial(self._plan_group, members))
        self._outputs: dict[str, Sequence[Job | PublishedOutput]] = {}
        self._published_by_path: dict[str, PublishedOutput] = {}
        self._requested_names: set[str] = set()

    def plan_outputs(self, name: str) -> Sequence[Job | PublishedOutput]:
        """Plan the target `name`, and return the jobs and published files that it must produce."""
        self._requested_names.add(name)
        return self._plan_target(name)

    def get_job(self, name: str) -> Job:
        """Return the job `name`, planning every target if necessary."""
        self._plan_until(lambda: name in self.plan.jobs)
        if name not in self.plan.jobs:
            raise InputError(f"No target of this config needs {name}. Ask for a target by name.")
        return self.plan.jobs[name]

    def get_published_output(self, path: str) -> PublishedOutput:
        """Return the published output at `path`, relative to results/, planning targets as necessary."""
        if path not in self._published_by_path and Path(path).stem in self.by_name:
            self._plan_target(Path(path).stem)
        self._plan_until(lambda: path in self._published_by_path)
        if path not in self._published_by_path:
            raise InputError(f"No target of this config makes {path}. Ask for a target by name.")
        return self._published_by_path[path]

    def list_planned_names(self) -> list[str]:
        """Return the names of the targets that have been planned."""
        return list(self._outputs)

    def build_closing_messages(self, results: ResultsDirectory) -> list[str]:
        """Return the messages for the end of a run. They name only the requested pages that are up to date."""
        pages = {
            output.path
            for name in self._requested_names
            for output in self._outputs[name]
            if isinstance(output, PublishedOutput) and output.path.startswith("report/")
            if results.is_current(output.path, output.job.identity)
        }
        messages = [f"Open {results.directory / path}" for path in sorted(pages)]
        if "report/diagnose.html" in pages:
            messages.append(format_summary(results.directory / "diagnose"))
        return messages

    def write_run_records(self) -> None:
        """Record each planned target that is complete, for `bearingflow explain`."""
        for name, outputs in self._outputs.items():
            write_run_record(self.plan, name, outputs)

    def plan_all_jobs(self) -> set[Job]:
        """Return the jobs of every target that the config can build. Data errors are appended to the plan's `gaps`."""
        outputs: list[Job | PublishedOutput] = []
        for name in self.by_name:
            try:
                outputs += self._plan_target(name)
            except NotConfiguredError, EmptyReportItemError:
                continue
            except InputError as error:
                self.plan.planning_errors.append(str(error))
        return collect_ancestors(outputs)

    def _plan_until(self, is_planned: Callable[[], bool]) -> None:
        for name in self._likely_names:
            if name in self.by_name and not is_planned():
                self._plan_target(name)
        if not is_planned():
            self.plan_all_jobs()

    def _plan_group(self, members: Sequence[str]) -> list[Job | PublishedOutput]:
        return [output for member in members for output in self._plan_target(member)]

    def _plan_target(self, name: str) -> Sequence[Job | PublishedOutput]:
        if name not in self._outputs:
            with pause_garbage_collection():
                self._outputs[name] = self.by_name[name].plan_outputs()
            self._published_by_path |= {
                output.path: output for output in self._outputs[name] if isinstance(output, PublishedOutput)
            }
        return self._outputs[name]
