"""The tables of report pages in Chromium, in print and on a phone."""

import re
from pathlib import Path

import pytest

from bearingflow.report.pages import render_report_page
from bearingflow.report.tables import Table
from report.pages.browsing import PHONE, print_pages


@pytest.fixture(scope="module")
def report_page(browser, tmp_path_factory):
    """Open a report with long paths, as in train.html, and with a wide table of scores."""
    path = "plant/" + "a_directory_with_a_long_name/" * 6
    recordings = [[f"{path}{index}.csv", "outer", "inner", f"{index}.25"] for index in range(3)]
    scores = [["CWRU", method, *(f"9{index}.{noise} ± 0.4" for noise in range(8))] for index, method in enumerate("AB")]
    tables = [
        Table("Recordings", [], [], ["Recording", "Label", "Model's label", "Accuracy (%)"], recordings),
        Table("Scores", [], [], ["Data", "Method", *(f"{noise} dB" for noise in range(8))], scores, 2),
    ]
    directories = [tmp_path_factory.mktemp("table") for _ in tables]
    for table, directory in zip(tables, directories, strict=True):
        table.save(directory)
    page = browser.new_page(offline=True, viewport=PHONE["viewport"])
    page.set_content(render_report_page("Training", [], directories))
    return page


def test_printed_report_cuts_off_no_column(report_page):
    text = " ".join(print_pages(report_page))
    assert all(f"outer inner {index}.25" in text for index in range(3))
    assert all(f"9{index}.{noise} ± 0.4" in text for index in range(2) for noise in range(8))


def test_scores_stay_beside_their_row_and_column_names_on_phone(report_page):
    assert report_page.evaluate(
        "[...document.querySelectorAll('*')].every(node => node.getBoundingClientRect().right <= 390)"
    )
    row = report_page.locator("#table2 tbody tr").last
    assert row.inner_text().split()[:2] == ["CWRU", "B"]
    assert row.locator("th").first.evaluate("cell => getComputedStyle(cell).color") != "rgba(0, 0, 0, 0)"
    assert row.locator("td").last.evaluate("cell => getComputedStyle(cell, '::before').content") == '"7 dB"'


def test_make_runs_demo_with_progress_bar_and_names_page():
    """The command's progress bar is tested in tests/workflow/test_command.py."""
    recipe = re.search(r"^demo:.*\n((?:\t.*\n)+)", (Path(__file__).parents[3] / "Makefile").read_text(), re.M)[1]
    assert re.fullmatch(r'\t@\S+/bearingflow demo\n\t@echo ".*results/report/index\.html"\n', recipe)
