"""The CNN baseline: two convolutions along the features, then a linear layer."""

from torch import nn

from bearingflow.models.channels_last import BatchNorm1d, Conv1d, MaxPool1d


class Network(nn.Sequential):
    def __init__(self, shape: tuple[int, int], classes: int, *, filters: int = 16, dropout: float = 0.1) -> None:
        channels, features = shape
        super().__init__(
            Conv1d(channels, filters, 3, padding=1),
            BatchNorm1d(filters),
            nn.ReLU(),
            Conv1d(filters, 2 * filters, 3, padding=1),
            BatchNorm1d(2 * filters),
            MaxPool1d(2, ceil_mode=True),
            nn.ReLU(),  # it commutes with the pooling, which leaves it half the values
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(2 * filters * ((features + 1) // 2), classes),
        )
