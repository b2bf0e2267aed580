"""The table of windows that every stage reads and writes, in batches."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bearingflow.arrays import BoolArray, FloatArray, IntArray, TextArray
from bearingflow.seeds import derive_seed
from bearingflow.windows.context import Context
from bearingflow.windows.metadata import WindowSetMetadata
from bearingflow.windows.segmenting import standardise_rows
from bearingflow.windows.splits import TEST, TRAIN, UNLABELLED, UNSEEN_BEARING_SPLITS, VALIDATION

INDEX_COLUMNS = ("recording", "offset", "label", "split")
BATCH_SIZE = 256

type HeldOut = Mapping[str, Any] | None  # a `fold`, or recordings `trained_on` and `tested_on`; None keeps `split`


@dataclass(frozen=True)
class Windows:
    """Columns with one row per window. `offset` is in samples, and `split` is the window's subset."""

    recording: TextArray
    offset: IntArray
    label: TextArray
    split: TextArray
    values: Any  # per window: a signal, channels of signals or features, class scores or a predicted label
    metadata: WindowSetMetadata  # of the whole set, not only this batch

    def __len__(self) -> int:
        return len(self.offset)

    def __getitem__(self, rows: BoolArray | IntArray | slice) -> Self:
        return replace(self, **{column: getattr(self, column)[rows] for column in (*INDEX_COLUMNS, "values")})

    @property
    def lengths_differ(self) -> bool:
        return bool(self.metadata["windowing"]["revolutions"])

    @property
    def has_folds(self) -> bool:
        return any("stretch_folds" in row for row in self.metadata["recordings"].values())

    @property
    def signals(self) -> FloatArray:
        """The input of a method: `values`, standardised if they are raw signals and the set's `windowing` says so."""
        windowing = self.metadata["windowing"]
        if self.values.ndim == (3 if windowing.get("channels") else 2) and windowing["standardise"]:
            return standardise_rows(self.values).astype(np.float32)
        return self.values

    @property
    def classes(self) -> IntArray:
        """The index of each window's label in `metadata["labels"]`; -1 for an unlabelled window."""
        indices = {label: index for index, label in enumerate(self.metadata["labels"])}
        return np.where(self.split == UNLABELLED, -1, [indices.get(label, -1) for label in self.label.tolist()])

    @property
    def source(self) -> TextArray:
        """The recording that each window was cut or copied from."""
        recordings = self.metadata["recordings"]
        return np.array([recordings[name].get("source", name) for name in self.recording.tolist()], np.str_)

    def get_recording_field(self, name: str, default: Any = None) -> list[Any]:
        """Return the metadata field `name` (such as `machine`) of each window's recording, or `default` for None."""
        values = (self.metadata["recordings"][source].get(name) for source in self.source.tolist())
        return [default if value is None else value for value in values]

    @property
    def segment(self) -> IntArray:
        """The index of each window's segment in its recording. Without folds a recording is one segment."""
        starts = self.get_recording_field("stretch_starts", [0])
        return np.array([bisect_right(row, offset) - 1 for row, offset in zip(starts, self.offset, strict=True)])

    @property
    def fold(self) -> IntArray:
        return np.array(
            [folds[index] for folds, index in zip(self.get_recording_field("stretch_folds"), self.segment, strict=True)]
        )

    @property
    def context(self) -> Context:
        """The windows' context. Test rows are anonymous, and unlabelled rows have a digest for `recording`."""
        is_test, is_unlabelled, recording = self.split == TEST, self.split == UNLABELLED, self.source.astype(object)
        recording[is_unlabelled] = [f"{derive_seed(name):x}" for name in recording[is_unlabelled]]
        added_db = [self.metadata["recordings"][name].get("added_db") for name in self.recording.tolist()]
        return Context(
            sample_rate=np.full(len(self), self.metadata["sample_rate"]),
            rpm=np.array(self.get_recording_field("told_rpm", np.nan)),
            orders=np.array(self.get_recording_field("told_orders", [np.nan] * 4)),
            recording=np.where(is_test, "", recording.astype(np.str_)),
            offset=np.where(is_test, 0, self.offset),
            bearing=np.where(is_test | is_unlabelled, "", self.get_recording_field("told_bearing", "")),
            added_db=np.array([np.inf if level is None else level for level in added_db]),
            # A fold may keep just one bearing of each class, and must still be scored as the final model will be.
            for_other_bearings=np.full(len(self), self.metadata["split_by"] in UNSEEN_BEARING_SPLITS),
        )

    def assign_subsets(self, held_out: HeldOut) -> Self:
        """Return the windows with the subsets of the fit `held_out`. A copy is in the subset of its original."""
        if not held_out or "shots" in self.metadata:  # a few-shot set is cut for one fit
            return self
        if "trained_on" in held_out:
            return replace(self, split=np.where(np.isin(self.source, held_out["trained_on"]), self.split, TEST))
        # A recording's last untested segment is the validation subset, unless no other would be left to train on.
        untested = (
            [segment for segment, fold in enumerate(folds) if fold != held_out["fold"]]
            for folds in self.get_recording_field("stretch_folds")
        )
        last = [max(segments[1:], default=-1) for segments in untested]
        subsets = np.where(self.segment == last, VALIDATION, TRAIN)
        return replace(self, split=np.where(self.fold == held_out["fold"], TEST, subsets))

    def select_test_windows(self, held_out: HeldOut = None) -> Self:
        """Return the windows to score under `held_out`, without copies: the test subset, or those of `tested_on`."""
        if held_out and "tested_on" in held_out:
            return self[np.isin(self.recording, held_out["tested_on"])]
        return self[(self.assign_subsets(held_out).split == TEST) & (self.recording == self.source)]

    def append_unlabelled(self, targets: Sequence[Self]) -> Windows:
        """Return these windows and the non-test windows of `targets`, whose labels are removed."""
        kept = [target[target.split != TEST] for target in targets]
        masked = [replace(rows, label=np.full(len(rows), ""), split=np.full(len(rows), UNLABELLED)) for rows in kept]
        return concatenate_windows([self, *masked])


