"""Confusion matrices and their metrics. Importing scikit-learn's would add 1.3 CPU seconds to a job."""

from collections.abc import Sequence

import numpy as np

from bearingflow.arrays import FloatArray, IntArray, TextArray


def compute_confusion_matrix(truth: TextArray, predicted: TextArray, labels: Sequence[str]) -> IntArray:
    """Return the confusion matrix of `truth` (rows) and `predicted` (columns), in the order of `labels`."""
    is_true, is_predicted = (column[:, None] == np.array(labels) for column in (truth, predicted))
    return is_true.T.astype(np.int64) @ is_predicted


def compute_metrics(counts: IntArray | FloatArray) -> dict[str, float]:
    """Return accuracy, recall and F1 in percent from the confusion matrix `counts`; means are over tested classes."""
    is_tested = counts.sum(axis=1) > 0
    true_positives = np.diag(counts)[is_tested]
    true_counts, predicted_counts = counts.sum(axis=1)[is_tested], counts.sum(axis=0)[is_tested]
    return {
        "accuracy": float(100 * true_positives.sum() / true_counts.sum()),
        "recall": float(100 * np.mean(true_positives / true_counts)),
        "f1": float(100 * np.mean(2 * true_positives / (true_counts + predicted_counts))),
    }


def compute_precision_and_specificity(counts: IntArray | FloatArray) -> dict[str, float]:
    """Return the class means, in percent, from the confusion matrix `counts`. An unpredicted class has precision 0."""
    true_positives, predicted, negatives = np.diag(counts), counts.sum(axis=0), counts.sum() - counts.sum(axis=1)
    has_negatives = negatives > 0  # false for the only class of a test set
    return {
        "precision": float(100 * np.mean(true_positives / np.maximum(predicted, 1))),
        "specificity": float(100 * np.mean(1 - (predicted - true_positives)[has_negatives] / negatives[has_negatives])),
    }


def compute_all_metrics(counts: IntArray | FloatArray) -> dict[str, float]:
    """Return every metric of the confusion matrix `counts`, in percent. Higher is better for each."""
    return compute_metrics(counts) | compute_precision_and_specificity(counts)
