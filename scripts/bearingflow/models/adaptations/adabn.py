"""Adaptive batch normalisation (Li et al. 2016): the trained network normalises by the target's statistics.

The statistics of an imbalanced target describe its classes, and not its domain, so the network then stays unadapted.
"""

import torch
from torch import nn

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.models.adapter import embed_examples, find_last_linear
from bearingflow.models.examples import Examples, recompute_batch_statistics
from bearingflow.models.pseudo_labels import is_imbalanced
from bearingflow.models.training_rows import FeatureRows

BATCH_SIZE = 256
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class Adaptation:
    def finish(self, network: nn.Module, source: Examples, target: Examples) -> None:
        """Adapt `network` to `target` in place, unless the classes of `target` are imbalanced."""
        source_embedding, target_embedding = (_compute_embedding(network, domain) for domain in (source, target))
        if is_imbalanced(FeatureRows(source_embedding, source.classes.cpu().numpy(), None), target_embedding):
            return
        if any(isinstance(layer, BATCH_NORMS) for layer in network.modules()):
            recompute_batch_statistics(network, target)
        else:
            _standardise_embedding(network, source_embedding, target_embedding)


@torch.no_grad()
def _compute_embedding(network: nn.Module, examples: Examples) -> FloatArray:
    indices = torch.arange(len(examples.classes)).split(BATCH_SIZE)
    batches = [embed_examples(network.eval(), examples.select_rows(rows)) for rows in indices]
    return torch.cat([batch.embedding for batch in batches]).cpu().numpy()


@torch.no_grad()
def _standardise_embedding(network: nn.Module, source: FloatArray, target: FloatArray) -> None:
    """Fold into the last layer the affine map that gives the `target` embedding the mean and variance of `source`."""
    layer = find_last_linear(network)
    if layer is None or layer.bias is None or layer.in_features != source.shape[1]:
        raise InputError(
            "The adaptation adabn needs a network with batch normalisation, or a last `Linear` with a bias."
        )
    (source_variance, source_mean), (target_variance, target_mean) = (
        torch.var_mean(layer.weight.new_tensor(embedding), dim=0) for embedding in (source, target)
    )
    floor = 1e-3 * source_variance.mean() + 1e-12  # limits the gain of a unit that is inactive in the target
    scale = torch.sqrt((source_variance + floor) / (target_variance + floor))
    layer.bias.add_(layer.weight @ (source_mean - scale * target_mean))
    layer.weight.mul_(scale)
