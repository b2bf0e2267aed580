"""Parameter and operation counts of a network."""

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from bearingflow.models.examples import apply_network


def count_parameters(network: nn.Module) -> int:
    """Return the number of scalar parameters of `network`."""
    return sum(weight.numel() for weight in network.parameters())


def count_operations(network: nn.Module, shape: tuple[int, int], *, training: bool = False) -> int:
    """Count the multiplications and additions in the matrix products and convolutions of `network`.

    The count is for one window of `shape` (channels, features). With `training` it includes the backward pass.
    """
    windows = torch.zeros(2, *shape)
    network.train()
    for module in network.modules():
        if isinstance(module, nn.Conv1d):
            module.eval()  # in training, a faster algorithm needs fewer operations than the convolution's definition
    # The counter does not support the fused attention kernels.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        scores = apply_network(network, windows)
        if training:
            scores.sum().backward()
    return counter.get_total_flops() // len(windows)
