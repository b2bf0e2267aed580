from safetensors.numpy import save

from bearingflow.engine.job_context import start_job
from bearingflow.physics.field.references import read_rows
from bearingflow.physics.field.training import fit_weights

with start_job(snakemake) as job:
    rows = read_rows(snakemake.input.verdicts, snakemake.params.rigs)
    job.temporary_path.write_bytes(save(dict(fit_weights(rows, snakemake.params.left_out))))
