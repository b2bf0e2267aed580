"""Selection of a reader module by file suffix. Planning uses it to fingerprint only that reader."""

import os
from pathlib import Path

READER_BY_SUFFIX = {
    ".mat": "mat",
    **dict.fromkeys((".wav", ".rf64", ".w64", ".flac"), "wav"),
    ".tdms": "tdms",
    **dict.fromkeys((".uff", ".unv", ".uff58", ".ufb"), "uff"),
    ".lvm": "lvm",
    ".npy": "npy",
    ".npz": "npz",
    **dict.fromkeys((".h5", ".hdf5"), "hdf5"),
    **dict.fromkeys((".gz", ".bz2", ".xz", ".zip"), "compressed"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".dat", ".asc", ".prn", ".xls", ".xlsx", ".xlsm", ".ods"})


def get_reader_module(path: str | Path) -> str:
    """Return the name of the module that reads `path`. The default is `table`: text files have arbitrary suffixes."""
    suffix = os.path.splitext(path)[1].lower()  # noqa: PTH122 (pathlib is slow on a long sheet)
    return f"bearingflow.recordings.formats.{READER_BY_SUFFIX.get(suffix, 'table')}"


def get_format_suffix(path: str | Path) -> str:
    """Return the known suffix of `path`, such as `.wav` or `.csv.gz`, or "" for a name like `2003.10.22.12.06.24`."""
    suffix = Path(path).suffix
    if READER_BY_SUFFIX.get(suffix.lower()) == "compressed":
        return get_format_suffix(Path(path).stem) + suffix
    return suffix if suffix.lower() in READER_BY_SUFFIX or suffix.lower() in TABLE_SUFFIXES else ""
