import os
import subprocess
import sys

import pytest

from bearingflow.engine.code import LIBRARY, CodeDigests
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.launcher_pool import LauncherPool, can_fork

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="launchers are used only on Linux")


@pytest.fixture
def run_script(tmp_path, capfd):
    launcher_pool = LauncherPool(sys.executable)

    def run_script(code, source_files=()):
        (tmp_path / "job.py").write_text(f"import os, sys\n{code}")
        launcher_pool.run_script(str(tmp_path / "job.py"), source_files)
        return capfd.readouterr().out.strip()

    yield run_script
    launcher_pool.close_idle_launchers()


PROBE_JOB = """
print("colorsys" in sys.modules, "bearingflow.spreadsheets" in sys.modules)
import colorsys, bearingflow.spreadsheets
assert not hasattr(colorsys, "touched")
colorsys.touched = True
"""


def test_lazy_imports_of_two_jobs_are_preloaded_without_their_mutations(run_script):
    outputs = [run_script(PROBE_JOB, [f"missing{index}.py"]) for index in range(4)]
    assert outputs == ["False False", "False False", "True True", "True True"]


def test_lazy_imports_are_preloaded_for_second_job_with_same_source_files(run_script):
    assert [run_script(PROBE_JOB) for _ in range(2)] == ["False False", "True True"]


def test_only_top_level_imports_of_source_files_are_preloaded(run_script, tmp_path):
    (tmp_path / "source.py").write_text("from colorsys import ONE_THIRD\ndef f(): import bearingflow.spreadsheets")
    assert run_script(PROBE_JOB, [str(tmp_path / "source.py")]) == "True False"


def test_library_is_imported_again_after_failed_job(run_script):
    run_script(PROBE_JOB)
    with pytest.raises(subprocess.CalledProcessError):
        run_script("sys.exit(1)")
    assert run_script(PROBE_JOB) == "True False"


def test_preloaded_module_that_starts_numba_threads_works_after_fork(run_script, tmp_path, monkeypatch):
    (tmp_path / "eager.py").write_text("""
import numba

@numba.njit("int64(int64)", parallel=True)
def sum_range(count):
    result = 0
    for index in numba.prange(count):
        result += index
    return result
""")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert [run_script("import eager; print(eager.sum_range(5))") for _ in range(3)] == ["10"] * 3


@pytest.mark.parametrize(
    ("job", "code"),
    [("sys.exit(3)", 3), ("1 / 0", 1), ("os.kill(os.getpid(), 9)", -9), ("os.kill(os.getppid(), 9)", -9)],
)
def test_failed_job_reports_exit_code_and_next_job_runs(run_script, job, code):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run_script(job)
    assert failure.value.returncode == code
    assert run_script("print(os.environ['OMP_NUM_THREADS'])") == "1"


def test_sigint_between_jobs_interrupts_the_next_job_without_a_traceback(run_script, capfd):
    run_script("os.kill(os.getppid(), 2)")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run_script("import time; time.sleep(60)")
    assert failure.value.returncode == 130
    assert not capfd.readouterr().err


def test_users_modules_are_imported_by_each_job(run_script, tmp_path, monkeypatch):
    (tmp_path / "my_constants.py").write_text("print('imported')")
    (tmp_path / "my_head.py").write_text("import my_constants")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    job = "print('my_constants' in sys.modules); import my_constants"
    assert [run_script(job, [str(tmp_path / "my_head.py")]) for _ in range(3)] == ["False\nimported"] * 3


def test_kernel_of_earlier_job_is_preloaded_and_gives_the_same_result(run_script, tmp_path):
    job = """
import numpy as np
from bearingflow.features.sets import statistics
print(len(statistics._compute_statistics.signatures), statistics.extract(np.arange(32.0).reshape(2, 16)).sum())
"""
    (tmp_path / "source.py").write_text(job)
    first, _, third = (run_script(job, [str(tmp_path / "source.py")]).split() for _ in range(3))  # one may compile
    assert (first[0], third[0]) == ("0", "1")
    assert first[1] == third[1]


LIBRARY_FILES = [str(LIBRARY / "errors.py")]
PRINT_PID = "print(os.getpid(), len(sys.path)); sys.path.append('added')"


def test_library_jobs_share_a_fork_and_a_users_job_has_its_own(run_script, tmp_path):
    user_files = [*LIBRARY_FILES, str(tmp_path / "my_head.py")]
    run_script(PRINT_PID, LIBRARY_FILES), run_script(PRINT_PID, LIBRARY_FILES)  # until runpy's imports are preloaded
    outputs = [run_script(PRINT_PID, files) for files in [LIBRARY_FILES] * 2 + [user_files] * 2 + [LIBRARY_FILES]]
    assert outputs[0] == outputs[1]
    assert len(set(outputs)) == 4


@pytest.mark.parametrize("code", ["import colorsys", "bytes(range(256)) * 1_000_000", "sys.exit(0)"])
def test_fork_is_replaced_after_import_or_memory_growth_or_exit(run_script, code):
    pids = [run_script(PRINT_PID, LIBRARY_FILES) for _ in range(3)]
    assert run_script(f"{PRINT_PID}; {code}", LIBRARY_FILES) == pids[-1]
    assert run_script(PRINT_PID, LIBRARY_FILES) != pids[-1]


def test_crash_is_reported_while_a_fork_of_the_job_still_runs(run_script, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with pytest.raises(subprocess.CalledProcessError):
        run_script(f"if not os.fork(): open({str(fifo)!r}).read()\nos._exit(3)")
    fifo.write_text("")  # blocks unless that fork is still waiting


def test_can_fork_is_false_for_multiple_threads_or_unknown_package_in_users_component(tmp_path):
    def can_fork_component(source):
        (tmp_path / "my_head.py").write_text(source)
        code = CodeDigests(FileCache(tmp_path / "cache.json"))
        return can_fork(code.find_user_imports([LIBRARY / "recordings/reading.py", tmp_path / "my_head.py"]), threads=1)

    assert not can_fork([], threads=2)
    assert can_fork_component("import os.path, torch\nfrom bearingflow.recordings import reading")
    assert not can_fork_component("import numpy\ndef fit(): import tensorflow")
