"""Extract the plotted data from a Matplotlib figure, so that its CSV file always matches the image."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.figure import Figure

from bearingflow.spreadsheets import escape_formula

LABEL_COLUMNS, NUMBER_COLUMNS = ("panel", "panel_title", "series"), ("x", "y", "value", "y_low", "y_high")


def write_figure_data(path: Path, figure: Figure, constant_columns: Mapping[str, Any]) -> None:
    """Write a CSV row, which ends in `constant_columns`, per line point, marker, bar and image pixel of `figure`.

    Only pixels have a `value`, and only points with an error bar have its ends `y_low` and `y_high`.
    """
    # A figure can have 100,000 points, so the cells that a series repeats are escaped and quoted only once.
    lines = [_format_cells([*LABEL_COLUMNS, *NUMBER_COLUMNS, *constant_columns])]
    texts_by_bytes: dict[bytes, list[str]] = {}  # series often share their x values
    for panel, axes in enumerate(figure.axes, 1):
        title = axes.get_title() or axes.get_title("left") or axes.get_ylabel()
        for number, (label, points) in enumerate(_iter_series(axes), 1):
            if not len(points):
                continue
            columns = []
            for index, values in enumerate(np.asarray(points, float).T):
                if (key := bytes([index > 1]) + values.tobytes()) not in texts_by_bytes:
                    texts_by_bytes[key] = _format_numbers(values.tolist(), is_optional=index > 1)
                columns.append(texts_by_bytes[key])
            prefix = _format_cells([panel, title, number if label.startswith("_") or not label else label])[:-1]
            suffix = _format_cells([0, *[None] * (len(NUMBER_COLUMNS) - len(columns)), *constant_columns.values()])[1:]
            lines += [f"{prefix},{numbers}{suffix}" for numbers in map(",".join, zip(*columns, strict=True))]
    path.write_text("".join(lines), encoding="utf-8", newline="")


def _format_numbers(values: list[float], *, is_optional: bool) -> list[str]:
    """Return `values` with six significant digits. NaN is an empty cell if the column `is_optional`."""
    return ["" if is_optional and math.isnan(value) else f"{value:.6}" for value in values]


def _format_cells(cells: Iterable[object]) -> str:
    """Return the line that `bearingflow.spreadsheets.write_cells` writes for `cells`."""
    csv.writer(stream := io.StringIO(), lineterminator="\n").writerow(map(escape_formula, cells))
    return stream.getvalue()


def _iter_series(axes: Axes) -> Iterator[tuple[str, Any]]:
    error_bars = {
        bars[0]: bars[2][0] for bars in axes.containers if isinstance(bars, ErrorbarContainer) and bars.has_yerr
    }
    for line in axes.lines:
        points = np.asarray(line.get_xydata())
        if line in error_bars:  # a point whose error is NaN has no segment
            ends = [segment[:, 1] if len(segment) else [np.nan] * 2 for segment in error_bars[line].get_segments()]
            points = np.column_stack([points, np.full(len(points), np.nan), ends])
        yield str(line.get_label()), points
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            yield str(bars.get_label()), [(bar.get_center()[0], bar.get_height()) for bar in bars]
    for image in axes.images:
        yield "", [(x, y, value) for (y, x), value in np.ndenumerate(np.asarray(image.get_array()))]
    for collection in axes.collections:
        if isinstance(collection, PathCollection):
            yield str(collection.get_label()), collection.get_offsets()
        elif isinstance(collection, QuadMesh) and axes.get_label() != "<colorbar>":
            corners = np.asarray(collection.get_coordinates())
            centres = (corners[:-1, :-1] + corners[1:, 1:]).reshape(-1, 2) / 2
            yield "", np.column_stack([centres, np.ravel(np.asarray(collection.get_array()))])
