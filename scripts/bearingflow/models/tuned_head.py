"""A classifier head with its feature scaling, tuned on validation windows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np

from bearingflow import components
from bearingflow.arrays import FloatArray, IntArray, TextArray
from bearingflow.components import list_parameters
from bearingflow.errors import InputError
from bearingflow.isolation import call_each_window
from bearingflow.models.estimator import expand_binary_scores
from bearingflow.models.scaling import Scaler
from bearingflow.models.state import State, get_section, merge_sections
from bearingflow.models.training_rows import FeatureRows, create_adaptation, is_labelled
from bearingflow.seeds import call_with_seed, derive_seed, scope_global_seed
from bearingflow.windows.context import Context, get_context_arguments
from bearingflow.windows.splits import TRAIN, UNLABELLED, VALIDATION

MIN_PROBABILITY = 1e-6  # so that a probability of 0 has a finite logarithm


@dataclass(frozen=True)
class TunedHead:
    head: dict[str, Any]
    """The head's name and its options, including the tuned ones."""
    scaler: Scaler
    estimator: Any
    class_count: int = 0
    """Of the training set. Only a head without scores or probabilities needs it."""

    @classmethod
    def fit(
        cls,
        features: FloatArray,
        classes: IntArray,
        split: TextArray,
        *,
        head: components.ComponentSpec,
        seed: int,
        context: Context | None = None,
        adapt: components.ComponentSpec | None = None,
    ) -> Self:
        """Tune `head` on the validation rows of `features` (windows, ...), then refit it on all labelled rows.

        `split` holds each row's subset. Test rows are ignored. Unlabelled rows reach only `adapt`, without classes.
        Without validation rows, each option takes the first value of the head's `GRID`.
        """
        select_rows = FeatureRows(_flatten_rows(features), classes, context).select_rows

        def fit_seeded(options: dict[str, Any], rows: FeatureRows) -> Any:
            return call_with_seed(
                partial(fit_head, components.load_component("head", options), options, rows), derive_seed("head", seed)
            )

        def fit_head(create_head: Callable[[], Any], options: dict[str, Any], rows: FeatureRows) -> Any:
            estimator = create_head()
            scaler = Scaler.fit_for_model(estimator, rows.features)
            estimator.fit(scaler(rows.features), rows.classes, **get_context_arguments(estimator.fit, rows.context))
            return cls(options, scaler, estimator, int(rows.classes.max()) + 1)

        candidates = _list_candidates(head, seed)
        if len(candidates) > 1 and (is_validation := split == VALIDATION).any():
            recalls: list[float] = []
            for candidate in candidates:
                predicted = fit_seeded(candidate, select_rows(split == TRAIN)).predict(features[is_validation])
                recalls.append(_compute_mean_recall(classes[is_validation], predicted))
                if recalls[-1] == 1:  # the first of equal candidates is chosen, so no later one can be
                    break
            candidates = [candidates[int(np.argmax(recalls))]]
        training_rows = select_rows(is_labelled(split))
        if adaptation := create_adaptation("head", adapt, split):
            target = select_rows(split == UNLABELLED).remove_labels()
            with scope_global_seed(derive_seed("adaptation", seed)):
                training_rows = adaptation.training_set(training_rows, target, partial(fit_seeded, candidates[0]))
        return fit_seeded(candidates[0], training_rows)

    def predict(self, features: FloatArray) -> IntArray:
        """Return the class index of each row of `features` (windows, ...)."""
        if hasattr(self.estimator, "predict"):
            return self.estimator.predict(self.scaler(_flatten_rows(features)))
        return self.scores(features).argmax(axis=1)

    def scores(self, features: FloatArray) -> FloatArray:
        """Return the class scores (windows, classes) of `features`. A plug-in head scores one window at a time."""
        if not components.is_plugin(self.head):
            return self._score_batch(features)
        calls = [partial(self._score_batch, window) for window in features[:, np.newaxis]]
        return np.concatenate(call_each_window(f"The head file {self.head['name']}", calls))

    def _score_batch(self, features: FloatArray) -> FloatArray:
        scaled = self.scaler(_flatten_rows(features))
        if hasattr(self.estimator, "decision_function"):
            scores = expand_binary_scores(self.estimator.decision_function(scaled))
        elif hasattr(self.estimator, "predict_proba"):
            scores = np.log(self.estimator.predict_proba(scaled) + MIN_PROBABILITY)
        else:
            return np.eye(self.class_count)[self.estimator.predict(scaled)]
        # A class without training windows has no column, so it gets a score below all the others.
        trained_classes = getattr(self.estimator, "classes_", np.arange(scores.shape[1]))
        if scores.shape[1] != len(trained_classes):
            raise InputError(
                f"The head {self.head['name']} gives {scores.shape[1]} scores for {len(trained_classes)} classes. "
                "It must return one column for each class."
            )
        all_scores = np.repeat(scores.min(axis=1, keepdims=True) - 1, np.max(trained_classes) + 1, axis=1)
        all_scores[:, trained_classes] = scores
        return all_scores

    def to_state(self) -> State:
        """Return the scaler and the head's learned arrays, whose names end in an underscore."""
        arrays = {
            name: np.array(value, order="C")
            for name, value in vars(self.estimator).items()
            if name.endswith("_") and isinstance(value, np.ndarray | np.number | int | float)
        }
        return merge_sections(scaler=self.scaler.to_state(), estimator=arrays) | {
            "class_count": np.array(self.class_count)
        }

    @classmethod
    def from_state(cls, head: dict[str, Any], state: State) -> Self:
        """Restore the fitted `head` from the result of `to_state`."""
        estimator = components.load_component("head", head)()
        vars(estimator).update(get_section(state, "estimator"))
        return cls(head, Scaler.from_state(get_section(state, "scaler")), estimator, int(state.get("class_count", 0)))


def _list_candidates(head: components.ComponentSpec, seed: int) -> list[dict[str, Any]]:
    create_head = components.load_component("head", head)
    options = {"name": components.get_name(head), **components.get_options(head)}
    if "seed" in list_parameters(create_head):
        options.setdefault("seed", seed)
    grid = {option: values for option, values in getattr(create_head(), "GRID", {}).items() if option not in options}
    return [options | dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _flatten_rows(features: FloatArray) -> FloatArray:
    return features.reshape(len(features), -1)


def _compute_mean_recall(truth: IntArray, predicted: IntArray) -> float:
    return float(np.mean([np.mean(predicted[truth == index] == index) for index in np.unique(truth)]))
