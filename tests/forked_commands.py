"""Runs `snakemake` and `bearingflow`, and their launchers, in forks of a server that has the libraries imported.

Those imports take longer than most workflows here. Tests of start-up, SIGINT or installation use `subprocess`.
"""

import json
import multiprocessing
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

ENTRY_POINTS = {"bearingflow": "bearingflow.cli:main", "snakemake": "snakemake.cli:main"}
LAUNCHER_MODULE = "bearingflow.engine.launcher"
CHECKOUT = Path(__file__).parents[1]
TIMEOUT_SECONDS = 600
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["preloaded_modules"])


def start_command(arguments, directory, log_path, home=CHECKOUT, missing_modules=()):
    """Start what `run_command` runs, with its output in the file `log_path`, and return its process."""
    call_arguments = (arguments, directory, log_path, home, missing_modules, {**os.environ})
    process = CONTEXT.Process(target=call_entry_point, args=call_arguments)
    process.start()
    return process


def run_command(arguments, directory, home=CHECKOUT, missing_modules=()):
    """Run `arguments`, which start with a key of `ENTRY_POINTS`, in `directory`. Return its exit code and output.

    `home` is the checkout whose library it uses. It cannot import `missing_modules`.
    """
    with tempfile.NamedTemporaryFile() as log:
        process = start_command(arguments, directory, log.name, home, missing_modules)
        process.join(TIMEOUT_SECONDS)
        if process.is_alive():
            os.kill(process.pid, signal.SIGINT)  # Snakemake then stops its jobs
            process.join()
        return process.exitcode, Path(log.name).read_text("utf-8")


def set_environment(directory, environment):
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None


def count_launchers(arguments):
    if "--dry-run" in arguments:
        return 0
    return int(arguments[arguments.index("--cores") + 1]) if "--cores" in arguments else 1


def call_entry_point(arguments, directory, log_path, home, missing_modules, environment):
    set_environment(directory, environment)
    sys.modules.update(dict.fromkeys(missing_modules))
    log_descriptor = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    for descriptor in (1, 2):
        os.dup2(log_descriptor, descriptor)
    if home != CHECKOUT:
        sys.path.insert(0, str(home / "scripts"))
        for module in [name for name in sys.modules if name.partition(".")[0] == "bearingflow"]:
            del sys.modules[module]
    # Forked now, since Snakemake's threads make a later fork unsafe. A further launcher is a new interpreter.
    spare_launchers = [ForkedLauncher() for _ in range(count_launchers(arguments))]

    class Popen(subprocess.Popen):
        def __new__(cls, args, *_, **options):
            if isinstance(args, list) and LAUNCHER_MODULE in args:
                with suppress(IndexError):
                    return spare_launchers.pop().start(options["pass_fds"], options["env"])
            return super().__new__(cls)

    subprocess.Popen = Popen
    sys.argv = arguments
    pkgutil.resolve_name(ENTRY_POINTS[arguments[0]])()


class ForkedLauncher:
    """Stands in for the `Popen` of a launcher. Its process waits for `start`, and exits if its parent does first."""

    def __init__(self):
        self._socket, child_socket = socket.socketpair()
        self._pid = os.fork()
        if not self._pid:
            try:
                self._socket.close()
                run_launcher(child_socket)
            finally:
                os._exit(1)
        child_socket.close()

    def start(self, descriptors, environment):
        with self._socket:
            socket.send_fds(self._socket, [b" "], descriptors)
            self._socket.sendall(f"{json.dumps([str(Path.cwd()), environment])}\n".encode())
        return self

    def wait(self):
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])


def run_launcher(control_socket):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    if descriptors := socket.recv_fds(control_socket, 1, 1)[1]:
        set_environment(*json.loads(control_socket.makefile().readline()))
        sys.path[:0] = os.environ["PYTHONPATH"].split(os.pathsep)
        sys.argv = [LAUNCHER_MODULE, str(descriptors[0])]
        runpy.run_module(LAUNCHER_MODULE, run_name="__main__")
