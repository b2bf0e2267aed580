import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from bearingflow import components
from bearingflow.config.loading import load_config
from bearingflow.config.methods import resolve_method
from bearingflow.errors import InputError
from bearingflow.models.bundle import Bundle
from bearingflow.models.classifier import Classifier
from bearingflow.models.encoder import Encoder
from bearingflow.models.scaling import Scaler
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.simulator import simulate
from manual.pages import list_code_blocks

onnxruntime = pytest.importorskip("onnxruntime")
RELEASED = Path(__file__).parents[1] / "diagnosis" / "released"
NETWORK = """\
import torch
from torch import nn
class Network(nn.Module):
    def __init__(self, shape, classes):
        super().__init__()
        self.layer = nn.Linear(shape[0] * shape[1], classes)
    def forward(self, windows, context):
        scores = self.layer(windows.view(len(windows), -1))
        return {result}
"""


def build_bundle(network, **windowing):
    """Return a bundle of `network` with random weights, on tapered windows of 256 samples."""
    bundle = Bundle.load(RELEASED / "v3_default")
    method = resolve_method(load_config({}), "ctfat") | {"network": network}
    torch.manual_seed(0)
    shape = len(windowing.get("channels", "x")), 256
    model = components.load_component("network", network)(shape, len(bundle.labels))
    scaler = Scaler.fit_for_model(model, np.random.default_rng(0).normal(size=(9, *shape)))
    classifier = Classifier(network, Encoder(network, scaler, model, len(bundle.labels)), None)
    windowing = replace(bundle.windowing, **{"samples": 256, "revolutions": None} | windowing)
    return replace(bundle, method=method, classifier=classifier, windowing=windowing)


def write_network(directory, result):
    (directory / "network.py").write_text(NETWORK.format(result=result))
    return str(directory / "network.py")


def test_exported_ctfat_gives_the_scores_of_the_bundle_in_the_manuals_example(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bundle = build_bundle({"name": "ctfat", "width": 32, "hidden": 16, "heads": 2})
    bundle.save(tmp_path / "model")
    assert run_command("export", "model").startswith("Wrote model.onnx")
    assert str(Path(torch.__file__).parent).encode() not in Path("model.onnx").read_bytes()

    samples = 1e3 * simulate("outer", seconds=1).samples + 5e3
    example = {"samples": samples}
    exec(next(block.content for block in list_code_blocks("docs/sharing.md") if block.info == "python"), example)
    recording = Recording(samples, bundle.windowing.sample_rate)
    expected = bundle.scores(bundle.windowing.cut_windows(recording, 256 * np.arange(len(samples) // 256), 256))
    np.testing.assert_allclose(example["scores"], expected, atol=1e-4)
    np.testing.assert_array_equal(example["labels"], expected.argmax(axis=1))
    np.testing.assert_allclose(example["probabilities"], torch.tensor(expected).softmax(1), atol=1e-4)
    assert example["metadata"].items() >= {"class_names": bundle.labels, "sample_rate": recording.sample_rate}.items()
    assert "model.onnx exists" in run_command("export", "model")


def test_users_network_gets_scaled_stacked_channels_and_speed_at_any_batch_size(run_command, tmp_path):
    network = write_network(tmp_path, "scores * (1000 * context.shaft[:, None])")
    bundle = build_bundle(network, rpm=1500, orders=None, channels=["x", "y"])
    bundle.save(tmp_path / "model")
    arguments = ["export", tmp_path / "model", "--output", tmp_path / "a.onnx"]
    assert "`plugins`" in run_command(*arguments)
    assert run_command(*arguments, "--plugins", network).startswith("Wrote")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    windows = np.random.default_rng(1).standard_normal((3, 2, 256), np.float32) * np.float32([[1], [50]])
    scores = session.run(["scores"], {"windows": windows, "rpm": np.full(3, 900, np.float32)})[0]
    np.testing.assert_allclose(scores, bundle.scores(windows, rpm=900), atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["channels"]) == ["x", "y"]


@pytest.mark.parametrize(
    ("result", "message"),
    [("scores - scores.mean(0)", "differ from the bundle's"), ("scores if scores.sum() > 0 else -scores", "convert")],
)
def test_network_that_mixes_windows_or_branches_is_refused(tmp_path, result, message):
    from bearingflow.models.onnx_export import export_bundle

    with pytest.raises(InputError, match=message):
        export_bundle(build_bundle(write_network(tmp_path, result)))


@pytest.mark.parametrize(("name", "cause"), [("v3_default", "`features: evidence`"), ("v1_isabo", "decomposes")])
def test_other_method_is_refused_with_its_cause_and_the_exportable_methods(run_command, tmp_path, name, cause):
    message = run_command("export", RELEASED / name, "--output", tmp_path / "a.onnx")
    assert cause in message
    assert "wdcnn, ctfat" in message
    assert not list(tmp_path.iterdir())
