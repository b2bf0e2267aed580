"""The predictions of an experiment's runs, as confusion matrices per parameter combination."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bearingflow.arrays import IntArray
from bearingflow.evaluation.metrics import compute_confusion_matrix
from bearingflow.evaluation.summaries import group_by_parameters
from bearingflow.report.context import ParameterCombination, ReportContext, drop_repeat_keys
from bearingflow.windows.store import read_windows
from bearingflow.windows.table import Windows


class ConfusionCounts(NamedTuple):
    """The test results of one parameter combination, with the class `labels` and the windows' `metadata`."""

    combination: ParameterCombination
    counts: list[IntArray]
    """One confusion matrix per run, with its folds pooled. Empty if the budget excludes the combination."""
    labels: list[str]
    metadata: Mapping[str, Any] | None
    predictions: Sequence[Sequence[Windows]] = ()
    """The test windows with their predicted labels, by run and fold."""
    directories: Sequence[Sequence[Path]] = ()
    """The outputs of the jobs `predict`, by run and fold."""

    @property
    def unseen_labels(self) -> list[str]:
        """The labels of test windows that are not among the classes of the model that scored them."""
        folds = [fold for run in self.predictions for fold in run]
        return sorted({label for fold in folds for label in set(fold.label.tolist()) - set(fold.metadata["labels"])})


class ScoredCombination(NamedTuple):
    """A cell of a table of scores: each run's scores by metric, as the mean over the results `sources`."""

    result: ConfusionCounts
    runs: list[dict[str, float]]
    sources: list[ConfusionCounts]


def read_confusion_counts(context: ReportContext, predictions: Sequence[Path]) -> list[ConfusionCounts]:
    """Return one confusion matrix per run, grouped by combination. `predictions` is parallel to `context.cells`."""
    test_sets = [read_windows(directory / "predictions.parquet") for directory in predictions]
    groups: dict[str, list[Any]] = {}
    for combination, windows, directory in zip(context.cells, test_sets, predictions, strict=True):
        groups.setdefault(repr(drop_repeat_keys(combination)), []).append((combination, windows, directory))
    results = []
    for entries in groups.values():
        combinations, folds, directories = zip(*entries, strict=True)
        # Test windows of a class that is absent from the training set count as errors.
        labels = list(
            dict.fromkeys(label for fold in folds for label in (*fold.metadata["labels"], *fold.label.tolist()))
        )
        runs, run_directories = (
            [*group_by_parameters(combinations, items, "run").values()] for items in (folds, directories)
        )
        counts: list[IntArray] = [
            np.sum([compute_confusion_matrix(fold.label, fold.values, labels) for fold in run if len(fold)], axis=0)
            for run in runs
        ]
        results.append(
            ConfusionCounts(drop_repeat_keys(combinations[0]), counts, labels, folds[0].metadata, runs, run_directories)
        )
    skipped = {repr(combination): combination for combination in map(drop_repeat_keys, context.skipped)}
    return results + [ConfusionCounts(combination, [], [], None) for combination in skipped.values()]
