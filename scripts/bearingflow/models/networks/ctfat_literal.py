"""CTFAT in the most literal reading of its paper, without the choices that `ctfat` made on validation data.

A strided convolution embeds the patches, the FFT runs across them, and all weights are initialised randomly.
"""

import torch
from torch import Tensor, nn

from bearingflow.models.channels_last import Conv1d
from bearingflow.models.networks.ctfat import TimeBlock
from bearingflow.models.real_imaginary import RealImaginaryAttention
from bearingflow.models.waveform_layers import FeedForward, WaveformNetwork

PATCH, WIDTH, HIDDEN, HEADS = 64, 256, 1536, 8  # the paper gives none; these approximate its published parameter count


class Network(WaveformNetwork):
    def __init__(self, shape: tuple[int, int], classes: int) -> None:
        channels, samples = shape
        super().__init__("ctfat_literal", samples, min_samples=2 * PATCH)
        self.patches = Conv1d(channels, WIDTH, PATCH, PATCH)
        self.positions = nn.Parameter(torch.randn(samples // PATCH, WIDTH) * 0.02)
        self.attention = RealImaginaryAttention(samples // PATCH // 2 + 1, WIDTH, as_rectifier=False)
        self.norm = nn.LayerNorm([WIDTH, 2])
        self.feed_forward = FeedForward(WIDTH, HIDDEN, nn.ReLU(inplace=True))
        self.time = TimeBlock(WIDTH, HIDDEN, HEADS)
        self.classify = nn.Linear(WIDTH, classes)

    def forward(self, windows: Tensor) -> Tensor:
        tokens = self.patches(windows).mT + self.positions
        attended = self.attention(torch.fft.rfft(tokens, dim=1, norm="ortho"))
        spectra = torch.view_as_complex(self.norm(torch.view_as_real(attended)))
        tokens = tokens + self.feed_forward(torch.fft.irfft(spectra, tokens.shape[1], dim=1, norm="ortho"))
        return self.classify(self.time(tokens).mean(dim=1))
