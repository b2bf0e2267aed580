import numpy as np
import pytest
from scipy import fft
from scipy.signal import hilbert

from bearingflow.vmd.transforms import MAX_LENGTH, compute_row_squared_envelopes, invert_dct_rows, is_supported_length


@pytest.mark.parametrize("length", [64, 128, 256, 2048, MAX_LENGTH])
def test_transforms_match_scipy_in_float64(length):
    rows = np.random.default_rng(length).normal(1, 1, (3, length)).astype(np.float32)
    expected_powers, expected_samples = np.abs(hilbert(rows.astype(float))) ** 2, fft.idct(rows.astype(float))
    np.testing.assert_allclose(compute_row_squared_envelopes(rows), expected_powers, atol=1e-6 * expected_powers.max())
    invert_dct_rows(rows)
    np.testing.assert_allclose(rows, expected_samples, atol=1e-6 * np.abs(expected_samples).max())


def test_only_powers_of_two_within_the_limits_are_supported():
    assert [length for length in range(600) if is_supported_length(length)] == [64, 128, 256, 512]
    assert not is_supported_length(2 * MAX_LENGTH)
