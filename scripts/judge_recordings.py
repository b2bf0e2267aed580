import json

from bearingflow.engine.job_context import start_job
from bearingflow.physics.field.scoring import score_recording
from bearingflow.physics.field.training import read_held_out_weights
from bearingflow.recordings.reading import expand_channels, read
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source
from bearingflow.windows.store import read_recording

with start_job(snakemake) as job:
    sources = [Source.from_json(fields) for fields in snakemake.params.sources]
    if imported := snakemake.input.imported:
        signals = ((Recording(*read_recording(file)), channel) for file, channel in zip(imported, sources, strict=True))
    else:
        signals = ((read(channel), channel) for source in sources for channel in expand_channels(source))
    weights = read_held_out_weights(snakemake.input.weights).get(snakemake.params.family)
    # Without its rig there may be too little to train on, and the package's weights would not be held out.
    selected = signals if weights or not snakemake.input.weights else ()
    rows = [score_recording(*signal, snakemake.params.tool, weights) for signal in selected]
    job.temporary_path.write_text(json.dumps(rows))
