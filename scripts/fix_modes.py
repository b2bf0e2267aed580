import json
from pathlib import Path

from bearingflow.engine.job_context import start_job
from bearingflow.vmd.class_parameters import fix_modes, get_configured_parameters
from bearingflow.windows.store import StoredWindows

with start_job(snakemake) as job:
    windows, params = StoredWindows(snakemake.input.windows), snakemake.params
    if params.given:
        parameters = get_configured_parameters(windows, params.given, params.held_out, params.first_window)
    else:
        parameters = json.loads(Path(snakemake.input.parameters).read_bytes())
    if params.selection:
        parameters = fix_modes(windows, parameters, params.decomposition, params.selection)
    job.temporary_path.write_text(json.dumps(parameters))
