"""The plot curves of the diagnosis page, chosen by priority within a size limit. diagnose_plots.js draws them."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json  # several times as fast as `json` on floats

from bearingflow.monitoring.bearing_tables import MonitoredBearing
from bearingflow.monitoring.examination import load_curves
from bearingflow.monitoring.plot_curves import Curve
from bearingflow.monitoring.recording_results import RecordingResult
from bearingflow.monitoring.status_codes import ALARM, WATCH
from bearingflow.monitoring.stored_spectra import MAX_BYTE, ROOT, SPECTRUM_NAMES, iter_spectra
from bearingflow.report.diagnosis_history import round_significant
from bearingflow.report.diagnosis_text import ESTIMATED_GEOMETRY

COMPRESSION_LEVEL = 4
WATERFALL_COUNT = 12  # spectra per axis
MAX_PREFERRED_BEARINGS = 100  # the most urgent ones get all their plots before any other bearing gets one
SCALE_NAMES = ("start", "step", "low", "span")
BAND_TEXT = "the {}, {:,.0f} to {:,.0f} Hz, {:.1f} to {:.1f} s"


class PlotRequest(NamedTuple):
    """The index of a recording, and whether all its curves are requested or only its coarse spectra."""

    row: int
    is_full: bool = True


def iter_plot_requests(bearings: Sequence[MonitoredBearing]) -> Iterator[PlotRequest]:
    """Yield requests for all recordings of `bearings`, the most important first. A recording may be repeated."""
    urgent = [bearing for bearing in bearings if bearing.condition.state.latched_status in (ALARM, WATCH)]
    yield from chain.from_iterable(map(_iter_main_requests, urgent[:MAX_PREFERRED_BEARINGS]))
    for iter_requests in (_iter_main_requests, _iter_history_requests):
        yield from filter(None, chain.from_iterable(zip_longest(*map(iter_requests, bearings))))


def pack_plots(results: Sequence[RecordingResult], requests: Iterable[PlotRequest], max_size: int) -> dict[str, bytes]:
    """Serve `requests` for the curves of `results` until their compressed size reaches `max_size` bytes.

    Returns two zlib streams: `plots`, with a line of JSON per recording, and `curves`, with the bytes that it indexes.
    """
    compressors = {name: zlib.compressobj(COMPRESSION_LEVEL) for name in ("plots", "curves")}
    streams = {name: bytearray() for name in compressors}
    curve_bytes, served = bytearray(), set[PlotRequest]()
    for row, is_requested_full in requests:
        result = results[row]
        full_file = result.file if is_requested_full else None
        if not served.isdisjoint([PlotRequest(row), request := PlotRequest(row, bool(full_file))]):
            continue
        served.add(request)
        offset = len(curve_bytes)
        if full_file:
            encoded = {name: _encode_curve(name, curve, curve_bytes) for name, curve in load_curves(full_file).items()}
        else:
            encoded = {
                name: _append_curve(curve_bytes, roots, ROOT, (start_hz, step_hz, 0.0, maximum))
                for name, roots, start_hz, step_hz, maximum in iter_spectra(result.examination.stored_spectra)
            }
        if not encoded:
            continue
        entry = {"row": row, "isCoarse": not full_file, "curves": encoded} | _serialise_markers(result)
        line = to_json(entry) + b"\n"
        for name, content in (("plots", line), ("curves", curve_bytes[offset:])):
            streams[name] += compressors[name].compress(content) + compressors[name].flush(zlib.Z_SYNC_FLUSH)
        if sum(map(len, streams.values())) >= max_size:
            break
    return {name: bytes(stream) + compressors[name].flush() for name, stream in streams.items()}


def _iter_main_requests(bearing: MonitoredBearing) -> Iterator[PlotRequest]:
    """Request each axis's latest recording and its baseline, the alarms' onsets, and each axis's waterfall."""
    condition, indices = bearing.condition, bearing.result_indices
    for comparison in (axis.last for axis in condition.axes):
        yield PlotRequest(indices[comparison.reading.row])
        if comparison.baseline_row is not None:
            yield PlotRequest(indices[comparison.baseline_row])
    for axis in condition.axes:
        name = axis.last.reading.axis
        rows = [index for index, other in zip(indices, bearing.log.cells["axis"], strict=True) if other == name]
        for index in np.linspace(0, len(rows) - 1, min(len(rows), WATERFALL_COUNT), dtype=int):
            yield PlotRequest(rows[index], is_full=False)
    yield from (PlotRequest(indices[alarm.onset.reading.row]) for alarm in condition.active_alarms if alarm.onset)


def _iter_history_requests(bearing: MonitoredBearing) -> Iterator[PlotRequest]:
    """Request the first recording of `bearing`, then the others in bisection order."""
    rows = sorted(range(len(bearing.result_indices)), key=lambda row: row & -row or math.inf, reverse=True)
    return (PlotRequest(bearing.result_indices[row]) for row in rows)


def _encode_curve(name: str, curve: Curve, curve_bytes: bytearray) -> dict[str, Any]:
    """Append one byte per point of `curve` to `curve_bytes`, and return the parameters that decode them."""
    values = curve.values.astype(np.float64)
    low, root = (0.0, ROOT) if name in SPECTRUM_NAMES else (float(values.min()), 1)
    span = float(values.max()) - low
    scaled = (np.maximum(values - low, 0) / (span or 1)) ** (1 / root)
    points = np.rint(MAX_BYTE * scaled).astype(np.uint8).tobytes()
    return _append_curve(curve_bytes, points, root, (curve.start, curve.step, low, span), curve.peaks)


def _append_curve(
    curve_bytes: bytearray, points: bytes, root: int, scales: Sequence[float], peaks: Iterable[Sequence[float]] = ()
) -> dict[str, Any]:
    """Append `points` to `curve_bytes`, and return their parameters. `scales` has the values of SCALE_NAMES."""
    parameters: dict[str, Any] = {"offset": len(curve_bytes), "count": len(points), "root": root}
    parameters.update(zip(SCALE_NAMES, [float(f"{value:.7g}") for value in scales], strict=True))
    parameters["peaks"] = [[round_significant(x, 6), round_significant(y)] for x, y in peaks]
    curve_bytes += points
    return parameters


def _serialise_markers(result: RecordingResult) -> dict[str, Any]:
    examination, demodulation = result.examination, result.examination.demodulation
    return {
        "unit": examination.unit,
        "shaftHz": examination.shaft_rpm and round_significant(examination.shaft_rpm / 60, 6),
        "impactHz": round_significant(examination.impact_hz, 6),
        "isEstimated": ESTIMATED_GEOMETRY in result.flags,
        "verdict": examination.physics_verdict,
        "lines": {
            location: [round_significant(line["order"], 6), round_significant(line["sideband"], 6)]
            for location, line in examination.lines.items()
        },
        "band": demodulation
        and BAND_TEXT.format(demodulation["method"], *demodulation["band_hz"], *demodulation["seconds"]),
    }
