"""One-dimensional convolution of (windows, positions, channels) by matrix products, for training on the CPU."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

TILE_LENGTH = 4  # outputs of one Toom-Cook tile
TOOM_COOK_TAPS = range(3, 10)  # the relative error of float32 grows with the taps, from 1e-6 to 1e-5
# With fewer input channels or positions, the transforms cost more than they save.
MIN_TOOM_COOK_CHANNELS, MIN_TOOM_COOK_LENGTH = 64, 32


def convolve(values: Tensor, weight: Tensor, stride: int, padding: int) -> Tensor:
    """Return `conv1d` of `values` with `weight` (output channels, input channels, taps), with the channels last."""
    (window_count, length, channel_count), taps = values.shape, weight.shape[2]
    is_large = channel_count >= MIN_TOOM_COOK_CHANNELS and length >= MIN_TOOM_COOK_LENGTH
    if is_large and stride == 1 and taps in TOOM_COOK_TAPS:
        return _convolve_tiles(values, weight, padding)
    frames = _Unfold.apply(values, taps, stride, (padding, padding))
    columns = frames.mT.reshape(-1, taps * channel_count).contiguous()
    return (columns @ weight.mT.flatten(1).T).view(window_count, -1, len(weight))


def _convolve_tiles(values: Tensor, weight: Tensor, padding: int) -> Tensor:
    """Convolve by the Toom-Cook algorithm (Lavin and Gray, 2016): a tile needs taps + 3 products instead of 4 taps."""
    (window_count, length, channel_count), taps = values.shape, weight.shape[2]
    output_length, point_count = length + 2 * padding - taps + 1, TILE_LENGTH + taps - 1
    input_matrix, weight_matrix, output_matrix = (
        torch.from_numpy(matrix).to(values.dtype) for matrix in _build_toom_cook_matrices(taps)
    )
    tiles = _Unfold.apply(values, point_count, TILE_LENGTH, (padding, padding + -output_length % TILE_LENGTH))
    inputs = (input_matrix @ tiles.permute(3, 0, 1, 2).flatten(1)).view(point_count, -1, channel_count)
    weights = (weight_matrix @ weight.flatten(0, 1).T).view(point_count, -1, channel_count)
    outputs = (output_matrix @ (inputs @ weights.mT).flatten(1)).view(TILE_LENGTH, -1, len(weight))
    return outputs.transpose(0, 1).reshape(window_count, -1, len(weight))[:, :output_length]


@cache
def _build_toom_cook_matrices(taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the transforms of a tile's inputs, of the `taps` weights, and of their products.

    Homogeneous polynomials are evaluated at equally spaced angles, which keeps the matrices well conditioned.
    """
    point_count = TILE_LENGTH + taps - 1
    angles = np.pi * np.arange(point_count) / point_count
    product, weight, output = (
        np.vander(np.cos(angles), size) * np.vander(np.sin(angles), size, increasing=True)
        for size in (point_count, taps, TILE_LENGTH)
    )
    return np.linalg.inv(product).T, weight, output.T


class _Unfold(torch.autograd.Function):
    """Pads the positions with zeros and applies `unfold` to them. Autograd's own gradient of `unfold` is slower."""

    @staticmethod
    def forward(context: Any, values: Tensor, size: int, step: int, padding: tuple[int, int]) -> Tensor:
        padded = nn.functional.pad(values, (0, 0, *padding))
        context.padded_shape, context.step, context.padding = padded.shape, step, padding
        return padded.unfold(1, size, step)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        padded_gradient, (before, after) = gradient.new_zeros(context.padded_shape), context.padding
        for offset, offset_gradient in enumerate(gradient.unbind(3)):
            padded_gradient[:, offset :: context.step][:, : gradient.shape[1]].add_(offset_gradient)
        return padded_gradient[:, before : context.padded_shape[1] - after], None, None, None
