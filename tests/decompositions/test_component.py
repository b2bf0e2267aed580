"""The contract of a decomposition, through the search and the reconstruction."""

import re
import sys

import numpy as np
import pytest

from bearingflow import components, vmd
from bearingflow.config.loading import load_config
from bearingflow.config.methods import resolve_method
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.jobs import Plan
from bearingflow.errors import InputError
from bearingflow.estimators import OptimisedVMD
from bearingflow.plan.methods import check_method
from bearingflow.vmd.by_class import reconstruct_per_class
from bearingflow.vmd.decomposer import load_decomposer
from bearingflow.vmd.fitnesses.envelope_entropy import fitness
from bearingflow.vmd.grid_search import build_grid_axes
from bearingflow.vmd.search import build_objective, minimise_objective
from bearingflow.vmd.selections import wfi

WINDOWS = np.random.default_rng(0).standard_normal((6, 128)).astype(np.float32)
METHOD = {"optimizer": "gwo", "fitness": "envelope_entropy", "selection": "wfi", "features": "mpe", "head": "lda"}
# The mode count depends on the window.
RAGGED_SOURCE = (
    "def decompose(signals):\n"
    "    count = 2 + int(abs(signals[0, 0]) * 10) % 4\n"
    "    return np.stack([np.roll(signals, shift, -1) * signals for shift in range(count)], axis=-2)"
)


@pytest.fixture
def write_decomposition(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source):
        (tmp_path / "mine.py").write_text(f"import numpy as np\n{source}\n")
        return str(tmp_path / "mine.py")

    return write


def reconstruct(signals, decomposition, selection="all", **parameters):
    return reconstruct_per_class(signals, [parameters], decomposition=decomposition, selection=selection)[:, 0]


def search(decomposer, fitness="envelope_entropy"):
    return minimise_objective(build_objective(WINDOWS[:2], decomposer, fitness), "gwo", agents=8, iterations=12, seed=0)


def test_search_finds_known_optimum_with_integer_and_real_options(write_decomposition, tmp_path):
    file = write_decomposition(
        "SEARCH_SPACE = {'count': [1, 6], 'gain': (0.0, 2.0), 'offset': [0, 9]}\n"
        "def decompose(signals, *, count=1, gain=0.0, offset=5):\n"
        "    return np.full((len(signals), count, signals.shape[-1]), 1 + offset + abs(count - 4) + abs(gain - 0.6))"
    )
    (tmp_path / "level.py").write_text("def fitness(modes): return modes.mean(axis=(-2, -1))")
    options, statistics = search(load_decomposer({"name": file, "offset": 2}), str(tmp_path / "level.py"))
    assert options == {"count": 4, "gain": pytest.approx(0.6, abs=0.05)}
    assert type(options["count"]) is int
    assert statistics["fitness"] == pytest.approx(3, abs=0.05)


def test_config_range_replaces_file_range_and_fixed_option():
    decomposer = load_decomposer({"name": "vmd", "modes": "auto", "alpha": 500}, {"modes": [2, 3], "tau": [0.0, 0.5]})
    options, statistics = search(decomposer)
    assert list(options) == ["modes", "tau"]
    expected = fitness(vmd.decompose(WINDOWS[:2], alpha=500, **options).modes).mean()
    assert statistics["fitness"] == pytest.approx(expected)


def test_empty_search_space_scores_the_defaults(write_decomposition):
    options, statistics = search(load_decomposer(write_decomposition("def decompose(x): return x[..., None, :]")))
    assert (options, statistics["decompositions"]) == ({}, 1)
    assert statistics["fitness"] == pytest.approx(fitness(WINDOWS[:2, None]).mean())


def test_selection_and_fitness_never_see_padding(write_decomposition, tmp_path):
    file = write_decomposition(RAGGED_SOURCE)
    modes = [components.load_module("decomposition", file).decompose(window[None])[0] for window in WINDOWS]
    assert len(set(map(len, modes))) > 2
    expected = [rows[wfi.select(rows, deviations=0).chosen].sum(axis=0) for rows in modes]
    np.testing.assert_allclose(reconstruct(WINDOWS, file, {"name": "wfi", "deviations": 0}), expected, atol=1e-5)
    (tmp_path / "count.py").write_text("def fitness(modes): return [modes.shape[-2]]")
    objective = build_objective(WINDOWS, load_decomposer(file), str(tmp_path / "count.py"))
    assert objective([[]]) == pytest.approx([np.mean([*map(len, modes)])])


