"""The decompositions that run on EMD-signal, PyWavelets and PySDKit."""

import re
import sys

import numpy as np
import pytest

from bearingflow import components
from bearingflow.errors import InputError

TIME = np.arange(256)
TONES = np.stack([np.cos(2 * np.pi * 0.13 * TIME), np.cos(2 * np.pi * 0.02 * TIME)])
NOISE = np.random.default_rng(0).standard_normal((3, 97))
LIBRARIES = {"emd": "PyEMD", "ceemdan": "PyEMD", "wavelet_packet": "pywt", "pysdkit": "pysdkit"}


def load(name, **options):
    pytest.importorskip(LIBRARIES[name])
    return components.load_component("decomposition", {"name": name, **options})


def load_pysdkit(class_name, **options):
    return load("pysdkit", **{"class": class_name}, **options)


@pytest.mark.parametrize("unit", [1e-6, 1e4])
@pytest.mark.parametrize(("name", "options"), [("emd", {}), ("ceemdan", {"trials": 3, "epsilon": 0.01})])
def test_sifting_separates_two_tones_in_any_unit(name, options, unit):
    modes = load(name, max_imfs=1, **options)(unit * TONES.sum(axis=0)) / unit
    np.testing.assert_allclose(modes[:, 30:-30], TONES[:, 30:-30], atol=0.1)


@pytest.mark.parametrize(("name", "options"), [("emd", {}), ("ceemdan", {"trials": 2}), ("wavelet_packet", {})])
def test_modes_sum_to_signal_and_are_independent_of_batch(name, options):
    signals, decompose = np.vstack([NOISE[:2], np.ones(97), np.zeros(97)]), load(name, **options)
    modes, alone = decompose(signals), decompose(signals[1])
    np.testing.assert_allclose(modes.sum(axis=1), signals, atol=1e-5)
    np.testing.assert_array_equal(modes[1, : len(alone)], alone)
    assert not modes[1, len(alone) :].any()


def test_ceemdan_noise_depends_on_seed():
    first, second = (load("ceemdan", trials=1, max_imfs=1, seed=seed)(NOISE[0]) for seed in (0, 1))
    assert not np.allclose(first, second)


def test_wavelet_bands_equal_packet_nodes_in_frequency_order():
    modes, pywt = load("wavelet_packet", wavelet="sym5")(NOISE[0]), sys.modules["pywt"]
    nodes = pywt.WaveletPacket(NOISE[0], "sym5", maxlevel=3).get_level(3, "freq")
    for mode, node in zip(modes, nodes, strict=True):
        tree = pywt.WaveletPacket(np.zeros(97), "sym5", maxlevel=3)
        tree.get_level(3)
        tree[node.path] = node.data
        np.testing.assert_allclose(mode, tree.reconstruct(), atol=1e-6)


def test_pysdkit_univariate_class_gets_each_channel_alone():
    modes = load_pysdkit("EWT", K=3)(NOISE[None, :, :96])[0]
    expected = [sys.modules["pysdkit"].EWT(K=3).fit_transform(channel) for channel in NOISE[:, :96]]
    np.testing.assert_allclose(modes, expected, atol=1e-5)


def test_pysdkit_multivariate_class_gets_channels_together():
    options = {"K": 2, "alpha": 100, "tau": 0, "max_iter": 5}
    modes = load_pysdkit("MVMD", **options)(NOISE[:, :96])
    expected = sys.modules["pysdkit"].MVMD(**options).fit_transform(NOISE[:, :96])
    np.testing.assert_allclose(modes, expected.transpose(2, 0, 1), atol=1e-5)


@pytest.mark.parametrize(
    ("class_name", "options"),
    [
        ("Moving_Decomp", {"method": "simple"}),
        ("MSTL", {"periods": [4, 8], "iterate": 1}),
        ("VME", {"omega_init": 0.1}),
        ("VNCMD", {"eIF": [10, 30], "fs": 96, "max_iter": 2}),
        ("IMD", {"fs": 96, "n_particles": 3, "max_iter": 2, "max_modes": 1}),
        ("VMD", {"K": 2, "alpha": 100, "tau": 0, "init": "random", "max_iter": 10}),
    ],
)
def test_pysdkit_results_of_other_forms_become_repeatable_modes(class_name, options):
    decompose = load_pysdkit(class_name, **options)
    modes = decompose(NOISE[:1, :96])
    assert modes.shape[::2] == (1, 96)
    assert modes.ndim == 3
    assert modes.any()
    np.testing.assert_array_equal(modes, decompose(NOISE[:1, :96]))


@pytest.mark.parametrize(
    ("class_name", "options", "message"),
    [
        (None, {}, "needs the option `class`"),
        ("EWD", {}, "no PySDKit class 'EWD'"),
        ("VMD2D", {}, "decomposes images"),
        ("MEMD", {}, "needs at least 3 channels, but a window has 1"),
        ("VMD", {"K": 2}, "needs alpha, tau"),
        ("EMD", {"max_imf": 2}, "no option 'max_imf'. Did you mean 'max_imfs'?"),
    ],
)
def test_pysdkit_error_names_cause(class_name, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_pysdkit(class_name, **options)(NOISE[:1])


@pytest.mark.parametrize(
    ("name", "package"),
    [("emd", "EMD-signal"), ("ceemdan", "EMD-signal"), ("wavelet_packet", "PyWavelets"), ("pysdkit", "PySDKit")],
)
def test_missing_library_error_gives_install_command(name, package, monkeypatch):
    monkeypatch.setitem(sys.modules, LIBRARIES[name], None)
    monkeypatch.delitem(sys.modules, f"bearingflow.decompositions.{name}", raising=False)
    with pytest.raises(InputError, match=f"pip install {package}$"):
        components.load_component("decomposition", name)
