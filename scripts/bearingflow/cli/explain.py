"""The subcommand `bearingflow explain`, which compares a target's plan with the record of its last complete run."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from bearingflow.cli.planning import PlannedTarget, build_parser, open_target
from bearingflow.config.loading import resolve_config
from bearingflow.config.mappings import format_inline
from bearingflow.engine.dependencies import Dependency
from bearingflow.engine.files import format_path, read_json
from bearingflow.engine.jobs import PublishedOutput
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.engine.run_records import RECORD_DIRECTORY, collect_inputs
from bearingflow.errors import InputError

MAX_CAUSES_PER_KIND, MAX_DIFF_LINES, MAX_VALUE_LENGTH = 8, 3, 100
MAX_TESTED_SETTINGS = 30  # each test plans the target again; further changed settings are listed untested
UNSET = object()


class _Change(NamedTuple):
    keys: tuple[str, ...]
    old: Any
    new: Any


def main(arguments: Sequence[str]) -> None:
    """Run the subcommand with the command-line `arguments` that follow its name."""
    description = "Say which jobs of a target would run, and what has changed since its last run. Nothing is run."
    with open_target(build_parser("explain", description).parse_args(arguments)) as (target, _):
        print(explain_target(target))


def explain_target(target: PlannedTarget) -> str:
    """Return the report on `target`: the root causes, and then the number of jobs that would run, by rule."""
    if not target.missing_jobs:
        results = ResultsDirectory(target.plan.dependencies.results_directory)
        published = [output for output in target.outputs if isinstance(output, PublishedOutput)]
        outdated = [output.path for output in published if not results.is_current(output.path, output.job.identity)]
        if not outdated:
            return f"{target.name} is up to date."
        heading = f"{target.name} would compute nothing, but would publish these missing or differing files again:"
        return "\n".join([heading, *_limit_lines([f"  {results.directory / path}" for path in outdated])])

    if not (record := _find_record(target)):
        lines = [f"{target.name} has no record of a complete run in this directory."]
    elif causes := _list_causes(target, record):
        lines = [f"Changed since the run of {record['time']}:", *causes]
    elif {job.identity for job in target.missing_jobs} <= set(record["jobs"]):
        lines = [f"Nothing has changed since the run of {record['time']}, but stage files have been deleted."]
    else:
        lines = [
            f"No setting, file, code or package of its jobs has changed since the run of {record['time']}. That run "
            "did not include these jobs, or the code that plans them or the measurement store has changed."
        ]
    counts = ", ".join(f"{rule} {count}" for rule, count in Counter(job.rule for job in target.missing_jobs).items())
    lines.append(f"{target.name} would run {len(target.missing_jobs):,} of its {len(target.jobs):,} jobs:")
    return "\n".join([*lines, textwrap.fill(counts, 110, initial_indent="  ", subsequent_indent="  ")])


def _find_record(target: PlannedTarget) -> dict[str, Any]:
    """Return the record of `target`, or else the newest that has all its final jobs, such as its experiment's."""
    directory = target.plan.dependencies.results_directory / RECORD_DIRECTORY
    final_jobs = (output.job if isinstance(output, PublishedOutput) else output for output in target.outputs)
    labels = {job.identity.rpartition("-")[0] for job in final_jobs if job.rule != "page"}
    files = sorted(directory.glob("[!.]*.json"), key=lambda file: (file.stem == target.name, file.stat().st_mtime))
    for file in reversed(files):
        record = read_json(file)
        if file.stem == target.name or labels <= {name.rpartition("-")[0] for name in record.get("jobs", ())}:
            return record
    return {}


def _list_causes(target: PlannedTarget, record: Mapping[str, Any]) -> list[str]:
    current = collect_inputs(target.plan, target.missing_jobs)

    def describe_files(old_digests: Mapping[str, str], new_digests: Mapping[str, str]) -> list[str]:
        return [
            f"{path}: {old_digests[path][:12]} -> {digest[:12]}"
            + _format_diff(record["texts"].get(path), current["texts"].get(path))
            for path, digest in sorted(new_digests.items())
            if old_digests.get(path, digest) != digest
        ]

    changes_by_kind = {
        "setting": [_format_change(change) for change in _find_changed_settings(target, record["config"])],
        "file": describe_files(record["files"], current["files"]) + _describe_traces(target, record["traces"]),
        "code": describe_files(record["code"], current["code"]),
        "package": [
            f"{name}: {record['packages'][name]} -> {version}"
            for name, version in sorted(current["packages"].items())
            if record["packages"].get(name, version) != version
        ],
    }
    if not any(changes_by_kind.values()):  # otherwise these follow from the other changes
        all_files = collect_inputs(target.plan, target.jobs)["files"]
        new_paths = (path for path, digest in all_files.items() if digest not in record["files"].values())
        changes_by_kind["file"] = [f"{path}: new" for path in sorted(new_paths) if all_files[path] != "missing"]
        changes_by_kind["package"] = [
            f"{name}: not used -> {version}"
            for name, version in sorted(current["packages"].items())
            if name not in record["packages"]
        ]
    return [
        line
        for kind, changes in changes_by_kind.items()
        for line in _limit_lines([f"  {kind:<8} {change}" for change in dict.fromkeys(changes)])
    ]


