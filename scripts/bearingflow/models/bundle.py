"""A trained model with all that applying it needs: a directory of one JSON file and one safetensors file."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.bearings.geometry import FaultOrders
from bearingflow.config.records import MethodSettings
from bearingflow.errors import InputError
from bearingflow.models.calibration import Calibration
from bearingflow.models.classifier import Classifier
from bearingflow.models.manifest import (
    WEIGHTS_FILE,
    list_applied_components,
    make_corruption_error,
    read_manifest,
    write_manifest,
)
from bearingflow.models.method_features import compute_features
from bearingflow.models.novelty import ClassProfiles, NoveltyDetector
from bearingflow.models.state import get_section, merge_sections, write_state
from bearingflow.physics.detector import Weights, get_weights, read_weights, use_weights
from bearingflow.physics.field.outcomes import parse_ground_truth
from bearingflow.physics.names import FAULT_LOCATIONS
from bearingflow.physics.thresholds import DETECTOR_ONLY
from bearingflow.physics.verdict import detect_fault
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source
from bearingflow.windows.segmenting import space_offsets
from bearingflow.windows.splits import UNSEEN_BEARING_SPLITS
from bearingflow.windows.stacking import stack_recordings
from bearingflow.windows.windowing import MAX_WINDOW_LENGTH, MIN_WINDOW_LENGTH, Windowing

MAX_WINDOWS = 48
MAX_SAMPLES = 2**22  # summed over the windows
MAX_OUTLIER_CONFIDENCE = 0.6  # for a recording that differs from its predicted class's training data
# Format 3 does not hold the detector's weights, so the package keeps those that it was released with. Never edit them.
FORMAT_3_DETECTOR = Path(__file__).with_name("format3_detector.safetensors")


class Prediction(NamedTuple):
    label: str | None
    confidence: float | None
    flags: dict[str, str]  # from flag code to message


@dataclass(frozen=True)
class Bundle:
    labels: list[str]
    method: MethodSettings
    windowing: Windowing
    parameters: list[dict[str, Any]]
    classifier: Classifier
    calibration: Calibration
    novelty: NoveltyDetector
    evaluation: dict[str, Any]
    provenance: dict[str, Any]
    class_profiles: ClassProfiles | None = None
    """None in formats 1 and 2."""
    detector_weights: Weights = field(default_factory=get_weights, repr=False)
    """Those of the physics verdict at training. The `evidence` features and the physics check read them."""

    def predict(
        self,
        recording: Recording | Mapping[str, Recording],
        *,
        rpm: float | None = None,
        orders: FaultOrders | None = None,
        outer_ring_turns: bool = False,
    ) -> Prediction:
        """Return the label of `recording`, from at most `MAX_WINDOWS` evenly spaced windows.

        `rpm` is the shaft's steady speed. `orders` are the bearing's fault orders, which allow for `outer_ring_turns`.
        For a model of stacked channels, `recording` maps each name in `windowing.channels` to that channel.
        """
        if self.windowing.channels:
            try:
                recording = stack_recordings(
                    recording if isinstance(recording, Mapping) else {}, self.windowing.channels
                )
            except InputError as error:
                return Prediction(None, None, {"channels_unlike_model": str(error)})
        elif isinstance(recording, Mapping):
            raise InputError("This model takes one channel. Pass a `Recording`, not a mapping of channels.")
        flags = {}
        length = self.windowing.get_length(rpm)
        if self.windowing.revolutions and not (rpm and MIN_WINDOW_LENGTH <= length <= 4 * MAX_WINDOW_LENGTH):
            length, rpm = self.windowing.samples, None
            flags["speed_assumed"] = "With no usable `rpm`, the model assumed its training data's median speed."
        span = self.windowing.get_span(length, recording.sample_rate)
        starts = space_offsets(0, recording.samples.shape[-1], span, min(MAX_WINDOWS, MAX_SAMPLES // length))
        if not len(starts):
            seconds = span / recording.sample_rate
            return Prediction(None, None, {"too_short_for_model": f"The model needs {seconds:.3g} s of signal."})

        windows = self.windowing.cut_windows(recording, starts, length)
        scores = self.scores(windows, rpm=rpm, orders=orders).mean(axis=0)
        confidence: float | None = float(self.calibration.compute_confidence(scores))
        if recording.sample_rate < 0.99 * self.windowing.sample_rate:
            flags["rate_below_training"] = (
                f"It is sampled at {recording.sample_rate:g} Hz, so it lacks frequencies that the model, trained at "
                f"{self.windowing.sample_rate:g} Hz, relies on."
            )
        class_index = int(scores.argmax())
        novelty_message = self.novelty.explain_novelty(windows)
        differing_profile = self.class_profiles and self.class_profiles.find_differing_profile(windows, class_index)
        source = Source("", "", rpm=rpm, orders=orders, outer_ring_turns=outer_ring_turns)
        if differing_profile and (probability := self._check_physics(recording, source, class_index)):
            confidence = min(probability, self.calibration.ceiling)
            flags["confirmed_by_physics"] = (
                f"Its {differing_profile} is unlike that of the training recordings, so the confidence is the "
                "physics verdict's, which gives the same fault location."
            )
        elif novelty_message:
            flags["unlike_training_data"] = f"{novelty_message} The model's label is a guess."
            confidence = None
        elif confounds := self.evaluation.get("confounds"):
            flags["confounded_training_data"] = (
                f"In the training data, `{confounds[0]}` alone told the classes apart, so the model may have learned "
                "that and not the faults."
            )
            confidence = None
        elif differing_profile:
            confidence = min(confidence or 0, MAX_OUTLIER_CONFIDENCE)
            flags["unlike_its_class"] = (
                f"Its {differing_profile} is unlike that of every training recording with this label. It may be "
                "another machine, or a fault that the model does not know."
            )
        elif (split_by := self.evaluation["split_by"]) not in UNSEEN_BEARING_SPLITS:
            flags["untested_on_unseen_bearing"] = (
                f"The model was scored on a split by {split_by}, so its confidence holds only for the bearings "
                "that it was trained on."
            )
        return Prediction(self.labels[class_index], confidence, flags)

    def _check_physics(self, recording: Recording, source: Source, class_index: int) -> float | None:
        """Return the physics verdict's probability if its fault location is that of `class_index` alone, else None."""
        locations = [parse_ground_truth(label) for label in self.labels]
        location = locations[class_index]
        if not (source.rpm and source.orders and location in FAULT_LOCATIONS and locations.count(location) == 1):
            return None
        with use_weights(self.detector_weights):
            channels = (Recording(samples, recording.sample_rate) for samples in np.atleast_2d(recording.samples))
            findings = [detect_fault(channel, source, DETECTOR_ONLY).finding for channel in channels]
        return max((item.lines[location].probability for item in findings if item.verdict == location), default=None)

    def scores(self, windows: FloatArray, *, rpm: float | None = None, orders: FaultOrders | None = None) -> FloatArray:
        """Return the class scores (windows, labels) of `windows` (windows, [channels,] samples), cut by `windowing`."""
        if (names := self.windowing.channels) and np.shape(windows)[1:-1] != (len(names),):
            raise InputError(
                f"This model takes windows of shape (windows, {len(names)}, samples), with the channels "
                f"{', '.join(names)}, not of shape {np.shape(windows)}."
            )
        context = self.windowing.build_context(len(windows), rpm, orders)
        if not orders and components.get_name(self.method["features"]) == "evidence":
            # These features need no geometry, and that of the training data may be another bearing's.
            context = context._replace(orders=np.full_like(context.orders, np.nan))
        with use_weights(self.detector_weights):
            return self.classifier.scores(compute_features(windows, self.method, self.parameters, context), context)

    def save(self, directory: Path, dependencies: Iterable[Path] = ()) -> None:
        """Write the bundle to the new `directory`. `dependencies` are the files that plug-ins read at run time."""
        settings, arrays = self.classifier.to_state()
        specs = {
            kind: _resolve_plugin_path(spec) for kind, spec in list_applied_components({**self.method, **settings})
        }
        directory.mkdir(parents=True)
        profile_arrays = self.class_profiles._asdict() if self.class_profiles else {}
        weights = merge_sections(
            classifier=arrays,
            novelty={"profiles": self.novelty.profiles},
            likeness=profile_arrays,
            detector=self.detector_weights,
        )
        write_state(directory / WEIGHTS_FILE, weights)
        manifest = {
            "labels": self.labels,
            "method": {**self.method, **specs},
            "preprocessing": asdict(self.windowing),
            "vmd_parameters": self.parameters,
            "calibration": asdict(self.calibration),
            "novelty_limit_db": self.novelty.limit_db,
            "evaluation": self.evaluation,
            "provenance": self.provenance,
        }
        write_manifest(directory, manifest, dependencies)

    @classmethod
    def load(cls, folder: str | Path, plugins: Collection[str | Path] = ()) -> Self:
        """Read the bundle in the directory `folder`. `plugins` lists the plug-in files that its method may run."""
        manifest = read_manifest(folder, plugins)
        try:
            weights, method = load_file(Path(folder, WEIGHTS_FILE)), manifest["method"]
            is_format_4 = manifest["format_version"] >= 4
            if not is_format_4 and components.get_name(method["features"]) == "evidence":
                method["features"] = {"name": "evidence", "turning_ring": False}  # as it was trained
            return cls(
                manifest["labels"],
                manifest["method"],
                Windowing(**manifest["preprocessing"]),
                manifest["vmd_parameters"],
                Classifier.from_state(manifest["method"], get_section(weights, "classifier")),
                Calibration(**manifest["calibration"]),
                NoveltyDetector(weights["novelty.profiles"], manifest["novelty_limit_db"]),
                manifest["evaluation"],
                manifest["provenance"],
                ClassProfiles(**profiles) if (profiles := get_section(weights, "likeness")) else None,
                get_section(weights, "detector") if is_format_4 else read_weights(FORMAT_3_DETECTOR),
            )
        except (KeyError, TypeError, RuntimeError) as error:  # torch raises the last for weights of another shape
            raise make_corruption_error(folder, error) from error


def _resolve_plugin_path(spec: components.ComponentSpec) -> components.ComponentSpec:
    """Return `spec` with a plug-in's path made absolute, so that the bundle works from any working directory."""
    if not components.is_plugin(spec):
        return spec
    return {"name": str(Path(components.get_name(spec)).resolve()), **components.get_options(spec)}
