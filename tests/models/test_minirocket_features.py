from itertools import combinations

import numpy as np
import pytest

from bearingflow.models.heads._minirocket_features import compute_features


@pytest.mark.parametrize("length", [41, 64])
def test_features_are_the_fractions_of_dilated_convolutions_above_each_bias(length):
    rng, dilations, bias_counts = np.random.default_rng(length), np.int32([1, 2, 5]), np.int32([6, 4, 1])
    # Integers keep the sums exact, and make some outputs equal to their bias.
    signals, biases = np.float32(rng.integers(-5, 6, (2, length))), np.float32(rng.integers(-9, 9, 84 * 11))
    expected = []
    for index, (dilation, bias_count) in enumerate(zip(dilations, bias_counts, strict=True)):
        for number, taps in enumerate(combinations(range(9), 3)):
            kernel = np.zeros(8 * dilation + 1)
            kernel[::dilation] = np.where(np.isin(range(9), taps), 2, -1)
            mode = "valid" if (index + number) % 2 else "same"
            outputs = np.array([np.correlate(signal, kernel, mode) for signal in signals])
            expected += [(outputs > bias).mean(axis=1) for bias in biases[len(expected) :][:bias_count]]
    np.testing.assert_allclose(compute_features(signals, dilations, bias_counts, biases).T, expected, rtol=1e-6)
