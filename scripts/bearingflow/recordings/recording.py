"""In-memory vibration and tachometer channels."""

from dataclasses import dataclass, field

from bearingflow.arrays import FloatArray

RATE_TOLERANCE = 0.005  # relative difference up to which two sample rates agree; files round their time step


@dataclass(frozen=True)
class Recording:
    """One vibration channel with its sample rate, unit and reader flags."""

    samples: FloatArray  # float32, finite; (N,), or (channels, N) once a model has stacked them
    sample_rate: float  # Hz, from the sheet or else from the file
    stated_rate: float | None = None  # Hz, from the file, if it states one
    unit: str | None = None  # of the samples: "g", "m/s2" or "mm/s"; None if it is unknown or inconsistent
    flags: dict[str, str] = field(default_factory=dict)  # the reader's warnings: a message for each flag code

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate


@dataclass(frozen=True)
class TachoChannel:
    """A raw tachometer channel: a pulse train, a speed signal, or pulse times."""

    name: str
    values: FloatArray  # finite; float64 if increasing, as pulse times are
    sample_rate: float  # Hz, in the vibration channel's time base; meaningless for pulse times
    unit: str | None = None  # as the file spells it
