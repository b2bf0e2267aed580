"""The built-in SVMD, MVMD and FMD: against PySDKit, on known signals, and the properties that they share."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal as scipy_signal
from scipy.stats import kurtosis

from bearingflow import vmd
from bearingflow.decompositions import fmd, mvmd, svmd
from bearingflow.decompositions._fmd_periods import estimate_periods
from bearingflow.errors import InputError
from bearingflow.recordings.simulator import simulate
from bearingflow.vmd import threads
from benchmarks.decomposition_kernels import MVMD_ALPHA, MVMD_MODES, run_reference_mvmd

each_kernel = pytest.mark.parametrize("module", [svmd, mvmd, fmd], ids=["svmd", "mvmd", "fmd"])


@pytest.fixture(scope="module")
def pysdkit():
    return pytest.importorskip("pysdkit")


def draw_noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def generate_tones(frequencies, length):
    return np.cos(2 * np.pi * np.outer(frequencies, np.arange(length) + 0.5))


def simulate_window(label, length):
    return simulate(label, seconds=1).samples[:length].astype(float)


@pytest.mark.parametrize(
    ("label", "length", "max_alpha", "stopping", "criterion"),
    [
        ("inner", 256, 20000, "mode_power", 4),
        ("outer", 250, 1000, "mode_power", 4),
        ("ball", 128, 300, "reconstruction", 2),
    ],
)
def test_svmd_matches_pysdkit(pysdkit, label, length, max_alpha, stopping, criterion):
    window = simulate_window(label, length)
    expected = pysdkit.SVMD(max_alpha=max_alpha, stopc=criterion)(window)
    modes = svmd.decompose(window, max_alpha=max_alpha, stopping=stopping)
    assert np.count_nonzero(modes.any(axis=1)) == len(expected) > 2
    assert modes[: len(expected)] == pytest.approx(expected, abs=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("length", [1000, 1001])
def test_svmd_finds_number_of_tones(length):
    tones = np.array([[0.5], [1], [0.7]]) * generate_tones(np.array([30, 150, 320]) / length, length)
    modes = svmd.decompose(tones.sum(0), stopping="reconstruction", max_modes=5)
    assert modes[:3] == pytest.approx(tones, abs=1e-3)
    assert modes.shape == (5, length)
    assert not modes[3:].any()


@pytest.mark.parametrize("channel_count", [2, 3])
def test_mvmd_matches_pysdkit(pysdkit, channel_count):
    channels = np.array([simulate_window(label, 160) for label in ("inner", "outer", "ball")[:channel_count]])
    channels = scipy_signal.resample_poly(channels, 5, 4, axis=1)[:, :128]
    modes = mvmd.decompose(channels, modes=MVMD_MODES, alpha=MVMD_ALPHA, tolerance=0, max_iterations=20)
    assert modes == pytest.approx(run_reference_mvmd(channels, 20), abs=5e-3 * float(np.abs(modes).max()))


def test_mvmd_aligns_tones_across_channels():
    tones, amplitudes = generate_tones([0.03, 0.15, 0.32], 1000), np.array([[1, 0, 0.5], [0, -2, 1], [0, 0, 0]])
    modes = mvmd.decompose(amplitudes @ tones, modes=3)
    assert modes == pytest.approx(amplitudes[:, :, None] * tones, abs=0.01)


@pytest.mark.parametrize("options", [{}, {"tau": 0.1, "dc": True, "initial_frequencies": [0, 0.1, 0.3]}])
def test_mvmd_of_one_channel_is_vmd(options):
    window = simulate_window("inner", 501)
    expected = vmd.decompose(window, 3, 800, **options).modes
    assert mvmd.decompose([window], modes=3, alpha=800, **options)[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("label", "length", "modes", "filter_length", "band_count", "iterations"),
    [("inner", 512, 2, 30, 7, 20), ("outer", 701, 1, 13, 3, 9), ("ball", 300, 4, 24, 4, 3), ("inner", 40, 2, 7, 5, 1)],
)
def test_fmd_matches_pysdkit(pysdkit, label, length, modes, filter_length, band_count, iterations):
    window = simulate_window(label, length)
    expected = pysdkit.FMD(length, modes, filter_length, band_count, iterations)(window)
    actual = fmd.decompose(
        window, modes=modes, filter_length=filter_length, band_count=band_count, iterations=iterations
    )
    assert actual == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())


def test_fmd_recovers_impacts_under_stronger_tone():
    impacts = scipy_signal.lfilter([1], [1, -1.8 * np.cos(1.9), 0.81], np.arange(2048) % 100 == 50)
    window = impacts + 3 * generate_tones([0.04], 2048)[0] + 0.05 * draw_noise(2048)
    (mode,) = fmd.decompose(window, modes=1)
    power_by_phase = np.square(mode[50 : 2050 - 100]).reshape(-1, 100).mean(0)
    assert kurtosis(window) < 0 < 5 < kurtosis(mode)
    assert power_by_phase[:40].sum() > 0.8 * power_by_phase.sum()


@pytest.mark.parametrize("length", [7, 32, 33, 100, 257, 2048, 3001])
def test_estimate_periods_matches_scipy(length):
    signals, expected = draw_noise(20, length), []
    for envelope in np.abs(scipy_signal.hilbert(signals)):
        correlation = scipy_signal.correlate(*[envelope - envelope.mean()] * 2)[length - 1 :]
        first = np.argmax(correlation <= 0)
        expected.append(min(first + np.argmax(correlation[first:]) + 2, length // 2 - 1))
    assert estimate_periods(signals).tolist() == expected


@each_kernel
def test_result_is_independent_of_batching_and_threads(module, monkeypatch):
    windows = draw_noise(2, 3, 2, 251) * np.array([1e-6, 1, 1e6])[:, None, None]
    separate = [[module.decompose(window) for window in group] for group in windows]
    assert np.array_equal(module.decompose(windows), separate)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 3)
    monkeypatch.setattr(threads, "CHUNK_VALUES", 1)
    assert np.array_equal(module.decompose(np.asfortranarray(windows)), separate)


@each_kernel
@pytest.mark.parametrize("scale", [1e-25, 1e-6, 1e11])
def test_result_is_scale_invariant(module, scale):
    windows = simulate_window("inner", 1024).reshape(2, -1)
    expected = module.decompose(windows)
    assert module.decompose(windows * scale) / scale == pytest.approx(
        expected, abs=1e-3 * float(np.abs(expected).max())
    )


@each_kernel
def test_zero_signal_and_empty_batch_give_zero_modes(module):
    modes = module.decompose(np.zeros((2, 64)))
    assert not modes.any()
    assert module.decompose(np.empty((0, 2, 64))).shape == (0, *modes.shape)


@each_kernel
@given(samples=st.lists(st.floats(-1e6, 1e6), min_size=30, max_size=130))
def test_modes_are_finite_and_bounded(module, samples):
    modes = module.decompose([samples])
    assert (modes.dtype, modes.shape[::2]) == (np.float32, (1, len(samples)))
    # A filter of 30 taps and unit norm has a gain of up to sqrt(30), and FMD applies six in turn.
    max_gain = 30**3 if module is fmd else 2
    assert np.linalg.norm(modes.astype(float), axis=-1).max() <= max_gain * np.linalg.norm(samples) + 1e-30


@each_kernel
@pytest.mark.parametrize("bound", [0, 1])
def test_search_space_bounds_are_valid_options(module, bound):
    options = {name: bounds[bound] for name, bounds in module.SEARCH_SPACE.items()}
    modes = module.decompose(draw_noise(2, 256), **options)
    assert np.isfinite(modes).all()
    assert modes.any()


@pytest.mark.parametrize(
    ("module", "change", "message"),
    [
        *((module, {"signals": [[0, np.nan] * 32]}, r"signals\[0, 1\] is nan") for module in (svmd, mvmd, fmd)),
        (svmd, {"max_alpha": 0}, "max_alpha is 0"),
        (svmd, {"max_modes": 2.5}, "max_modes is 2.5"),
        (svmd, {"stopping": 4}, "mode_power or reconstruction"),
        (mvmd, {"signals": np.ones(64)}, "channels, samples"),
        (mvmd, {"modes": "auto"}, "modes is 'auto'"),
        (mvmd, {"tolerance": -1}, "tolerance is -1"),
        (mvmd, {"max_iterations": 0}, "max_iterations is 0"),
        (fmd, {"modes": 8}, "modes is 8, but band_count is 7"),
        (fmd, {"filter_length": 65}, "filter_length is 65, but a signal has 64 samples"),
        (fmd, {"signals": np.zeros(2**20 + 1, np.float32), "band_count": 64}, "exceed the limit"),
        (fmd, {"iterations": 0}, "iterations is 0"),
    ],
)
def test_decompose_rejects_invalid_arguments(module, change, message):
    with pytest.raises(InputError, match=message):
        module.decompose(**{"signals": np.ones((2, 64))} | change)
