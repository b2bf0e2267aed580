import gc
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from bearingflow.engine.launcher_pool import ALLOCATOR_ENV

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("BEARINGFLOW_SHARED", Path(__file__).parents[2] / "shared"))
# Idle OpenMP and OpenBLAS threads would otherwise spin on the core of another worker.
SLEEPING_THREADS_ENV = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
os.environ.update(ALLOCATOR_ENV | SLEEPING_THREADS_ENV | os.environ)  # for xdist's workers and their children
gc.set_threshold(100_000)  # the default, 2,000, scans the imported libraries and the collected tests many times


def pytest_collection_modifyitems(items):
    """Start the slow directories first, so that the workers finish at about the same time."""
    items.sort(key=lambda item: item.path.parent.name not in ("manual", "workflow", "diagnosis"))


@pytest.fixture(scope="session")
def shared():
    """The directory of recordings and reference values that cannot be stored in the repository."""
    if not (SHARED / "data" / "unpack.sh").is_file():
        pytest.skip("needs the real recordings: set BEARINGFLOW_SHARED")
    return SHARED


@pytest.fixture(scope="session")
def real_data(shared, tmp_path_factory):
    """A directory with cwru/, hit-sm/, uestc/, formats/ and local.yaml."""
    if unpacked := os.environ.get("BEARINGFLOW_DATA"):
        return Path(unpacked)
    directory = tmp_path_factory.mktemp("recordings")
    subprocess.run(["bash", shared / "data" / "unpack.sh", directory], check=True, capture_output=True)
    return directory
