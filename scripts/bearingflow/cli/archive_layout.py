"""Assigns each of the user's files a relative path in an archive, and rewrites the config to match."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bearingflow import components
from bearingflow.cli.planning import PlannedTarget
from bearingflow.config.loading import is_path_key
from bearingflow.config.mappings import RawConfig
from bearingflow.engine.code import is_workflow_file
from bearingflow.engine.dependencies import GENERATED_NAMES
from bearingflow.engine.jobs import collect_code_roots, find_option_files
from bearingflow.errors import InputError
from bearingflow.sheets.paths import PathResolver
from bearingflow.sheets.sheet_table import SAMPLE_SHEET, is_sheet, read_table_rows


class ArchiveLayout:
    """`members` maps each path in the archive to its file, and `config` is `user_config` with those paths.

    A file in the working directory keeps its relative path. Any other path in the config moves to `external/<n>/`, with
    the files that are found relative to it. Files whose SHA-256 is in `public_digests` are omitted.
    """

    def __init__(self, target: PlannedTarget, user_config: RawConfig, public_digests: Collection[str]) -> None:
        self.members: dict[Path, Path] = {}
        self._working_directory = Path.cwd()
        self._external_roots: list[Path] = []
        self._moved_directories: dict[Path, Path] = {}
        tables = [_normalise_path(table) for table in target.plan.tables if table.is_file()]
        self._recordings_by_sheet = {table: dict(_list_recordings(table)) for table in tables if is_sheet(table)}
        job_files = {
            file
            for job in target.jobs
            for file, digest in job.assumptions["file_digests"].items()
            if digest not in public_digests
        }
        paths: list[str | Path] = [*tables, *job_files, *_list_component_files(target)]
        files = map(_normalise_path, paths)
        self._files = {file for file in files if file.is_file()}
        self._real_paths = {file.resolve() for file in self._files}

        self.config: RawConfig = {key: self._relocate_value(value, key) for key, value in user_config.items()}
        for sheet in self._select_unpacked(self._recordings_by_sheet):  # named by the default config
            self._add_group(sheet)
        for file in self._select_unpacked(self._files):
            self._add_dependency(file)

    def _select_unpacked(self, files: Iterable[Path]) -> list[Path]:
        packed_files = {file.resolve() for file in self.members.values()}
        return sorted(file for file in files if not (file.resolve() in packed_files or is_workflow_file(file)))

    def _relocate_value(self, value: Any, key: str = "") -> Any:
        if isinstance(value, Mapping):
            return {name: self._relocate_value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [*map(self._relocate_value, value)]
        if not isinstance(value, str) or not value.isprintable():
            return value
        path = _normalise_path(value)
        real_path = Path(os.path.realpath(path))
        is_data_directory = is_path_key(key) and any(real_path in file.parents for file in self._real_paths)
        if real_path in self._real_paths or is_data_directory:
            member = self._add_group(path)
            return value if member == Path(os.path.normpath(value)) else member.as_posix()
        if is_path_key(key):  # the target does not use it
            return None
        is_absolute = value.startswith(("/", "~/")) and os.path.lexists(Path(*path.parts[:2]))
        return f"unused/{path.name}" if is_absolute else value

    def _add_group(self, path: Path) -> Path:
        """Add the file or directory `path` and, for a sheet, its recordings. Return its path in the archive."""
        directory = path if path.is_dir() else path.parent
        if path.is_dir():
            files = {file: file for file in self._files if file.is_relative_to(path)}
        else:
            files = {path: path} | self._recordings_by_sheet.get(path, {})
        root = Path(os.path.commonpath([directory, *(file.parent for file in files)]))
        if root.is_relative_to(self._working_directory):
            root, prefix = self._working_directory, Path()
        else:
            self._external_roots += [root] * (root not in self._external_roots)
            prefix = Path("external", str(self._external_roots.index(root) + 1))
        self.members |= {prefix / listed_path.relative_to(root): file for listed_path, file in files.items()}
        self._moved_directories[directory.resolve()] = prefix / directory.relative_to(root)
        return prefix / path.relative_to(root)

    def _add_dependency(self, file: Path) -> None:
        """Add `file` where a component or a sheet finds it: beside itself, or in the working directory."""
        members = [
            member_directory / file.resolve().relative_to(directory)
            for directory, member_directory in self._moved_directories.items()
            if file.resolve().is_relative_to(directory)
        ]
        if file.is_relative_to(self._working_directory):
            members.append(file.relative_to(self._working_directory))
        if not members:
            raise InputError(
                f"The target reads {file}, which a rebuild would not find: the config does not name it, and it is "
                "neither in the working directory nor beside a component. Move it there, or make its path an option."
            )
        self.members |= dict.fromkeys(members, file)


def _normalise_path(path: str | Path) -> Path:
    """Return `path` made absolute and without `..`. Symbolic links are kept, as paths in the archive follow them."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _list_recordings(sheet: Path) -> Iterator[tuple[Path, Path]]:
    """Yield the path that each row lists, and its file. All rows are needed, as planning checks them all."""
    resolver = PathResolver(sheet)
    for row in read_table_rows(sheet, SAMPLE_SHEET):
        name = row.cells.get("path", "")
        if Path(name).is_absolute():
            raise InputError(
                f"{sheet.name}, row {row.number}: {name} is an absolute path. An archive cannot hold it, and cannot "
                "rewrite it, because a recording's name seeds its noise and folds. Make the paths relative to the "
                "sheet, and run the target again."
            )
        file, is_file = resolver.resolve_path(name)
        if is_file:
            spelling = name if os.path.exists(sheet.parent / name) else name.replace("\\", "/")  # noqa: PTH110
            yield _normalise_path(sheet.parent / spelling), Path(file)


def _find_plugin_specs(value: Any) -> Iterator[components.ComponentSpec]:
    """Yield each spec in the config `value` that names an existing file of the user's."""
    name = value.get("name") if isinstance(value, Mapping) else value
    if isinstance(name, str) and components.is_plugin(name) and os.path.isfile(name):  # noqa: PTH113
        yield value
    for item in value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ():
        yield from _find_plugin_specs(item)


def _list_component_files(target: PlannedTarget) -> Iterator[Path]:
    """Yield the user's components and what they read. Those of unused methods too, as every run validates them."""
    plan = target.plan
    specs = list(_find_plugin_specs(plan.merged_config))
    yield from (file for spec in specs for file in find_option_files(spec))
    traces = plan.read_traces(target.jobs)
    modules = {Path(path) for kind, path in traces if kind == "module"}
    modules |= collect_code_roots(target.jobs) | {Path(components.get_name(spec)) for spec in specs}
    yield from plan.code.find_user_files(modules)
    for kind, path in traces:
        if kind == "glob":
            files: Any = map(Path, glob.glob(path, recursive=True, include_hidden=True))  # noqa: PTH207
        else:
            files = Path(path).rglob("[!.]*") if kind == "argument" and Path(path).is_dir() else [Path(path)]
        yield from (file for file in files if GENERATED_NAMES.isdisjoint(file.parts))
