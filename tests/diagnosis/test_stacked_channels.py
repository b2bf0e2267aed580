"""Channel x shows whether the class is `outer`, and y whether it is `inner`, so only both together classify."""

import numpy as np
import pandas as pd
import pytest

from bearingflow.diagnosis import Bundle, diagnose, train
from bearingflow.errors import InputError
from bearingflow.plan.channels import list_channel_groups
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.simulator import simulate
from bearingflow.results import load
from bearingflow.windows.augmentation import augment_windows
from bearingflow.windows.dataset import iter_window_batches
from bearingflow.windows.noise import add_noise
from bearingflow.windows.stacking import stack_channels
from bearingflow.windows.store import read_windows, write_windows
from bearingflow.windows.table import concatenate_windows
from research import create_plan

LABELS = ("healthy", "inner", "outer")
HEADER = "path,channel,sample_rate,label,bearing_id,rpm"
NOISE = np.random.default_rng(0).standard_normal((4, 2, 20_000), np.float32) * np.float32([[1], [10]])


def simulate_channels(label, seed):
    faults = {"x": "outer", "y": "inner"}
    return {
        name: simulate(label if label == fault else "healthy", seconds=0.8, seed=9 * seed + 2 * LABELS.index(label) + i)
        for i, (name, fault) in enumerate(faults.items())
    }


def write_sheet(directory, name, seeds):
    """Write one file for each class and seed. The order of its two rows alternates."""
    rows = []
    for label in LABELS:
        for seed in seeds:
            arrays = {name: signal.samples for name, signal in simulate_channels(label, seed).items()}
            np.savez(directory / f"{label}{seed}.npz", **arrays)
            rows += [f"{label}{seed}.npz,{axis},12000,{label},{label}{seed},1797" for axis in ("xy", "yx")[seed % 2]]
    (directory / name).write_text("\n".join([HEADER, *rows]))
    return directory / name


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stacked")
    sheet = write_sheet(directory, "labelled.csv", (0, 1))
    return directory, train(sheet, directory / "results", window_channels="stacked", budget="smoke")


def test_train_stacks_channels_by_name(trained):
    directory, bundle = trained
    windows = load("train", "windows", results=directory / "results")
    row = np.flatnonzero(windows.table.recording == "inner1.npz")[0]
    for values, signal in zip(windows.values[row], simulate_channels("inner", 1).values(), strict=True):
        samples = signal.samples[: len(values)]
        np.testing.assert_allclose(values, (samples - samples.mean()) / samples.std(), atol=1e-4)
    assert bundle.windowing.channels == ["x", "y"]
    scores = pd.read_csv(directory / "results/tables/train.csv")
    assert scores.value[scores.metric == "accuracy"].min() > 90


def test_diagnose_labels_each_row_from_all_channels(trained):
    directory, _ = trained
    sheet = write_sheet(directory, "new.csv", (3,))
    np.savez(directory / "lone.npz", x=simulate("outer", seconds=0.8, seed=99).samples)
    sheet.write_text(sheet.read_text() + "\nlone.npz,x,12000,outer,lone,1797")
    verdicts = diagnose(sheet, directory / "results", model=directory / "results/model")
    assert verdicts.model_label[:6].tolist() == np.repeat(LABELS, 2).tolist()
    assert pd.isna(verdicts.model_label[6])
    assert "channels_unlike_model" in verdicts["flags"][6]


def test_bundle_takes_channels_by_name(trained):
    bundle = Bundle.load(trained[0] / "results/model")
    x, y = (Recording(signal.samples, 12000) for signal in simulate_channels("inner", 5).values())
    assert bundle.predict({"y": y, "x": x, "unused": x}, rpm=1797).label == "inner"
    assert "has no usable x or y" in bundle.predict(x).flags["channels_unlike_model"]
    mismatched = bundle.predict({"x": x, "y": Recording(y.samples, 6000)})
    assert "y has 9,600 samples at 6000 Hz" in mismatched.flags["channels_unlike_model"]
    with pytest.raises(InputError, match=r"shape \(windows, 2, samples\)"):
        bundle.scores(np.zeros((3, 2048)))


def test_multivariate_decomposition_is_searched_and_applied_on_stacked_channels(trained, tmp_path):
    method = {"decomposition": "mvmd", "optimizer": "gwo", "fitness": "envelope_entropy", "selection": "all"}
    method |= {"features": "statistics", "head": "lda"}
    config = {"window_channels": "stacked", "budget": "smoke", "methods": {"mine": method}}
    bundle = train(trained[0] / "labelled.csv", tmp_path, method="mine", **config)
    assert [list(entry) for entry in bundle.parameters] == [["modes", "alpha"]] * len(LABELS)
    assert load("train", "reconstructions", results=tmp_path, fold=1).values.shape[1:3] == (len(LABELS), 2)
    assert tuple(bundle.predict(simulate_channels(label, 5)).label for label in LABELS) == LABELS


