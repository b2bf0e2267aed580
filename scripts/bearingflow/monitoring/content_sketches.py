"""A recording's content fingerprints, reduced to 1.3 kB so that duplicates are found after its file is archived."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.windows.overlaps import compute_content_fingerprints, find_duplicate_pairs
from bearingflow.windows.segmenting import standardise_rows

SAMPLE_COUNT = 16
INT8_SCALE = 32  # a standardised value among SAMPLE_COUNT is at most sqrt(15) in magnitude
PREFIX_BITS = 20  # of a hash; a table of prefixes excludes most hashes before the exact search
FINGERPRINT = np.dtype([("hash", "<u4"), ("samples", "i1", SAMPLE_COUNT)])


def build_content_sketch(samples: FloatArray) -> bytes:
    """Return the FINGERPRINT records of `samples`: each hash's low 32 bits, and evenly spaced values of its snippet."""
    if not (fingerprints := compute_content_fingerprints(samples)):
        return b""
    snippets = np.stack(list(fingerprints.values()))
    indices = np.linspace(0, snippets.shape[1] - 1, SAMPLE_COUNT, dtype=int)
    sketch = np.empty(len(snippets), FINGERPRINT)
    sketch["hash"] = [key & 0xFFFFFFFF for key in fingerprints]
    sketch["samples"] = np.rint(INT8_SCALE * standardise_rows(snippets[:, indices]))
    return sketch.tobytes()


def find_duplicate_sketches(sketches: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Yield index pairs, the lower first, that connect all `sketches` whose recordings share samples."""
    records = np.frombuffer(b"".join(sketches), FINGERPRINT)
    hashes = records["hash"].copy()
    sorted_hashes = np.sort(hashes)
    repeated_hashes = sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]  # no others can match
    is_repeated_prefix = np.zeros(2**PREFIX_BITS, bool)
    is_repeated_prefix[repeated_hashes >> 32 - PREFIX_BITS] = True
    selected = np.flatnonzero(is_repeated_prefix[hashes >> 32 - PREFIX_BITS])
    selected = selected[np.isin(hashes[selected], repeated_hashes)]
    ends = np.cumsum([*map(len, sketches)]) // FINGERPRINT.itemsize
    snippets = standardise_rows(records["samples"][selected].astype(np.float32))
    candidates: dict[int, dict[int, FloatArray]] = defaultdict(dict)
    sketch_indices = np.searchsorted(ends, selected, "right").tolist()
    for index, key, snippet in zip(sketch_indices, hashes[selected].tolist(), snippets, strict=True):
        candidates[index][key] = snippet
    indices = list(candidates)
    yield from ((indices[low], indices[high]) for low, high in find_duplicate_pairs(list(candidates.values())))
