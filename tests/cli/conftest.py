import sys
from pathlib import Path

import pytest

from bearingflow import cli


@pytest.fixture
def run_command(monkeypatch, capsys):
    """Return a function that runs `bearingflow` in this process, and returns its output or its error message."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bearingflow", *map(str, arguments)])
        try:
            cli.main()
        except SystemExit as error:
            return error.code
        return capsys.readouterr().out

    return run


@pytest.fixture
def read_tree():
    """Return a function that gives the modification time of each path under a directory."""
    return lambda directory: {path: path.stat().st_mtime_ns for path in Path(directory).rglob("*")}
