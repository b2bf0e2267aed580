"""The params that segment an experiment's recordings for one method and protocol."""

from collections.abc import Sequence
from typing import Any

from bearingflow.config.models.experiments import ExperimentConfig, ProtocolConfig
from bearingflow.config.models.root import Config
from bearingflow.config.records import MethodSettings
from bearingflow.recordings.source import Source

# Total samples in the windows of all folds. VMD costs about 100 times as much as feature extraction.
MAX_SAMPLES, MAX_SAMPLES_DECOMPOSED = 2**26, 2**22
FEW_SHOT_LIMIT = 120  # with fewer windows `per_class`, each run draws its own training windows
SPLIT_FIELDS = ("bearing_id", "machine", "condition", "rpm")
METADATA_FIELDS = ("name", "channel", "label", *SPLIT_FIELDS, "orders", "time")


def build_window_params(
    config: Config,
    experiment: ExperimentConfig,
    method: MethodSettings,
    protocol: ProtocolConfig,
    sources: Sequence[Source],
    seed: int,
) -> dict[str, Any]:
    """Return the params of the stage `cut_windows` for `sources`, except for the sample rate."""
    split_by, seed = _resolve_split_by(experiment, protocol, sources), get_split_seed(config, experiment, seed)
    folds = count_folds(experiment, protocol, sources, seed)
    layout = {**experiment.windows.to_dict(), "context": method["context"]}
    has_few_windows = layout.get("long_tail") or (layout["per_class"] or FEW_SHOT_LIMIT) < FEW_SHOT_LIMIT
    if has_few_windows and not (folds or experiment.windows.shots):
        layout["few_shot"] = True
    if split_by == "time" and _is_transfer(experiment) and any(row.tacho or row.rpm_range for row in sources):
        layout["interleaved"] = True  # a single cut would leave each subset with part of the speed profile
    # If the segmentation is deterministic, all runs share their windows.
    is_drawn = "few_shot" in layout or split_by not in ("time", "draw")
    layout["per_class"] = layout["per_class"] and config.apply_limit("per_class", layout["per_class"])
    # Noise scaled to each recording's power would identify the recording by its amplitude.
    has_noise = any(level not in (None, "same") for level in (*experiment.snr_db, experiment.test_snr_db))
    layout["standardise"] |= has_noise and experiment.noise == "own" and split_by != "window"
    if folds:
        layout["most_samples"] = MAX_SAMPLES_DECOMPOSED if method["selection"] else MAX_SAMPLES
    return {
        "recordings": [{field: getattr(source, field) for field in METADATA_FIELDS} for source in sources],
        "layout": layout,
        "split_by": split_by,
        "folds": folds,
        "features": method["features"] if folds and layout["revolutions"] else None,
        "seed": seed if is_drawn else 0,
    }


def get_split_seed(config: Config, experiment: ExperimentConfig, run_seed: int) -> int:
    """Return the seed that assigns the subsets. Few-shot runs share one, so that they differ only in their shots."""
    return config.seed if experiment.windows.shots else run_seed


def count_folds(experiment: ExperimentConfig, protocol: ProtocolConfig, sources: Sequence[Source], seed: int) -> int:
    """Return the number of folds that `sources` allow, at most `experiment.folds`. 0 means one test subset.

    Recordings that later prove to be duplicates can leave a fold empty, but never require another.
    """
    if not experiment.folds or protocol.split == "window" or not _pools_conditions(experiment):
        return 0
    from bearingflow.windows.splits import RecordingInfo, split_recordings  # NumPy is slow to import

    extents = [
        RecordingInfo(source.name, str(source.label), 0, *(getattr(source, field) for field in SPLIT_FIELDS))
        for source in sources
    ]
    fold_indices = split_recordings(
        extents, _resolve_split_by(experiment, protocol, sources), experiment.folds, seed
    ).folds
    return max(fold_indices) + 1 if fold_indices else experiment.folds


def _resolve_split_by(experiment: ExperimentConfig, protocol: ProtocolConfig, sources: Sequence[Source]) -> str:
    if experiment.conditions == "bearings":
        return "draw"
    if protocol.split == "window":
        return "window"
    one_recording_per_class = len({source.label for source in sources}) == len(sources)
    # A transfer tests on the end of each target recording, so that adaptation can use its start.
    if _is_transfer(experiment) or (experiment.split_by == "strictest" and one_recording_per_class):
        return "time"
    return experiment.split_by


def _is_transfer(experiment: ExperimentConfig) -> bool:
    return not _pools_conditions(experiment) and experiment.conditions != "each"


def _pools_conditions(experiment: ExperimentConfig) -> bool:
    return experiment.conditions == "pooled" and not experiment.target
