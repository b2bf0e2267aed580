"""Compute a result for each recording of a batch, and reuse the results of earlier batches.

A recording's result is one file in its batch's directory, named by the recording's fingerprint.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.job_context import RunningJob
from bearingflow.recordings.source import Source


def process_batch(job: RunningJob, compute: Callable[..., None]) -> None:
    """Call `compute(source, result_file)` for each recording of `job` that has no result yet.

    If the plan lists a recording's stacked `channels`, their sources by name are a third argument.
    A recording whose file no longer has the planned digest is left without a result.
    """
    label, forced = job.params["label"], Path(job.params["forced"])
    earliest_time = forced.stat().st_mtime if forced.is_file() else 0.0
    labels = {directory: directory.name.partition("-")[0] for directory in job.temporary_path.parent.iterdir()}
    earlier = [directory for directory, other in labels.items() if label.startswith(other) or other.startswith(label)]
    reusable = {
        file.name: file for batch in earlier for file in batch.iterdir() if file.stat().st_mtime >= earliest_time
    }
    job.temporary_path.mkdir()
    digests = FileCache(Path(job.params["memo"]))
    for name, fields in job.params["recordings"].items():
        path, planned_digest, channel_files = job.params["paths"][name]
        if name in reusable:
            _link_or_copy(reusable[name], job.temporary_path / name)
            continue
        job.log.debug("computing %s", fields["name"])
        channels = {
            channel: Source.from_json(channel_fields | {"path": channel_files[channel][0]})
            for channel, channel_fields in fields.pop("channels", {}).items()
        }
        compute(Source.from_json(fields | {"path": path}), job.temporary_path / name, *filter(None, [channels]))
        planned_files = [(path, planned_digest), *channel_files.values()]
        if any(digests.compute_digest(Path(file)) != digest for file, digest in planned_files):
            (job.temporary_path / name).unlink()


def _link_or_copy(file: Path, destination: Path) -> None:
    """Hard-link `file` to `destination` if possible, so that daily runs do not duplicate the history; else copy."""
    try:
        destination.hardlink_to(file)
    except OSError:
        shutil.copy2(file, destination)
