"""Empirical mode decomposition (Huang et al., 1998), computed by EMD-signal."""

from functools import partial

from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.decompositions._libraries import require_package, sift_each_signal
from bearingflow.vmd.arguments import MAX_MODES, check_integer

with require_package("emd", "EMD-signal"):
    from PyEMD import EMD

SEARCH_SPACE = {"max_imfs": [2, 8]}


def decompose(signals: ArrayLike, *, max_imfs: int = 8) -> FloatArray:
    """Return the modes (..., K, N) of `signals` (..., N): up to `max_imfs` IMFs, fastest first, then the residue."""
    check_integer("max_imfs", max_imfs, 1, MAX_MODES)
    return sift_each_signal(signals, partial(EMD().emd, max_imf=max_imfs))
