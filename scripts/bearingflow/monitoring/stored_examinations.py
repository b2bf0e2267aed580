"""Restores an `Examination` from a row of the measurement store, which an earlier release may have written."""

import json
from functools import cache, cached_property

import numpy as np
from pydantic_core import from_json  # three times as fast as `json`, and it shares repeated strings

from bearingflow.monitoring.examination import EVIDENCE_HEADER, Examination, ExaminationRecord
from bearingflow.monitoring.levels import Levels
from bearingflow.monitoring.recording_results import Overview, RecordingResult, build_result
from bearingflow.physics.fault_evidence import EVIDENCE_COLUMNS, FaultEvidence
from bearingflow.recordings.source import Source

# In field order. Keyword arguments that come from JSON are not interned, so matching them is slower than parsing.
_EXAMINATION_DEFAULTS, _LEVEL_DEFAULTS = vars(Examination()), vars(Levels())
_EVIDENCE_TYPE = np.dtype("<f4")


class CachedResult(RecordingResult):
    """The result of `source` with the `flags` and `overview` that `restore_result` gave for the same inputs.

    Its examination is parsed from `record` and `prediction` only if it is read, as that of few results is.
    """

    def __init__(
        self, source: Source, flags: dict[str, str], overview: Overview, record: ExaminationRecord, prediction: str
    ) -> None:
        self.source, self.flags, self.overview = source, flags, overview
        self._record, self._prediction = record, prediction

    @cached_property
    def examination(self) -> Examination:  # type: ignore[override]
        return restore_result(self.source, self._record, self._prediction).examination


def restore_result(source: Source, record: ExaminationRecord, prediction: str) -> RecordingResult:
    """Return the result of `source` from its `record`, and from the model's `prediction`, which is JSON or empty."""
    return build_result(source, restore_examination(record), json.loads(prediction) if prediction else {})


def restore_examination(record: ExaminationRecord) -> Examination:
    """Return the examination in `record`, without its sketch. The values that `record` lacks are unset."""
    scalars = from_json(record.scalars)
    scalars["stored_spectra"] = record.stored_spectra
    if levels := scalars.get("levels"):
        scalars["levels"] = Levels(*map(levels.get, _LEVEL_DEFAULTS, _LEVEL_DEFAULTS.values(), strict=True))
    if evidence := scalars.get("evidence"):
        values = np.frombuffer(record.evidence_values, _EVIDENCE_TYPE)
        if record.evidence_columns != EVIDENCE_HEADER:
            values = np.append(values, np.float32("nan"))[_find_evidence_indices(record.evidence_columns)]
        evidence["other_faults"], evidence["values"] = tuple(evidence["other_faults"]), values
        scalars["evidence"] = FaultEvidence._make(map(evidence.get, FaultEvidence._fields))
    return Examination(*map(scalars.get, _EXAMINATION_DEFAULTS, _EXAMINATION_DEFAULTS.values(), strict=True))


@cache
def _find_evidence_indices(header: str) -> list[int]:
    """Return the index in the comma-separated `header` of each of EVIDENCE_COLUMNS, or -1 where it is absent."""
    columns = header.split(",")
    return [columns.index(column) if column in columns else -1 for column in EVIDENCE_COLUMNS]
