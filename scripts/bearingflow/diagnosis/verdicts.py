"""Diagnose recordings: the target `diagnose` as a Python call."""

import json
import logging
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bearingflow.diagnosis.building import build_target
from bearingflow.models.bundle import Bundle
from bearingflow.models.manifest import list_plugins
from bearingflow.monitoring.summary import VERDICT_COLUMNS, format_summary
from bearingflow.plan.diagnose import plan_diagnosis

log = logging.getLogger(__name__)


def diagnose(
    recordings: str | Path,
    results: str | Path = "results",
    *,
    model: str | Path | Bundle | None = None,
    samples: str | Path | None = None,
    **config: Any,
) -> pd.DataFrame:
    """Diagnose each row of the sheet `recordings`, and return the rows of `diagnose/verdicts.csv`.

    Writes `diagnose/` and `report/diagnose.html` under the directory `results`, and reuses the stage files that are
    there. The labels come from `model`, a bundle or its directory, or else from a model trained on the sheet `samples`.
    `config` holds further config keys, such as `geometries`. Raises `InputError` for bad settings or a bad sheet.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        plugins = []
        if isinstance(model, Bundle):  # jobs read a model from disk, and its content decides their fingerprints
            plugins = list_plugins([model.method])
            model.save(Path(temporary_directory, "model"))
            model = Path(temporary_directory, "model")
        config |= {"recordings": recordings, "model": model, "samples": samples}
        plan_outputs = partial(plan_diagnosis, trusted_plugins=plugins)
        _, directory = build_target("diagnose", plan_outputs, config, Path(results), "gather_verdicts")
    log.info("%s", format_summary(directory))
    verdicts = pd.DataFrame(json.loads((directory / "verdicts.json").read_bytes()), columns=list(VERDICT_COLUMNS))
    return verdicts.astype({"physics_score": float, "model_confidence": float})
