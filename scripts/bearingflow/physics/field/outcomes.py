"""Ground truth from labels, and the counts of correct and wrong verdicts. Reports import this, so it avoids NumPy."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from bearingflow.physics.names import FAULT_LOCATIONS, INCONCLUSIVE, NO_FAULT
from bearingflow.sheets.labels import is_healthy

TOOLS = {
    "ours": "bearingflow",
    "alone_held_out": "bearingflow, trained without the rig",
    "reference": "bearingflow with a reference",
    "held_out": "bearingflow with a reference, trained without the rig",
    "peer": "predictive-maintenance-mcp",
    "plain": "plain envelope",
}
HEALTHY = "sound"
LOCATION_WORDS = {location: location for location in FAULT_LOCATIONS} | {"roller": "ball", "rolling": "ball"}
# Machine faults with which the bearing is healthy.
OTHER_FAULT_WORDS = {"imbalance", "unbalance", "misalignment", "looseness", "bent", "gear", "tooth"}
FAULT_COUNTS = ("race_faults", "races_named", "other_faults", "others_named", "found_without_part", "wrong_parts")
COUNT_NAMES = (*FAULT_COUNTS, "sound", "false_alarms", "sound_inconclusive")
# Each outcome, with the counts of the recordings in which it can occur.
OUTCOME_TOTALS = {
    "races_named": ("race_faults",),
    "others_named": ("other_faults",),
    "found_without_part": ("race_faults", "other_faults"),
    "wrong_parts": ("race_faults", "other_faults"),
    "false_alarms": ("sound",),
    "sound_inconclusive": ("sound",),
}


def parse_ground_truth(label: str | None) -> str | None:
    """Return the fault locations in `label` joined by `+`, `HEALTHY`, or None if it states neither."""
    words = set(re.findall(r"[a-z]+", (label or "").casefold()))
    if locations := {LOCATION_WORDS[word] for word in words & set(LOCATION_WORDS)}:
        return "+".join(sorted(locations))
    return HEALTHY if is_healthy(label) or words & OTHER_FAULT_WORDS else None


def count_outcomes(outcomes: Iterable[tuple[str, str]]) -> dict[str, int]:
    """Return each of `COUNT_NAMES` over `outcomes`, which are pairs of ground truth and verdict."""
    counts: Counter[str] = Counter()
    for truth, verdict in outcomes:
        locations = truth.split("+")
        if truth == HEALTHY:
            counts.update(sound=1, sound_inconclusive=verdict == INCONCLUSIVE)
            counts.update(false_alarms=verdict not in (NO_FAULT, INCONCLUSIVE))
        elif {"inner", "outer"} & set(locations):
            counts.update(race_faults=1, races_named=verdict in locations)
        else:
            counts.update(other_faults=1, others_named=verdict in locations)
        counts.update(found_without_part=truth != HEALTHY and verdict not in (*FAULT_LOCATIONS, NO_FAULT, INCONCLUSIVE))
        counts.update(wrong_parts=truth != HEALTHY and verdict in FAULT_LOCATIONS and verdict not in locations)
    return {name: int(counts[name]) for name in COUNT_NAMES}


def get_rig_family(title: str) -> str:
    """Return the first word of a rig's `title`. Data sets that share it are left out of training together."""
    return title.partition(" ")[0]


def get_bearing_key(row: Mapping[str, Any]) -> str:
    """Return a key for the physical bearing of the verdict `row`. Without a `bearing_id`, a label is one bearing."""
    return repr((row["rig"], row["machine"], row["bearing_id"] or row["label"]))


def average_by_bearing(outcomes: Iterable[tuple[str, str, str]]) -> dict[str, float]:
    """Return each outcome's rate, as a mean over the bearings in which it can occur.

    `outcomes` are triples of bearing key, ground truth and verdict. An outcome that cannot occur is omitted.
    """
    by_bearing: dict[str, list[tuple[str, str]]] = {}
    for bearing, truth, verdict in outcomes:
        by_bearing.setdefault(bearing, []).append((truth, verdict))
    rates: dict[str, list[float]] = {}
    for counts in map(count_outcomes, by_bearing.values()):
        for name, total_names in OUTCOME_TOTALS.items():
            if total := sum(counts[total_name] for total_name in total_names):
                rates.setdefault(name, []).append(counts[name] / total)
    return {name: sum(values) / len(values) for name, values in rates.items()}
