"""The training loop: class-weighted cross-entropy, Adam, cosine annealing, early stopping and resuming."""

import logging
import math
import time
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from bearingflow.errors import InputError
from bearingflow.models.adam import Adam
from bearingflow.models.adapter import Adapter
from bearingflow.models.checkpoint import Checkpoint
from bearingflow.models.cpu_replay import ReplayedStep
from bearingflow.models.examples import Examples, apply_network, evaluate_network
from bearingflow.models.state import get_section, merge_sections
from bearingflow.seeds import derive_seed, seed_global_generators

log = logging.getLogger(__name__)
LOG_INTERVAL_SECONDS = 15


def train_network(
    network: nn.Module,
    training: Examples,
    validation: Examples | None,
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    patience: int | None,
    warm_up: float = 0,
    checkpoint: Checkpoint | None = None,
    adapter: Adapter | None = None,
    is_static: bool = False,
) -> list[float]:
    """Train `network` in place, and return each epoch's training loss.

    It keeps the weights of the epoch with the lowest `validation` loss, or of the last epoch without `validation`.
    Training stops after `patience` epochs without improvement. The rate rises from 0 over `warm_up` epochs.
    `is_static` states that `network` runs the same operators at every call, so that its steps can be replayed.
    """
    run = _TrainingRun(network, training, validation, adapter, is_static)
    if checkpoint and (state := checkpoint.load()):
        run.restore_state(state)
        log.info("resuming after epoch %d of %d", run.epoch, epochs)
    loss_name = "validation" if validation else "training"
    last_log_time = time.monotonic()
    while run.epoch < epochs and run.epoch - run.best_epoch < (patience or epochs):
        # A checkpoint holds only PyTorch's generator, so the others restart from a seed in each epoch.
        seed_global_generators(derive_seed("epoch", torch.initial_seed(), run.epoch), include_torch=False)
        loss = run.train_epoch(batch_size, learning_rate, epochs, warm_up)
        if validation:
            loss = run.compute_validation_loss()
        if loss < (run.best_loss if validation else math.inf):
            run.keep_best(loss)
        if checkpoint and checkpoint.is_due():
            checkpoint.save(run.to_state())
        if time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS:
            log.info("epoch %d of %d, %s loss %.4f", run.epoch, epochs, loss_name, loss)
            last_log_time = time.monotonic()
    if not run.best_epoch or (not validation and run.best_epoch < epochs):
        raise InputError("The network's loss is not finite. Lower the method's training.learning_rate.")
    network.load_state_dict(run.best_weights)
    log.info("kept epoch %d of %d, %s loss %.4f", run.best_epoch, epochs, loss_name, run.best_loss)
    return run.losses