def list_groups(tmp_path, *rows):
    for row in rows:
        (tmp_path / row.split(",")[0]).touch()
    header = "path,channel,direction,bearing_id,time,label,sample_rate\n"
    (tmp_path / "sheet.csv").write_text(header + "\n".join(f"{row},1000" for row in rows))
    experiment = {"data": {"sheet": str(tmp_path / "sheet.csv")}, "windows": {"channels": "stacked"}}
    plan = create_plan(experiments={"mine": experiment})
    groups = list_channel_groups(plan, plan.config.experiments["mine"], {})
    return [{name: (entry.source.name, entry.source.channel) for name, entry in group.items()} for group in groups]


def test_channels_are_grouped_by_bearing_and_across_axis_files(tmp_path):
    rows = ["a.npy,1,h,b1,,outer", "a.npy,3,v,b2,,inner", "a.npy,2,v,b1,,outer", "a.npy,4,h,b2,,inner"]
    assert list_groups(tmp_path, *rows, "v.npy,,v,b3,2024-01-01,ball", "h.npy,,h,b3,2024-01-01,ball") == [
        {"h": ("a.npy", "1"), "v": ("a.npy", "2")},
        {"h": ("a.npy", "4"), "v": ("a.npy", "3")},
        {"h": ("h.npy", None), "v": ("v.npy", None)},
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["b.npy,1,,,,inner"], "row 4: b.npy has the channels 1, but most recordings have 1, 2"),
        (["b.npy,1,,,,inner", "b.npy,3,,,,inner"], "has the channels 1, 3, but"),
        (["b.npy,1,,,,inner", "b.npy,2,,,,ball"], "channels labelled inner and ball"),
    ],
)
def test_mismatched_channels_are_rejected(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        list_groups(tmp_path, "a.npy,1,,,,outer", "a.npy,2,,,,outer", *rows)


def test_catalogue_stacks_its_sensors():
    plan = create_plan(experiments={"mine": {"windows": {"channels": "stacked"}}})
    group = list_channel_groups(plan, plan.config.experiments["mine"], {})[1]
    assert {name: entry.source.channel for name, entry in group.items()} == {
        "drive": "X105_DE_time",
        "fan": "X105_FE_time",
    }


def cut_windows(signals, labels, speeds=(None,) * 4, **settings):
    recordings = [{"name": str(i), "label": label, "rpm": speeds[i]} for i, label in enumerate(labels)]
    layout = {"length": 500, "hop": 500, "per_class": 40, "revolutions": 3, "channel_names": ["x", "y"]}
    settings |= {"sample_rate": None, "resample": True, "split_by": "strictest", "seed": 0, "layout": layout}
    return list(iter_window_batches(lambda i: stack_channels(name_channels(signals[i])), recordings, **settings))


def name_channels(channels):
    return {name: (samples, 1000.0) for name, samples in zip("xy", channels, strict=True)}


def test_recordings_that_share_one_channel_are_duplicates():
    with pytest.raises(InputError, match="1 is labelled 'b', but holds the same samples as 0"):
        cut_windows([NOISE[0], [NOISE[1, 0], 3 * NOISE[0, 0]]], "ab")


def test_channel_of_other_length_is_rejected():
    with pytest.raises(InputError, match=r"1: Stacked channels need .* y has 9,000 samples"):
        cut_windows([NOISE[0], [NOISE[1, 0], NOISE[1, 1, :9000]]], "ab")


def test_each_channel_gets_independent_noise_at_its_own_power():
    windows = concatenate_windows(cut_windows(NOISE[:2], "ab"))
    noise = add_noise(windows, snr_db=0, noise="own", seed=0) - windows.values
    assert noise.var(axis=(0, 2)) == pytest.approx([1, 100], rel=0.05)
    assert abs(np.corrcoef(noise[:, 0].ravel(), noise[:, 1].ravel())[0, 1]) < 0.02


def test_augmentation_shifts_all_channels_together():
    windows = concatenate_windows(list(augment_windows(cut_windows(NOISE[:2], "ab"), shifts=4, noise_db=[0], seed=0)))
    for suffix, expected_variances in (("shifted", [0, 0]), ("0 dB", [1, 100])):
        copies = windows[windows.recording == f"0 [{suffix}]"]
        added = copies.values - [NOISE[0, :, offset : offset + 500] for offset in copies.offset]
        assert added.var(axis=(0, 2)) == pytest.approx(expected_variances, rel=0.05)


def test_stacked_windows_of_different_lengths_keep_their_shapes_in_file(tmp_path):
    batches = cut_windows(NOISE, "aabb", (600, 900, 600, 900), folds=2)
    write_windows(tmp_path / "windows.parquet", batches)
    stored = read_windows(tmp_path / "windows.parquet", [len(batches[0])])
    assert [batch.values.shape[1:] for batch in batches[:2]] == [(2, 300), (2, 200)]
    np.testing.assert_array_equal(stored.values[0], batches[1].values[0])
