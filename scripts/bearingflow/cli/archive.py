"""The subcommand `bearingflow archive`, which packs what rebuilding a target needs into one ZIP file."""

import hashlib
import io
import json
import platform
import re
import shlex
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import chdir, suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bearingflow.cli.archive_layout import ArchiveLayout
from bearingflow.cli.planning import PlannedTarget, build_parser, open_target
from bearingflow.config.home import HOME
from bearingflow.config.loading import merge_config
from bearingflow.config.mappings import RawConfig
from bearingflow.engine.code import LIBRARY
from bearingflow.engine.files import check_output_file, format_path, write_atomically
from bearingflow.engine.in_process import get_output_path
from bearingflow.engine.jobs import PublishedOutput
from bearingflow.engine.revision import REVISION_FILE, WORKFLOW_PATTERNS, read_revision
from bearingflow.errors import InputError
from bearingflow.monitoring.planned_rows import STORE_PATH
from bearingflow.plan.datasets import EXPORT_DIRECTORY

MAX_GIGABYTES = 4.0
CONFIG_FILE = "rebuild.yaml"
TABLE_SUFFIXES = (".csv", ".md", ".tex")
TEXT_SUFFIXES = (*TABLE_SUFFIXES, ".tsv", ".txt", ".py", ".json", ".yaml")
MAX_SCANNED_BYTES = 50_000_000
ABSOLUTE_DIRECTORY = re.compile(r"""(?:^|(?<=[=:\s'"\[,{]))/[^/\s][^'",={}\n]*/""")
README = """\
# The target `{target}`

This archive rebuilds the files in `expected/`. It needs Python {python}. In this directory, run:

```sh
python{python} -m venv .venv && source .venv/bin/activate
pip install --requirement requirements.txt
{commands}
```

`diff` prints nothing if a file is identical. Another processor can round differently, which changes a network's scores.
Measured times differ too.

| path | contents |
|---|---|
| `{config}` | the author's config |
| `expected/` | the author's tables, and the values of the figures |
| `provenance/` | each table's provenance, and the config with all defaults and inheritance resolved |
| `manifest.json` | the SHA-256 of each file, including the {public_count} public recordings that are not packed |
| `requirements.txt` | the author's package versions |
| `workflow/` | the code of bearingflow |

The other files are the author's components, sheets and recordings. The run downloads a catalogue's public recordings
and verifies their checksums. To use a local copy instead, add an option such as `--config cwru_dir=PATH`.
"""
type Members = dict[Path, Path | bytes]


def main(arguments: Sequence[str]) -> None:
    """Run the subcommand with the command-line `arguments` that follow its name."""
    parser = build_parser("archive", "Pack the config, code, data and tables of a built target into a ZIP file.")
    parser.add_argument("-o", "--output", type=Path, help="default: TARGET.zip")
    parser.add_argument("--force", action="store_true", help="replace an existing output file")
    parser.add_argument("--with-public-data", action="store_true", help="also pack the files in cwru_dir and the like")
    limit_help = f"the limit before compression; default: {MAX_GIGABYTES:g}"
    parser.add_argument("--max-gigabytes", type=float, default=MAX_GIGABYTES, metavar="N", help=limit_help)
    options = parser.parse_args(arguments)
    output_file = (options.output or Path(f"{options.target}.zip")).expanduser().absolute()
    check_output_file(output_file, overwrite=options.force)
    with open_target(options) as (target, user_config):
        members, public_count = _collect_members(target, user_config, options.max_gigabytes, options.with_public_data)
        with write_atomically(output_file) as temporary_path:
            _write_zip(temporary_path, Path(target.name), members)
    print(
        f"Wrote {format_path(output_file)} ({output_file.stat().st_size / 1e6:,.1f} MB). Its README.md says how to "
        f"rebuild {target.name}." + f" {public_count} public recordings are listed by checksum." * bool(public_count)
    )


