from functools import partial

from bearingflow.engine.job_context import start_job
from bearingflow.windows.noise import NoiseSource, add_noise
from bearingflow.windows.store import map_windows

with start_job(snakemake) as job:
    source = NoiseSource(job.params.pop("noise_type"), job.params.pop("held_out"))
    map_windows(snakemake.input.windows, job.temporary_path, partial(add_noise, source=source, **job.params))
