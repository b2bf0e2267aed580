"""Digests of code: a module's syntax tree, the modules that it imports and the data files that it names."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from bearingflow.config.home import HOME
from bearingflow.engine.file_cache import FileCache, hash_json
from bearingflow.engine.syntax import ModuleSummary, compute_summary_version, summarise_module

LIBRARY = Path(__file__).parents[1]
SCRIPTS = HOME / "scripts"
ENGINE_PREFIX = "bearingflow.engine."  # the engine affects no result, so editing it must not rerun any job
LIBRARY_PREFIXES = (f"{LIBRARY}{os.sep}", f"{SCRIPTS}{os.sep}")
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


class _Module(NamedTuple):
    summary: ModuleSummary
    imported: list[Path]
    data_files: list[Path]


class CodeDigests:
    """Analyses the imports of source files, with parse results stored in `file_cache`."""

    def __init__(self, file_cache: FileCache) -> None:
        self._file_cache = file_cache
        self._cache_key = f"outline {compute_summary_version()}"
        self._list_names = cache(lambda directory: set(os.listdir(directory)))  # noqa: PTH208
        self._modules: dict[Path, _Module] = {}
        self._digests: dict[frozenset[Path], str] = {}
        self._packages: dict[frozenset[Path], set[str]] = {}

    def compute_digest(self, roots: Iterable[Path]) -> str:
        """Return a digest of `roots` and their imports that ignores comments, docstrings, layout and location."""
        key = frozenset(roots)
        if key not in self._digests:
            self._digests[key] = hash_json(
                sorted(
                    (file.name, module.summary["syntax"], [*map(self._file_cache.compute_digest, module.data_files)])
                    for file, module in self.find_modules(key).items()
                )
            )
        return self._digests[key]

    def list_digests(self, roots: Iterable[Path]) -> dict[Path, str]:
        """Return the digest of each module and data file that the digest of `roots` covers."""
        modules = self.find_modules(roots)
        data_files = (file for module in modules.values() for file in module.data_files)
        digests = {file: self._file_cache.compute_digest(file) for file in data_files}
        return digests | {file: module.summary["syntax"] for file, module in modules.items()}

    def find_user_files(self, roots: Iterable[Path]) -> list[Path]:
        """Return the user's modules and data files that `roots` depend on, excluding the library's."""
        modules = {file: module for file, module in self.find_modules(roots).items() if not is_library_file(file)}
        return sorted({path.resolve() for file, module in modules.items() for path in (file, *module.data_files)})

    def find_user_imports(self, roots: Iterable[Path]) -> set[str]:
        """Return the dotted names that the user's files among `roots` import, directly or through their own modules."""
        modules = self.find_modules(root for root in roots if not is_library_file(root))
        return {name for file in modules if not is_library_file(file) for name in modules[file].summary["imports"]}

    def find_packages(self, roots: Iterable[Path]) -> set[str]:
        """Return the top-level names that `roots` import, directly or through other modules."""
        key = frozenset(roots)
        if key not in self._packages:
            names = (name for module in self.find_modules(key).values() for name in module.summary["imports"])
            self._packages[key] = {name.partition(".")[0] for name in names}
        return self._packages[key]

    def find_modules(self, roots: Iterable[Path]) -> dict[Path, _Module]:
        """Return `roots` and the library's and user's modules that their import statements reach."""
        modules: dict[Path, _Module] = {}
        pending = set(roots)
        while pending:
            if (file := pending.pop()) not in modules:
                modules[file] = self._read_module(file)
                pending.update(modules[file].imported)
        return modules

    def _read_module(self, file: Path) -> _Module:
        if file not in self._modules:
            is_library = is_library_file(file)
            summarise = partial(summarise_module, file, use_shared_cache=is_library)
            summary = self._file_cache.get_or_compute(file, self._cache_key, summarise)
            self._modules[file] = (
                _resolve_library_module(file, summary, self._list_names(os.path.dirname(file)))  # noqa: PTH120
                if is_library
                else _resolve_user_module(file, summary)
            )
        return self._modules[file]


def is_library_file(file: Path) -> bool:
    """Return whether `file` belongs to the library or to the rules' scripts."""
    return f"{file}{os.sep}".startswith(LIBRARY_PREFIXES)


