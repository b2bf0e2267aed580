"""Fitting of the localiser's weights to labelled recordings of real rigs and their references."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from bearingflow.arrays import BoolArray, FloatArray, IntArray
from bearingflow.physics.detection import Reference, compare_with_reference, list_candidates
from bearingflow.physics.detector import Weights
from bearingflow.physics.fault_evidence import LEVELS, LINES, FaultEvidence
from bearingflow.physics.localisation import MODEL_NAMES, VERDICTS, compute_features

L2_PENALTY = 0.5  # on the weights of standardised features
INTERCEPT_PENALTY, MAX_LOGIT = 0.01, 50.0
GAIN_DB = 12.0  # each healthy recording is also an example at this gain, as a remounted sensor or a load gives


class LabelledPair(NamedTuple):
    """One recording with its reference and ground truth."""

    evidence: FaultEvidence
    reference: Reference
    locations: tuple[str, ...]  # of its defects; empty if it is healthy
    bearing: str  # identifies the physical bearing


def fit_localiser(pairs: Sequence[LabelledPair]) -> Weights | None:
    """Return the localiser's weights for `pairs`, or None if a model lacks examples with or without a defect."""
    pairs = [*pairs, *(_amplify(pair) for pair in pairs if not pair.locations)]
    bearing_weights = weigh_by_bearing([(pair.bearing, pair.locations) for pair in pairs])
    examples: dict[str, list[list[float]]] = {name: [] for name in MODEL_NAMES}
    has_defect = np.array([[verdict in pair.locations for verdict in VERDICTS] for pair in pairs], bool)
    for row, pair in enumerate(pairs):
        if comparison := compare_with_reference(pair.evidence, pair.reference):
            for index in list_candidates(comparison):
                examples[MODEL_NAMES[index]].append([row, index, *compute_features(comparison, index)])
    if any(len({has_defect[int(row), int(index)] for row, index, *_ in rows}) < 2 for rows in examples.values()):
        return None
    tables = [np.array(rows) for rows in examples.values()]
    scales = [(table[:, 2:].mean(axis=0), table[:, 2:].std(axis=0) + 1e-9) for table in tables]
    blocks = [
        np.column_stack([(table[:, 2:] - means) / deviations, np.ones(len(table))])
        for table, (means, deviations) in zip(tables, scales, strict=True)
    ]
    rows, indices = np.concatenate([table[:, :2] for table in tables]).astype(int).T
    ends = np.cumsum([block.shape[1] for block in blocks])
    parameters = _fit_softmax(linalg.block_diag(*blocks), ends - 1, rows, has_defect[rows, indices], bearing_weights)
    weights = {}
    for name, values, (means, deviations) in zip(examples, np.split(parameters, ends[:-1]), scales, strict=True):
        slopes = values[:-1] / deviations
        weights[name] = np.append(slopes, values[-1] - slopes @ means).astype(np.float32)
    return weights


def weigh_by_bearing(keys: Sequence[Hashable]) -> FloatArray:
    """Return a weight for each recording. Those with equal `keys` are of one bearing, so far from independent."""
    counts = Counter(keys)
    return np.array([counts[key] ** -0.5 for key in keys])


def _amplify(pair: LabelledPair) -> LabelledPair:
    values = pair.evidence.values.copy()
    values[LEVELS] += GAIN_DB
    values[LINES] += GAIN_DB
    return pair._replace(evidence=pair.evidence._replace(values=values), bearing=f"{pair.bearing}, amplified")


def _fit_softmax(
    design: FloatArray, intercepts: IntArray, rows: IntArray, is_true: BoolArray, row_weights: FloatArray
) -> FloatArray:
    """Return the parameters of `design` (candidates, parameters), non-negative except at the indices `intercepts`.

    `rows` gives each candidate's recording. Any candidate that `is_true` is right; if none is, "no fault" is right.
    """
    is_slope = ~np.isin(np.arange(design.shape[1]), intercepts)
    penalties = np.where(is_slope, L2_PENALTY, INTERCEPT_PENALTY)
    is_negative = np.bincount(rows, is_true, len(row_weights)) == 0

    def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        odds = np.exp((design @ parameters).clip(-MAX_LOGIT, MAX_LOGIT))
        totals = 1 + np.bincount(rows, odds, len(row_weights))
        true_totals = is_negative + np.bincount(rows, odds * is_true, len(row_weights))
        errors = row_weights[rows] * odds * (1 / totals[rows] - is_true / true_totals[rows])
        loss = row_weights @ np.log(totals / true_totals) + penalties @ parameters**2 / 2
        return loss, errors @ design + penalties * parameters

    bounds = [(0 if flag else None, None) for flag in is_slope]
    return optimize.minimize(compute_loss, np.zeros(len(penalties)), jac=True, bounds=bounds).x