def test_automatic_vmd_mode_count_is_independent_of_batch():
    signals = np.stack([np.cos(np.arange(128.0)), WINDOWS[0]])
    settings = {"decomposition": {"name": "vmd", "modes": "auto", "alpha": 50, "max_modes": 4}, "selection": "wfi"}
    np.testing.assert_array_equal(reconstruct(signals, **settings)[:1], reconstruct(signals[:1], **settings))


def test_window_without_modes_or_without_kept_mode_gives_zeros(write_decomposition):
    file = write_decomposition("def decompose(x): return np.stack([x, 2 * x], axis=-2)")
    assert not reconstruct(0 * WINDOWS, file, "entropy_over_gini").any()
    assert not reconstruct(WINDOWS, file, keep=[3]).any()
    np.testing.assert_array_equal(reconstruct(WINDOWS, file, keep=[2]), 2 * WINDOWS)


def test_user_decomposition_cannot_mix_windows(write_decomposition):
    file = write_decomposition("def decompose(x): return (x + x.mean(axis=0))[..., None, :]")
    np.testing.assert_array_equal(reconstruct(WINDOWS, file), 2 * WINDOWS)


def test_only_multivariate_decomposition_sees_channels_together(write_decomposition):
    source, stacked = (
        "def decompose(x): return (0 * x + x.sum(axis=-2, keepdims=True))[..., None, :]",
        WINDOWS.reshape(3, 2, -1),
    )
    np.testing.assert_array_equal(reconstruct(stacked, write_decomposition(source)), stacked)
    file = write_decomposition(f"MULTIVARIATE = True\n{source}")
    np.testing.assert_array_equal(reconstruct(stacked, file), stacked + stacked[:, ::-1])
    np.testing.assert_array_equal(reconstruct(WINDOWS, file), WINDOWS)


def test_stacked_vmd_equals_vmd_of_each_channel():
    stacked, points = WINDOWS.reshape(2, 3, -1), [[3, 100], [3, 900], [2, 100]]
    scores = [build_objective(x, load_decomposer("vmd"), "envelope_entropy")(points) for x in (stacked, WINDOWS)]
    np.testing.assert_allclose(*scores, rtol=1e-6)
    result, expected = (reconstruct(x, "vmd", "wfi", modes=3, alpha=100) for x in (stacked, WINDOWS))
    np.testing.assert_array_equal(result, expected.reshape(stacked.shape))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def decompose(x): return x", "returned shape (1, 128) for signals of shape (1, 128). Return (1, K, 128)"),
        ("def decompose(x): return np.stack([x, x])", "returned shape (2, 1, 128)"),
        ("def decompose(x): return x[..., None, 1:]", "returned shape (1, 1, 127)"),
        ("def decompose(x): return x[..., None, :][..., :0, :]", "returned shape (1, 0, 128)"),
        ("def decompose(x): return None", "returned dtype object"),
        ("def decompose(x): return 1j * x[..., None, :]", "returned dtype complex64"),
        ("def decompose(x): return np.stack([x, np.nan * x], -2)", "returned nan at sample 0 of mode 2"),
        ("def decompose(x):\n    return 1 // 0", "mine.py, line 3 raised ZeroDivisionError"),
        ("calls = []\ndef decompose(x): calls.append(0); return len(calls) * x[..., None, :]", "keeps state"),
        ("SEARCH_SPACE = {'a': [2, 1]}\ndef decompose(x, a=1): ...", "SEARCH_SPACE: a is [2, 1]"),
        ("SEARCH_SPACE = {'a': ['db2', 'db4']}\ndef decompose(x, a=1): ...", "Write two finite numbers"),
        ("SEARCH_SPACE = {'rows': [1, 2]}\ndef decompose(x, rows=1): ...", "'rows' is reserved"),
    ],
)
def test_invalid_decomposition_error_names_file_and_cause(write_decomposition, source, message):
    with pytest.raises(InputError, match=re.escape(message)) as error:
        reconstruct(WINDOWS, write_decomposition(source))
    assert "mine.py" in str(error.value)


