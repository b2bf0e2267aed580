"""The selection score of each mode, and which modes were selected."""

from typing import Any

from bearingflow import components
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.examples import decompose_examples
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure, create_panel_grid, get_colour
from bearingflow.report.formatting import format_snr

SELECTION_NOTES = {
    "entropy_over_gini": "The score is the envelope's entropy divided by its Gini index; the lowest is selected.",
    "wfi": "The score is the weighted feature index (WFI). Modes above the dashed threshold are kept.",
}


def build(
    inputs: BuilderInputs,
    *,
    subject: ContextFields,
    decomposition: components.ComponentSpec,
    selection: components.ComponentSpec,
    fixed: dict[str, Any] | None,
) -> ReportFigure:
    """Plot the scores of the component `selection` for one window per class.

    The options of `decomposition` are `fixed`, or else each class's in `inputs["parameters"]`.
    """
    context = ReportContext(**subject)
    examples_by_snr = [
        list(decompose_examples(file, inputs["parameters"][row] if fixed is None else fixed, decomposition, selection))
        for row, file in enumerate(inputs["noisy"])
    ]
    figure, axes = create_panel_grid(len(examples_by_snr), len(examples_by_snr[0]), height=1.6)
    for row, (combination, class_examples) in enumerate(zip(context.cells, examples_by_snr, strict=True)):
        axes[row, 0].set_ylabel(f"{format_snr(combination['snr_db'])}\nscore")
        for column, example in enumerate(class_examples):
            selected, scores, threshold = example.selection
            mode_numbers = range(1, len(scores) + 1)
            colours = [get_colour(column) if is_selected else "#c8c8c8" for is_selected in selected]
            axes[row, column].bar(mode_numbers, scores, color=colours)
            axes[row, column].set_xticks(mode_numbers)
            if threshold is not None:
                axes[row, column].axhline(float(threshold), color="black", linestyle="--", linewidth=0.8)
            axes[0, column].set_title(example.label)
            axes[-1, column].set_xlabel("Mode")
    note = (
        f"One window per class; the coloured modes are kept. {SELECTION_NOTES.get(components.get_name(selection), '')}"
    )
    return ReportFigure(context.title, [note.strip()], figure)
