"""Root ignores permissions, so regular files block the paths of the directories that Numba would create."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bearingflow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore XDG_CACHE_HOME")
PRINT_CACHE_DIRECTORY = "import os, bearingflow; print(os.getenv('XDG_CACHE_HOME'))"


def run_python(code, directory, home):
    environment = {"HOME": str(directory / home), "TMPDIR": str(directory), "PYTHONPATH": str(directory)}
    return subprocess.check_output([sys.executable, "-c", code], cwd=directory, env=environment, text=True).strip()


@pytest.fixture
def installation(tmp_path):
    shutil.copytree(Path(bearingflow.__file__).parent, tmp_path / "bearingflow", ignore=lambda *_: ["__pycache__"])
    (tmp_path / "bearingflow/optimizers/__pycache__").touch()
    (tmp_path / "read-only").touch()
    return tmp_path


def test_numba_cache_works_with_read_only_installation_and_home(installation):
    code = (
        "import numba, numpy\n"
        "from bearingflow.optimizers.sine import _fill_sines, compute_sine\n"
        "print(compute_sine(numpy.zeros(1)), len(_fill_sines.stats.cache_hits))"
    )
    assert [run_python(code, installation, "read-only") for _ in range(2)] == ["[0.] 0", "[0.] 1"]


def test_writable_home_is_used_for_cache(installation):
    assert run_python(PRINT_CACHE_DIRECTORY, installation, "home") == "None"


def test_world_writable_directory_is_not_used_for_cache(installation):
    (shared := installation / f"bearingflow-cache-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    cache_directory = Path(run_python(PRINT_CACHE_DIRECTORY, installation, "read-only"))
    assert (cache_directory.parent, cache_directory.stat().st_mode & 0o777) == (installation, 0o700)
