"""Self-contained HTML pages."""

import base64
import html
import json
import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import jinja2

from bearingflow.engine.publishing import ResultsDirectory

INDEX_PATH = "report/index.html"
MAX_UNBROKEN_LENGTH = 24  # characters; longer text in a table, such as a path, may wrap anywhere
LETTER_WIDTH = 1.15  # of a wide or bold letter, relative to a digit


def render_template(template: str, **context: Any) -> str:
    """Render the file `template` of templates/ with the variables in `context`, which are HTML-escaped."""
    return _get_environment().get_template(template).render(context)


@cache
def _get_environment() -> jinja2.Environment:
    """Return the one environment of this process, which compiles each template once."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    environment.globals["measure_columns"] = _measure_columns
    environment.filters["escape_message"] = _escape_message
    return environment


def render_report_page(
    title: str, lead: Sequence[str], directories: Sequence[Path], protocols: Mapping[str, Any] | None = None
) -> str:
    """Return a page with `title`, the `lead` paragraphs, a table of `protocols`, and the items in `directories`."""
    items = []
    for file in (directory / f"{kind}.json" for directory in directories for kind in ("figure", "table")):
        if file.exists():
            image = file.with_suffix(".png")
            image_field = {"image": base64.b64encode(image.read_bytes()).decode()} if image.exists() else {}
            items.append(json.loads(file.read_bytes()) | image_field)
    return render_template("report_items.html", title=title, lead=lead, protocols=protocols, items=items)


def write_index(results: ResultsDirectory) -> None:
    """Publish report/index.html in `results`, with a link to each page under report/, if there are any."""
    index = results.directory / INDEX_PATH
    if pages := {page.name: _read_title(page) for page in sorted(index.parent.glob("*.html")) if page != index}:
        text = render_template("index.html", title="bearingflow results", pages=pages).encode()
        if not index.exists() or index.read_bytes() != text:
            with tempfile.NamedTemporaryFile() as temporary_file:
                Path(temporary_file.name).write_bytes(text)
                results.publish_file(Path(temporary_file.name), INDEX_PATH)


def _escape_message(text: str) -> str:
    """Escape `text`, and mark up the column names that it has in backticks as code."""
    return re.sub(r"`([a-z_]+)`", r"<code>\1</code>", html.escape(text))


def _measure_columns(header: Sequence[str], body: Sequence[Sequence[str]]) -> list[int]:
    """Return each column's minimum width in digits, at which no number and no ordinary word is wrapped."""

    def measure_cell(cell: str) -> float:
        longest_word = max(map(len, cell.split()), default=0)
        return len(cell) if cell[:1].isdigit() else LETTER_WIDTH * longest_word

    columns = zip_longest(header, *body, fillvalue="")
    return [math.ceil(min(MAX_UNBROKEN_LENGTH, max(map(measure_cell, map(str, column))))) for column in columns]


def _read_title(page: Path) -> str:
    with page.open(encoding="utf-8", errors="replace") as stream:
        match = re.search(r"<title>(.*?)</title>", stream.read(4096), re.DOTALL)
    return html.unescape(match[1]) if match else page.stem
