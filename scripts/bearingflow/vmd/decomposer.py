"""A decomposition component with its options, as the search, the reconstruction and the figures call it."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from bearingflow import components
from bearingflow.arrays import FloatArray, IntArray
from bearingflow.config.records import check_search_space
from bearingflow.errors import InputError
from bearingflow.isolation import isolate_windows
from bearingflow.vmd.arguments import MAX_MAGNITUDE
from bearingflow.vmd.padding import stack_padded

type SearchSpace = Mapping[str, Sequence[float]]
"""The inclusive `[lowest, highest]` range of each searched option. Two `int` bounds mean an integer option."""


@dataclass(frozen=True)
class Decomposer:
    """Decomposes windows (n, C, N) of C channels into float32 modes (n * C, K, N). All-zero modes are padding.

    A built-in component's file may define a subclass `FastDecomposer`, which `load_decomposer` then uses.
    """

    name: str
    function: Callable[..., Any]
    options: dict[str, Any]
    search_space: SearchSpace
    is_multivariate: bool = False

    @property
    def batched_option(self) -> str | None:
        """The option of which `decompose_batched` takes several values, if it is implemented."""
        return None

    @property
    def can_pad(self) -> bool:
        """Whether the mode count can differ between windows."""
        return True

    @property
    def typical_mode_count(self) -> int:
        """An estimate of K that sizes the chunks. It is low, as each chunk of a user's component costs two probes."""
        return 2

    def bind(self, options: Mapping[str, Any]) -> Self:
        """Return a copy whose options are updated with `options`."""
        return replace(self, options={**self.options, **options})

    def prepare(self, windows: FloatArray) -> FloatArray:
        """Return the form (n, C, N) of `windows` that `decompose_prepared` takes. A search computes it once."""
        return windows

    def decompose_prepared(self, prepared: FloatArray) -> FloatArray:
        """Return the modes (n * C, K, N) of the `prepared` windows."""
        signals = prepared if self.is_multivariate else prepared.reshape(-1, prepared.shape[-1])
        if components.is_plugin(self.name):
            label, core_ndim = f"The decomposition file {self.name}", signals.ndim - 1
            modes = isolate_windows(label, self._call_function, core_ndim, join=stack_padded)(signals)
        else:
            modes = self._call_function(signals)
        return modes.reshape(-1, *modes.shape[-2:])

    def decompose_batched(self, prepared: FloatArray, values: Sequence[float]) -> FloatArray:
        """Return the modes (V * n * C, K, N) of the `prepared` windows at each of V `values` of `batched_option`."""
        raise NotImplementedError

    def decompose_numbered(self, windows: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return the modes (n * C, K, N) of `windows`, and the numbers (n * C, K) by which `keep` refers to them."""
        modes = self.decompose_prepared(self.prepare(windows))
        return modes, np.broadcast_to(np.arange(1, modes.shape[1] + 1), modes.shape[:2])

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Convert an exception of the component to an `InputError` that names it, its options and the line."""
        try:
            yield
        except InputError, MemoryError, OSError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if Path(frame.filename).name == Path(self.name).name]
            raise InputError(
                f"{self._describe(''.join(lines[-1:]))} raised {type(error).__name__}: {error}. "
                "Correct the decomposition, its options or its search space."
            ) from error

    def _describe(self, location: str = "") -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"The decomposition {self.name}{location}" + (f" ({options})" if options else "")

    def _call_function(self, signals: FloatArray) -> FloatArray:
        with self.report_errors():
            modes = np.asarray(self.function(signals, **self.options))
        if modes.dtype.kind not in "fiu":
            raise InputError(f"{self._describe()} returned dtype {modes.dtype}. Return an array of real numbers.")
        if modes.ndim != signals.ndim + 1 or modes.shape[:-2] + modes.shape[-1:] != signals.shape or not modes.size:
            expected = ", ".join(map(str, (*signals.shape[:-1], "K", signals.shape[-1])))
            raise InputError(
                f"{self._describe()} returned shape {modes.shape} for signals of shape {signals.shape}. "
                f"Return ({expected}) with K >= 1, for example with np.stack(modes, axis=-2)."
            )
        if not (modes.max() <= MAX_MAGNITUDE and modes.min() >= -MAX_MAGNITUDE):
            index = np.unravel_index(np.argmin(np.abs(modes) <= MAX_MAGNITUDE), modes.shape)
            raise InputError(
                f"{self._describe()} returned {modes[index]} at sample {index[-1]} of mode {index[-2] + 1}. Every "
                f"value must be finite and at most {MAX_MAGNITUDE:g} in magnitude. Check its options and search space."
            )
        return np.ascontiguousarray(modes, np.float32)


def load_decomposer(spec: components.ComponentSpec, search_space: SearchSpace | None = None) -> Decomposer:
    """Load the decomposition `spec`.

    Its search space is the file's `SEARCH_SPACE` without the options that `spec` sets, updated with `search_space`.
    """
    name, options = components.get_name(spec), components.get_options(spec)
    module = components.load_module("decomposition", spec)
    file_space = getattr(module, "SEARCH_SPACE", {})
    check_search_space(f"{name}, SEARCH_SPACE", file_space)
    for option in file_space.keys() & options.keys():
        if isinstance(options[option], list):
            raise InputError(
                f"The option {option} of the decomposition {name} is {options[option]}. Set it to one number, or "
                f"write the range as search_space: {{{option}: {options[option]}}}."
            )
    space = {option: bounds for option, bounds in file_space.items() if option not in options}
    space |= search_space or {}
    options = {option: value for option, value in options.items() if option not in space}
    decomposer_class = Decomposer if components.is_plugin(spec) else getattr(module, "FastDecomposer", Decomposer)
    is_multivariate = bool(getattr(module, "MULTIVARIATE", False))
    return decomposer_class(name, module.decompose, options, space, is_multivariate)


def add_channel_axis(windows: FloatArray) -> FloatArray:
    """Return `windows` (n, N) or (n, C, N) as (n, C, N)."""
    return windows[:, np.newaxis] if windows.ndim == 2 else windows
