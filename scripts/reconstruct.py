import json
from pathlib import Path

from bearingflow.arrays import FloatArray
from bearingflow.engine.job_context import start_job
from bearingflow.vmd.by_class import reconstruct_by_label, reconstruct_per_class
from bearingflow.windows.store import map_windows
from bearingflow.windows.table import Windows

with start_job(snakemake) as job:
    params, parameters_path = snakemake.params, snakemake.input.parameters
    parameters = json.loads(Path(parameters_path).read_bytes()) if parameters_path else [params.fixed]
    specs = {"decomposition": params.decomposition, "selection": params.selection}

    def reconstruct_batch(windows: Windows) -> FloatArray:
        if params.by_true_class:
            return reconstruct_by_label(windows, parameters, **specs)
        return reconstruct_per_class(windows.signals, parameters, **specs)

    map_windows(snakemake.input.windows, job.temporary_path, reconstruct_batch)
