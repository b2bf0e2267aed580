from bearingflow.arrays import FloatArray
from bearingflow.engine.job_context import start_job
from bearingflow.features.segmentation import cut_windows
from bearingflow.windows.stacking import stack_channels
from bearingflow.windows.store import read_measured_rpm, read_recording, write_windows

with start_job(snakemake) as job:
    files, names = snakemake.input.recordings, job.params["layout"].get("channel_names")

    def load_recording(index: int) -> tuple[FloatArray, float]:
        if not names:
            return read_recording(files[index])
        return stack_channels({name: read_recording(files[index * len(names) + i]) for i, name in enumerate(names)})

    speeds_rpm = [read_measured_rpm(file) for file in files[:: len(names) if names else 1]]
    write_windows(job.temporary_path, cut_windows(load_recording, measured_rpm=speeds_rpm, **job.params))
