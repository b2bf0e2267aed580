"""A cache of what the status job derives from stored measurements, so that a run computes only what is new.

Each key is a digest of all inputs of its value, and the file is read only by the code that wrote it. It can be deleted.
It is JSON Lines: the digest of the code, and then for each section a line with its name and checksum, and a line with
its values by key.
"""

import zlib
from contextlib import suppress
from itertools import batched
from pathlib import Path

import msgspec

from bearingflow.engine.files import write_atomically
from bearingflow.monitoring.typed_json import build_decoder, encode_json

CACHE_FILE = "status.cache"

type EncodedValues = dict[bytes, msgspec.Raw]


class CacheSection[T]:
    """Values of `value_type` by key, each decoded on demand. `former` has the last run's, and `current` this run's.

    `current` is None if nothing will be saved.
    """

    def __init__(self, value_type: type[T], former: EncodedValues, current: EncodedValues | None) -> None:
        self._decode, self._former, self._current = build_decoder(value_type).decode, former, current

    def get(self, key: bytes, keep: bool = True) -> T | None:
        """Return a new copy of the last run's value of `key`, or None. With `keep`, the next run has it too."""
        if (encoded := self._former.get(key)) is None:
            return None
        try:
            value = self._decode(encoded)
        except msgspec.DecodeError:
            return None
        if keep and self._current is not None:
            self._current[key] = encoded
        return value

    def put(self, key: bytes, value: T) -> None:
        """Give the next run `value` as it is now, unless it has text that is not valid Unicode."""
        if self._current is not None:
            with suppress(ValueError):
                self._current[key] = msgspec.Raw(encode_json(value))


class ResultCache:
    """The values of the last run, and of this one, in sections by name. Without a `file`, it starts empty.

    `code_digest` identifies the code that computes them. A `file` of other code, or a damaged one, is ignored.
    """

    def __init__(self, file: Path | None = None, code_digest: str = "") -> None:
        self._file, self._header = file, msgspec.json.encode(code_digest) + b"\n"
        self._former: dict[str, EncodedValues] = {}
        self._current: dict[str, EncodedValues] = {}
        if file:
            with suppress(OSError, ValueError):
                self._former = self._read_sections(file)

    def open_section[T](self, name: str, value_type: type[T]) -> CacheSection[T]:
        """Return the section `name`, whose values have `value_type`. A run opens each section once."""
        current = self._current.setdefault(name, {}) if self._file else None
        return CacheSection(value_type, self._former.pop(name, {}), current)

    def save(self) -> None:
        """Replace the file with this run's values. A failure only makes the next run slower."""
        if self._file:
            with suppress(OSError), write_atomically(self._file) as temporary_path, temporary_path.open("wb") as stream:
                stream.write(self._header)
                for name, values in self._current.items():
                    body = msgspec.json.encode(values)
                    stream.writelines([msgspec.json.encode([name, zlib.crc32(body)]), b"\n", body, b"\n"])

    def _read_sections(self, file: Path) -> dict[str, EncodedValues]:
        """Return the sections in `file`. Raise `ValueError` if it is damaged or of other code."""
        sections = {}
        with file.open("rb", buffering=2**20) as stream:
            if stream.read(len(self._header)) != self._header:
                raise ValueError(f"{file} was written by other code")
            for heading, line in batched(stream, 2, strict=True):
                name, checksum = msgspec.json.decode(heading, type=tuple[str, int])
                if zlib.crc32(memoryview(line)[:-1]) != checksum:
                    raise ValueError(f"The section `{name}` of {file} has a wrong checksum")
                sections[name] = msgspec.json.decode(line, type=dict[bytes, msgspec.Raw])
        return sections
