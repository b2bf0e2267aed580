import numpy as np
import pytest
from scipy.signal import hilbert
from scipy.stats import entropy, kurtosis

from bearingflow.vmd import scores


def generate_modes(length, dtype):
    """Return modes whose envelopes range from nearly flat to impulsive, at scales from 1e-9 to 1e8."""
    rng = np.random.default_rng(length)
    noise = rng.normal(size=(6, 2, 5, length)) ** rng.integers(1, 4, (6, 2, 5, 1))
    tone = np.cos(np.pi / 2 * np.arange(length)) * rng.choice([0, 3, 10], (6, 2, 5, 1))
    return ((noise + tone) * 10.0 ** rng.integers(-9, 9, (6, 2, 5, 1))).astype(dtype)


@pytest.mark.parametrize(("length", "dtype"), [(64, np.float32), (101, np.float32), (64, np.float64)])
def test_scores_match_their_definitions(length, dtype):
    modes = generate_modes(length, dtype)
    envelope = np.abs(hilbert(modes.astype(float)))
    gini = np.abs(envelope[..., None] - envelope[..., None, :]).mean(axis=(-1, -2)) / (2 * envelope.mean(axis=-1))
    assert scores.compute_envelope_entropy(modes) == pytest.approx(entropy(envelope, axis=-1), rel=1e-5)
    assert scores.compute_entropy_over_gini(modes) == pytest.approx(
        entropy(envelope, base=10, axis=-1) / gini, rel=1e-5
    )
    assert scores.compute_min_entropy_over_gini(modes) == pytest.approx(
        scores.compute_entropy_over_gini(modes).min(-1), rel=1e-12
    )
    assert (scores.find_min_entropy_over_gini(modes) == scores.compute_entropy_over_gini(modes).argmin(-1)).all()


@pytest.mark.parametrize(("length", "dtype"), [(64, np.float32), (101, np.float32), (64, np.float64)])
def test_wfi_matches_its_definition(length, dtype):
    modes = generate_modes(length, dtype)
    power = np.abs(hilbert(modes.astype(float))) ** 2
    spectrum = np.abs(np.fft.rfft(power - power.mean(axis=-1, keepdims=True)))
    spectrum /= spectrum.mean(axis=-1, keepdims=True)
    gini = np.abs(spectrum[..., None] - spectrum[..., None, :]).mean(axis=(-1, -2)) / 2
    expected = gini * np.log10(1 + kurtosis(spectrum, axis=-1, fisher=False))
    assert scores.compute_wfi(modes) == pytest.approx(expected, rel=1e-4)


def test_all_zero_mode_scores_as_flat():
    zeros = np.zeros((2, 100), np.float32)
    assert scores.compute_envelope_entropy(zeros) == pytest.approx(np.log([100, 100]), rel=1e-5)
    assert scores.compute_min_entropy_over_gini(zeros) == pytest.approx(2 / scores.MIN_GINI, rel=1e-5)
    assert scores.compute_wfi(zeros).tolist() == [0, 0]
    assert scores.find_min_entropy_over_gini(zeros) == 0
