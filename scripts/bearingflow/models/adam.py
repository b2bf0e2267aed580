"""Adam on PyTorch's fused kernel. `torch.optim.Adam` imports the compiler, which takes as long as PyTorch itself."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

MOMENT_NAMES = ("mean", "mean_square", "step")


class Adam:
    """The optimizer of `parameters`, with PyTorch's default betas and epsilon."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self._moments = [
            (torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros((), device=parameter.device))
            for parameter in self._parameters
        ]

    def minimise(self, loss: Tensor, learning_rate: Tensor) -> None:
        """Take one step down the gradient of `loss`. A parameter that `loss` does not depend on is left unchanged."""
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        rows = [
            (parameter, parameter.grad, *moments)
            for parameter, moments in zip(self._parameters, self._moments, strict=True)
            if parameter.grad is not None
        ]
        parameters, gradients, means, mean_squares, steps = map(list, zip(*rows, strict=True))
        with torch.no_grad():
            adam(
                *(parameters, gradients, means, mean_squares, [], steps),
                fused=True,
                lr=learning_rate,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0.0,
                amsgrad=False,
                maximize=False,
            )

    def get_state(self) -> dict[str, Tensor]:
        """Return the moments and step counts by name. They are not copies, so writing to them restores a state."""
        return {
            f"{index}.{name}": tensor
            for index, moments in enumerate(self._moments)
            for name, tensor in zip(MOMENT_NAMES, moments, strict=True)
        }
