"""A fork of the launcher, which runs scripts on request.

Forking, copying the pages that a job writes to, and exiting cost as much as a short job, so a fork may run several.
"""

import multiprocessing
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

MAX_GROWTH_KILOBYTES = 200_000  # in peak resident memory, which an idle worker may not return


class Worker:
    """Calls `run_script(script) -> usage` in a fork. Unless `is_shared`, the fork exits after one script."""

    def __init__(self, run_script: Callable[[str], bytes], *, is_shared: bool) -> None:
        context = multiprocessing.get_context("fork")
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(target=self._serve_requests, args=(child_connection, run_script, is_shared))
        self._process.start()
        child_connection.close()
        self._is_idle = True

    @property
    def is_reusable(self) -> bool:
        """Whether the fork is waiting for another script."""
        return self._is_idle and self._process.is_alive()

    def run_script(self, script: str) -> tuple[int, bytes]:
        """Return the exit code of `script`, and its usage, which is empty if it exited the fork."""
        if signal.SIGINT in signal.sigpending() and self._process.pid:  # Ctrl-C came before the fork
            os.kill(self._process.pid, signal.SIGINT)
        usage, self._is_idle = b"", False
        with suppress(EOFError, ConnectionError):
            self._connection.send(script)
            usage, self._is_idle = self._connection.recv()
        return 0 if self._is_idle else self.close(), usage

    def close(self) -> int:
        """Wait for the fork to exit, and return its exit code."""
        self._connection.close()
        self._process.join()
        return self._process.exitcode or 0

    def _serve_requests(self, connection: Connection, run_script: Callable[[str], bytes], is_shared: bool) -> None:
        self._connection.close()  # so that the launcher's exit ends the loop
        os.register_at_fork(after_in_child=connection.close)  # or a job's own forks would hide this one's exit
        module_count, max_kilobytes = len(sys.modules), _get_peak_kilobytes() + MAX_GROWTH_KILOBYTES
        is_idle = True
        while is_idle:
            try:
                script = connection.recv()
            except EOFError, ConnectionError:
                return
            usage = run_script(script)
            sys.stdout.flush()
            # A module that the launcher has not imported may conflict with those of the next job.
            is_idle = is_shared and len(sys.modules) == module_count and _get_peak_kilobytes() < max_kilobytes
            with suppress(ConnectionError):
                connection.send((usage, is_idle))


def _get_peak_kilobytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
