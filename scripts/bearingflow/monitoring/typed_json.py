"""Converts annotated dataclasses and tuples to JSON and back. The expected type alone decides what is constructed."""

from array import array
from base64 import b64decode
from typing import Any, get_origin

import msgspec
import numpy as np
from pydantic_core import to_json

from bearingflow.monitoring.readings import CandidateList
from bearingflow.recordings.source import Candidate, deserialise_orders, serialise_orders


def encode_json(value: object) -> bytes:
    """Return `value` as JSON. Raise `ValueError` if it has text with a lone surrogate, which UTF-8 cannot encode."""
    # msgspec's own encoder writes NaN and the infinities as null.
    return to_json(msgspec.to_builtins(value, enc_hook=_encode_custom_type), inf_nan_mode="strings")


def build_decoder[T](value_type: type[T]) -> msgspec.json.Decoder[T]:
    """Return a decoder of the result of `encode_json` for a `value_type`."""
    return msgspec.json.Decoder(value_type, strict=False, dec_hook=_decode_custom_type)  # not strict, for "NaN"


def _encode_custom_type(value: object) -> object:
    match value:
        case np.ndarray(ndim=1):
            return value.dtype.str, value.tobytes()
        case array():
            return value.typecode, value.tobytes()
        case CandidateList():
            return [(name, serialise_orders(orders)) for name, orders in value]
        case np.generic():
            return value.item()
    raise TypeError(f"`value` has the type {type(value).__name__}, which has no JSON encoding")


def _decode_custom_type(annotation: Any, value: Any) -> object:
    expected_type = get_origin(annotation) or annotation
    if expected_type is np.ndarray:
        return np.frombuffer(b64decode(value[1]), value[0])
    if expected_type is array:
        return array(value[0], b64decode(value[1]))
    if expected_type is CandidateList:
        return CandidateList(Candidate(name, deserialise_orders(**orders)) for name, orders in value)
    raise NotImplementedError(f"`annotation` is {annotation}, which has no JSON decoding")
