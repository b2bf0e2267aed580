"""Train a bundle: the target `train` as a Python call."""

from pathlib import Path
from typing import Any

from bearingflow.diagnosis.building import build_target
from bearingflow.models.bundle import Bundle
from bearingflow.models.manifest import list_plugins
from bearingflow.plan.train import plan_train_outputs


def train(samples: str | Path, results: str | Path = "results", *, method: str = "default", **config: Any) -> Bundle:
    """Train `method` on the labelled sheet `samples`, and return the model.

    Writes `model/`, `tables/train*` and `report/train.html` under the directory `results`, and reuses the stage files
    that are there. `config` holds further config keys, such as `seed`, `budget`, `geometries` or `experiments`.
    Raises `InputError` for bad data or settings.
    """
    config |= {"samples": samples, "method": method}
    job, directory = build_target("train", plan_train_outputs, config, Path(results), "bundle_model")
    return Bundle.load(directory, list_plugins([job.params["method"]]))
