"""Windows as tensors, and a network's forward pass on them."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from bearingflow.components import list_parameters
from bearingflow.windows.context import Context

MAX_BATCH_WINDOWS, MAX_BATCH_VALUES = 256, 2**16  # in evaluation


class Conditions(NamedTuple):
    """A network's `context`: the fields of `Context` that are also known of a new recording. NaN where unknown."""

    sample_rate: Tensor
    rpm: Tensor
    shaft: Tensor
    orders: Tensor

    def select_rows(self, rows: Tensor | slice) -> Self:
        return type(self)(*(column[rows] for column in self))

    def to(self, device: torch.device) -> Self:
        return type(self)(*(column.to(device) for column in self))


class Examples(NamedTuple):
    """`features` are (windows, channels, features). `classes` holds class indices, and -1 for unlabelled windows."""

    features: Tensor
    classes: Tensor
    conditions: Conditions | None = None

    def select_rows(self, rows: Tensor) -> Self:
        rows = rows.to(self.classes.device)
        features, classes = self.features.index_select(0, rows), self.classes.index_select(0, rows)
        return type(self)(features, classes, self.conditions and self.conditions.select_rows(rows))

    def concatenate(self, other: Self) -> Self:
        conditions = None
        if self.conditions and other.conditions:
            conditions = Conditions(*map(torch.cat, zip(self.conditions, other.conditions, strict=True)))
        features, classes = torch.cat([self.features, other.features]), torch.cat([self.classes, other.classes])
        return type(self)(features, classes, conditions)

    def draw_batch_indices(self, batch_size: int) -> tuple[Tensor, ...]:
        """Shuffle the row indices into near-equal batches: a last batch of one row would break batch normalisation."""
        order = torch.randperm(len(self.classes)).to(self.classes.device)
        return order.tensor_split(math.ceil(len(order) / batch_size))

    def draw_batches(self, batch_size: int) -> list[Self]:
        return [self.select_rows(row_indices) for row_indices in self.draw_batch_indices(batch_size)]

    def to(self, device: torch.device) -> Self:
        conditions = self.conditions and self.conditions.to(device)
        return type(self)(self.features.to(device), self.classes.to(device), conditions)


def to_conditions(context: Context | None) -> Conditions | None:
    """Return the `Conditions` fields of `context` as float32 tensors."""
    if context is None:
        return None
    return Conditions._make(torch.tensor(np.asarray(getattr(context, name), np.float32)) for name in Conditions._fields)


def apply_network(network: nn.Module, features: Tensor, conditions: Conditions | None = None) -> Tensor:
    """Return the class scores of `features`. `conditions` is passed if `network.forward` has a `context` parameter."""
    if "context" not in list_parameters(network.forward):
        return network(features)
    conditions = conditions or to_conditions(Context.for_recording(len(features)))
    assert conditions
    return network(features, context=conditions.to(features.device))


@torch.no_grad()
def evaluate_network(network: nn.Module, features: Tensor, conditions: Conditions | None = None) -> Tensor:
    """Return the class scores (windows, classes) of `features`, in evaluation mode and in batches."""
    network.eval()
    batch_size = min(MAX_BATCH_WINDOWS, math.ceil(MAX_BATCH_VALUES / features.shape[-1]))
    batches = (slice(start, start + batch_size) for start in range(0, len(features), batch_size))
    return torch.cat(
        [apply_network(network, features[rows], conditions and conditions.select_rows(rows)) for rows in batches]
    )


def recompute_batch_statistics(network: nn.Module, examples: Examples) -> None:
    """Set the running statistics of any batch normalisation in `network` to those of `examples`."""
    update_bn([[batch] for batch in examples.draw_batches(MAX_BATCH_WINDOWS)], _ExamplesWrapper(network))


class _ExamplesWrapper(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, examples: Examples) -> Tensor:
        return apply_network(self.network, examples.features, examples.conditions)
