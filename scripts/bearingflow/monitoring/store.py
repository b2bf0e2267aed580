"""The measurement store: one Parquet file with every measurement. It is the user's data, not a cache."""

import os
import shutil
import sys
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, batched, count
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from bearingflow.engine.files import write_atomically
from bearingflow.errors import InputError

FORMAT_VERSION = 1
VERSION_COLUMN = "format_version"  # a column, because pandas and other tools drop a file's metadata when they edit it
ROW_GROUP_SIZE = 4096


class Measurement(NamedTuple):
    """One row of the store. An absent value is empty. The last five fields are an `ExaminationRecord`."""

    path: str  # as written in the sheet
    channel: str
    time: str
    machine: str
    bearing_id: str
    direction: str
    metadata: str  # JSON: the other fields of the `Source` that do not affect the examination
    settings: str  # JSON: the fields of the `Source` with which it was examined
    geometry: str  # JSON: its fault orders
    file_digest: str
    examination_id: str  # fingerprint of the file, the settings and the measuring code
    prediction_id: str  # the same, with the model
    sheet: str = ""  # absolute path of the sheet that last listed it
    samples_digest: str = ""
    prediction: str = ""  # JSON: a `ModelResult`
    scalars: str = ""
    evidence_columns: str = ""
    evidence_values: bytes = b""
    stored_spectra: bytes = b""
    content_sketch: bytes = b""


SCHEMA = pa.schema(
    [(name, pa.binary() if kind is bytes else pa.string()) for name, kind in Measurement.__annotations__.items()]
)
REPEATED_COLUMNS = (
    "machine",
    "bearing_id",
    "direction",
    "metadata",
    "settings",
    "geometry",
    "sheet",
    "evidence_columns",
)
DICTIONARY_TYPE = pa.dictionary(pa.int32(), pa.string())


@contextmanager
def lock_store(file: Path) -> Iterator[None]:
    """Wait for exclusive access to the store `file`. The operating system releases it if the process dies."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.resolve().with_name(f".{file.name}.lock")):
        yield


def read_measurements(file: Path) -> list[Measurement]:
    """Return the rows of the store `file`, oldest insertion first; none if it does not exist."""
    measurements: list[Measurement] = []
    for batch in _iter_batches(file, SCHEMA.names):
        measurements += map(Measurement._make, zip(*batch, strict=True))
    return measurements


def read_distinct_values(file: Path, columns: Sequence[str]) -> set[tuple[str, ...]]:
    """Return the distinct combinations of the text `columns` in the store `file`."""
    return {row for batch in _iter_batches(file, columns) for row in zip(*batch, strict=True)}


def write_measurements(file: Path, measurements: Sequence[Measurement]) -> None:
    """Replace the store `file`, whose lock the caller holds. After a failure or a power cut it is whole, old or new."""
    file = file.resolve()  # a link to another disk stays a link
    for abandoned_file in file.parent.glob(f".draft-*-{file.name}"):
        abandoned_file.unlink()
    fields = [field.with_type(DICTIONARY_TYPE) if field.name in REPEATED_COLUMNS else field for field in SCHEMA]
    schema = pa.schema([*fields, pa.field(VERSION_COLUMN, pa.int16())])
    with write_atomically(file) as temporary_path, temporary_path.open("wb") as stream:
        if file.exists():
            shutil.copymode(file, temporary_path)
        options = {"use_dictionary": REPEATED_COLUMNS, "write_statistics": False, "write_page_checksum": True}
        # Without the Arrow schema, other readers get strings for the dictionary columns.
        with pq.ParquetWriter(stream, schema, compression="zstd", store_schema=False, **options) as writer:
            for batch in batched(measurements, ROW_GROUP_SIZE, strict=False):
                versions = pa.py_buffer(array("h", [FORMAT_VERSION]) * len(batch))
                columns = [*map(_build_array, zip(*batch, strict=True), schema.types[:-1], strict=True)]
                columns.append(pa.Array.from_buffers(pa.int16(), len(batch), [None, versions]))
                writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))
        stream.flush()
        os.fsync(stream.fileno())


def _build_array(values: Sequence[Any], data_type: pa.DataType) -> pa.Array:
    """Return the strings or bytes in `values` as an Arrow array. `pa.array` would import pandas."""
    if data_type == DICTIONARY_TYPE:
        indices = dict(zip(dict.fromkeys(values), count(), strict=False))
        buffers = [None, pa.py_buffer(array("i", map(indices.__getitem__, values)))]
        return pa.DictionaryArray.from_buffers(data_type, len(values), buffers, _build_array([*indices], pa.string()))
    encoded = [value.encode("utf-8", "replace") for value in values] if data_type == pa.string() else values
    offsets = array("i", accumulate(map(len, encoded), initial=0))
    return pa.Array.from_buffers(data_type, len(values), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))])


def _list_values(column: pa.Array) -> list[Any]:
    """Return the values of `column`. Those of a dictionary column are decoded, and held in memory, only once."""
    if not isinstance(column, pa.DictionaryArray):
        return column.to_pylist()
    return [*map([*map(sys.intern, column.dictionary.to_pylist())].__getitem__, column.indices.to_pylist())]


def _iter_batches(file: Path, columns: Sequence[str]) -> Iterator[list[list[Any]]]:
    """Yield the values of `columns` for each batch of rows. Raise `InputError` for a later or damaged store."""
    if not os.path.lexists(file):
        return
    with file.open("rb") as stream:
        try:
            metadata = pq.read_metadata(stream)
            parquet = pq.ParquetFile(
                stream,
                metadata=metadata,
                read_dictionary=[name for name in REPEATED_COLUMNS if name in metadata.schema.names],
                page_checksum_verification=True,
                pre_buffer=False,
            )
            version = max(parquet.read([VERSION_COLUMN], use_threads=False)[VERSION_COLUMN].to_pylist(), default=1)
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{file} has format {version}, but this bearingflow reads formats up to {FORMAT_VERSION}. "
                    "Upgrade bearingflow. The file is unchanged."
                )
            row_count = 0
            for batch in parquet.iter_batches(ROW_GROUP_SIZE, columns=columns, use_threads=False):
                if any(column.null_count for column in batch.columns):
                    raise pa.ArrowInvalid("it has null values")
                row_count += len(batch)
                yield [_list_values(batch[name]) for name in columns]
            if row_count != parquet.metadata.num_rows:  # page headers have no checksum, and Arrow skips unknown ones
                raise pa.ArrowInvalid(f"{row_count} of its {parquet.metadata.num_rows} rows are readable")
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, LookupError, TypeError, UnicodeError) as error:
            raise InputError(
                f"The measurement store {file} is damaged ({str(error).splitlines()[0]}), and was left unchanged. "
                "Restore it from a backup, or move it away to start a new one from the raw files that remain."
            ) from error
