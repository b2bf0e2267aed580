"""The `default` method's head: a reliability-weighted sum of five experts on the `evidence` features.

Only two experts use features that need a geometry, so the others' scores do not depend on one.
"""

from typing import Any, Self

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.features.batches import DEFAULT_SHAFT_SPEED
from bearingflow.features.signature.layout import COLUMNS, EVIDENCE_WIDTH
from bearingflow.models.experts.discriminant_classifier import (
    DEFAULT_VIEW_WEIGHT,
    DiscriminantClassifier,
    FeatureView,
    fit_view_weights,
    split_by_bearing,
)
from bearingflow.models.experts.physics import PhysicsDiscriminant
from bearingflow.models.experts.template_matching import TemplateMatcher
from bearingflow.models.heads import experts
from bearingflow.windows.context import Context

ENVELOPE_COLUMNS = np.r_[COLUMNS["impulsiveness"], COLUMNS["periodicity"], COLUMNS["impact_shape"]]
SPECTRUM_COLUMNS = np.r_[COLUMNS["resonances"], ENVELOPE_COLUMNS]
LINE_COLUMNS = np.r_[COLUMNS["lines"]]
SPEED_COLUMN = COLUMNS["metadata"].start + 1
# A defect's entry and exit impacts interfere, so the spectrum depends on speed. Its weight falls over this range.
SPEED_CHANGE, SPECTRUM_WEIGHT = (0.05, 0.15), (1.0, 0.15)
TIED_LOG_ODDS = 2.5
MAX_INLIER_DISTANCE = 1.5  # the mean distance of a training window is 1


class Head(experts.Head):
    def fit(self, X: Any, y: Any, context: Context | None = None) -> Self:  # noqa: N803
        """Fit on `X` (windows, features) and labels `y`. With other features than `evidence`, act as `experts`."""
        features, classes = self._validate_training_set(X, y)
        if features.shape[1] != EVIDENCE_WIDTH:
            return super().fit(X, y, context)
        self.channel_count_ = 1
        context = context or Context.for_recording(len(classes))
        is_original = np.isinf(context.added_db)
        originals = features[is_original], classes[is_original], context.select_rows(is_original)
        self.shafts_ = np.unique(features[:, SPEED_COLUMN])
        for_other_bearings = context.for_other_bearings.any() or split_by_bearing(classes, context.bearing)
        self.recognises_ = np.array(not for_other_bearings)
        if self.recognises_:
            self._store_expert("Recognition", TemplateMatcher.fit(*originals))
        physics = PhysicsDiscriminant.fit(features[is_original, COLUMNS["physics"]], classes[is_original])
        self._store_expert("Physics", physics)

        def fit_discriminant(name: str, inputs: FloatArray, views: list[FeatureView], view_weights: Any) -> None:
            self._store_expert(name, DiscriminantClassifier.fit(inputs, classes, context, views, view_weights))

        spectrum, envelope, lines = (
            features[:, columns].astype(np.float64) for columns in (SPECTRUM_COLUMNS, ENVELOPE_COLUMNS, LINE_COLUMNS)
        )
        views = [FeatureView(slice(None), self.shrinkage), FeatureView(slice(-len(ENVELOPE_COLUMNS), None), 0.6)]
        view_weights = fit_view_weights(spectrum[is_original], *originals[1:], views)
        fit_discriminant("spectrum", spectrum, views, view_weights)
        fit_discriminant("rhythm", envelope, views[:1], [view_weights.sum()])
        lines_weight = DEFAULT_VIEW_WEIGHT * lines.any(axis=1).all()
        fit_discriminant("lines", lines, [FeatureView(slice(None), 0.3)], [lines_weight])
        return self

    def _score_batch(self, features: FloatArray) -> FloatArray:
        if features.shape[1] != EVIDENCE_WIDTH:
            return super()._score_batch(features)
        (spectrum, distance), (envelope, _), (lines, _) = (
            self._load_expert(name, DiscriminantClassifier).compute_scores(features[:, columns].astype(np.float64))
            for name, columns in (("spectrum", SPECTRUM_COLUMNS), ("rhythm", ENVELOPE_COLUMNS), ("lines", LINE_COLUMNS))
        )
        shaft = features[:, [SPEED_COLUMN]]
        has_speed = shaft != np.float32(DEFAULT_SHAFT_SPEED)
        speed_change = np.abs(np.log(shaft / self.shafts_)).min(axis=1, keepdims=True) * has_speed
        scores = envelope + np.interp(speed_change, SPEED_CHANGE, SPECTRUM_WEIGHT) * (spectrum - envelope)
        physics_expert = self._load_expert("Physics", PhysicsDiscriminant)
        physics, has_physics = physics_expert.compute_scores(features[:, COLUMNS["physics"]])
        has_lines = np.count_nonzero(features[:, LINE_COLUMNS], axis=1) > 0
        if self.recognises_:  # each class is one bearing, and physics cannot separate two with the same fault
            physics = np.minimum(physics - physics.max(axis=1, keepdims=True) + TIED_LOG_ODDS, 0)
            has_lines &= has_physics == 0
        scores += lines * has_lines[:, np.newaxis]
        # Far from its training data a discriminant is overconfident, so it is scaled down relative to the physics.
        scores /= np.maximum(has_physics * distance / MAX_INLIER_DISTANCE, 1)[:, np.newaxis] ** 2
        return self._add_template_scores(features, scores + physics, distance)