def _collect_members(
    target: PlannedTarget, user_config: RawConfig, max_gigabytes: float, with_public_data: bool
) -> tuple[Members, int]:
    """Return the file or content of each path in the archive, and the number of public recordings that it omits."""
    _check_is_rebuildable(target)
    downloads = _list_downloads(target, user_config, with_local_copies=not with_public_data)
    layout = ArchiveLayout(target, user_config, {entry["sha256"] for entry in downloads})
    user_files = {path: file for path, file in layout.members.items() if not path.is_relative_to(EXPORT_DIRECTORY)}
    if not (gigabytes := sum(file.stat().st_size for file in user_files.values()) / 1e9) <= max_gigabytes:
        raise InputError(
            f"The {len(user_files):,} files of {target.name} take {gigabytes:.3g} GB, and the limit is "
            f"{max_gigabytes:g} GB. Raise --max-gigabytes, or remove unused rows from the sheets."
        )
    compute_digest = target.plan.file_cache.compute_digest
    exported_paths = sorted(layout.members.keys() - user_files.keys())
    public_data = downloads + [{"file": str(path), "sha256": compute_digest(path)} for path in exported_paths]
    results = dict(_list_results(target))
    commands = [
        *(
            f"PYTHONPATH=workflow/scripts python -m bearingflow.cli public {shlex.quote(name)}"
            for name in sorted({path.relative_to(EXPORT_DIRECTORY).parts[0] for path in exported_paths})
        ),
        f"snakemake {target.name} --cores all --configfile {CONFIG_FILE}",
        'for file in expected/*/*; do diff "$file" "results/${file#expected/}"; done',
    ]
    python = ".".join(platform.python_version_tuple()[:2])
    texts = {
        "README.md": README.format(
            target=target.name,
            python=python,
            commands="\n".join(commands),
            config=CONFIG_FILE,
            public_count=len(public_data),
        ),
        CONFIG_FILE: _dump_yaml(layout.config),
        "provenance/resolved_config.yaml": _dump_yaml(_remove_directories(_plan_copy(target, layout).to_dict())),
        "requirements.txt": "".join(f"{pin}\n" for pin in _pin_requirements(target)),
        f"workflow/{REVISION_FILE}": json.dumps(read_revision(HOME)),
    }
    members: Members = {Path(path): text.encode() for path, text in texts.items()} | results
    members |= _list_workflow_files()
    for path in user_files.keys() & {*members, Path("manifest.json")}:
        raise InputError(f"The target reads {user_files[path]}, but an archive has its own {path}. Rename that file.")
    members |= user_files
    _check_no_absolute_paths(members, [file.parent for file in user_files.values()])
    digests = {
        str(path): compute_digest(source) if isinstance(source, Path) else hashlib.sha256(source).hexdigest()
        for path, source in sorted(members.items())
    }
    manifest = {"target": target.name, "public_data": public_data, "sha256": digests}
    return members | {Path("manifest.json"): json.dumps(manifest, indent=1).encode()}, len(public_data)


def _check_is_rebuildable(target: PlannedTarget) -> None:
    if target.missing_jobs:
        raise InputError(
            f"{target.name} is not up to date with this config: {len(target.missing_jobs):,} jobs would run. Build it "
            f"first, with the same options. `bearingflow explain {target.name}` says what has changed."
        )
    if any(job.rule == "gather_verdicts" for job in target.jobs):
        raise InputError(
            f"{target.name} cannot be archived, because its tables also depend on the earlier runs that are stored in "
            f"results/{STORE_PATH}. Copy that file with the directory of the sheet."
        )
    for name, dataset in target.plan.config.datasets.items():
        if dataset.public and Path(dataset.public).is_dir() and _is_exported(target, Path(dataset.public).name):
            raise InputError(
                f"config.datasets.{name}.public: {dataset.public} is a private set, which a colleague cannot download. "
                "Write it as a sheet with `bearingflow public NAME --sheet FILE`, and use that."
            )


def _is_exported(target: PlannedTarget, set_name: str) -> bool:
    directory = (EXPORT_DIRECTORY / set_name).absolute()
    return any(file.is_relative_to(directory) for job in target.jobs for file in job.files)


def _list_downloads(target: PlannedTarget, user_config: RawConfig, *, with_local_copies: bool) -> list[dict[str, Any]]:
    """Return the recordings that `target` downloads and, `with_local_copies`, those that a `<name>_dir` replaces."""
    jobs = {job for job in target.jobs if job.rule == "download"}
    digests = {digest for job in target.jobs for digest in job.assumptions["file_digests"].values()}
    for key in (f"{name}_dir" for name in target.plan.config.catalogues):
        if with_local_copies and user_config.get(key):
            with suppress(InputError):  # the catalogue has no mirrors
                replanned = target.replan(merge_config(user_config | {key: None}))
                downloads = {job for job in replanned.jobs if job.rule == "download"}
                # If any local file differs from the published one, the whole directory is packed.
                if {job.params["sha256"] for job in downloads} <= digests | {job.params["sha256"] for job in jobs}:
                    jobs |= downloads
    entries = {job.name.rpartition("-")[0]: job.params for job in jobs}
    return [{"file": name, **entries[name]} for name in sorted(entries)]


