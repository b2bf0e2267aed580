"""The CUDA path beside the CPU's. These run only where PyTorch can use a card."""

import numpy as np
import pytest
from safetensors.numpy import load, save

from bearingflow.models.checkpoint import Checkpoint
from bearingflow.models.classifier import Classifier
from bearingflow.models.devices import needs_gpu, run_on_device
from bearingflow.models.encoder import Encoder

pytestmark = pytest.mark.skipif(not needs_gpu("auto"), reason="needs a CUDA card")

SPLIT = np.repeat(["train", "validation", "unlabelled", "test"], [96, 24, 48, 48])
CLASSES = np.arange(len(SPLIT)) % 3
TRAINING = {"epochs": 12, "batch_size": 16, "learning_rate": 3e-4, "patience": 12, "warm_up": 1}
NETWORKS = ["cnn", "ctfat", "ctfat_literal", "improved_transformer", "mcswin_t", "pyramid_vit", "resnet18"]


def tones():
    noise = np.random.default_rng(0).standard_normal((len(SPLIT), 1, 256), np.float32)
    return np.sin(np.arange(256) * (0.3 + CLASSES[:, None, None]), dtype=np.float32) + 0.3 * noise


def test_auto_takes_the_card():
    assert run_on_device("auto", str).startswith("cuda")


@pytest.mark.parametrize(
    ("network", "adapt"),
    [
        *((network, None) for network in [*NETWORKS, "transformer", "wdcnn"]),
        *((network, adapt) for network in ("wdcnn", "ctfat") for adapt in ("adabn", "coral", "dann", "infomax", "mmd")),
    ],
)
def test_a_model_trained_on_the_card_is_saved_and_applied_on_the_cpu(network, adapt):
    method, features = {"network": network, "head": "lda", "training": TRAINING, "adapt": adapt}, tones()
    if "transformer" in network:  # these take a few features, and a higher rate
        features, method["training"] = features[..., :16], TRAINING | {"learning_rate": 0.01}
    settings, arrays = Classifier.fit(features, CLASSES, SPLIT, method, seed=0, device="cuda").to_state()
    scores = Classifier.from_state(settings, load(save(arrays))).scores(features)
    assert np.mean((scores.argmax(axis=1) == CLASSES)[SPLIT == "test"]) > 0.9


class KilledError(Exception):
    pass


class Killing(Checkpoint):
    def save(self, state):
        super().save(state)
        raise KilledError


@pytest.mark.parametrize(("first", "then"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_either_device(tmp_path, first, then):
    def fit(device, checkpoint=None):
        options = {"network": "cnn", "training": TRAINING, "seed": 0, "adapt": "dann"}
        return Encoder.fit(tones(), CLASSES, SPLIT, device=device, checkpoint=checkpoint, **options)

    for _ in range(2):
        with pytest.raises(KilledError):
            fit(first, Killing(tmp_path / "run", seconds=0))
    resumed, unbroken = fit(then, Checkpoint(tmp_path / "run")), fit(first)
    assert resumed.losses[:2] == pytest.approx(unbroken.losses[:2], rel=0.02)
    assert resumed.losses[-1] < resumed.losses[1]
