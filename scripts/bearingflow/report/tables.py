"""A report table: long format for CSV, and the paper's layout for Markdown, LaTeX and HTML."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bearingflow.report.markup import escape_around_formulas, escape_markdown, escape_tex
from bearingflow.spreadsheets import write_csv

type Rows = Sequence[Mapping[str, Any]]
type Cell = tuple[int, int]
"""The row and column indices of a cell in a table's `body`."""

MEASURE_COLUMNS = ("metric", "value", "std", "runs", "paper_value")
RUN_COLUMN_PATTERN = re.compile(r"run_\d+")
NUMBER_PATTERN = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


@dataclass(frozen=True)
class Table:
    """A table with CSV `rows`, and a `header` and `body` of formatted cells for display."""

    title: str
    notes: Sequence[str]
    """Paragraphs that explain the table."""
    rows: Rows
    """The CSV rows in long format: identifying columns, `MEASURE_COLUMNS`, `detail_columns`, and any run's score."""
    header: Sequence[str]
    body: Sequence[Sequence[str]]
    row_header_count: int = 1
    """The number of leading columns of `body` that are row headers."""
    headline: str = ""
    """The main finding or warning. It is shown above the table, and at the top of a page that starts with it."""
    best_cells: Sequence[Cell] = ()
    """The cells that are bold in LaTeX."""
    detail_columns: Sequence[str] = ()
    name: str = ""
    """The report item's name. The LaTeX label is `tab:<name>`."""
    formulas: Sequence[str] = ()
    """The `$...$` spans that are typeset as mathematics. Any other dollar sign is text."""

    def save(self, directory: Path, figure_formats: Sequence[str] = ()) -> None:
        """Write table.csv, .md, .tex and .json to `directory`. `figure_formats` applies only to figures."""
        columns = dict.fromkeys(column for row in self.rows for column in row)
        last_columns = [*MEASURE_COLUMNS, *self.detail_columns, *filter(RUN_COLUMN_PATTERN.fullmatch, columns)]
        id_columns = [column for column in columns if column not in last_columns]
        write_csv(directory / "table.csv", [*id_columns, *last_columns], self.rows)
        (directory / "table.md").write_text(self._to_markdown(), encoding="utf-8")
        (directory / "table.tex").write_text(self._to_tex(), encoding="utf-8")
        keys = ("title", "notes", "header", "body", "row_header_count", "headline")
        (directory / "table.json").write_text(json.dumps({key: getattr(self, key) for key in keys}))

    def _blank_repeated_headers(self) -> list[list[str]]:
        """Return `body` with the leading row headers blanked where they repeat the previous row's."""
        body, previous_row, last = [], [""] * self.row_header_count, max(self.row_header_count - 1, 0)
        for row in self.body:
            repeated_count = next((index for index in range(last) if row[index] != previous_row[index]), last)
            body.append([""] * repeated_count + list(row[repeated_count:]))
            previous_row = list(row)
        return body

    def _to_markdown(self) -> str:
        escape_text = partial(escape_around_formulas, formulas=self.formulas, escape_text=escape_markdown)
        lines = [f"| {' | '.join(map(escape_text, row))} |" for row in (self.header, *self._blank_repeated_headers())]
        lines.insert(1, "|" + "---|" * len(self.header))
        blocks = [
            f"**{escape_text(self.title)}**",
            escape_text(self.headline),
            "\n".join(lines),
            *map(escape_text, self.notes),
        ]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _to_tex(self) -> str:
        escape_text = partial(escape_around_formulas, formulas=self.formulas, escape_text=escape_tex)
        header, *body = ([*map(escape_text, row)] for row in (self.header, *self._blank_repeated_headers()))
        for row, column in self.best_cells:
            body[row][column] = rf"\textbf{{{body[row][column]}}}"
        notes = [self.headline, *["The best value of each comparison is bold."] * bool(self.best_cells), *self.notes]
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table is scaled to the line width.",
                r"\begin{table}\centering\small\providecommand{\resizebox}[3]{#3}",
                rf"\caption{{{escape_text(self.title)}}}" + rf"\label{{tab:{self.name}}}" * bool(self.name),
                r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{('l' * self.row_header_count).ljust(len(header), 'r')}}}\toprule",
                " & ".join(header) + r" \\ \midrule",
                *(" & ".join(row) + r" \\" for row in body),
                r"\bottomrule\end{tabular}}",
                r"\par\smallskip\footnotesize\raggedright",
                *(rf"{escape_text(note)}\par" for note in notes if note),
                "\\end{table}\n",
            ]
        )


def list_row_cells(body: Sequence[Sequence[str]], start: int, stop: int | None = None) -> list[list[Cell]]:
    """Return the cells of each row of `body` in the columns `start:stop`."""
    return [[(index, column) for column in range(len(row))[start:stop]] for index, row in enumerate(body)]


def find_best_cells(
    body: Sequence[Sequence[str]], select_best: Callable[[Iterable[float]], float], groups: Iterable[Sequence[Cell]]
) -> list[Cell]:
    """Return the best cells of each of `groups` that has two or more numbers. `select_best` is `min` or `max`.

    A cell's value is the number that its text in `body` starts with, so values that are displayed alike tie.
    """
    best_cells = []
    for group in groups:
        matches = {(row, column): NUMBER_PATTERN.match(body[row][column]) for row, column in group}
        values = {cell: float(match[0]) for cell, match in matches.items() if match}
        if len(values) > 1:
            best_cells += [cell for cell, value in values.items() if value == select_best(values.values())]
    return best_cells