def should_use_bfloat16(network: nn.Module, device: torch.device) -> bool:
    """Return whether bfloat16 speeds up the training of `network` on `device`."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # the query is about the current device
            return torch.cuda.is_bf16_supported(including_emulation=False)
    # In a small network, the casts cost more time than the matrix products save.
    return getattr(network, "BFLOAT16_ON_CPU", False) and torch.cpu.get_capabilities().get("avx512_bf16", False)


class _TrainingRun:
    """The mutable state of a training run."""

    def __init__(
        self,
        network: nn.Module,
        training: Examples,
        validation: Examples | None,
        adapter: Adapter | None,
        is_static: bool,
    ) -> None:
        self._validation = validation
        self._network, self._training, self._device = network, training, training.features.device
        self._adapter = adapter if adapter and adapter.adds_loss else None
        self._modules = nn.ModuleList([network, *([adapter.trainable_layers] if adapter else [])])
        self._optimizer = Adam(self._modules.parameters())
        self._bfloat16 = should_use_bfloat16(network, self._device)
        self._class_count = int(training.classes.max()) + 1
        self._class_weights = _compute_class_weights(training.classes, self._class_count)
        self._validation_weights = validation and _compute_class_weights(validation.classes, self._class_count)
        self._progress = 0.0
        # A replayed step reads the learning rate from this tensor; a float would be frozen in the recording.
        is_cpu = self._device.type == "cpu"
        self._learning_rate = torch.zeros((), dtype=torch.float64 if is_cpu else torch.float32, device=self._device)
        can_replay = is_static and not self._adapter and is_cpu
        self._run_training_step, self._run_validation_step = (
            ReplayedStep(step) if can_replay else step for step in (self._train_step, self._validate_step)
        )
        self.losses: list[float] = []
        self.best_epoch, self.best_loss = 0, math.inf
        self.best_weights = {name: weight.clone() for name, weight in network.state_dict().items()}

    @property
    def epoch(self) -> int:
        return len(self.losses)

    def train_epoch(self, batch_size: int, learning_rate: float, epochs: int, warm_up: float) -> float:
        """Train for one epoch of `epochs`, and return the mean cross-entropy of its batches."""
        rate = learning_rate * (1 + math.cos(math.pi * self.epoch / epochs)) / 2
        self._modules.train()
        losses = []
        batches = self._training.draw_batch_indices(batch_size)
        for step_index, row_indices in enumerate(batches):
            elapsed_epochs = self.epoch + (step_index + 1) / len(batches)
            self._progress = elapsed_epochs / epochs
            self._learning_rate.fill_(rate * min(1, elapsed_epochs / warm_up) if warm_up else rate)
            losses.append(self._run_training_step(row_indices))
        self.losses.append(torch.stack(losses).mean().item())
        return self.losses[-1]

    def _train_step(self, row_indices: Tensor) -> Tensor:
        batch = self._training.select_rows(row_indices)
        penalty: Tensor | float = 0.0
        if self._adapter:
            scores, penalty = self._adapter.compute_scores_and_loss(batch, self._progress, self._bfloat16)
        else:
            # bfloat16 has float32's range, so the loss needs no scaling.
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
                scores = apply_network(self._network, batch.features, batch.conditions)
        loss = nn.functional.cross_entropy(scores.float(), batch.classes, self._class_weights)
        self._optimizer.minimise(loss + penalty if self._adapter else loss, self._learning_rate)
        return loss.detach()

    def compute_validation_loss(self) -> float:
        assert self._validation
        return self._run_validation_step(torch.arange(len(self._validation.classes), device=self._device)).item()

    def _validate_step(self, row_indices: Tensor) -> Tensor:
        assert self._validation
        examples = self._validation.select_rows(row_indices)
        scores = evaluate_network(self._network, examples.features, examples.conditions)
        return nn.functional.cross_entropy(scores, examples.classes, self._validation_weights)

    def keep_best(self, loss: float) -> None:
        self.best_epoch, self.best_loss = self.epoch, loss
        for name, weight in self._network.state_dict().items():
            self.best_weights[name].copy_(weight)

    def to_state(self) -> dict[str, Tensor]:
        progress = torch.tensor([self.best_epoch, self.best_loss, *self.losses], dtype=torch.float64)
        cuda_state = {"cuda_random": torch.cuda.get_rng_state(self._device)} if self._device.type == "cuda" else {}
        tensors = merge_sections(
            learned=self._modules.state_dict(), best=self.best_weights, adam=self._optimizer.get_state()
        )
        return tensors | {"progress": progress, "random": torch.get_rng_state(), **cuda_state}

    def restore_state(self, state: Mapping[str, Tensor]) -> None:
        self._modules.load_state_dict(get_section(state, "learned"))
        for section, tensors in ("best", self.best_weights), ("adam", self._optimizer.get_state()):
            for name, stored in get_section(state, section).items():
                tensors[name].copy_(stored)
        best_epoch, self.best_loss, *self.losses = state["progress"].tolist()
        self.best_epoch = int(best_epoch)
        torch.set_rng_state(state["random"])
        if self._device.type == "cuda" and "cuda_random" in state:
            torch.cuda.set_rng_state(state["cuda_random"], self._device)


def _compute_class_weights(classes: Tensor, class_count: int) -> Tensor:
    return 1 / torch.bincount(classes, minlength=class_count).clamp(min=1)
