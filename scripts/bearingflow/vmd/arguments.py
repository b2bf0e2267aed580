"""Validation of the arguments of VMD and the related decompositions."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.vmd.kernel import sum_squares

STOPPING_RULES = ("relative", "absolute")
INTEGER_TYPES, NUMBER_TYPES = (int, np.integer), (int, float, np.integer, np.floating)
MAX_MODES = 256
ALPHA_RANGE = (1e-6, 1e12)
MAX_MAGNITUDE = 1e12  # the squares of float32 modes, and their sums, must stay finite
MAX_VALUES = 2**31  # 8 GiB of modes


def validate_signals(signals: ArrayLike) -> FloatArray:
    """Return `signals` (..., N) as a float32 or float64 array; raise `InputError` if they are invalid."""
    try:
        array = np.asarray(signals)
    except ValueError as error:
        raise InputError("The rows of `signals` differ in length. Decompose them one at a time.") from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"`signals` has dtype {array.dtype}. Pass an array of real numbers.")
    if array.ndim == 0 or array.shape[-1] < 2:
        raise InputError(f"`signals` has shape {array.shape}. Put at least 2 samples on the last axis.")
    array = array.astype(np.float32 if array.dtype == np.float32 else np.float64, copy=False)
    if sum_squares(array.ravel("K")) <= MAX_MAGNITUDE**2:  # the fastest sufficient test that all samples are in range
        return array
    if not (array.max() <= MAX_MAGNITUDE and array.min() >= -MAX_MAGNITUDE):
        index = np.unravel_index(np.argmin(np.abs(array) <= MAX_MAGNITUDE), array.shape)
        raise InputError(
            f"signals[{', '.join(map(str, index))}] is {array[index]}. "
            f"Every sample must be finite and at most {MAX_MAGNITUDE:g} in magnitude."
        )
    return array


def check_settings(modes: int, alpha: float, stopping: str) -> None:
    """Raise `InputError` unless the mode count `modes`, `alpha` and `stopping` are valid."""
    check_integer("modes", modes, 1, MAX_MODES)
    check_number("alpha", alpha, *ALPHA_RANGE, example=2000)
    check_choice("stopping", stopping, STOPPING_RULES)


def check_integer(name: str, value: object, minimum: int, maximum: int) -> None:
    """Raise `InputError` unless `value`, of the argument `name`, is an integer from `minimum` to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, INTEGER_TYPES) or not minimum <= value <= maximum:
        raise InputError(f"{name} is {value!r}. It must be a whole number from {minimum} to {maximum}.")


def check_number(name: str, value: object, minimum: float, maximum: float, example: float) -> None:
    """Raise `InputError`, which suggests `example`, unless the argument `name` has a `value` within the bounds."""
    if not isinstance(value, NUMBER_TYPES) or not minimum <= value <= maximum:
        raise InputError(
            f"{name} is {value!r}. It must be a number from {minimum:g} to {maximum:g}, such as {example}."
        )


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError` unless `value`, of the argument `name`, is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}. Choose {' or '.join(choices)}.")


def check_size(sample_count: int, modes: int) -> None:
    """Raise `InputError` if `modes` modes of `sample_count` samples exceed `MAX_VALUES`."""
    if sample_count * int(modes) > MAX_VALUES:
        raise InputError(
            f"{modes} modes of {sample_count:,} samples exceed the limit of {MAX_VALUES:,} values per call. "
            "Decompose fewer or shorter signals at a time."
        )
