import numpy as np
import pytest
from scipy.signal import hilbert

from bearingflow.vmd.envelopes import compute_squared_envelopes


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [2, 64, 65, 85, 86, 101, 128, 1000, 2039, 2048])
def test_envelopes_match_scipy_in_any_memory_layout(length, dtype):
    modes = np.random.default_rng(0).normal(1, 1, (length, 3, 2)).astype(dtype).T
    assert compute_squared_envelopes(modes).dtype == dtype
    assert np.sqrt(compute_squared_envelopes(modes)) == pytest.approx(
        np.abs(hilbert(modes.astype(float))), abs=40 * float(np.finfo(dtype).eps)
    )
