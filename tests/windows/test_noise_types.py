from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats
from scipy.io import wavfile

from bearingflow.errors import InputError
from bearingflow.features.extraction import FeatureExtractor
from bearingflow.models.tuned_head import TunedHead
from bearingflow.seeds import create_rng
from bearingflow.windows.augmentation import augment_windows
from bearingflow.windows.dataset import iter_window_batches
from bearingflow.windows.noise import BLOCK_SIZE, NoiseSource, add_noise
from bearingflow.windows.table import concatenate_windows

RATE = 8000
SIGNALS = np.random.default_rng(0).standard_normal((4, 4 * BLOCK_SIZE), np.float32) * np.float32([[3], [1], [2], [1]])
HUM = """
import numpy as np

def generate(length, rng, context, *, lowest_hz=100):
    hz = np.random.uniform(lowest_hz, 3000)
    return 7 * np.sin(2 * np.pi * hz * np.arange(length) / context.sample_rate) + rng.standard_normal(length)
"""


def cut_windows(length=1024, hop=1024, labels="ab", **settings):
    recordings = [{"name": str(index), "label": label} for index, label in enumerate(labels)]
    defaults = {"sample_rate": None, "resample": True, "split_by": "time", "seed": 0}
    layout = {"length": length, "hop": hop, "per_class": None}
    batches = iter_window_batches(lambda i: (SIGNALS[i], RATE), recordings, layout=layout, **defaults | settings)
    return concatenate_windows(list(batches))


def draw_noise(windows, noise_type, seed=0, held_out=None):
    source = NoiseSource(noise_type, held_out)
    return add_noise(windows, snr_db=-3, noise="own", seed=seed, noise_only=True, source=source)


def write_noise(path, samples, rate=RATE):
    wavfile.write(path, rate, samples.astype(np.float32))
    return {"name": "recorded", "path": str(path)}


@pytest.fixture(scope="module")
def windows():
    return cut_windows()


@pytest.fixture(params=["white", "pink", "impulsive", "recorded", "plugin"])
def noise_type(request, tmp_path):
    if request.param == "plugin":
        (tmp_path / "hum.py").write_text(HUM)
        return {"name": str(tmp_path / "hum.py"), "lowest_hz": 200}
    if request.param == "recorded":  # a sweep in noise, so that every span of it is recognisable
        sweep = signal.chirp(np.arange(200_000) / 20_000, 100, 10, 3500)
        return write_noise(tmp_path / "noise.wav", 5 + sweep + np.random.default_rng(1).normal(0, 1, 200_000), 20_000)
    return request.param


def test_white_noise_keeps_its_seeds(windows):
    block = create_rng("noise", "1", -3, 5, 0).standard_normal(BLOCK_SIZE, np.float32)
    expected = block[:1024] * np.float32(np.sqrt(windows.metadata["powers"]["1"] / 10**-0.3))
    np.testing.assert_array_equal(draw_noise(windows, "white", seed=5)[windows.recording == "1"][0], expected)


def test_noise_has_requested_snr(windows, noise_type):
    noise = draw_noise(windows, noise_type)
    for recording in "01":
        rows = windows.recording == recording
        snr_db = 10 * np.log10(np.mean(windows.values[rows] ** 2) / np.mean(noise[rows] ** 2))
        assert snr_db == pytest.approx(-3, abs=0.06 if noise_type == "white" else 1e-4)


def test_noise_depends_on_seed_and_not_on_batch(noise_type):
    windows = cut_windows(hop=512)
    noise = draw_noise(windows, noise_type)
    np.testing.assert_array_equal(noise[:40, 512:], noise[1:41, :512])
    np.testing.assert_array_equal(draw_noise(windows[90:99], noise_type), noise[90:99])
    assert abs(np.corrcoef(noise.ravel(), draw_noise(windows, noise_type, seed=1).ravel())[0, 1]) < 0.03


def test_noise_alone_scores_at_chance(noise_type):
    windows, accuracies = cut_windows(256, 256, "abcd"), []
    is_test = windows.split == "test"
    for seed in range(12):
        noisy = replace(windows, values=draw_noise(windows, noise_type, seed))
        features = FeatureExtractor({"name": "spectra", "cycles": 8})(noisy.signals, None)
        head = TunedHead.fit(features, windows.classes, windows.split, head="lda", seed=0)
        accuracies.append(np.mean(head.predict(features[is_test]) == windows.classes[is_test]))
    assert abs(np.mean(accuracies) - 0.25) < 3 * stats.sem(accuracies)


