import pytest

from bearingflow.errors import InputError
from bearingflow.report.figures import ReportFigure, create_panel_grid


@pytest.mark.parametrize("values", [[0.01, 2.0], [2.0, 6.0]])
def test_save_labels_log_axis_with_plain_numbers(tmp_path, values):
    figure, axes = create_panel_grid(1, 1)
    axes[0, 0].semilogy(values)
    ReportFigure("Losses", [], figure).save(tmp_path)
    labels = [label.get_text().replace("\N{MINUS SIGN}", "-") for label in axes[0, 0].get_yticklabels(which="both")]
    assert sum(min(values) <= float(text) <= max(values) for text in labels if text) >= 2


def test_save_typesets_only_the_listed_formulas(tmp_path):
    figure, axes = create_panel_grid(1, 1)
    axes[0, 0].set_xticks([0, 1], [r"$\alpha$ for $5", r"$\beta$"])
    ReportFigure("Title", [], figure, formulas=[r"$\alpha$"]).save(tmp_path, ["svg"])
    glyphs = (tmp_path / "figure.svg").read_text()
    assert "DejaVuSans-Oblique" in glyphs
    assert [label.get_parse_math() for label in axes[0, 0].get_xticklabels()] == [True, False]


def test_save_names_an_invalid_formula(tmp_path):
    figure, axes = create_panel_grid(1, 1)
    axes[0, 0].set_title(r"$\nonsense$")
    with pytest.raises(InputError, match=r"cannot typeset \$\\nonsense\$"):
        ReportFigure("Title", [], figure, formulas=[r"$\nonsense$"]).save(tmp_path)
