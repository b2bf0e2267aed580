import atexit
from contextlib import chdir

from bearingflow.plan.index import write_indexes


def index_stage_files(working_directory):
    if is_building_outputs():
        with chdir(working_directory):
            write_indexes(targets.plan, RESULTS.directory, get_stage_path)
            targets.write_run_records()


# Not in `onsuccess`, which Snakemake skips when it has nothing to do: the index would keep another config's files.
atexit.register(index_stage_files, Path.cwd())
