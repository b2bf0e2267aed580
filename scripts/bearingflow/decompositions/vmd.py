"""Variational mode decomposition as a component. `bearingflow.vmd` has its kernel."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bearingflow import vmd
from bearingflow.arrays import FloatArray, IntArray
from bearingflow.vmd.arguments import check_settings, check_size
from bearingflow.vmd.decomposer import Decomposer
from bearingflow.vmd.decomposition import compute_spectra, decompose_spectra

SEARCH_SPACE = {"modes": [3, 10], "alpha": [100, 2500]}
DEFAULTS: dict[str, Any] = {"modes": 6, "alpha": 2000, "stopping": "relative"}


def decompose(
    signals: ArrayLike,
    *,
    modes: int | Literal["auto"] = DEFAULTS["modes"],
    alpha: float = DEFAULTS["alpha"],
    stopping: str = DEFAULTS["stopping"],
    tau: float = 0.0,
    dc: bool = False,
    initial_frequencies: str | ArrayLike = "uniform",
    max_modes: int = 30,
    energy_loss: float = 0.01,
) -> FloatArray:
    """Return the modes (..., K, N) of `signals` (..., N). The options are those of `bearingflow.vmd.decompose`."""
    solver_options: dict[str, Any] = {"tau": tau, "dc": dc, "initial_frequencies": initial_frequencies}
    return vmd.decompose(
        signals, modes, alpha, stopping, max_modes=max_modes, energy_loss=energy_loss, **solver_options
    ).modes


class FastDecomposer(Decomposer):
    """Transforms each window once, decomposes several values of alpha in one call, and computes no residual."""

    @cached_property
    def is_plain(self) -> bool:
        """Whether the options are those that `decompose_spectra` takes, with a fixed mode count."""
        return not self.can_pad and (self.options.keys() | self.search_space.keys()) <= DEFAULTS.keys()

    @property
    def batched_option(self) -> str | None:
        return "alpha" if self.is_plain else None

    @property
    def can_pad(self) -> bool:
        return self.options.get("modes") == "auto"

    @property
    def typical_mode_count(self) -> int:
        modes = (DEFAULTS | self.options)["modes"]
        return max(int(modes), 1) if isinstance(modes, int | np.integer) else super().typical_mode_count

    def prepare(self, windows: FloatArray) -> FloatArray:
        if not self.is_plain:
            return windows
        return compute_spectra(windows.reshape(-1, windows.shape[-1])).reshape(windows.shape)

    def decompose_prepared(self, prepared: FloatArray) -> FloatArray:
        if not self.is_plain:
            return super().decompose_prepared(prepared)
        return self.decompose_batched(prepared, [self.options.get("alpha", DEFAULTS["alpha"])])

    def decompose_batched(self, prepared: FloatArray, values: Sequence[float]) -> FloatArray:
        options, length = DEFAULTS | self.options, prepared.shape[-1]
        for alpha in values:
            check_settings(options["modes"], alpha, options["stopping"])
        check_size(length, options["modes"])
        return decompose_spectra(prepared.reshape(-1, length), options["modes"], values, options["stopping"])

    def decompose_numbered(self, windows: FloatArray) -> tuple[FloatArray, IntArray]:
        """Number the modes by their initial centre frequencies, as the papers do."""
        with self.report_errors():
            result = vmd.decompose(windows.reshape(-1, windows.shape[-1]), **DEFAULTS | self.options)
        return result.modes, result.starting_order + 1
