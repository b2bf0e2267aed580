"""Parquet files of recordings and of windows.

Arrays are passed to Arrow as buffers, because its converters import pandas, which would double a short job's time.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bearingflow.arrays import FloatArray
from bearingflow.windows.table import (
    BATCH_SIZE,
    INDEX_COLUMNS,
    Windows,
    concatenate_windows,
    create_empty_windows,
    map_values,
    select_rows,
)


@dataclass(frozen=True)
class StoredWindows:
    """An iterable over the batches of windows in the file `path`. Each iteration reads the file again."""

    path: str | Path

    def __iter__(self) -> Iterator[Windows]:
        return read_batches(self.path)


def write_recording(path: Path, samples: FloatArray, sample_rate: float, rpm: float | None = None) -> None:
    """Write `samples` at `sample_rate` (Hz) to `path`. `rpm` is a measured speed, not the sheet's."""
    _write_tables(path, [{"sample": samples}], {"sample_rate": sample_rate, "rpm": rpm})


def read_measured_rpm(path: str | Path) -> float | None:
    """Return the measured speed stored in the recording file `path`, or None."""
    return _read_metadata(pq.ParquetFile(path))["rpm"]


def read_recording(path: str | Path) -> tuple[FloatArray, float]:
    """Return the samples and the sample rate (Hz) of the recording file `path`."""
    file = pq.ParquetFile(path)
    samples = _to_numpy(file.read(use_threads=False).column(0).combine_chunks())
    return samples.copy(), _read_metadata(file)["sample_rate"]


def write_windows(path: Path, batches: Iterable[Windows], column: str = "signal") -> None:
    """Write `batches` to the Parquet file `path`, with their values in `column`."""
    first = next(rest := iter(batches))
    tables = (
        {name: getattr(batch, name) for name in INDEX_COLUMNS} | {column: batch.values}
        for batch in chain([first], rest)
    )
    _write_tables(path, tables, first.metadata, ragged=column == "signal" and first.lengths_differ)


def read_batches(path: str | Path, *, values: bool = True) -> Iterator[Windows]:
    """Yield the windows in `path` in batches of one window length; `values=False` reads only the index columns."""
    return (replace(batch, values=batch.values.copy()) for batch in _read_batch_views(path, values))


def _read_batch_views(path: str | Path, values: bool) -> Iterator[Windows]:
    """Yield the batches of `read_batches`, with read-only `values` in Arrow's memory."""
    file = pq.ParquetFile(path)
    metadata, columns = _read_metadata(file), None if values else list(INDEX_COLUMNS)
    groups = list(range(file.num_row_groups))
    ragged = values and pa.types.is_large_list(file.schema_arrow[-1].type)
    for row_groups in [[group] for group in groups] if ragged else [groups]:
        for batch in file.iter_batches(BATCH_SIZE, row_groups=row_groups, columns=columns, use_threads=False):
            recording, offset, label, split, *rest = map(_to_numpy, batch.columns)
            batch_values = rest[0] if values else np.empty((len(batch), 0))
            yield Windows(recording, offset.copy(), label, split, batch_values, metadata)


def read_windows(path: str | Path, rows: Iterable[int] | None = None, *, values: bool = True) -> Windows:
    """Return the windows in `path`, or only `rows` as `select_rows` does, without holding the others in memory."""
    if rows is not None:
        return select_rows(_read_batch_views(path, values), rows)
    batches = list(_read_batch_views(path, values))  # concatenating them makes the copy
    return concatenate_windows(batches) if batches else create_empty_windows(_read_metadata(pq.ParquetFile(path)))


def map_windows(
    source: str | Path, destination: Path, function: Callable[[Windows], Any], column: str = "signal"
) -> None:
    """Copy the windows from `source` to `destination`, with `function(batch)` as the values in `column`."""
    write_windows(destination, map_values(read_batches(source), function), column)


def _write_tables(path: Path, tables: Iterable[dict[str, Any]], metadata: object, *, ragged: bool = False) -> None:
    header = {"bearingflow": json.dumps(metadata)}
    batches = (
        pa.RecordBatch.from_arrays([_to_arrow(array, ragged) for array in table.values()], list(table), metadata=header)
        for table in tables
    )
    first = next(batches)
    # Vibration signals do not compress, and the attempt takes longer than the writing.
    with pq.ParquetWriter(
        path, first.schema, compression="none", use_dictionary=False, write_statistics=False
    ) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def _read_metadata(file: pq.ParquetFile) -> Any:
    return json.loads(file.schema_arrow.metadata[b"bearingflow"])


def _to_arrow(values: Any, ragged: bool) -> pa.Array:
    if values.dtype.kind == "U":
        texts = [text.encode() for text in values]
        ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        return pa.StringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(b"".join(texts)))
    flat = np.ascontiguousarray(values, np.float32 if values.dtype.kind == "f" else np.int64).reshape(-1)
    array = pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), flat.size, [None, pa.py_buffer(flat)])
    for size in reversed(values.shape[1:]):
        if ragged:
            ends = _to_arrow(np.arange(0, len(array) + 1, size), ragged=False)
            array = pa.LargeListArray.from_arrays(ends, array)
        else:
            array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def _to_numpy(array: pa.Array) -> Any:
    if pa.types.is_string(array.type):
        return np.array(array.to_pylist(), np.str_)
    shape = [len(array)]
    while pa.types.is_nested(array.type):
        shape.append(len(array.values) // len(array))
        array = array.values
    return np.from_dlpack(array).reshape(shape)
