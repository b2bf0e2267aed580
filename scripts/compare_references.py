import json

from bearingflow.engine.job_context import start_job
from bearingflow.physics.field.references import read_rows, score_pairs
from bearingflow.physics.field.training import read_held_out_weights

with start_job(snakemake) as job:
    rows = read_rows(snakemake.input.verdicts, snakemake.params.rigs)
    weights_by_family = read_held_out_weights(snakemake.input.weights)
    job.temporary_path.write_text(json.dumps(score_pairs(rows, snakemake.params.tool, weights_by_family)))
