"""Draw a table of scores as curves with error bars."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from bearingflow.arrays import FloatArray
from bearingflow.evaluation.summaries import group_by_parameters, list_distinct_values
from bearingflow.report.context import NOT_RUN, ReportContext
from bearingflow.report.figures import ReportFigure, create_panel_grid, get_colour, get_marker
from bearingflow.report.tables import Rows

PROTOCOL_STYLES: Sequence[dict[str, Any]] = (
    {"linestyle": "-"},
    {"linestyle": "--", "markerfacecolor": "white"},
    {"linestyle": ":", "fillstyle": "left", "markerfacecoloralt": "white"},
)
PAPER_STYLE: dict[str, Any] = {"marker": "*", "linestyle": "", "markersize": 10, "color": "black"}
SERIES_OFFSET_INCHES = 2 / 72  # keeps equal scores from overlapping
MAX_PANEL_WIDTH_INCHES = 4.5
MAX_PANELS_PER_ROW = 5


def draw_score_curves(
    context: ReportContext, rows: Rows, x_axis: str, series_axis: str, format_label: Callable[[str, Any], str]
) -> ReportFigure:
    """Plot the first metric of `rows` against `x_axis`, with labels from `format_label(axis, value)`.

    Each value of `series_axis` gets a colour and a marker, each protocol a line style and a marker fill, and each value
    of any other axis a panel.
    """
    rows = [row for row in rows if row["metric"] == rows[0]["metric"]]
    x_values, series_values = context.get_axis_values(x_axis), context.get_axis_values(series_axis)
    protocols = [None] if "protocol" in (x_axis, series_axis) else context.get_axis_values("protocol")[::-1]
    other_axes = context.find_varying_axes([x_axis, series_axis, "protocol"])
    groups = group_by_parameters(rows, rows, *other_axes)
    column_count = min(len(groups), MAX_PANELS_PER_ROW)
    figure, axes = create_panel_grid(-(-len(groups) // column_count), column_count, height=3.0, sharey=True)
    figure.set_figwidth(min(figure.get_figwidth(), MAX_PANEL_WIDTH_INCHES * column_count + 0.5))
    positions, scale = _compute_x_positions(x_values)

    def format_full_label(axis: str, value: Any) -> str:
        label = format_label(axis, value)
        return context.format_full_label(axis, value) if label == context.format_label(axis, value) else label

    def draw_panel(panel: Axes, scored_rows: Rows) -> None:
        keys = [series_axis] if protocols == [None] else [series_axis, "protocol"]
        for (series, *protocol), group_rows in group_by_parameters(scored_rows, scored_rows, *keys).items():
            group_rows = sorted(group_rows, key=lambda row: x_values.index(row[x_axis]))
            style = PROTOCOL_STYLES[protocols.index(protocol[0]) % len(PROTOCOL_STYLES) if protocol else 0]
            if all(isinstance(value, str) for value in x_values):  # categorical values are not joined by lines
                style = style | {"linestyle": ""}
            index, xs = series_values.index(series), [positions[row[x_axis]] for row in group_rows]
            values, stds = (np.array([row[key] for row in group_rows], float) for key in ("value", "std"))
            container = panel.errorbar(xs, values, stds, **_get_series_style(index), **style)
            # Offset the display transform only, so that figure.csv keeps the true x values.
            offset_inches = SERIES_OFFSET_INCHES * (index - (len(series_values) - 1) / 2)
            for artist in container.get_children():
                artist.set_transform(panel.transData + ScaledTranslation(offset_inches, 0, figure.dpi_scale_trans))
            container.lines[0].set_label(", ".join([format_label(series_axis, series), *protocol]))

    for panel, (key, group_rows) in zip(axes.flat, groups.items(), strict=False):
        panel.set_xscale(scale)
        draw_panel(panel, [row for row in group_rows if row["runs"]])
        paper_points = {positions[row[x_axis]]: row["paper_value"] for row in group_rows if row["paper_value"]}
        panel.plot(list(paper_points), list(paper_points.values()), label="printed", **PAPER_STYLE)
        labels = [format_label(x_axis, value) for value in x_values]
        tick_style = {"rotation": 30, "ha": "right"} if max(column_count, 2) * sum(map(len, labels)) > 110 else {}
        panel.set_xticks(list(positions.values()), labels, **tick_style)
        panel.minorticks_off()
        panel.set_title(", ".join(map(format_full_label, other_axes, key, strict=True)))
        panel.set(xlabel=context.format_heading(x_axis), xlim=_compute_x_limits(list(positions.values()), scale))
        panel.grid(axis="y", alpha=0.3)
    for panel in axes.flat[len(groups) :]:
        panel.set_visible(False)
    y_min = min(axes[0, 0].get_ylim()[0], 90) if any(row["runs"] for row in rows) else 0
    axes[0, 0].set(ylabel=f"{rows[0]['metric'].capitalize()} (%)", ylim=(y_min, 100 + (100 - y_min) / 25))

    scored_series = list_distinct_values([row for row in rows if row["runs"]], series_axis)
    handles = {}
    for index, series in enumerate(series_values):
        suffix = "" if series in scored_series else f" ({NOT_RUN})"
        handles[format_full_label(series_axis, series) + suffix] = Line2D([], [], **_get_series_style(index))
    for protocol, style in zip(filter(None, protocols) if protocols != ["strict"] else (), cycle(PROTOCOL_STYLES)):
        handles[format_label("protocol", protocol)] = Line2D([], [], color="grey", marker="o", **style)
    if any(row["paper_value"] for row in rows):
        handles["printed"] = Line2D([], [], **PAPER_STYLE)
    ncols = int(figure.get_figwidth() / (0.5 + 0.06 * max(map(len, handles))))  # inches per entry and character
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=max(ncols, 1))
    notes = ["Error bars are standard deviations over the runs."] * any(row["std"] is not None for row in rows)
    return ReportFigure(context.title, notes, figure)


def _get_series_style(index: int) -> dict[str, Any]:
    return {"color": get_colour(index), "marker": get_marker(index), "markersize": 4.5}


def _compute_x_positions(values: Sequence[Any]) -> tuple[dict[Any, float], str]:
    """Return the x position of each of `values`, and the axis scale. Non-numeric values are evenly spaced."""
    if len(values) < 2 or not all(isinstance(x, int | float) and not isinstance(x, bool) for x in values):
        return {value: index for index, value in enumerate(values)}, "linear"
    ordered = np.sort(values)
    # Choose the scale with the more even spacing.
    steps = {"linear": np.diff(ordered)} | ({"log": np.diff(np.log(ordered))} if ordered[0] > 0 else {})
    return {value: value for value in values}, max(steps, key=lambda scale: steps[scale].min() / steps[scale].sum())


def _compute_x_limits(positions: Sequence[float], scale: str) -> FloatArray:
    limits = np.array([min(positions), max(positions)], float)
    limits = np.log(limits) if scale == "log" else limits
    limits += np.array([-0.4, 0.4]) * ((limits[1] - limits[0]) / max(len(positions) - 1, 1) or 1)
    return np.exp(limits) if scale == "log" else limits
