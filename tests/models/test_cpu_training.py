"""The CPU's fast training paths beside PyTorch's own layers and eager execution."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from bearingflow import components
from bearingflow.models import channels_last, cpu_replay
from bearingflow.models.examples import Examples
from bearingflow.models.size import count_operations
from bearingflow.models.training import train_network

SMALL_CTFAT = {"name": "ctfat", "width": 16, "hidden": 24, "heads": 2}
SHAPES = [
    ("cnn", (2, 9)),
    ("transformer", (1, 9)),
    ("transformer", (1, 40)),  # enough tokens for the fused attention
    ("improved_transformer", (1, 8)),
    ("wdcnn", (1, 200)),
    ({"name": "wdcnn", "pooled": True}, (2, 1100)),
    ("image_cnn", (1, 9, 12)),
    (SMALL_CTFAT, (1, 64)),
    ("mcswin_t", (1, 64)),
]


def train_with_seed(spec, shape, *, is_static):
    """Return the losses, the weights and the number of forward calls."""
    torch.manual_seed(0)
    network, calls = components.load_component("network", spec)(shape, 3), []
    network.register_forward_hook(lambda *_: calls.append(None))
    training, validation = (Examples(torch.randn(count, *shape), torch.arange(count) % 3) for count in (11, 5))
    options = {"epochs": 3, "batch_size": 4, "learning_rate": 0.01, "patience": 3, "warm_up": 1}
    return (
        train_network(network, training, validation, is_static=is_static, **options),
        network.state_dict(),
        len(calls),
    )


@pytest.mark.parametrize(("spec", "shape"), SHAPES)
def test_replayed_training_equals_eager_training(spec, shape):
    losses, weights, call_count = train_with_seed(spec, shape, is_static=True)
    expected_losses, expected_weights, eager_call_count = train_with_seed(spec, shape, is_static=False)
    assert (call_count, eager_call_count) == (3, 12)  # batches of 4 and of 3 windows, and the validation
    assert losses == expected_losses
    torch.testing.assert_close(weights, expected_weights, atol=0, rtol=0)


def test_step_above_the_memory_limit_runs_eagerly(monkeypatch):
    monkeypatch.setattr(cpu_replay, "MAX_RECORDED_BYTES", 1000)
    losses, _, call_count = train_with_seed("cnn", (2, 9), is_static=True)
    assert call_count == 12
    assert losses == train_with_seed("cnn", (2, 9), is_static=False)[0]


def build_layers(module, channels, taps, stride, padding, pooling):
    convolution = module.Conv1d(channels, 3, taps, stride, padding)
    return nn.Sequential(convolution, module.BatchNorm1d(3), module.MaxPool1d(*pooling, ceil_mode=True)).double()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    channels=st.integers(1, 3),
    taps=st.integers(1, 9),
    stride=st.integers(1, 4),
    padding=st.integers(0, 4),
    extra_length=st.integers(4, 20),
    pooling=st.sampled_from([(2, 2, 0), (3, 2, 1)]),
)
def test_channels_last_layers_match_pytorch(channels, taps, stride, padding, extra_length, pooling):
    torch.manual_seed(0)
    layers, reference = (
        build_layers(module, channels, taps, stride, padding, pooling) for module in (channels_last, nn)
    )
    reference.load_state_dict(layers.state_dict())
    windows = torch.randn(3, channels, taps + extra_length, dtype=torch.float64, requires_grad=True)

    def compute_results(network):
        output = network(windows)
        return output, torch.autograd.grad(output.sin().sum(), [windows, *network.parameters()]), network.state_dict()

    torch.testing.assert_close(compute_results(layers), compute_results(reference))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(taps=st.integers(3, 9), padding=st.integers(0, 4), length=st.integers(32, 45))
def test_toom_cook_convolution_matches_pytorch_with_fewer_operations(taps, padding, length):
    torch.manual_seed(0)
    layer, reference = (module.Conv1d(64, 64, taps, padding=padding) for module in (channels_last, nn))
    reference.double().load_state_dict(layer.state_dict())
    windows = torch.randn(8, 64, length)

    def compute_results(convolution):
        inputs = windows.to(convolution.weight.dtype, copy=True).requires_grad_()
        with FlopCounterMode(display=False) as counter:
            output = convolution(inputs)
        return counter.get_total_flops(), output, *torch.autograd.grad(output.sin().sum(), [inputs, convolution.weight])

    (operation_count, *results), (reference_count, *expected_results) = map(compute_results, (layer, reference))
    assert operation_count < 0.75 * reference_count
    for result, expected in zip(results, expected_results, strict=True):
        assert result.shape == expected.shape
        assert (result - expected).norm() < 3e-5 * expected.norm()


def test_operation_count_is_that_of_the_direct_convolution():
    network = nn.Sequential(channels_last.Conv1d(64, 8, 3, padding=1), nn.Flatten())
    assert count_operations(network, (64, 32)) == 2 * 64 * 8 * 3 * 32
