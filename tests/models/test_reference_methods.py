import numpy as np
import pytest

from bearingflow import components
from bearingflow.config.loading import load_config
from bearingflow.models.classifier import Classifier
from bearingflow.models.size import count_parameters
from bearingflow.recordings.simulator import ORDERS, simulate
from bearingflow.windows.context import Context, get_context_arguments


@pytest.mark.parametrize("name", ["wdcnn", "minirocket", "envelope_forest"])
def test_reference_method_classifies_simulated_faults(name, monkeypatch):
    if name == "minirocket":
        # Numba takes over a minute to compile these two functions of aeon. Uncompiled, they are NumPy code.
        module = pytest.importorskip("aeon.transformations.collection.convolution_based._minirocket")
        for function_name in ("_fit_biases", "_static_transform_uni"):
            monkeypatch.setattr(module, function_name, getattr(module, function_name).py_func)
    method = load_config({"methods": {"minirocket": {"head": {"kernels": 500}}}}).methods[name].to_dict()
    windows = np.concatenate([simulate(label, seconds=4).samples.reshape(48, 1, -1) for label in ("healthy", "outer")])
    classes, split = np.repeat([0, 1], 48), np.tile(np.repeat(["train", "test"], [36, 12]), 2)
    extract = components.load_component("features", method["features"])
    features = extract(windows, **get_context_arguments(extract, Context.for_recording(96, 12000, 1797, ORDERS)))
    scores = Classifier.fit(features, classes, split, method, seed=0).scores(features[split == "test"])
    assert np.mean(scores.argmax(axis=1) == classes[split == "test"]) > 0.9


def test_wdcnn_has_the_papers_layers():
    convolutions = 64 * 16 + 3 * (16 * 32 + 32 * 64 + 2 * 64 * 64)
    normalisation = 2 * (16 + 32 + 3 * 64 + 100)
    dense = (4 * 64 + 1) * 100 + 101 * 10
    network = components.load_component("network", {"name": "wdcnn", "pooled": False})((1, 2048), 10)
    assert count_parameters(network) == convolutions + normalisation + dense
