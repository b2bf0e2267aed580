"""A fork server: it runs one job at a time in a fork of itself, and keeps the modules of its jobs imported.

Most jobs take less time than importing NumPy, Numba or PyTorch. A fork starts with those imported. It runs one job with
a user's component, or several of the library's own. The only argument is the descriptor of a socket, with one line
per request and one per exit code.
"""

import ast
import gc
import importlib
import json
import os
import pickle
import runpy
import signal
import socket
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

from bearingflow.engine.code import is_library_file
from bearingflow.engine.garbage_collection import pause_garbage_collection
from bearingflow.engine.launcher_pool import is_fork_safe
from bearingflow.engine.worker import Worker

MIN_IMPORT_COUNT = 2  # preloading a module that only one job needs would import it twice
# Triton can initialise CUDA, which is not fork-safe. minionpy breaks Matplotlib in any process that has loaded it.
# A benchmark's module may import either.
NEVER_PRELOADED = ("benchmarks", "triton", "minionpy", "__")


class _Preloader:
    """Imports the modules that the next job will need, and loads the Numba kernels that earlier jobs called."""

    def __init__(self) -> None:
        self._known_files: set[str] = set()
        self._import_counts: Counter[str] = Counter()
        self._lazy_imports: dict[tuple[str, ...], list[str]] = {}
        self._module_count = 0
        self._kernels: list[Any] = []
        self._pending_signatures: dict[int, list[Any]] = {}

    @pause_garbage_collection()
    def preload_modules(self, source_files: tuple[str, ...]) -> None:
        """Import what `source_files` import at top level, and what an equal job or several others imported lazily."""
        new_files = [file for file in source_files if file not in self._known_files]
        modules = [
            *(module for file in new_files for module in _select_preloadable(_list_imports(file), [file])),
            *self._lazy_imports.pop(source_files, []),
            *(module for module, count in self._import_counts.items() if count >= MIN_IMPORT_COUNT),
        ]
        self._known_files.update(source_files)
        for module in modules:
            del self._import_counts[module]
            if not module.startswith(NEVER_PRELOADED):
                with suppress(Exception):  # some names are not modules; a job reports its own import errors
                    importlib.import_module(module)
        if len(sys.modules) > self._module_count:
            if registry := sys.modules.get("numba.core.registry"):
                registry.cpu_target.target_context.refresh()  # what Numba does before it loads a cached function
                for module in _list_library_modules(start=self._module_count):
                    values = vars(sys.modules[module]).values()
                    kernels = [value for value in values if type(value) is registry.CPUDispatcher]
                    self._kernels += [kernel for kernel in kernels if kernel not in self._kernels]
            self._module_count = len(sys.modules)
            gc.freeze()  # otherwise garbage collection in each fork copies their memory pages

    @property
    def generation(self) -> tuple[int, int]:
        """Changes when this process has loaded something that an earlier fork of it lacks."""
        return len(sys.modules), sum(len(kernel.overloads) for kernel in self._kernels)

    def preload_kernels(self) -> None:
        """Load the last job's kernels from Numba's cache. That takes longer than a short job's calls of them."""
        while self._pending_signatures:
            index, signatures = self._pending_signatures.popitem()
            for signature in signatures:
                with suppress(Exception):  # a job reports its own errors
                    self._kernels[index].compile(signature)

    def run_script(self, script: str) -> bytes:
        """Run `script` in this fork. Return the modules and kernel signatures that it loaded, for `record_usage`."""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        initial_modules, initial_path = set(sys.modules), list(sys.path)
        initial_counts = [len(kernel.overloads) for kernel in self._kernels]
        try:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            runpy.run_path(script, run_name="__main__")
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        except KeyboardInterrupt:  # during the script's imports
            sys.exit(128 + signal.SIGINT)
        sys.path[:] = initial_path  # Snakemake's preamble extends it
        # A kernel that the job had to compile may have no cache, and would then be compiled again.
        signatures = {
            index: [signature for signature in kernel.signatures[count:] if signature in kernel.stats.cache_hits]
            for index, (kernel, count) in enumerate(zip(self._kernels, initial_counts, strict=True))
            if len(kernel.overloads) > count
        }
        return pickle.dumps(([module for module in list(sys.modules) if module not in initial_modules], signatures))

    def record_usage(self, source_files: tuple[str, ...], usage: bytes) -> None:
        """Record `usage`, which `run_script` returned in the job of `source_files`."""
        with suppress(Exception):  # the job exited early, or a signature has a type that the job imported
            modules, self._pending_signatures = pickle.loads(usage)
            self._lazy_imports[source_files] = _select_preloadable(modules, source_files)
            self._import_counts.update(self._lazy_imports[source_files])

    def unload_library(self) -> None:
        """Forget the library's modules. A job fails if they differ from the plan's, and no later job may use them."""
        self._known_files.clear()
        self._module_count, self._kernels, self._pending_signatures = 0, [], {}
        for module in _list_library_modules():
            del sys.modules[module]


def serve_requests(requests: IO[str], replies: IO[str]) -> None:
    """Run a script in a fork for each line of `requests`, and write its exit code to `replies`.

    A line is a JSON list of paths: the script, then the source files whose imports it needs.
    """
    preloader, worker, generation = _Preloader(), None, None
    for line in requests:
        script, *source_files = json.loads(line)
        preloader.preload_kernels()
        preloader.preload_modules(tuple(source_files))
        # Without `source_files`, the script's code is unknown.
        shares_worker = bool(source_files) and _is_library_job(source_files)
        if worker and not (shares_worker and worker.is_reusable and generation == preloader.generation):
            worker.close()
            worker = None
        worker, generation = worker or Worker(preloader.run_script, is_shared=shares_worker), preloader.generation
        exit_code, usage = worker.run_script(script)
        preloader.record_usage(tuple(source_files), usage)
        if exit_code:
            preloader.unload_library()
        print(exit_code, file=replies, flush=True)
    if worker:
        worker.close()


def _is_library_job(source_files: Iterable[str]) -> bool:
    return all(is_library_file(Path(file)) for file in source_files)


def _list_imports(source_file: str) -> Iterable[str]:
    """Yield the dotted names that the top-level statements of `source_file` import."""
    with suppress(OSError, SyntaxError):  # the job reports these
        for statement in ast.parse(Path(source_file).read_bytes()).body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                prefix = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
                yield from (prefix + alias.name for alias in statement.names)


def _select_preloadable(modules: Iterable[str], source_files: Iterable[str]) -> list[str]:
    """Return the `modules` that `source_files` imported, except a user's own, which each job must import and trace."""
    is_library_job = _is_library_job(source_files)
    return [module for module in modules if is_library_job or is_fork_safe(module)]


def _list_library_modules(start: int = 0) -> list[str]:
    """Return the library's modules among those of `sys.modules` from index `start` on, in order of import."""
    return [name for name in islice(sys.modules, start, None) if name.partition(".")[0] == "bearingflow"]


if __name__ == "__main__":
    connection = socket.socket(fileno=int(sys.argv[1]))
    with suppress(ConnectionError):  # Snakemake was killed
        serve_requests(connection.makefile("r"), connection.makefile("w"))
    os._exit(0)  # no cleanup is needed, and unloading PyTorch is slow
