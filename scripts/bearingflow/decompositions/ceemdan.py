"""Complete ensemble EMD with adaptive noise (Torres et al., 2011; Colominas et al., 2014), computed by EMD-signal."""

from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.decompositions._libraries import require_package, sift_each_signal
from bearingflow.vmd.arguments import MAX_MODES, check_integer, check_number

with require_package("ceemdan", "EMD-signal"):
    from PyEMD import CEEMDAN

SEARCH_SPACE = {"epsilon": [0.05, 0.5]}
MAX_TRIALS = 10_000


def decompose(
    signals: ArrayLike, *, max_imfs: int = 8, trials: int = 20, epsilon: float = 0.2, seed: int = 0
) -> FloatArray:
    """Return the modes (..., K, N) of `signals` (..., N): up to `max_imfs` IMFs, fastest first, then the residue.

    Each IMF is a mean over `trials` realisations of noise, whose standard deviation is `epsilon` times the signal's.
    Every signal gets the same realisations, drawn from `seed`, so its modes do not depend on its batch.
    """
    check_integer("max_imfs", max_imfs, 1, MAX_MODES)
    check_integer("trials", trials, 1, MAX_TRIALS)
    check_integer("seed", seed, 0, 2**32 - 1)
    check_number("epsilon", epsilon, 1e-6, 10, example=0.2)
    return sift_each_signal(
        signals, lambda signal: CEEMDAN(trials, epsilon, parallel=False, seed=seed).ceemdan(signal, max_imf=max_imfs)
    )
