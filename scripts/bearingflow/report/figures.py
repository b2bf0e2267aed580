"""The shared figure style, and saving a figure with its data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.report.figure_data import write_figure_data
from bearingflow.report.markup import escape_around_formulas

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more for ten classes.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#999999", "#882255", "#999933"),
)
MARKERS = (
    "o",
    "s",
    "^",
    "D",
    "v",
    "P",
    "X",
    "<",
    ">",
    "p",
    "h",
)  # 11, so that they repeat out of step with the colours
DPI = 120
METADATA_WITHOUT_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}  # for reproducible bytes

matplotlib.rcParams.update(
    {
        "font.size": 8,
        "axes.titlesize": 8.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "legend.frameon": False,
        "lines.linewidth": 1.2,
        "pdf.fonttype": 42,  # publishers reject the default, Type 3
        "svg.hashsalt": "bearingflow",
        "text.parse_math": False,  # a label with dollar signs stays text
    }
)


@dataclass(frozen=True)
class ReportFigure:
    """A Matplotlib `figure` with its `title` and caption `notes`."""

    title: str
    notes: Sequence[str]
    figure: Figure
    source: str = ""
    """The data and budget, drawn on the image because it may be used without its page."""
    constant_columns: Mapping[str, Any] = field(default_factory=dict)
    """Columns of the CSV file that have one value in every row."""
    formulas: Sequence[str] = ()
    """The `$...$` spans that are typeset as mathematics. Any other dollar sign is text."""

    def save(self, directory: Path, figure_formats: Sequence[str] = ("png",)) -> None:
        """Write the image in each of `figure_formats`, figure.csv and figure.json to `directory`."""
        if self.source:
            self.figure.suptitle(self.source, x=0.995, ha="right", size=7.5, color="dimgrey", wrap=True)
        _set_plain_log_labels(self.figure)
        write_figure_data(directory / "figure.csv", self.figure, self.constant_columns)
        if self.formulas:
            _enable_math(self.figure, self.formulas)
        _freeze_layout(self.figure)
        for suffix in figure_formats:
            self.figure.savefig(directory / f"figure.{suffix}", dpi=DPI, metadata=METADATA_WITHOUT_DATE.get(suffix))
        (directory / "figure.json").write_text(json.dumps({"title": self.title, "notes": self.notes}))


def _freeze_layout(figure: Figure) -> None:
    """Lay `figure` out once. With a layout engine, each `savefig` would repeat that and draw the figure twice."""
    if engine := figure.get_layout_engine():
        figure.set_dpi(DPI)
        FigureCanvasAgg(figure)  # its renderer measures the text
        engine.execute(figure)
        figure.set_layout_engine(None)


def _set_plain_log_labels(figure: Figure) -> None:
    """Replace the mathtext tick labels of log axes, which would appear as source since `text.parse_math` is off."""
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(LogFormatter())


def _enable_math(figure: Figure, formulas: Sequence[str]) -> None:
    """Typeset `formulas` wherever they occur in the text of `figure`. Raise `InputError` for one that is invalid."""

    def escape_dollar_signs(text: Text) -> str:
        return escape_around_formulas(text.get_text(), formulas, lambda span: span.replace("$", r"\$"))

    for text in figure.findobj(Text):
        for formula in (present := [formula for formula in formulas if formula in text.get_text()]):
            try:
                MathTextParser("path").parse(formula)
            except ValueError as error:
                raise InputError(
                    f"math_titles: Matplotlib cannot typeset {formula} in the title {text.get_text()!r} "
                    f"({str(error).strip().splitlines()[-1]}). Use only the commands of Matplotlib's mathtext."
                ) from None
        if present:
            text.set(text=escape_dollar_signs(text), parse_math=True)
    # Drawing resets the text of a tick label to that of its axis.
    for axis in figure.findobj(Axis):
        labels = axis.get_ticklabels()
        if any(label.get_parse_math() for label in labels):
            axis.set_ticklabels([escape_dollar_signs(label) if label.get_parse_math() else label for label in labels])


def create_panel_grid(
    row_count: int, column_count: int, *, height: float = 2.0, **subplot_options: Any
) -> tuple[Figure, Any]:
    """Return a page-wide figure and its axes, of shape (row_count, column_count). `height` is inches per row."""
    figure = Figure(figsize=(max(9.5, 1.6 * column_count), row_count * height + 0.3), layout="constrained")
    return figure, figure.subplots(row_count, column_count, squeeze=False, **subplot_options)


def get_colour(index: int) -> str:
    """Return the palette colour at `index`, wrapping around."""
    return COLOURS[index % len(COLOURS)]


def get_marker(index: int) -> str:
    """Return the marker at `index`, wrapping around."""
    return MARKERS[index % len(MARKERS)]


def compute_amplitude_spectrum(signals: FloatArray, sample_rate: float) -> tuple[FloatArray, FloatArray]:
    """Return the frequencies in Hz and the one-sided amplitudes of `signals`, of shape (..., sample_count)."""
    length = signals.shape[-1]
    return np.fft.rfftfreq(length, 1 / sample_rate), 2 * np.abs(np.fft.rfft(signals)) / length
