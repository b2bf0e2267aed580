"""Scoring of labelled recordings against a healthy recording of their rig, and the localiser's training pairs."""

import json
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bearingflow.physics.detection import THRESHOLDS, build_reference, detect_faults
from bearingflow.physics.detector import Weights
from bearingflow.physics.fault_evidence import FaultEvidence
from bearingflow.physics.field.outcomes import HEALTHY, get_bearing_key, get_rig_family
from bearingflow.physics.learning.localiser import LabelledPair
from bearingflow.sheets.labels import is_healthy

type Row = Mapping[str, Any]


def read_rows(files: Sequence[str], rigs: Sequence[str]) -> list[Row]:
    """Return the verdict rows in the JSON `files`, each with the title of its file's rig in `rigs`."""
    contents = (json.loads(Path(file).read_text()) for file in files)
    return [row | {"rig": rig} for rows, rig in zip(contents, rigs, strict=True) for row in rows]


def pair_rows(rows: Sequence[Row]) -> list[tuple[Row, LabelledPair]]:
    """Return each of `rows` with its reference. Rows that have none are omitted."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["rig"], row["machine"], row["details"]["geometry"]), []).append(row)
    return [pair for members in groups.values() for pair in _pair_group(members)]


def score_pairs(rows: Sequence[Row], tool: str, weights_by_family: Mapping[str, Weights]) -> list[Row]:
    """Return a verdict row of `tool` for each of `rows` that has a reference.

    A rig whose family is not in `weights_by_family` is scored with the package's weights.
    """
    return [
        _score_pair(row, pair, tool, weights_by_family.get(get_rig_family(row["rig"]))) for row, pair in pair_rows(rows)
    ]


def _pair_group(rows: Sequence[Row]) -> Iterator[tuple[Row, LabelledPair]]:
    """Pair each of `rows` with the first other healthy row, preferring its channel, then its bearing and speed."""
    healthy_rows = [row for row in rows if row["truth"] == HEALTHY]
    for row in rows:

        def get_mismatch(other: Row, row: Row = row) -> tuple[bool, ...]:
            ratio = (other["details"]["rpm"] or 1) / (row["details"]["rpm"] or 1)
            return (
                other["channel"] != row["channel"],
                not is_healthy(other["label"]),
                other["bearing_id"] != row["bearing_id"],
                abs(math.log(ratio)) > math.log(THRESHOLDS.speed_group_ratio),
            )

        others = (other for other in healthy_rows if other["recording"] != row["recording"])
        if reference_row := min(others, key=get_mismatch, default=None):
            locations = () if row["truth"] == HEALTHY else tuple(row["truth"].split("+"))
            reference = build_reference([_to_evidence(reference_row)])
            yield row, LabelledPair(_to_evidence(row), reference, locations, get_bearing_key(row))


def _to_evidence(row: Row) -> FaultEvidence:
    details = row["details"]
    values = np.array(details["values"], np.float32)
    return FaultEvidence(row["verdict"], tuple(row["other_faults"]), row["score"], "", values)


def _score_pair(row: Row, pair: LabelledPair, tool: str, weights: Weights | None) -> Row:
    start = time.process_time()
    detection = detect_faults([(pair.evidence, pair.reference)], weights)
    return {
        **row,
        "tool": tool,
        "verdict": detection.verdict,
        "other_faults": detection.other_faults,
        "score": detection.score,
        "cpu_seconds": row["cpu_seconds"] + row["details"]["cpu_seconds"] + time.process_time() - start,
        "details": None,
    }
