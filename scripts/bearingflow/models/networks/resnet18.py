"""ResNet18: in one dimension on waveforms, and in two on time-frequency images."""

from itertools import pairwise

from torch import Tensor, nn

from bearingflow.models.channels_last import MaxPool1d
from bearingflow.models.waveform_layers import WaveformNetwork, build_convolution

WIDTHS = (64, 64, 64, 128, 128, 256, 256, 512, 512)


class Network(WaveformNetwork):
    ACCEPTS_IMAGES = True

    def __init__(self, shape: tuple[int, ...], classes: int) -> None:
        channels, ndim = shape[0], len(shape) - 1
        super().__init__("resnet18", shape[-1], **({} if ndim == 1 else {"min_samples": 1}))
        pooling = (MaxPool1d if ndim == 1 else nn.MaxPool2d)(3, 2, 1)
        self.stem = nn.Sequential(build_convolution(channels, WIDTHS[0], 7, 2, ndim=ndim), nn.ReLU(), pooling)
        self.blocks = nn.Sequential(*(ResidualBlock(*widths, ndim) for widths in pairwise(WIDTHS)))
        self.classify = nn.Linear(WIDTHS[-1], classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classify(self.blocks(self.stem(windows)).flatten(2).mean(dim=2))


class ResidualBlock(nn.Module):
    """A residual block. If it doubles the channel count, it halves each of the `ndim` axes."""

    def __init__(self, in_channels: int, out_channels: int, ndim: int = 1) -> None:
        super().__init__()
        stride = out_channels // in_channels
        self.path = nn.Sequential(
            build_convolution(in_channels, out_channels, 3, stride, ndim=ndim),
            nn.ReLU(),
            build_convolution(out_channels, out_channels, 3, ndim=ndim),
        )
        self.shortcut = (
            build_convolution(in_channels, out_channels, 1, stride, ndim=ndim) if stride > 1 else nn.Identity()
        )

    def forward(self, feature_maps: Tensor) -> Tensor:
        return (self.path(feature_maps) + self.shortcut(feature_maps)).relu()
