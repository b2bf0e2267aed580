"""Fitting of the weights that are learned from real rigs: on all of them, or with each left out in turn."""

from collections.abc import Sequence

from safetensors.numpy import load_file

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.physics.detector import Weights
from bearingflow.physics.field.outcomes import HEALTHY, get_bearing_key, get_rig_family
from bearingflow.physics.field.references import Row, pair_rows
from bearingflow.physics.findings import ImpactSize
from bearingflow.physics.learning.impact_size import SizeExample, fit_size_weights
from bearingflow.physics.learning.localiser import fit_localiser


def fit_weights(rows: Sequence[Row], left_out: Sequence[str] = ()) -> Weights:
    """Return the weights fitted to the verdict `rows`.

    With `left_out`, fit once without each of those rig families instead, and name each array `<family>/<name>`.
    """
    pairs = pair_rows(rows)
    weights: dict[str, FloatArray] = {}
    families: Sequence[str | None] = left_out or (None,)
    for family in families:
        localiser = fit_localiser([pair for row, pair in pairs if get_rig_family(row["rig"]) != family])
        size = fit_size_weights(_list_size_examples([row for row in rows if get_rig_family(row["rig"]) != family]))
        if localiser is None or size is None:
            if family:
                continue
            raise InputError(
                f"config.field_datasets: the {len(pairs)} recordings that have a healthy reference are too few to "
                "train on. Add rigs with healthy bearings, race faults and ball faults."
            )
        prefix = f"{family}/" if family else ""
        weights |= {prefix + name: values for name, values in {**localiser, "size": size}.items()}
    return weights


def read_held_out_weights(files: Sequence[str]) -> dict[str, Weights]:
    """Return the weights in `files`, which `fit_weights` made, by the rig family that each was fitted without."""
    by_family: dict[str, dict[str, FloatArray]] = {}
    for file in files:
        for key, values in load_file(file).items():
            family, _, name = key.rpartition("/")
            by_family.setdefault(family, {})[name] = values
    return dict(by_family)


def _list_size_examples(rows: Sequence[Row]) -> list[SizeExample]:
    """Return an example for each of `rows` that is healthy or has a race fault, if its races were tested."""
    examples = []
    for row in rows:
        is_faulty, sizes = row["truth"] != HEALTHY, row["details"]["sizes"]
        if races := [race for race in sizes if not is_faulty or race in row["truth"].split("+")]:
            examples.append(SizeExample([ImpactSize(*sizes[race]) for race in races], is_faulty, get_bearing_key(row)))
    return examples
