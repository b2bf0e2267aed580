"""A bundle as one ONNX graph, from raw windows to class indices and probabilities."""

import contextlib
import io
import json
import logging
import warnings
from collections.abc import Iterator
from importlib.metadata import distributions
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.components import list_parameters
from bearingflow.errors import InputError
from bearingflow.models.bundle import Bundle
from bearingflow.models.examples import Conditions
from bearingflow.seeds import create_rng
from bearingflow.windows.segmenting import standardise_rows

OUTPUT_NAMES = ("labels", "probabilities", "scores")
CHECK_WINDOW_COUNT = 16
MAX_SCORE_ERROR = 1e-3  # relative to the largest score
MAX_WEIGHT_BYTES = 2_000_000_000  # an ONNX file is one Protocol Buffers message, which is limited to 2 GiB


def export_bundle(bundle: Bundle) -> tuple[bytes, float]:
    """Return the ONNX file of `bundle`, and the largest difference between their scores on test signals.

    The difference is relative to the largest score. Raises `InputError` with the cause if the method cannot be
    converted, or if ONNX Runtime does not reproduce the bundle.
    """
    graph = _Graph(bundle).eval()
    if sum(weight.nbytes for weight in graph.state_dict().values()) > MAX_WEIGHT_BYTES:
        raise InputError(f"The network's weights exceed {MAX_WEIGHT_BYTES / 1e9:g} GB, the limit of an ONNX file.")
    inputs = _generate_inputs(bundle, graph.input_names)
    name = components.get_name(bundle.method["network"] or "")
    try:
        with _silence_exporter():
            program = torch.onnx.export(
                _trace_graph(graph, inputs),
                input_names=graph.input_names,
                output_names=OUTPUT_NAMES,
                dynamic_shapes=[{0: "batch"}] * len(inputs),
                verbose=False,
            )
    except Exception as error:  # tracing runs the user's code, and raises many unrelated types
        raise InputError(
            f"PyTorch cannot convert the network {name} to ONNX: {_summarise_error(error)} Its `forward` must use only "
            "PyTorch operations, accept any batch size, and not branch on a tensor's values."
        ) from None
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(_build_metadata(bundle))
    content = program.model_proto.SerializeToString()
    return content, _compare_scores(content, bundle, inputs)


