"""Input validation and batching for the feature sets."""

from collections.abc import Callable
from numbers import Integral

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.windows.context import Context

BATCH_SAMPLES, MAX_BATCH_SAMPLES = 2**16, 2**19
FFT_LANES = 8  # SciPy transforms this many float32 rows at once, at twice the speed of single rows
DEFAULT_SHAFT_SPEED = 1 / 400  # revolutions a sample: 1,800 rpm at 12 kHz


def extract_in_batches(extract: Callable[[FloatArray], FloatArray], signals: FloatArray) -> FloatArray:
    """Validate `signals` (..., N), and apply `extract`, from contiguous float64 (n, N) to (n, F), in batches."""
    array = np.asarray(signals)
    if array.ndim == 0 or array.shape[-1] == 0:
        raise InputError(f"The signals have shape {array.shape}. Put their samples on the last axis.")
    rows = array.reshape(-1, array.shape[-1])
    batch_size = max(1, BATCH_SAMPLES // rows.shape[1], min(FFT_LANES, MAX_BATCH_SAMPLES // rows.shape[1]))
    batches = []
    for start in range(0, max(len(rows), 1), batch_size):
        batch = np.array(rows[start : start + batch_size], np.float64, order="C")
        if not np.isfinite(batch).all():
            row, sample = np.argwhere(~np.isfinite(batch))[0]
            raise InputError(f"Sample {sample} of signal {start + row} is {batch[row, sample]}. It must be finite.")
        batches.append(extract(batch))
    features = np.concatenate(batches)
    return features.reshape(*array.shape[:-1], features.shape[1])


def extract_by_conditions(
    extract: Callable[..., FloatArray], signals: FloatArray, context: Context | None
) -> FloatArray:
    """Apply `extract(rows, sample_rate, shaft, orders)` in batches to each group of `signals` with equal conditions.

    `context` has a row for each entry of the first axis. `shaft` is in revolutions a sample, and `DEFAULT_SHAFT_SPEED`
    if unknown. Other unknown values are 0.
    """

    def bind_conditions(conditions: FloatArray) -> Callable[[FloatArray], FloatArray]:
        rate, shaft, *orders = conditions
        return lambda rows: extract(rows, rate, shaft or DEFAULT_SHAFT_SPEED, np.array(orders) * (shaft > 0))

    if context is None or not len(signals):
        return extract_in_batches(bind_conditions(np.zeros(6)), signals)
    conditions = np.nan_to_num(np.column_stack([context.sample_rate, context.shaft, context.orders]))
    groups, group_indices = np.unique(conditions, axis=0, return_inverse=True)
    extractors = enumerate(map(bind_conditions, groups))
    features = np.concatenate([extract_in_batches(bound, signals[group_indices == i]) for i, bound in extractors])
    return features[np.argsort(np.argsort(group_indices, kind="stable"))]


def check_integer_option(feature_set: str, option: str, value: int, minimum: int, maximum: int) -> None:
    """Raise `InputError` unless `value`, the `option` of `feature_set`, is an integer from `minimum` to `maximum`."""
    if not isinstance(value, Integral) or not minimum <= value <= maximum:
        raise InputError(
            f"The {feature_set} features' `{option}` is {value!r}. Give an integer from {minimum} to {maximum}."
        )
