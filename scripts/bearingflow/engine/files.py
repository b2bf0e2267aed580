"""Atomic file writes, file hashing, and reading of the engine's JSON records."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bearingflow.errors import InputError


@contextmanager
def write_atomically(destination: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, and rename it to `destination` if the block succeeds."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    # The name is unique, because a job can outlive a killed workflow and run concurrently with its rerun.
    temporary_path = destination.with_name(f".draft-{uuid.uuid4().hex[:8]}-{destination.name}")
    try:
        yield temporary_path
        if not (temporary_path.is_dir() and destination.is_dir()):
            temporary_path.replace(destination)
    finally:
        remove_path(temporary_path)


def check_output_file(file: Path, *, overwrite: bool) -> None:
    """Raise `InputError` if a command's output `file` is a directory, or exists and `overwrite` is not set."""
    if file.is_dir():
        raise InputError(f"{format_path(file)} is a directory. Give --output the name of a file.")
    if os.path.lexists(file) and not overwrite:
        raise InputError(f"{format_path(file)} exists. Give another --output, or replace it with --force.")


def format_path(path: str | Path) -> str:
    """Return `path` relative to the working directory if it lies inside it, and otherwise absolute."""
    return os.path.abspath(path).removeprefix(f"{Path.cwd()}{os.sep}")  # noqa: PTH100


def remove_path(path: Path) -> None:
    """Delete the file or directory `path`, if it exists."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def read_json(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`; an empty one if it is missing or corrupt, so that it is recomputed."""
    try:
        content = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def hash_file(file: Path) -> str:
    """Return the hexadecimal SHA-256 of the content of `file`."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