class _Graph(nn.Module):
    """The features `waveform`, the scaler and the network of `bundle`."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        encoder, self.windowing = bundle.classifier.encoder, bundle.windowing
        assert encoder
        self.network, self.needs_context = encoder.network, "context" in list_parameters(encoder.network.forward)
        has_taper = components.get_options(bundle.method["features"]).get("hann", True)
        taper = np.hanning(self.windowing.samples) if has_taper else 1
        self.gain = nn.Buffer(torch.tensor(taper / encoder.scaler.scale, dtype=torch.float32))
        self.offset = nn.Buffer(torch.tensor(encoder.scaler.mean / encoder.scaler.scale, dtype=torch.float32))
        # A model that was trained without the speed or the geometry never gets them.
        context_names = [name for name in ("rpm", "orders") if self.needs_context and getattr(self.windowing, name)]
        self.input_names = ["windows", *context_names]

    def forward(self, windows: Tensor, first: Tensor | None = None, second: Tensor | None = None) -> tuple[Tensor, ...]:
        """Return the OUTPUT_NAMES of `windows`. `first` and `second` are the further inputs in `input_names`."""
        # In float32, removing the first sample and the peak first keeps an offset or an extreme gain from rounding.
        shifted = windows - windows[..., :1]
        peak = shifted.abs().amax(-1, keepdim=True)
        scaled = shifted / torch.where(peak > 0, peak, 1)
        centred = scaled - scaled.mean(-1, keepdim=True)
        standardised = centred / torch.where(peak > 0, centred.square().mean(-1, keepdim=True).sqrt(), 1)
        features = standardised.reshape(-1, *self.gain.shape) * self.gain - self.offset
        if self.needs_context:
            given = dict(zip(self.input_names[1:], (first, second), strict=False))
            rate = features.new_full((features.shape[0],), self.windowing.sample_rate)
            rpm: Any = given.get("rpm", torch.full_like(rate, torch.nan))
            orders: Any = given.get("orders", features.new_full((features.shape[0], 4), torch.nan))
            scores = self.network(features, context=Conditions(rate, rpm, rpm / (60 * rate), orders))
        else:
            scores = self.network(features)
        return scores.argmax(1), scores.softmax(1), scores


def _trace_graph(graph: _Graph, inputs: dict[str, FloatArray]) -> torch.export.ExportedProgram:
    """Trace `graph` on `inputs`, with a variable batch size."""
    arguments, shapes = tuple(map(torch.from_numpy, inputs.values())), [{0: torch.export.Dim.DYNAMIC}] * len(inputs)
    with contextlib.suppress(Exception):
        return torch.export.export(graph, arguments, dynamic_shapes=shapes)
    # Strict tracing accepts less Python, but it keeps `len(windows)` variable.
    return torch.export.export(graph, arguments, dynamic_shapes=shapes, strict=True)


def _generate_inputs(bundle: Bundle, names: list[str]) -> dict[str, FloatArray]:
    """Return the inputs `names` of test windows: noise, tones and impacts at many gains and offsets, and a constant."""
    rng, windowing = create_rng("export"), bundle.windowing
    channel_axes = [len(windowing.channels)] if windowing.channels else []
    shape, time = (CHECK_WINDOW_COUNT, *channel_axes, windowing.samples), np.arange(windowing.samples)

    def draw_uniform(low: float, high: float) -> FloatArray:
        return rng.uniform(low, high, (*shape[:-1], 1))

    envelope = np.exp(-(time % draw_uniform(40, 400)) * draw_uniform(0, 0.1))
    signals = envelope * np.sin(draw_uniform(0.01, 3) * time) + 10 ** draw_uniform(-2, 0) * rng.standard_normal(shape)
    windows = (signals + draw_uniform(-5, 5)) * 10 ** draw_uniform(-4, 4)
    windows[-1] = 1
    inputs = {
        "windows": windows,
        "rpm": (windowing.rpm or 0) * rng.uniform(0.8, 1.2, CHECK_WINDOW_COUNT),
        "orders": np.multiply(windowing.orders or 0, rng.uniform(0.8, 1.2, (CHECK_WINDOW_COUNT, 4))),
    }
    return {name: inputs[name].astype(np.float32) for name in names}


def _compare_scores(content: bytes, bundle: Bundle, inputs: dict[str, FloatArray]) -> float:
    """Return the relative error of the ONNX file `content`, at several batch sizes. Raise past MAX_SCORE_ERROR."""
    name = components.get_name(bundle.method["network"] or "")

    def score_window(windows: FloatArray, rpm: Any = None, orders: Any = None) -> FloatArray:
        standardised = standardise_rows(windows[np.newaxis]).astype(np.float32)
        return bundle.scores(standardised, rpm=rpm, orders=None if orders is None else list(orders))[0]  # type: ignore[arg-type]

    rows = (dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True))
    expected = np.array([score_window(**row) for row in rows])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # errors are raised, not logged
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        errors = [
            session.run(["scores"], {key: values[:count] for key, values in inputs.items()})[0] - expected[:count]
            for count in (1, 5, CHECK_WINDOW_COUNT)
        ]
    except Exception as error:  # ONNX Runtime's exception types have no common base
        raise InputError(f"ONNX Runtime cannot run the network {name}: {_summarise_error(error)}") from None
    relative_error = float(np.abs(np.concatenate(errors)).max() / (np.abs(expected).max() or 1))
    if not relative_error <= MAX_SCORE_ERROR:
        raise InputError(
            f"In ONNX Runtime, the scores of the network {name} differ from the bundle's by {relative_error:.2g} of "
            f"the largest; the limit is {MAX_SCORE_ERROR:g}. Check that `forward` is deterministic in evaluation mode, "
            "and that a window's scores do not depend on the rest of its batch."
        )
    return relative_error


def _build_metadata(bundle: Bundle) -> dict[str, str]:
    metadata = {
        "class_names": bundle.labels,
        "sample_rate": bundle.windowing.sample_rate,
        "window_samples": bundle.windowing.samples,
        "channels": bundle.windowing.channels,
        "method": bundle.provenance.get("name"),
        "bearingflow_version": next((package.version for package in distributions(name="bearingflow")), None),
    }
    return {key: json.dumps(value, ensure_ascii=False) for key, value in metadata.items()}


def _summarise_error(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return f"{str(error).strip().partition('\n')[0][:300].rstrip('.')}."


@contextlib.contextmanager
def _silence_exporter() -> Iterator[None]:
    """Suppress the exporter's warnings, and the partial graph that it prints after each strategy that fails."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
