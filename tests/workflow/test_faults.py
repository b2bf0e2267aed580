"""SIGKILL, a full disk and the core count must not change a table. BEARINGFLOW_KILLS sets the number of kills."""

import base64
import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from bearingflow.engine.failures import DISK_FULL_MESSAGE
from forked_commands import start_command
from rig import write_rig

TABLE = "results/tables/mine.csv"
NONDETERMINISTIC_FILES = ("provenance.json", "mine.json", "costs.json")  # they hold paths or times
KILL_COUNT = int(os.environ.get("BEARINGFLOW_KILLS", 4))


@pytest.fixture(scope="module")
def expected_outputs(module_workflow):
    """The content of every stage file and of the table, after an uninterrupted run on one core."""
    module_workflow.run_snakemake(TABLE, **write_rig(module_workflow.directory))
    return read_outputs(module_workflow)


def read_outputs(workflow):
    files = (file.relative_to(workflow.results) for file in workflow.results.rglob("*") if file.is_file())
    ignored_prefixes = ("logs", ".")
    visible_files = (file for file in files if not any(part.startswith(ignored_prefixes) for part in file.parts))
    return {
        file: (workflow.results / file).read_bytes()
        for file in visible_files
        if file.name not in NONDETERMINISTIC_FILES
    }


def kill_process_tree(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def test_two_threads_give_identical_outputs(workflow, expected_outputs):
    threads = ["--set-threads", *(f"{rule}=2" for rule in ("search_parameters", "reconstruct", "predict"))]
    workflow.run_snakemake(TABLE, *threads, cores=2, **write_rig(workflow.directory))
    assert read_outputs(workflow) == expected_outputs


def test_sigkill_leaves_no_partial_file_and_rerun_completes(workflow, expected_outputs, tmp_path):
    config, rng, log_file = write_rig(workflow.directory), random.Random(0), tmp_path / "output.log"
    for _ in range(KILL_COUNT):
        if (workflow.directory / TABLE).exists() or rng.random() < 0.2:
            shutil.rmtree(workflow.results, ignore_errors=True)
        log_file.write_text("")
        snakemake = start_command(workflow.build_command(TABLE, cores=2, **config)[2:], workflow.directory, log_file)
        job_count = rng.randint(1, 4)
        while snakemake.is_alive() and len(re.findall(r"rule \w+:", log_file.read_text())) < job_count:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.3))
        kill_process_tree(snakemake.pid)
        snakemake.join()
        assert snakemake.exitcode in (0, -signal.SIGKILL), log_file.read_text()
        assert read_outputs(workflow).items() <= expected_outputs.items()
        workflow.run_snakemake(TABLE, "--unlock", **config)
    workflow.run_snakemake(TABLE, **config)
    assert read_outputs(workflow) == expected_outputs


def test_sigint_leaves_no_process_and_rerun_completes(workflow, expected_outputs):
    config = write_rig(workflow.directory)
    snakemake = psutil.Popen(
        workflow.build_command(TABLE, **config), stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    next(line for line in snakemake.stderr if "search_parameters: healthy" in line)
    children = snakemake.children(recursive=True)
    os.killpg(snakemake.pid, signal.SIGINT)
    output = snakemake.communicate(timeout=60)[1]
    assert output.count("Interrupted.") == 1, output
    assert not re.search(r'Traceback|Error|File "', output), output
    assert not psutil.wait_procs(children, timeout=10)[1]
    workflow.run_snakemake(TABLE, **config)
    assert read_outputs(workflow) == expected_outputs


@pytest.mark.parametrize("options", [[], ["--forcerun", "cut_windows"]])
def test_incomplete_marker_or_forced_stage_does_not_end_run_early(workflow, expected_outputs, options):
    config = write_rig(workflow.directory)
    workflow.run_snakemake("mine_noisy", **config)
    (windows,) = workflow.results.glob("windows/*.parquet")
    marker_name = base64.urlsafe_b64encode(str(windows.relative_to(workflow.directory)).encode()).decode()
    (workflow.directory / ".snakemake/incomplete" / marker_name).write_text('{"external_jobid": null}')
    workflow.run_snakemake(TABLE, *options, **config)
    assert read_outputs(workflow) == expected_outputs


def test_full_disk_is_reported_and_rerun_completes_after_space_is_freed(workflow, expected_outputs):
    config = write_rig(workflow.directory)
    workflow.results.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "small", workflow.results]).returncode:
        pytest.skip("needs permission to mount a tmpfs")
    try:
        output = workflow.expect_failure(TABLE, **config)
        assert re.findall(r'.*(?:Error|Exception|File ").*', output) == [DISK_FULL_MESSAGE], output
        assert "No space left on device" in output
        assert read_outputs(workflow).items() < expected_outputs.items()
        subprocess.run(["mount", "-o", "remount,size=50m", workflow.results], check=True)
        workflow.run_snakemake(TABLE, **config)
        assert read_outputs(workflow) == expected_outputs
    finally:
        subprocess.run(["umount", workflow.results], check=True)
