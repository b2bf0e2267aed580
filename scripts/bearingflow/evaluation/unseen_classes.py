"""How well a model's confidence separates the classes that it was trained on from those that it never saw."""

import numpy as np
from scipy import special
from sklearn.metrics import roc_auc_score

from bearingflow.windows.table import Windows


def compute_rejection_auroc(scored: Windows) -> float | None:
    """Return the AUROC of low confidence as a detector of the windows whose label is not among the model's classes.

    Confidence is the largest softmax probability of `scored.values`. Returns None without windows of both kinds.
    """
    is_unseen = ~np.isin(scored.label, scored.metadata["labels"])
    if is_unseen.all() or not is_unseen.any():
        return None
    # The log odds order the windows as the probability does, but do not saturate at 1.
    scores = np.sort(np.nan_to_num(scored.values).astype(np.float64), axis=1)
    return float(roc_auc_score(is_unseen, special.logsumexp(scores[:, :-1], axis=1) - scores[:, -1]))
