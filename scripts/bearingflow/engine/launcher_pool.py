"""A pool of launchers, which grows to the number of concurrent jobs."""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from bearingflow.engine.code import LIBRARY, SCRIPTS

SINGLE_THREAD_ENV = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "GOTO_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMEXPR_NUM", "NUMBA_NUM")
}
FORK_SAFE_ENV = {
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # the default GPU check initialises CUDA
    "NUMBA_THREADING_LAYER": "forksafe",  # importing aeon starts Numba's threads, and OpenMP's would abort a fork
}
# glibc then reuses the memory of large temporary arrays, where each would otherwise fault in new pages (mallopt(3)).
ALLOCATOR_ENV = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20)}
# The library's own jobs use these in a fork. Any other package may conflict with one that a launcher has loaded.
FORK_SAFE_PACKAGES = sys.stdlib_module_names | {
    *("bearingflow", "matplotlib", "numba", "numpy", "pandas", "pyarrow", "scipy", "sklearn", "torch")
}


def is_fork_safe(module: str) -> bool:
    """Return whether the dotted name `module` belongs to one of `FORK_SAFE_PACKAGES`."""
    return module.partition(".")[0] in FORK_SAFE_PACKAGES


def can_fork(user_imports: Iterable[str], threads: int) -> bool:
    """Return whether a job is fork-safe: on Linux, with `threads` = 1, and only fork-safe `user_imports`."""
    return sys.platform == "linux" and threads == 1 and all(map(is_fork_safe, user_imports))


def build_python_path() -> str:
    """Return a job's PYTHONPATH, which puts the fingerprinted copy of the library before any installed one."""
    return os.pathsep.join(filter(None, [str(SCRIPTS), str(LIBRARY.parent), os.getenv("PYTHONPATH")]))


class LauncherPool:
    """Runs scripts in launchers of the interpreter `python`, and starts a launcher when none is idle."""

    def __init__(self, python: str) -> None:
        self._python = python
        self._idle: list[_Launcher] = []
        atexit.register(self.close_idle_launchers)

    def run_script(self, script: str, source_files: Iterable[str] = (), temporary_directory: str | None = None) -> None:
        """Run `script`, with `temporary_directory` as TMPDIR. Thread-safe; a failure raises CalledProcessError.

        The launcher first imports what `source_files`, the job's script and components, import at top level.
        """
        try:
            launcher = self._idle.pop()
        except IndexError:
            launcher = _Launcher(self._python, temporary_directory)
        exit_code = launcher.run_script(script, source_files)
        if exit_code is None:
            exit_code = launcher.close() or 1
        else:
            self._idle.append(launcher)
        if exit_code:
            raise subprocess.CalledProcessError(exit_code, f"{self._python} {script}")

    def close_idle_launchers(self) -> None:
        while self._idle:
            self._idle.pop().close()


class _Launcher:
    def __init__(self, python: str, temporary_directory: str | None) -> None:
        environment = ALLOCATOR_ENV | os.environ | SINGLE_THREAD_ENV | FORK_SAFE_ENV
        environment["PYTHONPATH"] = build_python_path()
        parent_socket, child_socket = socket.socketpair()
        with parent_socket, child_socket, ExitStack() as stack:
            # The launcher inherits a blocked SIGINT, so Ctrl-C stops only its job, whose exit code it reports.
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
            self._process = subprocess.Popen(
                [python, "-P", "-m", "bearingflow.engine.launcher", str(child_socket.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[child_socket.fileno()],
                env=environment | ({"TMPDIR": temporary_directory} if temporary_directory else {}),
            )
            self._channel = parent_socket.makefile("rwb", buffering=0)

    def run_script(self, script: str, source_files: Iterable[str]) -> int | None:
        """Return the exit code of `script`, or None if the launcher has died."""
        with suppress(ConnectionError):
            self._channel.write(f"{json.dumps([script, *source_files])}\n".encode())
            if reply := self._channel.readline():
                return int(reply)
        return None

    def close(self) -> int:
        self._channel.close()
        return self._process.wait()
