"""Replay of a small network's step on the CPU, where autograd and dispatch cost more than the arithmetic.

It is the CPU's analogue of a CUDA graph: one call's operators are recorded, and run again on the same buffers.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

MAX_RECORDED_BYTES = 2**25  # a recording keeps every intermediate tensor, so a larger step is faster without one
aten = torch.ops.aten
# These write directly to the recorded buffer, `out`. The result of any other operator is copied to it.
OUT_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    aten._softmax.default: torch._softmax,
    aten._softmax_backward_data.default: lambda *args, out: torch._softmax_backward_data(*args, grad_input=out),
    aten.add.Tensor: torch.add,
    aten.addmm.default: torch.addmm,
    aten.bmm.default: torch.bmm,
    aten.clone.default: lambda source, out, **_: out.copy_(source),
    aten.index_select.default: torch.index_select,
    aten.mm.default: torch.mm,
    aten.mul.Tensor: torch.mul,
    aten.new_zeros.default: lambda *_, out, **__: out.zero_(),
    aten.relu.default: lambda source, out: torch.clamp_min(source, 0, out=out),
    aten.sum.dim_IntList: torch.sum,
}
# A view follows its base tensor, and an uninitialised tensor needs no values.
SKIPPED_OPERATORS = {aten._unsafe_view, aten.empty, aten.empty_like, aten.new_empty_strided}


class ReplayedStep:
    """Wraps `step(row_indices) -> loss`, and records it once for each batch size. Results equal those of `step`.

    `step` must run the same operators at every call, and must take every value that varies from a tensor.
    """

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self._step = step
        self._recordings: dict[int, tuple[list[Callable[[], object]], Tensor, Tensor]] = {}
        self._is_too_large = False

    def __call__(self, row_indices: Tensor) -> Tensor:
        if self._is_too_large:
            return self._step(row_indices)
        if len(row_indices) not in self._recordings:
            return self._record_step(row_indices.clone())
        calls, static_indices, static_loss = self._recordings[len(row_indices)]
        with torch.inference_mode():
            static_indices.copy_(row_indices)
            for call in calls:
                call()
        return static_loss.clone()

    def _record_step(self, static_indices: Tensor) -> Tensor:
        with _Recorder() as recorder:
            static_loss = self._step(static_indices)
        self._is_too_large = recorder.byte_count > MAX_RECORDED_BYTES
        self._recordings[len(static_indices)] = recorder.calls, static_indices, static_loss
        return static_loss.clone()


class _Recorder(TorchDispatchMode):
    """Runs each operator, and appends a call that repeats it to `calls`, until `byte_count` passes the limit."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Callable[[], object]] = []
        self.byte_count = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports the compiler, which takes as long as PyTorch itself

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = operator(*args, **kwargs)
        if operator.is_view or operator.overloadpacket in SKIPPED_OPERATORS or self.byte_count > MAX_RECORDED_BYTES:
            return result
        args, buffers = _detach_tensors(args), _detach_tensors(result)
        if all(returned.alias_info for returned in operator._schema.returns):  # it works in place
            self.calls.append(partial(operator, *args, **kwargs))
            return result
        if operator is aten.mul.Tensor and isinstance(args[1], float):  # each call would convert the number
            args[1] = torch.tensor(args[1], dtype=torch.promote_types(buffers.dtype, torch.float32))
        if operator in OUT_FUNCTIONS:
            self.calls.append(partial(OUT_FUNCTIONS[operator], *args, **kwargs, out=buffers))
        else:
            self.calls.append(partial(_copy_results, partial(operator, *args, **kwargs), buffers))
        self.byte_count += sum(buffer.nbytes for buffer in _list_tensors(buffers))
        if self.byte_count > MAX_RECORDED_BYTES:
            self.calls.clear()
        return result


def _detach_tensors(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [*map(_detach_tensors, value)]
    return value.detach() if isinstance(value, Tensor) else value


def _list_tensors(result: Any) -> list[Tensor]:
    return [result] if isinstance(result, Tensor) else [tensor for tensor in result if tensor is not None]


def _copy_results(call: Callable[[], Any], buffers: Any) -> None:
    for buffer, tensor in zip(_list_tensors(buffers), _list_tensors(call()), strict=True):
        buffer.copy_(tensor)
