import json
import sys
from pathlib import Path

import numpy as np

from bearingflow.engine.file_cache import FileCache, hash_json
from bearingflow.engine.garbage_collection import pause_garbage_collection
from bearingflow.engine.job_context import RunningJob, start_job
from bearingflow.monitoring.bearing_tables import group_by_bearing, write_tables
from bearingflow.monitoring.history import build_results, merge_rows
from bearingflow.monitoring.planned_rows import RECEIPT_FILE, STATUS_RECORD_PATH, STORE_PATH, decode_rows
from bearingflow.monitoring.result_cache import CACHE_FILE, ResultCache
from bearingflow.monitoring.status_changes import track_changes
from bearingflow.monitoring.store import lock_store, read_measurements, write_measurements
from bearingflow.report.diagnosis_page import write_page
from bearingflow.sheets.events import Event

assumptions = snakemake.params.assumptions


@pause_garbage_collection()  # a function, so that its objects are freed before the collector resumes
def gather_verdicts(job: RunningJob, cache: ResultCache) -> None:
    results_directory = Path(assumptions["results_directory"])
    store_file, status_record = results_directory / STORE_PATH, results_directory / STATUS_RECORD_PATH
    batches = [*snakemake.input.examinations, *snakemake.input.predictions]
    result_files = {file.name: file for batch in batches for file in Path(batch).iterdir()}
    rows = decode_rows(job.params["rows"])
    with lock_store(store_file):
        stored = read_measurements(store_file)
        history = merge_rows(stored, rows, result_files, job.params["sheet"])
        if history.measurements != stored:
            write_measurements(store_file, history.measurements)
        # Earlier batches still have the plot curves of older rows, until they are pruned.
        earlier_files = {file.name: file for file in results_directory.glob("examinations/[!.]*/*")}
        del stored
        results = build_results(history, earlier_files | result_files, cache)
        notices, is_complete = job.params["notices"] + history.notices, history.is_complete
        del history, rows

        bearings = group_by_bearing(results, map(Event._make, json.loads(job.params["events"])), notices, cache)
        digests = FileCache(job.temporary_path / "unsaved")
        job.temporary_path.mkdir()
        with track_changes(
            bearings, status_record, hash_json([job.params["request"], digests.compute_digest(store_file)])
        ):
            verdict_cells = write_tables(results, bearings, job.temporary_path, cache)
            # For the Python call. The CSV file has no types, and escapes text that a spreadsheet would evaluate.
            (job.temporary_path / "verdicts.json").write_text(json.dumps(verdict_cells))
            del verdict_cells
            write_page(results, bearings, job.temporary_path / "diagnose.html", notices=notices)
        state = [*map(digests.compute_digest, (store_file, status_record))] if is_complete else None
    receipt = {"state": state, "revision": job.params["revision"], "unstored": job.params["unstored"].split()}
    (job.temporary_path / RECEIPT_FILE).write_text(json.dumps(receipt))
    for notice in notices:
        job.log.warning("%s", notice)


with start_job(snakemake) as job:
    code_digest = hash_json([assumptions["code_digest"], sys.version, np.__version__])
    cache = ResultCache(Path(assumptions["cache_path"]).with_name(CACHE_FILE), code_digest)
    gather_verdicts(job, cache)
cache.save()  # only now has the job verified that its code is that of `code_digest`
