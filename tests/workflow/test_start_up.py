"""Start-up cost of jobs: no unused slow import, and no repeated Numba compilation."""

import re
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bearingflow.recordings.simulator import simulate
from rig import write_rig

SLOW_MODULES = {"torch", "matplotlib", "pandas", "sklearn", "scipy.signal", "scipy.stats"}


def test_jobs_avoid_slow_imports_and_load_cached_numba_code(workflow, monkeypatch):
    config = write_rig(workflow.directory)
    samples = simulate("outer", seconds=1).samples
    np.savetxt(workflow.directory / "a.csv", samples)
    pq.write_table(pa.table({"x": samples}), workflow.directory / "b.parquet")
    rows = [f"{file},12000,1797,6205\n" for file in ("a.csv", "b.parquet", "outer.mat")]
    (workflow.directory / "new.csv").write_text("".join(["path,sample_rate,rpm,bearing\n", *rows]))
    targets = ("results/tables/mine.csv", "diagnose")
    workflow.run_snakemake(*targets, recordings="new.csv", **config)
    shutil.rmtree(workflow.results)

    workflow.use_new_interpreter = True
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    # Snakemake's own imports come before its first job.
    output = workflow.run_snakemake(*targets, recordings="new.csv", **config).partition("Job stats")[2]
    imported = set(re.findall(r"^import time:.*\| +(\S+)$", output, re.MULTILINE))
    assert {"numba", "pyarrow"} <= imported
    assert not SLOW_MODULES & imported
    assert "[cache] data loaded" in output
    assert "[cache] data saved" not in output
