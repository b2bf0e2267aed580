"""Any decomposition of PySDKit. The option `class` names it, and the other options are its parameters."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.config.checking import build_name_error
from bearingflow.decompositions._libraries import require_package
from bearingflow.errors import InputError
from bearingflow.isolation import call_each_window
from bearingflow.vmd.arguments import validate_signals
from bearingflow.vmd.padding import stack_padded

with require_package("pysdkit", "PySDKit"):
    import pysdkit

MULTIVARIATE = True
# The classes that map (C, N) to (K, N, C), and the fewest channels that each accepts.
MIN_CHANNELS = {"MEMD": 3, "APITMEMD": 3, "NSTEMD": 3, "MVMD": 1, "MJMD": 2}
IMAGE_CLASSES = ("BMEMD", "CVMD2D", "EMD2D", "EWT2D", "FAEMD2D", "FAEMD3D", "VMD2D")
UNSUPPORTED_CLASSES = dict.fromkeys(IMAGE_CLASSES, "decomposes images, not signals. Choose a class for signals") | {
    "OSD": "takes Python objects as its components. Call it from a decomposition file of your own",
    "VTFMTD": "returns time-frequency maps, not signals. Choose another class",
}
# The parameters that take a frequency for each mode and sample. A config gives one for each mode.
FREQUENCY_TRACKS = {"VNCMD": "eIF", "AVNCMD": "iniIF"}
MODE_INDICES = {"VNCMD": 0, "AVNCMD": 1}  # in a result that also has instantaneous frequencies and amplitudes


def decompose(signals: ArrayLike, **options: Any) -> FloatArray:
    """Return the padded modes (..., C, K, N) of `signals` (..., C, N) under the PySDKit class `options["class"]`.

    The other `options` go to its constructor and to its `fit_transform`. A univariate class gets each channel alone.
    """
    array, name = validate_signals(signals), options.pop("class", None)
    if array.ndim < 2:
        raise InputError(f"`signals` has shape {array.shape}. Put the channels on the last axis but one.")
    model_class, (channel_count, length) = _find_class(name), array.shape[-2:]
    if channel_count < MIN_CHANNELS.get(name, 1):
        raise InputError(
            f"PySDKit's {name} needs at least {MIN_CHANNELS[name]} channels, but a window has {channel_count}. "
            "Set `windows.channels: stacked` on recordings with more channels, or choose a univariate class."
        )
    if np.ndim(frequencies := options.get(FREQUENCY_TRACKS.get(name, ""), 0)) == 1:
        options[FREQUENCY_TRACKS[name]] = np.outer(frequencies, np.ones(length))
    constructor_options, call_options = _split_options(name, model_class, options)

    def compute_modes(window: FloatArray) -> FloatArray:
        result = model_class(**constructor_options).fit_transform(window.astype(np.float64), **call_options)
        if name in MODE_INDICES:
            result = result[MODE_INDICES[name]]
        elif hasattr(result, "seasonal"):
            result = np.vstack([result.trend, result.seasonal, result.resid])
        modes = np.moveaxis(result, -1, 0) if name in MIN_CHANNELS else np.atleast_2d(result)
        if modes.shape[:-2] + modes.shape[-1:] != window.shape or modes.dtype.kind != "f":
            raise InputError(
                f"PySDKit's {name} returned {modes.dtype} values of shape {np.shape(result)} for a window of shape "
                f"{window.shape}, not real modes of its length. Check its options, or use an even window length."
            )
        return modes[np.newaxis]

    windows = array.reshape((-1, channel_count, length) if name in MIN_CHANNELS else (-1, length))
    # Some classes draw from NumPy's global generator.
    modes = stack_padded(call_each_window(f"PySDKit's {name}", [partial(compute_modes, row) for row in windows]))
    return modes.reshape(*array.shape[:-1], *modes.shape[-2:])


def list_classes() -> list[str]:
    """Return the names of PySDKit's decomposition classes, including the unsupported ones."""
    return [name for name in pysdkit.__all__ if hasattr(getattr(pysdkit, name, None), "fit_transform")]


def _find_class(name: Any) -> type:
    if name is None:
        raise InputError("The decomposition pysdkit needs the option `class`, as in {name: pysdkit, class: EWT}.")
    if name not in list_classes():
        raise build_name_error("decomposition.class", "PySDKit class", str(name), list_classes())
    if name in UNSUPPORTED_CLASSES:
        raise InputError(f"PySDKit's {name} {UNSUPPORTED_CLASSES[name]}.")
    return getattr(pysdkit, name)


def _split_options(name: str, model_class: Any, options: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the `options` of the constructor and those of `fit_transform`. A `seed` defaults to 0, not None."""
    constructor, (_, _, *call) = (
        [item for item in inspect.signature(function).parameters.values() if item.kind is not item.VAR_KEYWORD]
        for function in (model_class, model_class.fit_transform)
    )
    known_names = {parameter.name for parameter in (*constructor, *call)} - {"return_all"}
    if unknown := sorted(options.keys() - known_names):
        raise build_name_error(f"decomposition (PySDKit's {name})", "option", unknown[0], sorted(known_names))
    options = {"seed": 0} | options
    if missing := [
        item.name for item in (*constructor, *call) if item.default is item.empty and item.name not in options
    ]:
        raise InputError(
            f"PySDKit's {name} needs {', '.join(missing)}. "
            "Set these options in `decomposition`, or give their ranges in its `search_space`."
        )
    return [{item.name: options[item.name] for item in group if item.name in options} for group in (constructor, call)]
