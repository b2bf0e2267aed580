"""Bytes to text."""

import re
from typing import NamedTuple

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1250", "cp1251", "gb18030", "cp932")
PRIORS: dict[str | None, float] = {"Windows-1252": 1.2}  # in short text it nearly ties with the rarer Windows-1250


class Decoded(NamedTuple):
    text: str  # without a byte-order mark
    encoding: str


def decode(data: bytes) -> Decoded:
    """Return the text of `data`, decoded with the most probable of `ENCODINGS`."""
    import chardet

    # Rows of ASCII paths and numbers would outweigh the few cells that show the encoding.
    cells = re.split(rb"[,;\t\r\n]", data, maxsplit=int(data.isascii()))
    sample = b",".join(dict.fromkeys(cells[:1] + [cell for cell in cells if not cell.isascii()]))
    candidates = chardet.detect_all(sample, ignore_threshold=True, include_encodings=ENCODINGS)
    detected = max(candidates, key=lambda match: match["confidence"] * PRIORS.get(match["encoding"], 1))["encoding"]
    encoding = "utf-8" if detected in (None, "ascii") else str(detected)
    return Decoded(data.decode(encoding, errors="replace"), encoding)
