"""PyTorch's one-dimensional convolution layers, trained on the CPU with the channels last in memory.

Shapes, parameters and inference are PyTorch's. In this layout a convolution consists of matrix products, and batch
normalisation and pooling are vectorised over the channels.
"""

from typing import cast

import torch
from torch import Tensor, nn

from bearingflow.models.cpu_convolution import convolve


class Conv1d(nn.Conv1d):
    """Without dilation or groups, and with a number of zeros as `padding`."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not input.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        output = convolve(input.mT, self.weight, self.stride[0], cast("int", self.padding[0]))
        return (output if self.bias is None else output + self.bias).mT


class BatchNorm1d(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        if not _is_channels_last(input):
            return super().forward(input)
        return super().forward(input.mT.flatten(0, 1)).view(input.mT.shape).mT


class MaxPool1d(nn.MaxPool1d):
    def forward(self, input: Tensor) -> Tensor:
        if not _is_channels_last(input):
            return super().forward(input)
        size, stride, padding = cast("tuple[int, int, int]", (self.kernel_size, self.stride, self.padding))
        # PyTorch recognises the layout only if the axis of length 1 has a matching stride, in the gradient too.
        images = input.mT.unsqueeze(1).permute(0, 3, 1, 2)
        pooled = nn.functional.max_pool2d(images, (1, size), (1, stride), (0, padding), ceil_mode=self.ceil_mode)
        return pooled.permute(0, 2, 3, 1).squeeze(1).mT


def _is_channels_last(feature_maps: Tensor) -> bool:
    return feature_maps.stride(2) > 1