@pytest.mark.parametrize("exponent", [1, 2, -1])
def test_pink_noise_has_power_law_spectrum(windows, exponent):
    noise = draw_noise(windows, {"name": "pink", "exponent": exponent})
    frequencies, density = signal.welch(noise, RATE, nperseg=1024)
    slope = np.polyfit(np.log(frequencies[10:-1]), np.log(density.mean(axis=0)[10:-1]), 1)[0]
    assert slope == pytest.approx(-exponent, abs=0.03)


@pytest.mark.parametrize(("probability", "fraction"), [(0.01, 0.9), (0.1, 0.5)])
def test_impulsive_noise_has_kurtosis_of_gaussian_mixture(windows, probability, fraction):
    noise_type = {"name": "impulsive", "probability": probability, "power_fraction": fraction}
    noise = np.concatenate([draw_noise(windows[windows.recording == "0"], noise_type, seed) for seed in range(8)])
    expected = 3 * (1 + fraction**2 * (1 - probability) / probability)
    assert stats.kurtosis(noise, axis=None, fisher=False) == pytest.approx(expected, rel=0.1)


def test_recorded_noise_keeps_its_frequency_at_another_rate(windows, tmp_path):
    tones = np.sin(2 * np.pi * np.outer([1000, 7500], np.arange(96_000)) / 48_000).sum(axis=0)
    frequencies, density = signal.welch(draw_noise(windows, write_noise(tmp_path / "a.wav", tones, 48_000)), RATE)
    density = density.mean(axis=0)
    assert frequencies[density.argmax()] == 1000
    assert density[frequencies == 500] < 1e-3 * density.max()  # the alias of 7500 Hz


DRAW = {"trained_on": ["0", "1"], "tested_on": ["2", "3"]}


@pytest.mark.parametrize(
    ("settings", "held_out"),
    [
        ({}, None),
        ({"split_by": "window"}, None),
        ({"folds": 4}, {"fold": 1}),
        ({"split_by": "recording", "folds": 2}, {"fold": 0}),
        ({"split_by": "draw"}, DRAW),
    ],
    ids=str,
)
def test_recorded_noise_never_reaches_both_subsets(tmp_path, settings, held_out):
    # Each of the file's samples is identified by the signs of the 64 differences that follow it.
    noise_type = write_noise(tmp_path / "a.wav", np.random.default_rng(2).standard_normal(20_000))
    windows = cut_windows(labels="abab", **settings)
    silent = replace(windows, values=windows.values * 1e-12)
    noisy = replace(windows, values=draw_noise(windows, noise_type, held_out=held_out))
    batches = augment_windows([silent], shifts=1, noise_db=[-100], seed=0, noise_type=noise_type, held_out=held_out)
    copies = concatenate_windows(list(batches)[1:])

    def collect_patterns(sets, is_test):
        rows = np.vstack([item.values[(item.assign_subsets(held_out).split == "test") == is_test] for item in sets])
        signs = np.lib.stride_tricks.sliding_window_view(np.diff(rows) > 0, 64, axis=1)
        return np.unique(np.packbits(signs, axis=2).view(np.uint64))

    training, test = collect_patterns([noisy, copies], False), collect_patterns([noisy], True)
    assert len(test) > 4000
    assert not len(np.intersect1d(training, test))


@pytest.mark.parametrize(
    ("noise_type", "message"),
    [
        ({"name": "pink", "lowest_hz": 4000}, "lowest_hz=4000"),
        ({"name": "impulsive", "probability": 0}, "probability=0"),
        (np.arange(5000.0), "too short. Each of 2 subsets or folds gets 2,500 samples"),
        (np.zeros(20_000), "power 0"),
        ("def generate(length, rng): return rng.random((2, length))", r"shape \(2, 16384\)"),
    ],
    ids=["pink", "impulsive", "short", "silent", "shape"],
)
def test_unusable_noise_is_rejected(windows, tmp_path, noise_type, message):
    if isinstance(noise_type, np.ndarray):
        noise_type = write_noise(tmp_path / "a.wav", noise_type)
    elif isinstance(noise_type, str):
        (tmp_path / "mine.py").write_text(noise_type)
        noise_type = str(tmp_path / "mine.py")
    with pytest.raises(InputError, match=message):
        draw_noise(windows, noise_type)