def concatenate_windows(batches: Sequence[Windows]) -> Windows:
    """Return `batches` as one. Batches of different sets get the first one's metadata, with the recordings of all."""
    columns = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in (*INDEX_COLUMNS, "values")}
    metadata = batches[0].metadata
    for batch in batches:
        if batch.metadata is not batches[0].metadata and "recordings" in metadata:
            metadata = metadata | {"recordings": batch.metadata["recordings"] | metadata["recordings"]}
    return replace(batches[0], **columns, metadata=metadata)


def create_empty_windows(metadata: WindowSetMetadata) -> Windows:
    """Return an empty table of scores with `metadata`: the test subset of a fit that holds nothing out."""
    strings = np.empty(0, np.str_)
    return Windows(strings, np.empty(0, np.int64), strings, strings, np.empty((0, len(metadata["labels"]))), metadata)


def drop_values(batches: Iterable[Windows]) -> Windows:
    """Return the windows of all `batches` without their values."""
    return concatenate_windows([replace(batch, values=np.empty((len(batch), 0))) for batch in batches])


def iter_selected_rows(batches: Iterable[Windows], rows: Iterable[int]) -> Iterator[Windows]:
    """Yield the windows of `batches` whose overall index is in `rows`, in table order."""
    indices, start = np.fromiter(rows, np.intp), 0
    for batch in batches:
        if (selected := np.isin(start + np.arange(len(batch)), indices)).any():
            yield batch[selected]
        start += len(batch)


def select_rows(batches: Iterable[Windows], rows: Iterable[int]) -> Windows:
    """Return the windows `rows` of `batches` as one batch, truncated to the shortest if their lengths differ."""
    return _concatenate_truncated(list(iter_selected_rows(batches, rows)))


def _concatenate_truncated(selected: Sequence[Windows]) -> Windows:
    if selected[0].values.ndim == 1:
        return concatenate_windows(selected)
    length = min(batch.values.shape[-1] for batch in selected)
    return concatenate_windows([replace(batch, values=batch.values[..., :length]) for batch in selected])


def extract_row_groups(batches: Iterable[Windows], groups: Sequence[Sequence[int] | IntArray]) -> list[list[Windows]]:
    """Return `iter_selected_rows(batches, rows)` for the `rows` of each of `groups`, from one pass over `batches`."""
    selected: list[list[Windows]] = [[] for _ in groups]
    start = 0
    for batch in batches:
        for rows, group_batches in zip(groups, selected, strict=True):
            group_batches += iter_selected_rows([batch], np.subtract(rows, start))
        start += len(batch)
    return selected


def select_row_groups(batches: Iterable[Windows], groups: Sequence[Sequence[int]]) -> list[Windows]:
    """Return `select_rows(batches, rows)` for the `rows` of each of `groups`, from one pass over `batches`."""
    return [_concatenate_truncated(selected) for selected in extract_row_groups(batches, groups)]


def map_values(batches: Iterable[Windows], function: Callable[[Windows], Any]) -> Iterator[Windows]:
    """Return `batches` with the values `function(batch)`, as float32 like a stage file."""
    return (replace(batch, values=np.asarray(function(batch), np.float32)) for batch in batches)