def _describe_traces(target: PlannedTarget, traces: Sequence[Sequence[Any]]) -> list[str]:
    """Describe the changes to what the user's components read at run time."""
    changes = []
    for kind, path, old_digest in traces:
        new_digest = target.plan.dependencies.compute_digest(Dependency(kind, path))
        if new_digest != old_digest:
            prefix = {"glob": "the names that match ", "exists": "the existence of "}.get(kind, "")
            changes.append(f"{prefix}{format_path(path)}: {old_digest[:12]} -> {new_digest[:12]}")
    return changes


def _find_changed_settings(target: PlannedTarget, old_config: Mapping[str, Any]) -> Iterator[_Change]:
    """Yield each changed key whose old value would give `target` other jobs, with its values after inheritance."""
    new_config = json.loads(json.dumps(target.plan.merged_config, default=str))
    job_names = {job.name for job in target.jobs}
    old_resolved: Any = None
    with suppress(InputError):  # the config of another release
        old_resolved = resolve_config(dict(old_config)).to_dict()
    for index, change in enumerate(_diff_values(old_config, new_config)):
        with suppress(InputError, OSError):  # the other changes need this one
            reverted = _replace_value(new_config, change.keys, change.old)
            if index < MAX_TESTED_SETTINGS and {job.name for job in target.replan(reverted).jobs} == job_names:
                continue
        old, new = (_get_value(config, change.keys) for config in (old_resolved, target.plan.config.to_dict()))
        yield from (old_resolved and list(_diff_values(old, new, change.keys))) or [change]


def _diff_values(old: Any, new: Any, keys: tuple[str, ...] = ()) -> Iterator[_Change]:
    if isinstance(old, dict) and isinstance(new, dict) and old.get("name") == new.get("name"):
        for key in old | new:
            yield from _diff_values(old.get(key, UNSET), new.get(key, UNSET), (*keys, key))
    elif old != new:
        yield _Change(keys, old, new)


def _get_value(config: Any, keys: Sequence[str]) -> Any:
    return reduce(lambda value, key: value.get(key, UNSET) if isinstance(value, dict) else UNSET, keys, config)


def _replace_value(config: Any, keys: Sequence[str], value: Any) -> Any:
    if not keys:
        return value
    replaced = config | {keys[0]: _replace_value(config.get(keys[0]), keys[1:], value)}
    return {key: item for key, item in replaced.items() if item is not UNSET}


def _format_change(change: _Change) -> str:
    def format_value(value: Any) -> str:
        if value is UNSET:
            return "unset"
        text = format_inline(value if isinstance(value, dict) else [value])
        return _shorten_text(f"{{{text}}}" if isinstance(value, dict) and "name" not in value else text)

    return f"{'.'.join(change.keys)}: {format_value(change.old)} -> {format_value(change.new)}"


def _format_diff(old_text: str | None, new_text: str | None) -> str:
    """Return the first lines that only one of the texts has. Unlike difflib, this takes linear time."""
    if old_text is None or new_text is None:
        return ""
    old, new = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (old_text, new_text))
    return "".join(
        f"\n{line}"
        for sign, lines in (("-", old - new), ("+", new - old))
        for line in _limit_lines([f"{sign:>12} {_shorten_text(line)}" for line in lines], MAX_DIFF_LINES)
    )


def _shorten_text(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text[:MAX_VALUE_LENGTH])
    return printable + "..." * (len(text) > MAX_VALUE_LENGTH)


def _limit_lines(lines: Sequence[str], max_count: int = MAX_CAUSES_PER_KIND) -> list[str]:
    omitted_count = len(lines) - max_count
    return [*lines[:max_count], *[f"{'':11}and {omitted_count:,} more"] * (omitted_count > 0)]
