"""A network with its feature scaling. Its class scores are the input of the method's head."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self, cast

import numpy as np
import torch
from torch import nn

from bearingflow import components
from bearingflow.arrays import BoolArray, FloatArray, IntArray, TextArray
from bearingflow.config.records import TrainingSettings
from bearingflow.errors import InputError
from bearingflow.isolation import call_each_window
from bearingflow.models.adapter import Adapter
from bearingflow.models.checkpoint import Checkpoint
from bearingflow.models.devices import run_on_device
from bearingflow.models.examples import Examples, evaluate_network, recompute_batch_statistics, to_conditions
from bearingflow.models.scaling import Scaler
from bearingflow.models.state import State, get_section, merge_sections
from bearingflow.models.training import train_network
from bearingflow.models.training_rows import create_adaptation, is_labelled
from bearingflow.seeds import derive_seed, scope_global_seed
from bearingflow.windows.context import Context
from bearingflow.windows.splits import TRAIN, UNLABELLED, VALIDATION


@dataclass(frozen=True)
class Encoder:
    spec: components.ComponentSpec
    scaler: Scaler
    network: nn.Module
    class_count: int
    losses: tuple[float, ...] = ()
    """The mean cross-entropy of each epoch's training batches."""
    source_network: nn.Module | None = None
    """The network before an adaptation's `finish` changed it for the target domain. It is not saved."""

    @classmethod
    def fit(
        cls,
        features: FloatArray,
        classes: IntArray,
        split: TextArray,
        *,
        network: components.ComponentSpec,
        training: TrainingSettings,
        seed: int,
        device: str = "cpu",
        checkpoint: Checkpoint | None = None,
        context: Context | None = None,
        adapt: components.ComponentSpec | None = None,
    ) -> Encoder:
        """Train `network` on `features` (windows, channels, features). `split` holds each row's subset.

        Test rows are ignored. Unlabelled rows reach only `adapt`, without classes. If `training` has no `patience`,
        or `split` no validation row, all labelled rows are trained on, for all epochs.
        """
        _check_accepts_features(network, features)
        has_validation_rows = bool((split == VALIDATION).any())
        uses_validation = training["patience"] is not None and has_validation_rows
        is_training = split == TRAIN if uses_validation else is_labelled(split)
        classes = np.where(is_labelled(split), classes, -1)
        class_count = int(classes[is_training].max()) + 1

        def fit_on_device(device_name: str) -> Encoder:
            torch_device = torch.device(device_name)
            cuda_devices, network_seed = [torch_device] * (torch_device.type == "cuda"), derive_seed("network", seed)
            with use_one_thread(), torch.random.fork_rng(devices=cuda_devices), scope_global_seed(network_seed):
                torch.manual_seed(network_seed)
                model = components.load_component("network", network)(features.shape[1:], class_count).to(torch_device)
                scaler = Scaler.fit_for_model(model, features[is_training])

                def build_examples(rows: BoolArray) -> Examples:
                    inputs = (_to_tensor(scaler(features[rows])), torch.as_tensor(classes[rows]).long())
                    return Examples(*inputs, to_conditions(context and context.select_rows(rows))).to(torch_device)

                source = build_examples(is_training)
                validation = build_examples(split == VALIDATION) if uses_validation else None
                adapter = None
                if adaptation := create_adaptation("network", adapt, split):
                    adapter = Adapter(adaptation, model, source, build_examples(split == UNLABELLED))
                is_static = not components.is_plugin(network)
                losses = train_network(
                    model, source, validation, checkpoint=checkpoint, adapter=adapter, is_static=is_static, **training
                )
                if not has_validation_rows and not adapter:  # a few-shot fit's running statistics have not converged
                    recompute_batch_statistics(model, source)
                source_network = adapter.finish_adaptation() if adapter else None
            return cls(network, scaler, model.cpu(), class_count, tuple(losses), source_network)

        return run_on_device(device, fit_on_device)

    def __call__(
        self, features: FloatArray, context: Context | None = None, split: TextArray | None = None
    ) -> FloatArray:
        """Return the class scores (windows, classes) of `features` (windows, channels, features).

        Pass `split` if a head will be fitted on the scores: `source_network` then scores the labelled rows. With the
        target's normalisation of those rows, the head would learn to undo the adaptation.
        """

        def score_rows(network: nn.Module, rows: slice) -> FloatArray:
            conditions = to_conditions(context and context.select_rows(rows))
            return evaluate_network(network, _to_tensor(self.scaler(features[rows])), conditions).numpy()

        @use_one_thread()
        def score_all(network: nn.Module) -> FloatArray:
            if not components.is_plugin(self.spec):
                return score_rows(network, slice(None))
            calls = [partial(score_rows, network, slice(index, index + 1)) for index in range(len(features))]
            return np.vstack(call_each_window(f"The network file {components.get_name(self.spec)}", calls))

        if self.source_network is None or split is None:
            return score_all(self.network)
        return np.where(is_labelled(split)[:, np.newaxis], score_all(self.source_network), score_all(self.network))

    def to_state(self) -> State:
        """Return the scaler, the network's weights and the training losses as named arrays."""
        weights = {name: weight.numpy() for name, weight in self.network.state_dict().items()}
        metadata = {"class_count": np.array(self.class_count), "losses": np.array(self.losses)}
        return merge_sections(scaler=self.scaler.to_state(), network=weights) | metadata

    @classmethod
    def from_state(cls, network: components.ComponentSpec, state: State) -> Self:
        """Restore the trained `network` from the result of `to_state`."""
        scaler, class_count = Scaler.from_state(get_section(state, "scaler")), int(state["class_count"].item())
        model = components.load_component("network", network)(scaler.mean.shape, class_count)
        model.load_state_dict({name: torch.tensor(weight) for name, weight in get_section(state, "network").items()})
        return cls(network, scaler, model, class_count, tuple(map(float, state.get("losses", ()))))


def _check_accepts_features(network: components.ComponentSpec, features: FloatArray) -> None:
    """Raise `InputError` if `features` are images (windows, channels, F, T), and the built-in `network` takes none."""
    if features.ndim > 3 and not components.is_plugin(network):
        network_class = cast("partial[nn.Module]", components.load_component("network", network)).func
        if not getattr(network_class, "ACCEPTS_IMAGES", False):
            raise InputError(
                f"The network {components.get_name(network)} takes one axis of features, but they are images of shape "
                f"{features.shape[2:]}. Use the network `image_cnn` or `resnet18`, or other features."
            )


def _to_tensor(values: FloatArray) -> torch.Tensor:
    return torch.from_numpy(values.astype(np.float32))


@contextmanager
def use_one_thread() -> Iterator[None]:
    """Limit PyTorch to one thread, because the rounding of a sum depends on the thread count."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
