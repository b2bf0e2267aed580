"""Template matching for a known machine, and linear discriminants for any other.

Template matching needs the `signature` features. With others, the head is one discriminant for each added noise level.
Several channels of `signature` or `evidence` features each get a head of their own, and their scores are averaged.
"""

from typing import Any, Self

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.features.signature.layout import COLUMNS, EVIDENCE_WIDTH, WIDTH
from bearingflow.models.estimator import Estimator
from bearingflow.models.experts.discriminant_classifier import (
    DiscriminantClassifier,
    FeatureView,
    fit_view_weights,
    split_by_bearing,
)
from bearingflow.models.experts.template_matching import TemplateMatcher
from bearingflow.windows.context import Context

OFFSET = COLUMNS["resonances"].start  # of the columns that generalise across machines
ENVELOPE_VIEW = FeatureView(slice(COLUMNS["impulsiveness"].start - OFFSET, COLUMNS["periodicity"].stop - OFFSET), 0.6)
LINES_VIEW = FeatureView(slice(COLUMNS["lines"].start - OFFSET, None), 0.3, l2_penalty=0.003)
BATCH_SIZE = 512


class Head(Estimator):
    SCALE_EACH_FEATURE = False

    def __init__(self, *, shrinkage: float = 0.75) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any, context: Context | None = None) -> Self:  # noqa: N803
        """Fit on `X` (windows, features) and labels `y`. `context` gives each window's recording, bearing and noise."""
        features, classes = self._validate_training_set(X, y)
        for width in (WIDTH, EVIDENCE_WIDTH):
            if features.shape[1] > width and features.shape[1] % width == 0:
                return self._fit_channels(np.hsplit(features, features.shape[1] // width), classes, context)
        self.channel_count_ = 1
        context = context or Context.for_recording(len(classes))
        views = [FeatureView(slice(None), self.shrinkage)]
        views += [ENVELOPE_VIEW, LINES_VIEW] if features.shape[1] == WIDTH else []
        # With several bearings a class, the task is unseen bearings, which could match a wrong template by chance.
        for_other_bearings = context.for_other_bearings.any() or split_by_bearing(classes, context.bearing)
        self.recognises_ = np.array(features.shape[1] == WIDTH and not for_other_bearings)
        is_original = np.isinf(context.added_db)
        original_rows = classes[is_original], context.select_rows(is_original)
        if self.recognises_:
            self._store_expert("Recognition", TemplateMatcher.fit(features[is_original], *original_rows))
        transferable = _select_transferable(features)
        view_weights = fit_view_weights(transferable[is_original], *original_rows, views)
        self._store_expert("Transfer", DiscriminantClassifier.fit(transferable, classes, context, views, view_weights))
        return self

    def _fit_channels(self, channels: list[FloatArray], classes: IntArray, context: Context | None) -> Self:
        self.channel_count_ = len(channels)
        for index, features in enumerate(channels):
            state = vars(type(self)(shrinkage=self.shrinkage).fit(features, classes, context))
            vars(self).update({f"channel{index}_{name}": value for name, value in state.items()})
        return self

    def _load_channel_head(self, index: int) -> Self:
        head, prefix = type(self)(), f"channel{index}_"
        vars(head).update(
            {key.removeprefix(prefix): value for key, value in vars(self).items() if key.startswith(prefix)}
        )
        return head

    def _scores(self, features: FloatArray) -> FloatArray:
        if (count := int(getattr(self, "channel_count_", 1))) > 1:
            channels = enumerate(np.hsplit(features, count))
            return np.mean([self._load_channel_head(index)._scores(channel) for index, channel in channels], axis=0)
        batches = np.split(features, range(BATCH_SIZE, len(features), BATCH_SIZE))
        return np.concatenate([self._score_batch(batch) for batch in batches])

    def _score_batch(self, features: FloatArray) -> FloatArray:
        discriminant = self._load_expert("Transfer", DiscriminantClassifier)
        return self._add_template_scores(features, *discriminant.compute_scores(_select_transferable(features)))

    def _add_template_scores(self, features: FloatArray, scores: FloatArray, distance: FloatArray) -> FloatArray:
        if not self.recognises_:
            return scores
        template_scores, template_weight = self._load_expert("Recognition", TemplateMatcher).compute_scores(features)
        # Far from its training data a discriminant is overconfident, so its scores are scaled down.
        combined = template_scores + scores / np.maximum(distance, 1)[:, np.newaxis]
        return scores + template_weight[:, np.newaxis] * (combined - scores)

    def _store_expert(self, prefix: str, expert: Any) -> None:
        """Store the arrays of `expert` as the attributes `<prefix>_<field>_`, which a bundle saves."""
        vars(self).update({f"{prefix}_{name}_": array for name, array in expert._asdict().items()})

    def _load_expert(self, prefix: str, expert_class: Any) -> Any:
        return expert_class(*(getattr(self, f"{prefix}_{name}_") for name in expert_class._fields))


def _select_transferable(features: FloatArray) -> FloatArray:
    return np.asarray(features[:, OFFSET:] if features.shape[1] == WIDTH else features, np.float64)
