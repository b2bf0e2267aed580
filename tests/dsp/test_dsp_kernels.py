"""The SIMD kernels and pruned transforms, against NumPy in float64."""

import numpy as np
import pytest

from bearingflow.dsp import fourier
from bearingflow.dsp.angle import resample_at_positions
from bearingflow.dsp.correlation import correlate_at_lags, filter_rows
from bearingflow.dsp.low_bins import compute_low_bins
from bearingflow.dsp.running_median import compute_running_median

FFT_LENGTHS = (32, 45, 50, 270, 625, 1024, 3375, 6750)  # every radix, both parities, and several cache blocks


def draw_rows(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def assert_close(actual, expected, tolerance=2e-6):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.fixture
def without_scipy_fft(monkeypatch):
    monkeypatch.delattr(fourier.fft, "rfft")
    monkeypatch.delattr(fourier.fft, "ifft")


@pytest.mark.parametrize("length", FFT_LENGTHS)
def test_real_fft_kernel_matches_numpy(length, without_scipy_fft):
    for sample_count, bin_count in (length, None), (length // 2 + 1, max(17, length // 3)):
        rows, window = draw_rows(3, 7, sample_count) + 1, np.hanning(sample_count)
        plain = np.fft.rfft(rows.astype(float), length)[..., :bin_count]
        windowed = np.fft.rfft((rows - rows.mean(axis=-1, keepdims=True)) * window, length)[..., :bin_count]
        assert_close(fourier.compute_real_fft(rows, length, bin_count), plain)
        assert_close(fourier.compute_real_fft_power(rows, length, bin_count, window), np.abs(windowed) ** 2)


@pytest.mark.parametrize("length", FFT_LENGTHS)
def test_inverse_fft_kernel_matches_numpy(length, without_scipy_fft):
    for bin_count in 17, length + 3:
        spectra = draw_rows(19, 2 * bin_count).view(np.complex64)
        expected = np.abs(np.fft.ifft(spectra.astype(complex), length, norm="forward")) ** 2
        assert_close(fourier.compute_inverse_fft_power(spectra, length), expected)


@pytest.mark.parametrize(("row_count", "length"), [(1, 64), (8, 77), (8, 20)])
def test_real_fft_accepts_shapes_that_do_not_fit_the_kernel(row_count, length):
    rows, window = draw_rows(row_count, length) + 1, np.hanning(length)
    expected = np.fft.rfft((rows - rows.mean(axis=-1, keepdims=True)) * window)
    assert_close(fourier.compute_real_fft(rows, length, window=window), expected)


@pytest.mark.parametrize(("sample_count", "padding", "bin_count"), [(27307, 4, 1664), (2048, 2, 100), (64, 2, 1)])
def test_low_bins_match_the_full_fft(sample_count, padding, bin_count):
    rows = draw_rows(3, sample_count)
    expected = np.fft.rfft(rows.astype(float), padding * sample_count)[:, :bin_count]
    assert_close(compute_low_bins(rows, padding * sample_count, bin_count), expected)


def test_low_bins_reject_aliases():
    rows = np.cos(np.outer(np.linspace(0.05, np.pi, 200), np.arange(4000))).astype(np.float32)
    errors = compute_low_bins(rows, 16000, 100) - np.fft.rfft(rows.astype(float), 16000)[:, :100]
    assert np.abs(errors).max() < 3e-7 * 2000  # a tone's own bin is 2000


@pytest.mark.parametrize("half_width", [8, 13, 16, 50, 180])
@pytest.mark.parametrize("padding", [1, 2])
def test_running_median_interpolates_between_window_medians(half_width, padding):
    power = draw_rows(19, 1001) ** 2
    bins, centres, medians = power[:, ::padding], [1], []
    while centres[-1] < bins.shape[1]:
        width = int(max(8, min(half_width, 0.75 * centres[-1])))
        medians.append(np.median(bins[:, max(1, centres[-1] - width) : centres[-1] + width + 1], axis=1))
        centres.append(centres[-1] + width // 2)
    expected = [np.interp(np.arange(1001), padding * np.array(centres[:-1]), row) for row in np.transpose(medians)]
    assert_close(compute_running_median(power, half_width, padding), expected)


@pytest.mark.parametrize("sample_count", [16, 45, 2500])
def test_correlations_match_numpy(sample_count):
    first, second, lags = draw_rows(3, sample_count), draw_rows(3, sample_count + 30), np.array([30, 0, 7, 7])
    expected = [np.correlate(long.astype(float), short)[lags] for short, long in zip(first, second, strict=True)]
    assert_close(correlate_at_lags(first, second, lags), expected)
    taps = np.linspace(1, 2, 31)
    assert_close(filter_rows(second, taps), [np.correlate(row, taps) for row in second])


def test_correlations_refuse_to_read_beyond_their_rows():
    with pytest.raises(ValueError, match="Lags of 0 to 9 do not fit"):
        correlate_at_lags(draw_rows(2, 32), draw_rows(2, 40), np.array([0, 9]))
    with pytest.raises(ValueError, match="10 taps leave fewer than 16"):
        filter_rows(draw_rows(2, 24), np.ones(10))


@pytest.mark.parametrize("row_count", [7, 16, 35])
def test_resampled_rows_are_independent_and_padded_with_their_edge_values(row_count):
    rows, positions = draw_rows(row_count, 300), np.linspace(0, 299, 111)
    expected = [resample_at_positions(np.pad(row, 40, "edge"), positions + 40) for row in rows]
    assert_close(resample_at_positions(rows, positions), expected, 1e-3)
