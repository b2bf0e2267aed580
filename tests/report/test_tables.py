import csv
import string
from types import SimpleNamespace

import pytest

from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.report.exhibits.scores import _describe_best_method
from bearingflow.report.pages import render_report_page, write_index
from bearingflow.report.tables import Table, find_best_cells, list_row_cells
from latex import compile_body

LABELS = ["=1+1", "<b>x</b>", "a/b", "NA", "内圈", "50%_a|b"]


@pytest.fixture
def table_directory(tmp_path):
    rows = [{"label": label, "snr_db": -2, "metric": "f1", "value": 1.5, "std": None, "runs": 1} for label in LABELS]
    Table("A & B", ["A note."], rows, ["Noise", "Class", "F1"], [["-2 dB", x, "1 ± 2"] for x in LABELS], 2).save(
        tmp_path
    )
    return tmp_path


def test_save_writes_long_format_csv_with_escaped_formulas(table_directory):
    header, *rows = csv.reader((table_directory / "table.csv").read_text("utf-8").splitlines())
    assert header == ["label", "snr_db", "metric", "value", "std", "runs", "paper_value"]
    assert rows[0] == ["'=1+1", "-2", "f1", "1.5", "", "1", ""]
    assert [row[0] for row in rows[1:]] == LABELS[1:]


def test_labels_are_escaped_in_markdown_latex_and_html(table_directory):
    assert r"|  | \<b\>x\</b\> | 1 ± 2 |" in (table_directory / "table.md").read_text("utf-8")
    assert r" & 50\%\_a\textbar{}b & 1 $\pm$ 2 \\" in (table_directory / "table.tex").read_text("utf-8")
    page = render_report_page("<i>", [], [table_directory])
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_page_starts_with_headline_of_first_table(tmp_path):
    Table("Scores", [], [], ["Score"], [["100.0"]], headline="Do not trust these.").save(tmp_path)
    page = render_report_page("Title", ["The lead."], [tmp_path])
    assert page.index("Do not trust these.") < page.index("The lead.") < page.index("100.0")
    assert "Do not trust these." in (tmp_path / "table.md").read_text()


def test_describe_best_method_uses_only_strict_protocol():
    def describe_best(**accuracies):
        rows = [
            {"metric": "accuracy", "protocol": protocol, "method": method, "value": value, "runs": 3}
            for method, values in accuracies.items()
            for protocol, value in zip(("published", "strict", "strict"), values, strict=True)
        ]
        return _describe_best_method(rows, SimpleNamespace(format_label=lambda axis, value: value))

    assert "b has the best accuracy: 85.0%" in describe_best(a=[100, 95, 60], b=[50, 90, 80])
    assert "a and b share" in describe_best(a=[100, 90, 80], b=[50, 90, 80])
    assert not describe_best(a=[100, 90, 80])


def test_write_index_links_existing_pages(tmp_path):
    results, pages = ResultsDirectory(tmp_path), tmp_path / "report"
    write_index(results)
    assert not pages.exists()
    pages.mkdir()
    (pages / "mine.html").write_text("<title>Pumps &amp; fans</title>")
    write_index(results)
    write_index(results)
    index = (pages / "index.html").read_text()
    assert '<a href="mine.html">Pumps &amp; fans</a>' in index
    assert index.count("<a ") == 1


def test_find_best_cells_follows_direction_and_keeps_ties():
    body = [
        ["a", "9.5 ± 1.0", "10.0 ± 3.0", "not run", "10.0 (2)"],
        ["b", "-1.2e+03", "2", "", ""],
        ["c", "1", "", "", ""],
    ]
    assert find_best_cells(body, max, list_row_cells(body, 1)) == [(0, 2), (0, 4), (1, 2)]
    assert find_best_cells(body, min, list_row_cells(body, 1)) == [(0, 1), (1, 1)]


@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_of_any_ascii_or_greek_text_compiles(tmp_path, packages):
    texts = [string.punctuation, *string.punctuation, r"\input{missing}", "$x^2$", "\u03b1 ≤ Ω, 5 µm, 20 °C, Müller"]
    body = [[text, text] for text in texts]
    Table(texts[0], texts[-3:], [], ["A", "B"], body, best_cells=[(0, 1)], name="a_b").save(tmp_path)
    assert "undefined references" not in compile_body(tmp_path, r"\ref{tab:a_b}\input{table}", packages)
