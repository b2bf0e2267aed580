"""The channels of one recording as one array."""

from collections.abc import Mapping, Sequence

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.recordings.recording import RATE_TOLERANCE, Recording

MAX_LENGTH_DIFFERENCE = 0.05  # relative; a logger may stop one channel a little before another


def stack_channels(channels: Mapping[str, tuple[FloatArray, float]]) -> tuple[FloatArray, float]:
    """Return the samples (channels, N) and the rate of `channels`: samples and a rate (Hz) by name.

    They are truncated to the shortest. Raises `InputError` if their rates or lengths show that they are not aligned.
    """
    lengths, rates = zip(*((len(samples), rate) for samples, rate in channels.values()), strict=True)
    if max(rates) > (1 + RATE_TOLERANCE) * min(rates) or max(lengths) > (1 + MAX_LENGTH_DIFFERENCE) * min(lengths):
        sizes = (f"{name} has {len(samples):,} samples at {rate:g} Hz" for name, (samples, rate) in channels.items())
        raise InputError(f"Stacked channels need one sample rate and length, but {', and '.join(sizes)}.")
    return np.stack([samples[: min(lengths)] for samples, _ in channels.values()]), rates[0]


def stack_recordings(channels: Mapping[str, Recording], names: Sequence[str]) -> Recording:
    """Return the `channels` with these `names` as one recording (channels, N), or raise `InputError`."""
    if missing := [name for name in names if name not in channels]:
        raise InputError(
            f"The model stacks the channels {', '.join(names)}, and has no usable {' or '.join(missing)}. Give each a "
            "row with the same `path`, `machine` and `bearing_id`, and its name under `direction`."
        )
    return Recording(*stack_channels({name: (channels[name].samples, channels[name].sample_rate) for name in names}))
