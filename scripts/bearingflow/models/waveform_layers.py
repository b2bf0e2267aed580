"""Layers that the networks on raw windows share."""

from torch import Tensor, nn

from bearingflow.errors import InputError
from bearingflow.models.channels_last import BatchNorm1d, Conv1d


class WaveformNetwork(nn.Module):
    """A network whose input is (windows, channels, samples)."""

    SCALE_EACH_FEATURE = False  # scaling would undo the taper
    BFLOAT16_ON_CPU = True

    def __init__(self, name: str, samples: int, *, min_samples: int = 64, max_samples: int = 16384) -> None:
        super().__init__()
        if not min_samples <= samples <= max_samples:
            raise InputError(
                f"The network {name} takes windows of {min_samples} to {max_samples} samples, not {samples}. "
                "Give its method `features: waveform`, and set the window length within that range."
            )


class FeedForward(nn.Sequential):
    def __init__(self, width: int, hidden: int, activation: nn.Module) -> None:
        super().__init__(nn.Linear(width, hidden), activation, nn.Linear(hidden, width))

    def forward(self, tokens: Tensor) -> Tensor:
        # Flatten first: an in-place activation on a view would make autograd copy the gradient.
        return super().forward(tokens.flatten(0, -2)).view(tokens.shape)


class PreNormBlock(nn.Module):
    """The Transformer block of ViT and its descendants, around any attention."""

    def __init__(self, attention: nn.Module, width: int, expansion_ratio: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), attention)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), FeedForward(width, expansion_ratio * width, nn.GELU()))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attend(tokens)
        return tokens + self.feed_forward(tokens)


def build_convolution(
    in_channels: int, out_channels: int, kernel_size: int, stride: int = 1, *, ndim: int = 1
) -> nn.Sequential:
    """Return a padded convolution over `ndim` axes (1 or 2) without bias, followed by batch normalisation."""
    convolution, normalisation = (Conv1d, BatchNorm1d) if ndim == 1 else (nn.Conv2d, nn.BatchNorm2d)
    return nn.Sequential(
        convolution(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False),
        normalisation(out_channels),
    )