def is_workflow_file(file: Path) -> bool:
    """Return whether the absolute path `file` is code or data that bearingflow ships."""
    return is_library_file(file) or any(file.is_relative_to(HOME / "config" / name) for name in ("datasets", "printed"))


def is_installed(path: Path) -> bool:
    """Return whether `path` belongs to the standard library or an installed package, even through a symlink."""
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or path.resolve().is_relative_to(STANDARD_LIBRARY)


def find_package_versions(file_cache: FileCache) -> dict[str, str]:
    """Return the installed distribution of each top-level import name, such as `{"sklearn": "scikit_learn-1.9.0"}`."""
    versions: dict[str, str] = {}
    for directory in filter(Path.is_dir, map(Path, reversed(sys.path))):
        if any(directory.glob("*.dist-info")):
            versions |= file_cache.get_or_compute(
                directory, "package versions", partial(_read_package_versions, directory)
            )
    versions.pop("bearingflow", None)  # fingerprinted by its source
    return versions


def _read_package_versions(directory: Path) -> dict[str, str]:
    """`importlib.metadata.packages_distributions` gives the same names, but is too slow for every run."""
    versions: dict[str, str] = {}
    for metadata in sorted(directory.glob("*.dist-info")):
        record = (metadata / "RECORD").read_text("utf-8") if (metadata / "RECORD").is_file() else ""
        names = {metadata.name.partition("-")[0], *re.findall(r"\n(\w++)(?:/__init__)?\.py,", f"\n{record}")}
        versions |= dict.fromkeys(names, metadata.stem)
    return versions


@cache
def find_module_files(module: str) -> list[Path]:
    """Return the library or script files that importing the dotted name `module` executes."""
    if module.startswith(ENGINE_PREFIX):
        return []
    # Paths are strings here, because every job repeats this for each name that it imports.
    package, parent = module.partition(".")[0], module.rpartition(".")[0]
    root = LIBRARY.parent if package == "bearingflow" else SCRIPTS
    if module == "bearingflow" or not os.path.isdir(f"{root}/{package}"):  # noqa: PTH112
        return []
    stem = f"{root}/{module.replace('.', '/')}"
    files = filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py"))
    return [*(find_module_files(parent) if parent else ()), *map(Path, files)]


def find_named_files(strings: Iterable[str], directories: Iterable[Path]) -> list[Path]:
    """Return the existing data files that `strings` name, relative to any of `directories`."""
    paths = (directory / text for directory in directories for text in strings if not text.endswith(".py"))
    return list(dict.fromkeys(filter(os.path.isfile, paths)))


def _resolve_library_module(file: Path, summary: ModuleSummary, sibling_names: set[str]) -> _Module:
    imported = [source for module in summary["imports"] for source in find_module_files(module)]
    names = sorted(text for text in sibling_names.intersection(summary["strings"]) if text[0] not in "._")
    # A directory that is not a package holds data, such as templates.
    directories = [path for name in names if os.path.isdir(path := file.parent / name)]  # noqa: PTH112
    data_paths = [directory for directory in directories if not (directory / "__init__.py").exists()]
    return _Module(summary, imported, find_named_files(names, [file.parent]) + data_paths)


def _resolve_user_module(file: Path, summary: ModuleSummary) -> _Module:
    """Resolve imports and data against the directory of `file`, the working directory, and any that it names."""
    base_directories = [file.parent.resolve(), Path.cwd()]
    named = filter(os.path.isdir, (base / text for base in base_directories for text in summary["strings"]))
    directories = list(dict.fromkeys([*base_directories, *(directory.resolve() for directory in named)]))
    search_path = [Path(entry).resolve() for entry in sys.path if entry]
    roots = [directory for directory in [*directories, *search_path] if not is_installed(directory)]
    imported: list[Path] = []
    for module in summary["imports"]:
        if levels := len(module) - len(module.lstrip(".")):
            imported += _iter_module_files(module[levels:], file.resolve().parents[levels - 1])
        elif module.startswith("bearingflow."):
            imported += find_module_files(module)
        else:
            imported += [
                path for root in roots if not is_library_file(root) for path in _iter_module_files(module, root)
            ]
    return _Module(summary, imported, find_named_files(summary["strings"], directories))


def _iter_module_files(module: str, root: Path) -> Iterator[Path]:
    names = module.split(".") if module else []
    for depth in range(1, len(names) + 1):
        stem = root.joinpath(*names[:depth])
        yield from filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py")))
