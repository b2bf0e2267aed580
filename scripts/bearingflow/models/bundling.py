"""Build a calibrated bundle from the folds' scores and the final model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import distributions
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bearingflow.config.records import MethodSettings
from bearingflow.errors import InputError
from bearingflow.models.bundle import Bundle
from bearingflow.models.classifier import Classifier
from bearingflow.models.cross_validation import HeldOutScores
from bearingflow.models.manifest import list_plugins
from bearingflow.models.method_features import compute_features
from bearingflow.models.novelty import (
    ClassProfiles,
    NoveltyDetector,
    compute_modulation_profile,
    compute_spectrum_profile,
)
from bearingflow.models.prediction import ModelScores, sample_training_windows
from bearingflow.windows.metadata import WindowSetMetadata
from bearingflow.windows.table import Windows, concatenate_windows
from bearingflow.windows.windowing import Windowing

LIBRARIES = ("bearingflow", "numpy", "scipy", "numba", "scikit-learn", "torch")
PROVENANCE_FIELDS = ("name", "channel", "label", "machine", "bearing_id", "condition", "rpm", "samples_sha256")
VERIFIED_WINDOW_COUNT = 8


class FinalModel(NamedTuple):
    """The model that was fitted to all the recordings."""

    parameters: list[dict[str, Any]]
    classifier: Classifier
    features: Windows
    scores: ModelScores


def save_bundle(
    directory: Path,
    batches: Iterable[Windows],
    folds: Sequence[ModelScores],
    final: FinalModel,
    method: MethodSettings,
    run: Mapping[str, Any],
    list_dependencies: Callable[[], Iterable[Path]],
) -> Bundle:
    """Build the bundle of `final` and `method`, calibrate it on `folds`, save it in `directory` and return it.

    `batches` are the windows without augmentation. `run` has the method's `name`, the `budget` and the `seed`.
    `list_dependencies()` returns the files that the user's components have read so far.
    """
    metadata, held_out = next(iter(batches)).metadata, HeldOutScores(folds, final.scores)
    novelty, similarity = _fit_novelty(batches, metadata)
    bundle = Bundle(
        metadata["labels"],
        method,
        Windowing(**metadata["windowing"]),
        final.parameters,
        final.classifier,
        held_out.fit_calibration(),
        novelty,
        held_out.summarise_scores(list(metadata["recordings"])),
        _build_provenance(metadata, run),
        similarity,
    )
    if list_plugins([method]):  # so that the job's trace records what the user's components read
        window = next(iter(batches))[:1]
        compute_features(window.signals, method, final.parameters, window.context)
    bundle.save(directory, list_dependencies())
    _verify_saved_bundle(directory, final, method)
    return bundle


def _fit_novelty(batches: Iterable[Windows], metadata: WindowSetMetadata) -> tuple[NoveltyDetector, ClassProfiles]:
    chunks = (batch[batch.recording == name] for batch in batches for name in dict.fromkeys(batch.recording.tolist()))
    recordings = (
        concatenate_windows(list(windows)) for _, windows in groupby(chunks, lambda windows: windows.recording[0])
    )
    profiles = [
        (compute_spectrum_profile(windows.signals), compute_modulation_profile(windows.signals), windows.classes[0])
        for windows in recordings
    ]
    similarity = ClassProfiles(*map(np.array, zip(*profiles, strict=True)))
    folds = np.array([row["stretch_folds"][0] for row in metadata["recordings"].values()])
    return NoveltyDetector.fit(similarity.spectra, None if metadata["split_by"] == "time" else folds), similarity


def _build_provenance(metadata: WindowSetMetadata, run: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "protocol": "strict",
        **run,
        "versions": {name: package.version for name in LIBRARIES for package in distributions(name=name)},
        "notes": metadata["notes"],
        "recordings": [{key: row.get(key) for key in PROVENANCE_FIELDS} for row in metadata["recordings"].values()],
    }


def _verify_saved_bundle(directory: Path, final: FinalModel, method: MethodSettings) -> None:
    """Raise `InputError` unless the bundle in `directory` reproduces `final`; a head may have non-array state."""
    sample = sample_training_windows(final.features)[:VERIFIED_WINDOW_COUNT]
    expected = final.scores.train.values[:VERIFIED_WINDOW_COUNT]
    try:
        scores = Bundle.load(directory, list_plugins([method])).classifier.scores(sample.values, sample.context)
        matches = np.allclose(scores, expected, rtol=1e-3, atol=1e-3 * np.abs(expected).max())
    except AttributeError, TypeError, ValueError:
        matches = False
    if not matches:
        raise InputError(
            f"The method {method['title']} cannot be saved: its head must store its fitted state in arrays whose "
            "names end in an underscore. Choose another method."
        )
