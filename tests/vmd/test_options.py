import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingflow.errors import InputError
from bearingflow.recordings.simulator import simulate
from bearingflow.vmd import decompose
from bearingflow.vmd.decomposer import load_decomposer
from bearingflow.vmd.options import MAX_TAU


def generate_tones(frequencies, length=1000):
    return np.cos(2 * np.pi * np.outer(frequencies, np.arange(length) + 0.5))


@pytest.mark.parametrize(
    ("label", "length", "modes", "tau", "dc", "initial_frequencies"),
    [
        ("inner", 2048, 3, 0.1, False, "uniform"),
        ("outer", 1024, 5, 1, False, "uniform"),
        ("ball", 510, 4, 0, True, "uniform"),
        ("healthy", 512, 3, 0, False, "zero"),
        ("inner", 600, 4, 0.3, True, "zero"),
    ],
)
def test_options_match_vmdpy(label, length, modes, tau, dc, initial_frequencies):
    signal = simulate(label, seconds=1).samples[:length].astype(float)
    init = ["zero", "uniform"].index(initial_frequencies)
    expected, _, centres = pytest.importorskip("vmdpy").VMD(signal, 2000, tau, modes, dc, init, 1e-7)
    result = decompose(signal, modes, 2000, "absolute", tau=tau, dc=dc, initial_frequencies=initial_frequencies)
    assert np.abs(result.modes - expected[result.starting_order]).max() < 1e-3 * np.abs(signal).max()
    assert result.centre_frequencies == pytest.approx(centres[-1][result.starting_order], abs=1e-4)
    assert abs(result.sweeps - len(centres)) <= 2


def test_dual_ascent_shrinks_residual():
    signal = np.array([0.5, 1, 0.5, 1]) @ generate_tones(
        [0.08, 0.1, 0.12, 0.35]
    )  # a carrier with sidebands, and a tone
    assert decompose(signal, 2, 2000).residual.std() > 0.2
    assert decompose(signal, 2, 2000, tau=1).residual.std() < 1e-3


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=130), st.integers(1, 12), st.sampled_from([1e-6, 2000, 1e12])
)
def test_largest_tau_stays_bounded(samples, modes, alpha):
    result = decompose(samples, modes, alpha, tau=MAX_TAU, dc=True, initial_frequencies="peaks")
    assert np.abs(result.residual).max() <= 10 * np.linalg.norm(samples) + 1e-30
    assert result.centre_frequencies[0] == 0


@pytest.mark.parametrize("initial_frequencies", [[0.42, 0.4], "peaks"])
def test_initial_frequencies_select_tones(initial_frequencies):
    signal = np.array([0.8, 1, 1]) @ generate_tones([0.0203, 0.4004, 0.4207])
    assert decompose(signal, 2, 1e5).centre_frequencies[0] == pytest.approx(0.02, abs=1e-3)
    result = decompose(signal, 2, 1e5, initial_frequencies=initial_frequencies)
    assert result.centre_frequencies == pytest.approx([0.4, 0.42], abs=1e-3)
    assert result.starting_order.tolist() == ([0, 1] if initial_frequencies == "peaks" else [1, 0])


@pytest.mark.parametrize("scale", [1e-20, 1, 1e9])
def test_auto_finds_number_of_tones_and_pads_batch(scale):
    tones = scale * generate_tones([0.03, 0.15, 0.32])
    signals = np.array([[tones[:1].sum(0), tones.sum(0)], [tones[1:].sum(0), np.full(1000, scale)]])
    result = decompose(signals, "auto", 2000)
    assert np.isfinite(result.centre_frequencies).sum(-1).tolist() == [[1, 3], [2, 1]]
    assert result.starting_order[0, 0].tolist() == [0, -1, -1]
    assert not result.modes[1, 0, 2].any()
    assert np.array_equal(result.modes[1, 0, :2], decompose(signals[1, 0], "auto", 2000).modes)
    assert result.modes.sum(-2) + result.residual == pytest.approx(signals, abs=1e-6 * scale)


def test_auto_ignores_offset_and_stops_at_limits():
    noise = np.random.default_rng(0).normal(size=512)
    assert len(decompose(100 + generate_tones([0.15, 0.32]).sum(0), "auto", 2000).modes) == 3
    assert len(decompose(noise, "auto", 2000, max_modes=4).modes) == 4
    count = len(decompose(noise, "auto", 2000, energy_loss=0.1).modes)
    losses = [np.mean(decompose(noise, modes, 2000).residual ** 2) / noise.var() for modes in (count - 1, count)]
    assert losses[0] > 0.1 >= losses[1]
    assert decompose(np.empty((0, 64)), "auto", 2000).modes.shape == (0, 1, 64)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tau": -0.1}, "tau is -0.1"),
        ({"tau": 5}, "tau is 5"),
        ({"dc": "no"}, "dc is 'no'"),
        ({"initial_frequencies": "random"}, "uniform or zero or peaks"),
        ({"initial_frequencies": [0.1, 0.2]}, "list 3 frequencies"),
        ({"initial_frequencies": [100, 200, 300]}, "cycles per sample"),
        ({"initial_frequencies": [0.1], "modes": "auto"}, "since modes is 'auto'"),
        ({"modes": "many"}, "or 'auto'"),
        ({"modes": "auto", "max_modes": 0}, "max_modes is 0"),
        ({"modes": "auto", "energy_loss": 5}, "energy_loss is 5"),
    ],
)
def test_decompose_rejects_invalid_options(change, message):
    with pytest.raises(InputError, match=message):
        decompose(**{"signals": np.ones(64), "modes": 3, "alpha": 2000} | change)


@pytest.mark.parametrize(
    "options",
    [{"modes": 2, "tau": 0.1, "dc": True, "initial_frequencies": [0, 0.3]}, {"modes": "auto", "max_modes": 4}],
)
def test_vmd_component_passes_options_to_kernel(options):
    windows = generate_tones([0.03, 0.15, 0.32], 256).cumsum(0)
    decomposer = load_decomposer({"name": "vmd", "alpha": 800} | options)
    modes = decomposer.decompose_prepared(decomposer.prepare(windows[:, None]))
    assert np.array_equal(modes, decompose(windows, alpha=800, **options).modes)
