"""WDCNN (Zhang et al., 2017): one wide first convolution, then four narrow ones."""

from itertools import pairwise

from torch import Tensor, nn

from bearingflow.models.channels_last import BatchNorm1d, Conv1d, MaxPool1d
from bearingflow.models.waveform_layers import WaveformNetwork, build_convolution

WIDTHS = (16, 32, 64, 64, 64)
HIDDEN = 100


class Network(WaveformNetwork):
    BFLOAT16_ON_CPU = False  # too narrow to gain

    def __init__(self, shape: tuple[int, int], classes: int, *, pooled: bool = False) -> None:
        """`pooled` averages the last feature maps over time; the original keeps each position."""
        channels, samples = shape
        super().__init__("wdcnn", samples, max_samples=2**18)
        first_layer = nn.Sequential(Conv1d(channels, WIDTHS[0], 64, 16, 24, bias=False), BatchNorm1d(WIDTHS[0]))
        layers = [first_layer, *(build_convolution(inputs, outputs, 3) for inputs, outputs in pairwise(WIDTHS))]
        positions = 1 if pooled else -(-(samples // 16) // 2 ** len(layers))
        self.layers = nn.Sequential(
            # ReLU commutes with the pooling, which leaves it half the values.
            *(nn.Sequential(layer, MaxPool1d(2, ceil_mode=True), nn.ReLU()) for layer in layers),
            TimeAverage() if pooled else nn.Identity(),
            nn.Flatten(),
            nn.Linear(positions * WIDTHS[-1], HIDDEN),
            nn.BatchNorm1d(HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, classes),
        )

    def forward(self, windows: Tensor) -> Tensor:
        return self.layers(windows)


class TimeAverage(nn.Module):
    def forward(self, feature_maps: Tensor) -> Tensor:
        return feature_maps.mT.mean(dim=1)
