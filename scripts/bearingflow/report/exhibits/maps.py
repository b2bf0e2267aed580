"""t-SNE embeddings of the test windows at selected layers of a method, with measures of class separation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bearingflow.arrays import FloatArray
from bearingflow.components import ComponentSpec
from bearingflow.errors import InputError
from bearingflow.evaluation.summaries import summarise_runs
from bearingflow.models.scaling import Scaler
from bearingflow.report.context import NOT_RUN, ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure, get_colour, get_marker
from bearingflow.report.panel_grid import draw_panel_grid
from bearingflow.report.tables import Table
from bearingflow.report.tsne import compute_tsne
from bearingflow.windows.store import read_windows
from bearingflow.windows.table import Windows

MAX_POINTS = 600
MAX_PERPLEXITY = 30
METRICS = {"neighbour_agreement": "Nearest neighbour of the same class (%)", "silhouette": "Silhouette"}
NOTE = "Each dot is a test window of the first run. Similar windows are close together; the axes have no meaning."


def build(
    inputs: BuilderInputs,
    *,
    subject: ContextFields,
    layers: Sequence[tuple[str, Any]],
    rows: str,
    columns: str,
    networks: Sequence[ComponentSpec | None] = (),
    held_out: Sequence[Any] = (),
) -> list[Table | ReportFigure]:
    """Draw `layers`, given as (title, source) pairs, in a grid whose `rows` and `columns` name an axis or `layer`.

    A source is `features`, `outputs`, or a module of the network with the axis to average over. `networks` and
    `held_out` have one entry per parameter combination of `subject`.
    """
    context = ReportContext(**subject)
    activations: list[tuple[Mapping[str, Any], Windows | None]] = []
    for index, combination in enumerate(context.cells):
        features = _sample_test_windows(inputs["features"][index], held_out[index])
        for layer, source in layers:
            if source == "features":
                points = replace(features, values=Scaler.fit(flat := _flatten_values(features))(flat))
            elif source == "outputs":  # a method with no network shows its features
                file = inputs["outputs"][index] / "outputs.parquet"
                points = _sample_test_windows(file, held_out[index]) if file.parent.is_dir() else features
            else:
                points = _compute_activations(networks[index], inputs["outputs"][index], features, *source)
            activations.append(({**combination, "layer": layer}, points))
    activations += [({**combination, "layer": layer}, None) for combination in context.skipped for layer, _ in layers]

    def get_panel_key(combination: Mapping[str, Any]) -> tuple[str, str]:
        return context.format_label(rows, combination[rows]), context.format_label(columns, combination[columns])

    embeddings = {
        get_panel_key(combination): windows and _embed_windows(windows) for combination, windows in activations
    }
    order = [layer for layer, _ in layers] if columns == "layer" else context.get_axis_values(columns)
    figure = draw_panel_grid(
        embeddings, [context.format_label(columns, value) for value in order], _draw_embedding, 2.3
    )
    if handles := next((list(axes.collections) for axes in figure.axes if axes.collections), None):
        figure.legend(handles=handles, loc="outside lower center", ncols=7, markerscale=2)
    report_figure = ReportFigure(context.title, [NOTE], figure)
    if not context.as_table:
        return [report_figure]

    csv_rows, body = [], []
    for combination, windows in activations:
        id_columns = context.get_id_columns(combination, windows.metadata if windows else None)
        measures = _measure_separation(windows) if windows else {}
        csv_rows += [
            {**id_columns, **(summarise_runs(metric, [measures[metric]]) if windows else {"metric": metric, "runs": 0})}
            for metric in METRICS
        ]
        texts = (f"{measures[metric]:.2f}" if windows else NOT_RUN for metric in METRICS)
        body.append([*get_panel_key(combination), *texts])
    note = "Both measures are computed before t-SNE. A silhouette is near 1 for separated classes and 0 for mixed ones."
    notes = [note, *context.describe_evaluation(csv_rows, [windows.metadata for _, windows in activations if windows])]
    header = [context.format_heading(rows), context.format_heading(columns), *METRICS.values()]
    return [report_figure, Table(context.companion_title, notes, csv_rows, header, body, 2)]


def _sample_test_windows(file: Path, held_out: Any) -> Windows:
    test_windows = read_windows(file).select_test_windows(held_out)
    return test_windows[np.linspace(0, len(test_windows) - 1, min(len(test_windows), MAX_POINTS)).astype(int)]


def _flatten_values(windows: Windows) -> FloatArray:
    return windows.values.reshape(len(windows), -1)


def _compute_activations(
    network: ComponentSpec | None, directory: Path, features: Windows, module: str, axis: int
) -> Windows:
    from safetensors.numpy import load_file

    from bearingflow.models.encoder import Encoder  # PyTorch is slow to import

    encoder = Encoder.from_state(network, load_file(directory / "network.safetensors")) if network else None
    if not encoder or module not in (modules := dict(encoder.network.named_modules())):
        raise InputError(f"t-SNE of layer {module}: the method has no such layer. Restore the method's `network`.")
    outputs: list[FloatArray] = []
    modules[module].register_forward_hook(lambda _, __, output: outputs.append(output.mean(dim=axis).numpy()))
    encoder(features.values, features.context)
    return replace(features, values=np.concatenate(outputs)[: len(features)])  # a plugin network repeats a window


def _embed_windows(windows: Windows) -> Windows:
    return replace(windows, values=compute_tsne(_flatten_values(windows), min(MAX_PERPLEXITY, len(windows) / 4)))


def _measure_separation(windows: Windows) -> dict[str, float]:
    from sklearn.metrics import silhouette_score  # slow to import, and only a table needs them
    from sklearn.neighbors import NearestNeighbors

    points = _flatten_values(windows)
    nearest = NearestNeighbors(n_neighbors=1).fit(points).kneighbors(return_distance=False)[:, 0]
    agreement = 100 * float(np.mean(windows.label[nearest] == windows.label))
    return {"neighbour_agreement": agreement, "silhouette": float(silhouette_score(points, windows.label))}


def _draw_embedding(panel: Axes, windows: Windows) -> None:
    for index, label in enumerate(windows.metadata["labels"]):
        # Matplotlib omits a label that starts with an underscore from the legend, so prefix a space.
        x, y = windows.values[windows.label == label].T
        panel.scatter(x, y, s=12, color=get_colour(index), marker=get_marker(index), lw=0, label=f" {label}")
