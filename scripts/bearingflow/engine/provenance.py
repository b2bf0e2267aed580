"""The provenance of a table or figure: the commit, command, config, files and package versions that produced it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from bearingflow.config.home import HOME
from bearingflow.engine.code import is_workflow_file
from bearingflow.engine.file_cache import hash_json
from bearingflow.engine.files import format_path
from bearingflow.engine.jobs import Job, Plan, collect_ancestors, collect_code_roots
from bearingflow.engine.revision import read_revision

_read_revision_once = cache(read_revision)


def collect_provenance(
    plan: Plan, job: Job, command: Sequence[str], config_files: Sequence[Path] = ()
) -> dict[str, Any]:
    """Return the provenance of `job`, which `command` runs with the config of `plan`, read from `config_files`.

    It holds the SHA-256 of each file behind `job`, and each stage's job names, seeds and distinct params. None of it
    enters a fingerprint.
    """
    ancestors = collect_ancestors([job])
    user_files = [*config_files, *plan.tables, *plan.code.find_user_files(collect_code_roots(ancestors))]
    data_files: dict[str, str] = {}
    stages: dict[str, dict[str, Any]] = {}
    jobs: dict[str, list[str]] = {}
    for ancestor in sorted(ancestors, key=lambda ancestor: ancestor.identity):
        data_files |= {digest: Path(file).name for file, digest in ancestor.assumptions["file_digests"].items()}
        if "sha256" in ancestor.params:
            data_files[ancestor.params["sha256"]] = ancestor.name.rpartition("-")[0]
        if ancestor is not job:
            stages.setdefault(ancestor.rule, {})[hash_json(ancestor.params)] = ancestor.params
            jobs.setdefault(ancestor.rule, []).append(ancestor.name)
    return {
        **_read_revision_once(HOME),
        "command": list(command),
        "job": job.name,
        "files": {
            format_path(file): plan.file_cache.compute_digest(file)
            for file in sorted(user_files)
            if file.is_file() and not is_workflow_file(file.absolute())
        },
        "seeds": {
            rule: sorted(seeds)
            for rule, unique_params in stages.items()
            if (seeds := {params["seed"] for params in unique_params.values() if "seed" in params})
        },
        "data": [{"file": name, "sha256": digest} for digest, name in data_files.items()],
        "settings": {rule: list(unique_params.values()) for rule, unique_params in stages.items()},
        "jobs": jobs,
        "config": plan.config.to_dict(),
    }


def add_versions(planned: Mapping[str, Any], read_record: Callable[[str], Mapping[str, Any]]) -> dict[str, Any]:
    """Return `planned` with the package and library versions, and the traced files, from `read_record(job)`."""
    libraries: dict[str, dict[str, list[str]]] = {}
    file_names = {entry["sha256"]: entry["file"] for entry in planned["data"]}
    for rule, names in planned["jobs"].items():
        records = [read_record(f"{rule}/{name}") for name in names]
        for record in records:
            file_names |= {digest: Path(file).name for file, digest in record.get("files", {}).items()}
        versions = {pair for record in records for pair in record.get("versions", {}).items()}
        for library, version in sorted(versions):
            libraries.setdefault(rule, {}).setdefault(library, []).append(version)
    package_version = next((package.version for package in distributions(name="bearingflow")), "not installed")
    files = [{"file": name, "sha256": digest} for digest, name in file_names.items() if digest != "missing"]
    return {"version": package_version, **planned, "data": files, "libraries": libraries}
