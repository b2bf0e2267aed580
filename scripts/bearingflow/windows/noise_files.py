"""The files of the noise type `recorded`. Planning imports this module, so it must not import NumPy."""

from pathlib import Path
from typing import Any

from bearingflow.errors import InputError
from bearingflow.recordings.source import Source

ORIGIN = "noise_type recorded"


def list_noise_sources(path: Any = None, channel: Any = None, sample_rate: Any = None) -> list[Source]:
    """Return a source for `channel` of each file in `path`, one or a list. `sample_rate` (Hz) overrides the files'."""
    names = path if isinstance(path, list) else [path]
    if not names or not all(name and isinstance(name, str) for name in names):
        raise InputError(f"{ORIGIN}: `path` is {path!r}. Give a file or a list, as in {{name: recorded, path: a.wav}}.")
    if sample_rate is not None and not (isinstance(sample_rate, int | float) and sample_rate > 0):
        raise InputError(f"{ORIGIN}: `sample_rate` is {sample_rate!r}. Give a number of Hz above 0.")
    selector = None if channel is None else str(channel)
    return [Source(name, str(Path(name).expanduser().absolute()), ORIGIN, sample_rate, selector) for name in names]