def test_range_written_as_option_is_refused():
    with pytest.raises(InputError, match=re.escape("search_space: {modes: [2, 4]}")):
        load_decomposer({"name": "vmd", "modes": [2, 4]})


def test_survey_grid_covers_integer_and_real_ranges():
    axes = build_grid_axes(load_decomposer({"name": "vmd", "alpha": 99}, {"tau": [0.0, 1.0]}), 10, 3)
    assert axes == {"modes": list(range(3, 11)), "tau": [0, 0.5, 1]}
    with pytest.raises(InputError, match="one or two searched options"):
        build_grid_axes(load_decomposer("vmd", {"tau": [0.0, 1.0]}), 10, 3)


def test_transformer_searches_any_decomposition(write_decomposition):
    file = write_decomposition(
        "SEARCH_SPACE = {'gain': [3, 3]}\ndef decompose(x, gain=1): return gain * x[..., None, :]"
    )
    transformer = OptimisedVMD(decomposition=file, agents=4, iterations=1, standardise=False)
    np.testing.assert_array_equal(transformer.fit_transform(WINDOWS), 3 * WINDOWS)
    assert transformer.parameters_ == [{"gain": 3}]


@pytest.fixture(scope="module")
def resolve(tmp_path_factory):
    file_cache = FileCache(tmp_path_factory.mktemp("cache") / "files.json")

    def resolve(method):
        config = load_config({"methods": {"mine": method}})
        check_method(Plan(config, file_cache), config.methods["mine"], "config.methods.mine")
        return resolve_method(config, "mine")

    return resolve


def test_config_keeps_real_bounds_real(resolve):
    space = {"tau": [0.0, 1.0], "alpha": ["1e2", "900.0"], "modes": ["2", "4"]}
    search = resolve(METHOD | {"decomposition": {"search_space": space}})["search"]
    assert repr(search["space"]) == "{'modes': [2, 4], 'alpha': [100.0, 900.0], 'tau': [0.0, 1.0]}"


def test_inherited_vmd_ranges_do_not_reach_another_decomposition(resolve):
    assert resolve({"like": "ibka", "decomposition": "mvmd"})["search"]["space"] == {}
    assert resolve({"like": "ibka", "decomposition": "mvmd", "optimizer": None})["fixed"] == {}


def test_vmd_without_search_uses_defaults(resolve):
    assert resolve({"decomposition": "vmd", "selection": "all", "features": "mpe", "head": "lda"})["fixed"] == {}
    assert load_decomposer("vmd").search_space.items() <= load_config({}).method_defaults.items()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"decomposition": "emdd"}, "There is no decomposition 'emdd'"),
        ({"decomposition": {"name": "emd", "max_imf": 3}}, "no option 'max_imf'. Did you mean 'max_imfs'?"),
        ({"decomposition": {"search_space": {"tua": [0, 1]}}}, "search_space: there is no option 'tua'"),
        ({"decomposition": {"name": "emd", "search_space": {"max_imfs": [2, 4.5]}}}, "4.5 is not a whole number"),
        ({"decomposition": {"search_space": {"tau": 1}}}, "search_space: tau is 1. Write two finite numbers"),
        ({"decomposition": {"search_space": {"tau": [0, 1]}}, "optimizer": None}, "needs an `optimizer`"),
        ({"decomposition": "emd", "selection": None}, "the decomposition emd needs a `selection`"),
        ({"decomposition": "mvmd", "modes": [2, 4]}, "mine.modes: this key applies only to `vmd`"),
        ({"by_class": {"a": {"modes": 3}}}, "by_class.a: the required key 'alpha' is missing"),
        ({"by_class": {"a": {"modes": 3, "alpha": 9, "keep": [4]}}}, "there are only 3 modes"),
        ({"decomposition": "emd", "by_class": {"a": {"modes": 3}}}, "by_class.a: there is no option 'modes'"),
    ],
)
def test_invalid_config_error_gives_path_and_cause(resolve, change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        resolve(METHOD | change)
