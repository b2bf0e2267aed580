"""Load an experiment's stage files as arrays and tables, selected by their parameters."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bearingflow.arrays import FloatArray
from bearingflow.config.checking import build_name_error
from bearingflow.config.records import get_class_options
from bearingflow.datasets.selection import normalise_value
from bearingflow.errors import InputError
from bearingflow.windows.store import read_batches
from bearingflow.windows.table import INDEX_COLUMNS, Windows, drop_values

METADATA_COLUMNS = ("bearing_id", "machine", "condition", "rpm")
WINDOW_FILE_NAMES = {"networks": "outputs.parquet", "predictions": "scores.parquet"}


class StageResult(NamedTuple):
    """The contents of one stage file."""

    values: FloatArray
    table: pd.DataFrame
    """One row per row of `values`. Its `attrs` hold the file's `path`, the `labels` and the `sample_rate`."""


def index(experiment: str, results: str | Path = "results") -> pd.DataFrame:
    """Return one row per stage and run of `experiment`, as of its latest config. Paths are relative to `results`."""
    return pd.read_csv(_find_index_file(experiment, Path(results)), keep_default_na=False, na_values=[""])


def load(experiment: str, stage: str, *, results: str | Path = "results", **filters: Any) -> StageResult:
    """Load `stage` of one run of `experiment` from the directory `results`.

    `filters` are columns of the index, such as `method`, `protocol`, `snr_db` and `seed`. Only those that distinguish
    the stage's files are required. `snr_db=None` selects no added noise.
    """
    rows = pd.read_csv(_find_index_file(experiment, Path(results)), dtype=str, keep_default_na=False)
    for column, requested in ({"stage": stage, "role": "own"} | filters).items():
        if column not in rows:
            raise build_name_error(experiment, "column", column, rows.columns)
        matches = rows[column].str.removeprefix("'").map(normalise_value) == normalise_value(
            "" if requested is None else requested
        )
        if not matches.any():
            available = ", ".join(value or "None" for value in rows[column].unique())
            raise InputError(f"{experiment} has no run with {column}={requested!r}. Choose from {available}.")
        rows = rows[matches]
    if rows["path"].nunique() > 1:
        raise _build_ambiguity_error(experiment, stage, rows)
    path = Path(results, rows["path"].iloc[0])
    if not path.exists():
        raise InputError(f"{path} has not been computed, or was deleted. Run the experiment {experiment} again.")
    if stage == "parameters":
        table = pd.DataFrame(json.loads(path.read_bytes()))
        return StageResult(table[list(get_class_options(dict(table)))].to_numpy(float), table)
    fold = int(rows["fold"].iloc[0]) if "fold" in rows and rows["fold"].nunique() == 1 and rows["fold"].iloc[0] else 0
    return _load_windows(path / WINDOW_FILE_NAMES.get(stage, ""), stage, fold)


def _find_index_file(experiment: str, results: Path) -> Path:
    if not (file := results / "index" / f"{experiment}.csv").is_file():
        names = [path.stem for path in file.parent.glob("*.csv")]
        raise build_name_error(str(file.parent), "index of an experiment named", experiment, names)
    return file


def _build_ambiguity_error(experiment: str, stage: str, rows: pd.DataFrame) -> InputError:
    varying_columns = [column for column in rows if column not in ("path", "run") and rows[column].nunique() > 1]
    remedy = f"Choose by {', '.join(varying_columns)}." if varying_columns else "Choose one by its `path` in the index."
    return InputError(f"{experiment} has {rows['path'].nunique()} matching {stage} files. {remedy}")


def _load_windows(file: Path, stage: str, fold: int) -> StageResult:
    batches = list(read_batches(file))
    windows = drop_values(batches)
    arrays = [batch.signals if stage in ("windows", "noisy", "augmented") else batch.values for batch in batches]
    values = np.concatenate([_pad_with_nan(array, max(other.shape[-1] for other in arrays)) for array in arrays])
    table = pd.DataFrame({column: getattr(windows, column) for column in INDEX_COLUMNS})
    table = table.assign(**{key: windows.get_recording_field(key) for key in METADATA_COLUMNS})
    if stage == "predictions":
        table = table.assign(split="test", predicted=np.array(windows.metadata["labels"])[values.argmax(axis=1)])
    else:
        table = _add_subset_columns(table, windows, fold)
    table.attrs = {"path": str(file), **{key: windows.metadata[key] for key in ("labels", "sample_rate")}}
    return StageResult(values, table)


def _add_subset_columns(table: pd.DataFrame, windows: Windows, fold: int) -> pd.DataFrame:
    """Add `fold` and its `split`. A file shared by several folds or draws has no `split` unless `fold` > 0."""
    if windows.has_folds:
        table = table.assign(fold=windows.fold + 1)
        if fold:
            return table.assign(split=windows.assign_subsets({"fold": fold - 1}).split)
    return table.drop(columns="split") if windows.has_folds or windows.metadata["split_by"] == "draw" else table


def _pad_with_nan(values: FloatArray, length: int) -> FloatArray:
    """Pad the last axis of `values` to `length`. Windows sized in revolutions differ in length."""
    widths = [(0, 0)] * (values.ndim - 1) + [(0, length - values.shape[-1])]
    return np.pad(values, widths, constant_values=np.nan)