def _plan_copy(target: PlannedTarget, layout: ArchiveLayout) -> Any:
    """Return the config of a plan of `target` among links to the archive's files, which shows that none is missing."""
    public_root = None
    if any(path.is_relative_to(EXPORT_DIRECTORY) for path in layout.members):
        from bearingflow.datasets.public import resolve_root  # pandas is slow to import

        public_root = str(resolve_root(target.plan.config.public_dir))
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for path, file in layout.members.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(file)
        try:
            return target.replan(merge_config(layout.config | {"public_dir": public_root})).plan.config
        except InputError as error:
            raise InputError(f"The archive would not rebuild {target.name}, so it was not written: {error}") from None


def _list_results(target: PlannedTarget) -> Iterator[tuple[Path, Path | bytes]]:
    """Yield the tables and their provenance from the stage files, since a published copy may have been edited."""
    for output in target.outputs:
        if isinstance(output, PublishedOutput):
            path = Path(output.path)
            file = get_output_path(output.job, target.plan.dependencies.results_directory) / output.member
            if path.suffix in TABLE_SUFFIXES:
                yield "expected" / path, file
            elif path.match("tables/*.json"):
                provenance = _remove_directories(json.loads(file.read_bytes()))
                yield Path("provenance", path.name), json.dumps(provenance, indent=1).encode()


def _remove_directories(value: Any) -> Any:
    """Return the JSON `value` with each absolute path in its strings reduced to `.../<file name>`."""
    if isinstance(value, dict):
        return {_remove_directories(key): _remove_directories(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_remove_directories, value)]
    if not isinstance(value, str):
        return value
    return f".../{Path(value).name}" if re.match(r"/\S", value) else ABSOLUTE_DIRECTORY.sub(".../", value)


def _list_workflow_files() -> dict[Path, Path]:
    """Return the workflow's files in the layout of a checkout, also if it is installed from a wheel."""
    paths = [path for pattern in WORKFLOW_PATTERNS for root in HOME.glob(pattern) for path in (root, *root.rglob("*"))]
    files = {path.relative_to(HOME): path for path in paths}
    library_paths = (path.relative_to(LIBRARY) for path in LIBRARY.rglob("*"))
    files |= {"scripts/bearingflow" / path: LIBRARY / path for path in library_paths if path.parts[0] != "workflow"}
    return {
        "workflow" / path: file for path, file in files.items() if file.is_file() and "__pycache__" not in path.parts
    }


def _pin_requirements(target: PlannedTarget) -> list[str]:
    """Return `name==version` of the installed packages that the workflow or the jobs need, with their dependencies."""
    lines = (HOME / "envs" / "requirements.txt").read_text("utf-8").splitlines()
    pending = [Requirement(line) for line in lines if line and not line.startswith("#")]
    job_packages = {name for job in target.jobs for name in job.assumptions["package_versions"].values()}
    pending += [Requirement(name.partition("-")[0]) for name in job_packages]
    pins: dict[str, str] = {}
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if name not in pins and name != "bearingflow" and (not requirement.marker or requirement.marker.evaluate()):
            with suppress(PackageNotFoundError):
                package = distribution(name)
                pins[name] = f"{name}=={package.version}"
                pending += map(Requirement, package.requires or ())
    return sorted(pins.values())


def _check_no_absolute_paths(members: Members, directories: Collection[Path]) -> None:
    """Raise `InputError` if a text file names the home directory, the working directory or one of `directories`."""
    # The first two levels, such as /home/name, are matched, so that any other path beneath them is found too.
    prefixes = {str(Path(*path.parts[:3])) for path in (Path.home(), Path.cwd(), *directories) if path.name}
    pattern = re.compile(rf"(?<![^\s'\"=,;:(\[])(?:{'|'.join(map(re.escape, prefixes))})\b[^\s'\",]*".encode())
    for path, source in members.items():
        if path.suffix.lower() in TEXT_SUFFIXES and not path.is_relative_to("workflow/scripts"):
            name = format_path(source) if isinstance(source, Path) else path
            with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
                content = stream.read(MAX_SCANNED_BYTES)
            if any(prefix.encode() in content for prefix in prefixes) and (match := pattern.search(content)):
                raise InputError(
                    f"{name} contains the absolute path {match[0].decode(errors='replace')}, which a colleague's "
                    "machine does not have. Make it relative or remove it, and run the target again."
                )


def _dump_yaml(config: Mapping[str, Any]) -> str:
    return yaml.safe_dump(json.loads(json.dumps(config, default=str)), sort_keys=False, allow_unicode=True)


def _write_zip(file: Path, root: Path, members: Members) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for path, source in sorted(members.items()):
            if isinstance(source, Path):
                archive.write(source, root / path)
            else:
                archive.writestr((root / path).as_posix(), source)
