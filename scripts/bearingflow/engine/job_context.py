"""The context of a running job: logging, atomic output, input verification and one-line error messages."""

import json
import logging
import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bearingflow.engine.code import CodeDigests, find_package_versions, is_library_file
from bearingflow.engine.dependencies import DependencyStore
from bearingflow.engine.failures import EXIT_DISK_FULL, EXIT_INTERRUPTED, INTERRUPTED_MESSAGE, is_disk_full
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.files import read_json, write_atomically
from bearingflow.engine.tracing import trace_dependencies
from bearingflow.errors import InputError

if TYPE_CHECKING:
    from bearingflow.engine.jobs import Assumptions

LIBRARIES = ("numpy", "scipy", "numba", "sklearn", "torch", "pyarrow")  # whose versions can change a result


@dataclass(frozen=True)
class RunningJob:
    """The state that `start_job` passes to a rule's script."""

    temporary_path: Path  # the file or directory to write; renamed to the rule's output on success
    params: dict[str, Any]  # the rule's params, except `assumptions`
    log: logging.Logger
    log_directory: Path  # of all rules

    def read_record(self, job: str) -> dict[str, Any]:
        """Return the CPU `seconds`, library `versions` and traced `files` of `job`; empty if its log was deleted."""
        return read_json(self.log_directory / f"{job}.json")


@contextmanager
def start_job(snakemake: Any) -> Iterator[RunningJob]:
    """Wrap the body of a rule's script. `snakemake` must have one output, one log and the param `assumptions`."""
    # Under `engine.in_process` the process is the caller's: its threads, logging and exceptions are left alone.
    in_process = getattr(snakemake, "in_process", False)
    if not in_process:
        if numba := sys.modules.get("numba"):
            numba.set_num_threads(min(snakemake.threads, numba.config.NUMBA_NUM_THREADS))
        else:
            os.environ["NUMBA_NUM_THREADS"] = str(snakemake.threads)
    params, log_file = dict(snakemake.params.items()), Path(snakemake.log[0])
    assumptions, start_time = params.pop("assumptions"), time.process_time()
    log_context = nullcontext(logging.getLogger("bearingflow")) if in_process else log_job(snakemake)
    with log_context as log, write_atomically(Path(snakemake.output[0])) as temporary_path:
        with track_inputs(assumptions) as traced_files:
            yield RunningJob(temporary_path, params, log, log_file.parents[1])
        versions = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
        record = {"seconds": time.process_time() - start_time, "versions": versions, "files": traced_files}
        log_file.with_suffix(".json").write_text(json.dumps(record))
        log.debug("took %.1f CPU seconds and %d MB", record["seconds"], _get_peak_megabytes())


@contextmanager
def log_job(snakemake: Any) -> Iterator[logging.Logger]:
    """Yield a logger to the log file of `snakemake` and to stderr. An expected failure exits with one line."""
    log = logging.getLogger("bearingflow")
    log.setLevel(logging.DEBUG)
    log.propagate = False
    logging.raiseExceptions = False  # a full disk gets one message, not a traceback for each line logged
    formatter = logging.Formatter(f"%(asctime)s {snakemake.rule}: %(message)s", "%H:%M:%S")
    handlers: list[logging.Handler] = []

    def add_handler(handler: logging.Handler, level: int) -> None:
        handler.setLevel(level)
        handler.setFormatter(formatter)
        log.addHandler(handler)
        handlers.append(handler)

    # INFO records would corrupt the command's progress bar.
    add_handler(logging.StreamHandler(), logging.WARNING if os.getenv("BEARINGFLOW_PROGRESS_BAR") else logging.INFO)
    try:
        add_handler(logging.FileHandler(snakemake.log[0], "w", encoding="utf-8"), logging.DEBUG)
        yield log
    except MemoryError:
        log.error("Error: the job ran out of memory. Free some, or use fewer cores, and run it again.")
        sys.exit(1)
    except KeyboardInterrupt:
        log.debug(INTERRUPTED_MESSAGE)  # the main process prints it, once for all jobs
        sys.exit(EXIT_INTERRUPTED)
    except Exception as error:
        if is_disk_full(error):
            log.debug("Error: %s", error)
            sys.exit(EXIT_DISK_FULL)
        if not isinstance(error, InputError | OSError):
            raise
        log.error("Error: %s", error)
        sys.exit(1)
    finally:  # this process may run another job
        for handler in handlers:
            log.removeHandler(handler)
            with suppress(OSError):
                handler.close()


def _get_peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


@contextmanager
def track_inputs(assumptions: Assumptions) -> Iterator[dict[str, str]]:
    """Trace what a user's component reads in the block, then check that the job's inputs match `assumptions`.

    The yielded mapping is filled afterwards, with the digest of each traced file by its path.
    """
    traced_files: dict[str, str] = {}
    roots = [Path(root) for root in assumptions["code_roots"]]
    if all(map(is_library_file, roots)):
        yield traced_files
    else:
        store = DependencyStore(Path(assumptions["results_directory"]), FileCache(Path(assumptions["cache_path"])))
        with trace_dependencies(store, assumptions["job_name"], roots):
            yield traced_files
        trace = store.read_trace(assumptions["job_name"])
        traced_files |= {path: digest for (kind, path), digest in trace.items() if kind in ("file", "argument")}
    file_cache = FileCache(Path(assumptions["cache_path"]))
    changed_inputs = [
        file for file, digest in assumptions["file_digests"].items() if file_cache.compute_digest(Path(file)) != digest
    ]
    if CodeDigests(file_cache).compute_digest(roots) != assumptions["code_digest"]:
        changed_inputs.append("this job's code")
    installed = find_package_versions(file_cache)
    changed_inputs += [
        package for package, version in assumptions["package_versions"].items() if installed.get(package) != version
    ]
    if changed_inputs:
        raise InputError(f"{changed_inputs[0]} changed while the workflow ran. Run it again.")
