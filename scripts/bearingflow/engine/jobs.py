"""Jobs and their fingerprints: a job's name changes exactly when its result could."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from bearingflow import components
from bearingflow.engine.code import SCRIPTS, find_module_files, find_named_files, find_package_versions
from bearingflow.engine.dependencies import Dependency, DependencyStore
from bearingflow.engine.file_cache import FileCache, hash_json

if TYPE_CHECKING:  # jobs import this module, and pydantic is slow to import
    from bearingflow.config.models.root import Config

type Inputs = Mapping[str, "Job | Sequence[Job]"]
MAX_LABEL_LENGTH = 60
STATE_DIRECTORY = Path(".snakemake/bearingflow")


class Assumptions(TypedDict):
    """The code and external files that a fingerprint covers. A job verifies them again when it finishes."""

    code_roots: list[str]
    code_digest: str
    file_digests: dict[str, str]
    package_versions: dict[str, str]
    cache_path: str
    job_name: str
    results_directory: str


@dataclass(frozen=True, eq=False)
class Job:
    """One run of the script of `rule`. Its `name` ends in its fingerprint."""

    rule: str
    name: str
    inputs: Inputs
    params: Mapping[str, Any]
    files: Sequence[Path]  # external inputs, such as recordings
    assumptions: Assumptions

    @property
    def identity(self) -> str:
        return f"{self.rule}/{self.name}"

    def iter_upstream(self) -> Iterator[Job]:
        """Yield the jobs whose outputs this job reads directly."""
        for dependency in self.inputs.values():
            yield from [dependency] if isinstance(dependency, Job) else dependency


@dataclass(frozen=True)
class PublishedOutput:
    """A copy of the output of `job`, or of one `member` of its output directory, at the fixed `path`."""

    path: str
    job: Job
    member: str = ""
    prerequisites: Sequence[Job] = ()  # must succeed before the copy changes, such as the page that describes it
    linked_paths: Sequence[str] = ()  # a page's tables and figures; those that it drops are unpublished


@dataclass(frozen=True)
class Target:
    """A named goal of the workflow. `plan_outputs` is called only when the target is requested."""

    description: str
    plan_outputs: Callable[[], Sequence[Job | PublishedOutput]]


class Plan:
    """The jobs that `config` requires. Identical jobs are planned once, whichever target requests them."""

    def __init__(self, config: Config, file_cache: FileCache, results_directory: Path = Path("results")) -> None:
        self.config = config
        self.merged_config: dict[str, Any] = {}  # `config` before references and inheritance are resolved
        self.tables: set[Path] = set()  # the sheets and other files that planning has read, or would if they existed
        self.file_cache = file_cache
        self.dependencies = DependencyStore(results_directory, file_cache)
        self.code = self.dependencies.code
        self.environment_file: Path | None = None  # under conda, replaces the installed versions in fingerprints
        self.force_id = ""  # identifies a forced run, which reuses no stored measurement whose raw file exists
        self._describe_code = cache(self._describe_code_uncached)
        self._traced_names: dict[str, str] = {}
        self.jobs: dict[str, Job] = {}
        self.planning_errors: list[str] = []  # of configured data that could not be planned; pruning is then refused

    @cached_property
    def _package_versions(self) -> dict[str, str]:
        return {} if self.environment_file else find_package_versions(self.file_cache)

    def read_traces(self, jobs: Iterable[Job]) -> dict[Dependency, str]:
        """Return the digest of each dependency that the user's components had when `jobs` ran."""
        names = {job.name for job in jobs}.intersection(self._traced_names.values())
        traces = (
            self.dependencies.read_trace(name) for name in names if self.dependencies.get_trace_path(name).exists()
        )
        return {dependency: digest for trace in traces for dependency, digest in trace.items()}

    def add_job(
        self,
        rule: str,
        label: str,
        params: Mapping[str, Any],
        *,
        inputs: Inputs | None = None,
        component_specs: Sequence[tuple[str, components.ComponentSpec | None]] = (),
        modules: Sequence[str] = (),
        files: Sequence[Path] = (),
        unhashed: Mapping[str, Any] | None = None,
        hash_code: bool = True,
    ) -> Job:
        """Plan one run of `scripts/<rule>.py` with `params` on the outputs of `inputs`, and return its job.

        `label` is the readable prefix of the job's name. `component_specs` lists the components that the script loads
        by name, as (kind, spec), and `modules` any other library modules. `files` are external inputs, hashed by
        content. `unhashed` holds params that cannot change the result, such as the paths of those files.
        If `hash_code` is False, the fingerprint omits the rule's script and its imports.
        """
        inputs = inputs or {}
        active_specs = [(kind, spec) for kind, spec in component_specs if spec is not None]
        component_names = tuple((kind, components.get_name(spec)) for kind, spec in active_specs)
        roots, code_digest, versions = self._describe_code(rule if hash_code else None, component_names, tuple(modules))
        input_files = [*files, *(file for _, spec in active_specs for file in find_option_files(spec))]
        digests = [self.file_cache.compute_digest(file) for file in input_files]
        upstream_names = {
            key: dependency.name if isinstance(dependency, Job) else [job.name for job in dependency]
            for key, dependency in inputs.items()
        }
        environment = (
            self.file_cache.compute_digest(self.environment_file) if self.environment_file and roots else versions
        )
        fingerprint = hash_json([rule, params, code_digest, digests, upstream_names, *filter(None, [environment])])
        prefix = re.sub(r"[^a-z0-9_-]+", "_", label.lower())[:MAX_LABEL_LENGTH].lstrip("-_")
        name = f"{prefix or rule}-{fingerprint[:12]}"
        if any(components.is_plugin(spec) for _, spec in active_specs):
            if name not in self._traced_names:
                self._traced_names[name] = self.dependencies.resolve_name(prefix or rule, fingerprint)
            name = self._traced_names[name]
        if name in self.jobs:
            return self.jobs[name]
        assumptions = Assumptions(
            code_roots=roots,
            code_digest=code_digest,
            file_digests=dict(zip(map(str, input_files), digests, strict=True)),
            package_versions=versions,
            cache_path=str(self.file_cache.path),
            job_name=name,
            results_directory=str(self.dependencies.results_directory),
        )
        return self.jobs.setdefault(name, Job(rule, name, inputs, {**params, **(unhashed or {})}, files, assumptions))

    def _describe_code_uncached(
        self, rule: str | None, component_names: Sequence[tuple[str, str]], modules: Sequence[str]
    ) -> tuple[list[str], str, dict[str, str]]:
        """Return a job's source files, their digest, and the version of each package that they import."""
        roots = [SCRIPTS / f"{rule}.py"] if rule else []
        roots += [components.find_source_file(kind, name) for kind, name in component_names]
        roots += [file for module in modules for file in find_module_files(module)]
        packages = self.code.find_packages(roots) & self._package_versions.keys()
        versions = {package: self._package_versions[package] for package in sorted(packages)}
        return [*map(str, roots)], self.code.compute_digest(roots), versions


def find_option_files(spec: components.ComponentSpec) -> list[Path]:
    """Return the data files that the options of `spec` name, if it is a user's component."""
    if not components.is_plugin(spec):
        return []
    values = [value for value in components.get_options(spec).values() if isinstance(value, str)]
    return find_named_files(values, [Path.cwd(), Path(components.get_name(spec)).parent])


def collect_code_roots(jobs: Iterable[Job]) -> set[Path]:
    """Return the scripts and components of `jobs`."""
    return set(map(Path, {root for job in jobs for root in job.assumptions["code_roots"]}))


def collect_ancestors(outputs: Sequence[Job | PublishedOutput]) -> set[Job]:
    """Return the jobs of `outputs` and all their transitive dependencies."""
    ancestors: set[Job] = set()
    pending = {output.job if isinstance(output, PublishedOutput) else output for output in outputs}
    while pending:
        ancestors.add(job := pending.pop())
        pending |= set(job.iter_upstream()) - ancestors
    return ancestors
