"""A persistent cache of values computed from files. An entry is valid until its file changes."""

import hashlib
import json
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bearingflow.engine.files import hash_file, read_json, write_atomically


class FileCache:
    """The cache, stored as JSON at `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._changed = False
        self._entries: dict[str, Any] = read_json(path)

    def get_or_compute[Value](self, file: Path | str, cache_key: str, compute: Callable[[], Value]) -> Value:
        """Return the cached value of `file` under `cache_key`, or else cache `compute()`, which must return JSON."""
        return self._get_value(file, os.stat(file), cache_key, compute)  # noqa: PTH116

    def _get_value[Value](
        self, file: Path | str, status: os.stat_result, cache_key: str, compute: Callable[[], Value]
    ) -> Value:
        # ctime cannot be set back, so it also detects that an older file was copied over this one.
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        key = os.path.abspath(file)  # noqa: PTH100
        if key not in self._entries or self._entries[key]["state"] != state:
            self._entries[key] = {"state": state, "answers": {}}
        values = self._entries[key]["answers"]
        if cache_key not in values:
            values[cache_key] = compute()
            self._changed = True
        return values[cache_key]

    def compute_digest(self, path: Path | str) -> str:
        """Return the SHA-256 of the file or directory `path`, or else "missing" or "unreadable"."""
        try:
            status = os.stat(path)  # noqa: PTH116 (pathlib would double the time of a long sheet)
        except OSError, ValueError:
            return "missing"
        try:
            if stat.S_ISREG(status.st_mode):
                return self._get_value(path, status, "sha256", lambda: hash_file(Path(path)))
            if (path := Path(path)).is_dir():
                files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
                return hash_json({file.relative_to(path).as_posix(): self.compute_digest(file) for file in files})
            return "missing"
        except OSError:
            return "unreadable"

    def save(self) -> None:
        """Write the cache to disk if it has changed."""
        if self._changed:
            with write_atomically(self.path) as temporary_path:
                temporary_path.write_text(json.dumps(self._entries))
            self._changed = False


def hash_json(value: object) -> str:
    """Return the SHA-256 of the JSON-serialisable `value`, independent of key order."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
