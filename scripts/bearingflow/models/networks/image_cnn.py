"""A small two-dimensional CNN for time-frequency images. It keeps the frequency axis, and averages over time."""

from itertools import pairwise

from torch import Tensor, nn

from bearingflow.errors import InputError
from bearingflow.models.waveform_layers import build_convolution


class Network(nn.Module):
    ACCEPTS_IMAGES = True
    SCALE_EACH_FEATURE = False  # a convolution needs one scale for all pixels

    def __init__(self, shape: tuple[int, ...], classes: int, *, filters: int = 16, dropout: float = 0.1) -> None:
        """`shape` is (channels, frequencies, times). The three convolutions have 1, 2 and 4 times `filters` outputs."""
        super().__init__()
        if len(shape) != 3:
            raise InputError("The network image_cnn takes images. Give its method `features: stft` or `features: cwt`.")
        widths = (shape[0], filters, 2 * filters, 4 * filters)
        convolutions = (build_convolution(*pair, 3, 2, ndim=2) for pair in pairwise(widths))
        self.layers = nn.Sequential(
            nn.BatchNorm2d(shape[0]), *(nn.Sequential(layer, nn.ReLU()) for layer in convolutions)
        )
        self.classify = nn.Sequential(nn.Dropout(dropout), nn.Linear(widths[-1] * -(-shape[1] // 8), classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.layers(images).mean(dim=3).flatten(1))
