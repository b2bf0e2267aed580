"""Compiles LaTeX in a test, which is skipped without pdflatex."""

import shutil
import subprocess

import pytest


def compile_latex(file):
    """Compile `file` twice, so that its references resolve, and return the log."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex, with the package booktabs")
    for _ in range(2):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", file.name]
        process = subprocess.run(
            command, cwd=file.parent, capture_output=True, text=True, errors="replace", timeout=120
        )
        assert process.returncode == 0, process.stdout[-2000:]
    return file.with_suffix(".log").read_text("utf-8", errors="replace")


def compile_body(directory, body, packages="booktabs,graphicx"):
    """Compile an article with `body` in `directory`, and return the log."""
    file = directory / "article.tex"
    file.write_text(rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{body}\end{{document}}")
    return compile_latex(file)
