"""Resolution of a sheet's `path` cells. It works on strings, since pathlib would double the time of a long sheet."""

# ruff: noqa: PTH110, PTH113, PTH118
import os
import stat
from functools import cache
from pathlib import Path


class PathResolver:
    """Resolves names relative to the sheet at `sheet_path`, following each directory's symbolic links only once."""

    def __init__(self, sheet_path: Path) -> None:
        self._directory = os.path.join(sheet_path.absolute().parent, "")
        self._resolve_directory = cache(lambda path: os.path.join(os.path.realpath(path or "/"), ""))

    def resolve_path(self, name: str) -> tuple[str, bool]:
        """Return the absolute path of `name`, and whether it is a file. Windows backslashes are also accepted."""
        name = name.replace("\0", " ")  # a path cannot contain NUL
        for spelling in (name, name.replace("\\", "/")) if "\\" in name else (name,):
            path = spelling if spelling.startswith("/") else self._directory + spelling
            try:
                mode = os.lstat(path).st_mode
            except OSError:
                continue
            if stat.S_ISREG(mode):
                directory, _, file_name = path.rpartition("/")
                return self._resolve_directory(directory) + file_name, True
            if os.path.exists(path):
                return os.path.realpath(path), os.path.isfile(path)
        return os.path.normpath(os.path.join(self._directory, name)), False
