"""MCSwin-T: four convolutions, patches, and attention in alternately plain and shifted windows."""

import math

import torch
from torch import Tensor, nn

from bearingflow.models.channels_last import Conv1d
from bearingflow.models.layers import SelfAttention
from bearingflow.models.waveform_layers import PreNormBlock, WaveformNetwork, build_convolution

PATCH, WIDTH, BLOCKS, WINDOW, HEADS = 8, 128, 6, 16, 8


class Network(WaveformNetwork):
    def __init__(self, shape: tuple[int, int], classes: int) -> None:
        channels, samples = shape
        super().__init__("mcswin_t", samples)
        sizes = [(channels, 64, 15, 2), (64, 128, 9, 1), (128, 128, 5, 1), (128, 192, 3, 1)]
        self.stem = nn.Sequential(
            *(layer for size in sizes for layer in (build_convolution(*size), nn.ReLU())),
            Conv1d(192, WIDTH, PATCH, PATCH),
        )
        self.positions = nn.Parameter(torch.randn(math.ceil(samples / 2) // PATCH, WIDTH) * 0.02)
        blocks = (PreNormBlock(WindowAttention(index % 2 * WINDOW // 2), WIDTH, 4) for index in range(BLOCKS))
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(WIDTH))
        self.classify = nn.Linear(WIDTH, classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classify(self.blocks(self.stem(windows).mT + self.positions).mean(dim=1))


class WindowAttention(nn.Module):
    """Attention within windows of `WINDOW` tokens, the first complete one at index `shift`, without wrap-around."""

    def __init__(self, shift: int) -> None:
        super().__init__()
        self.shift = shift
        self.attention = SelfAttention(WIDTH, HEADS, WIDTH // HEADS)

    def forward(self, tokens: Tensor) -> Tensor:
        full_length = max(0, tokens.shape[1] - self.shift) // WINDOW * WINDOW
        segments = tokens.tensor_split([self.shift, self.shift + full_length], dim=1)
        return torch.cat([self._attend_within_windows(segment) for segment in segments if segment.shape[1]], dim=1)

    def _attend_within_windows(self, segment: Tensor) -> Tensor:
        return self.attention(segment.reshape(-1, min(WINDOW, segment.shape[1]), WIDTH)).reshape(segment.shape)
