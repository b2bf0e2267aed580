"""Complex vectors as pairs of lanes. In a flat array, point k is the vectors 2k (real) and 2k + 1 (imaginary)."""

from typing import Any

from bearingflow.arrays import FloatArray
from bearingflow.dsp.lanes import WIDTH, compile_internal, load_lanes, store_lanes


@compile_internal
def load_complex(values: FloatArray, point: int) -> Any:
    """Return the complex vector at `point` of `values`."""
    return load_lanes(values, WIDTH * 2 * point), load_lanes(values, WIDTH * (2 * point + 1))


@compile_internal
def store_complex(values: FloatArray, point: int, value: Any) -> None:
    """Store the complex vector `value` at `point` of `values`."""
    store_lanes(values, WIDTH * 2 * point, value[0])
    store_lanes(values, WIDTH * (2 * point + 1), value[1])
