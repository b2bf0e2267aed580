"""Machine-independent features of the fit between a candidate fault's harmonic series and the order spectra.

The detector's weights are trained on these features, so after a change rerun the target `physics_weights`.
"""

import math
from collections import namedtuple
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numba import float64

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.harmonic_series import HARMONICS, TOLERANCE
from bearingflow.dsp.lanes import compile_cached, compile_internal
from bearingflow.physics._line_kernels import search_orders, to_index
from bearingflow.physics.evidence import METHODS, SPEED_JITTER, OrderSpectra
from bearingflow.physics.names import FAULT_LOCATIONS

WINDOW_BANDWIDTH = 1.23  # bins
LINE_HALF_WIDTH = 1.5  # in bins, of a stationary line
SMEARING = 0.006  # relative broadening of a line by slip and speed variation
INTERFERENCE_HZ = (100.0, 120.0)  # twice the line frequency: magnetic forces follow the square of the current
MIN_DEPTH = 0.01
MODULATED = ("inner", "ball")  # the locations whose sidebands are searched
# The lines whose weighted sum the order search maximises, as (harmonic, sideband index, weight).
SEARCHED_LINES = np.array(
    [(harmonic, 0, 1) for harmonic in range(1, HARMONICS + 1)] + [(1, -1, 0.5), (1, 1, 0.5), (2, -1, 0.5), (2, 1, 0.5)]
)
# Upper and lower sidebands are separate features: a series that is itself a sideband is asymmetric.
SIDEBANDS = np.array([(harmonic, index) for harmonic in (1, 2) for index in (-2, -1, 1, 2)] + [(3, -1), (3, 1)])
SUBHARMONICS = np.array([1 / 2, 3 / 2, 1 / 3, 2 / 3, 4 / 3])
MAINS_LINES_HZ = np.outer(INTERFERENCE_HZ, [1, 2, 3]).ravel()
FEATURE_WIDTHS = {
    "peak_ratios": HARMONICS,
    "nonsynchronous_ratios": HARMONICS,
    "counterpart_ratio": 1,
    "depths": HARMONICS,
    "relative_depths": HARMONICS,
    "overtone_depth": 1,
    "floor": 1,
    "harmonics_in_band": 1,
    "kurtosis": 1,
    "residual_kurtosis": 1,
    "sidebands": len(SIDEBANDS),
    "sideband_depths": 4,
    "cage_sidebands": 1,
    "cage": 1,
    "shaft": 3,
    "adjacent_shaft": 2,
    "implied_shaft": 1,
    "shaft_proximity": 2,
    "mains_proximity": 1,
    "subharmonics": len(SUBHARMONICS),
    "unrelated_peaks": 3,
    "unrelated_sum": 1,
    "unrelated_depth": 1,
    "max_depth": 1,
    "band_agreement": 1,
    "offset": 1,
    "location": len(FAULT_LOCATIONS),
    "method": len(METHODS),
    "order_in_bins": 1,
    "averages": 1,
}
FEATURE_COUNT = sum(FEATURE_WIDTHS.values())
# The first column of each feature. Numba reads a named tuple as constants.
_Columns = namedtuple("_Columns", FEATURE_WIDTHS)  # type: ignore[misc]
COLUMN: Any = _Columns(*accumulate([*FEATURE_WIDTHS.values()][:-1], initial=0))


class HarmonicFits(NamedTuple):
    """Each candidate's best harmonic series under each of `METHODS`. Array shapes start (candidates, methods)."""

    rows: IntArray
    orders: FloatArray
    ratio_sums: FloatArray  # weighted sum of the lines' peak ratios
    depths: FloatArray  # modulation depth of each harmonic, relative to the mean of the squared envelope
    feature_array: FloatArray  # float32, with the columns of `FEATURE_WIDTHS`


def fit_harmonics(
    spectra: OrderSpectra, location: str | Sequence[str], orders: FloatArray, cage_orders: FloatArray, tolerance: float
) -> HarmonicFits:
    """Fit a defect within the relative `tolerance` of each of `orders`, whose FTFs are `cage_orders`.

    `location` is one fault location for all of `orders`, or one for each.
    """
    locations = np.full(orders.shape, location).tolist()
    searches, spacings = np.empty((len(orders), 2, len(spectra.bands))), []
    for name, order, cage_order, best in zip(locations, orders.tolist(), cage_orders.tolist(), searches, strict=True):
        spacings.append(cage_order if name == "ball" else 1.0)
        lines = SEARCHED_LINES[: None if name in MODULATED else HARMONICS]
        count = int(2 * tolerance * order / spectra.step * (HARMONICS - 1)) + 2
        grid = order * (1 - tolerance), order * (1 + tolerance), count
        search_orders(spectra.ratio_columns, *spectra.synchronous_ratios, spectra.step, grid, lines, spacings[-1], best)
    best_orders, best_ratios, candidates = searches[:, 0], searches[:, 1], np.arange(len(orders))[:, None]
    rows = np.column_stack([indices[best_ratios[:, indices].argmax(axis=1)] for indices in spectra.rows_by_method])
    fitted, ratios = best_orders[candidates, rows], best_ratios[candidates, rows]
    series = np.empty((*rows.shape, 3))
    series[..., 0], series[..., 1], series[..., 2] = fitted, np.array(spacings)[:, None], cage_orders[:, None]
    features, depths = np.zeros((*rows.shape, FEATURE_COUNT), np.float32), np.empty((*rows.shape, HARMONICS))
    _describe_series(
        (spectra.peak_ratio, spectra.power, spectra.floor, spectra.step, spectra.resolution),
        *spectra.synchronous_ratios,
        spectra.band_table,
        spectra.shaft_hz,
        rows.ravel(),
        series.reshape(rows.size, -1),
        spectra.find_largest_peaks(rows.ravel()),
        features.reshape(rows.size, -1),
        depths.reshape(rows.size, -1),
    )
    nearest, widths = np.maximum(np.rint(fitted), 1), spectra.resolution + SPEED_JITTER * fitted
    shaft_distances = np.abs(fitted - nearest) / widths
    mains_distances = np.abs(fitted - MAINS_LINES_HZ[:, None, None] / spectra.shaft_hz).min(axis=0) / widths
    agrees = np.abs(best_orders[:, None] - fitted[..., None]) < widths[..., None]
    features[..., COLUMN.shaft_proximity] = 1 / (1 + shaft_distances)
    features[..., COLUMN.shaft_proximity + 1] = 1 / (1 + 3 * shaft_distances)
    features[..., COLUMN.mains_proximity] = 4 / (1 + (2 * mains_distances) ** 2)
    features[..., COLUMN.band_agreement] = np.vecdot(agrees, best_ratios[:, None]) / len(spectra.bands) / (ratios + 1)
    features[..., COLUMN.offset] = np.abs(fitted / orders[:, None] - 1) / TOLERANCE
    features[..., COLUMN.location : COLUMN.method] = [[[name == key for key in FAULT_LOCATIONS]] for name in locations]
    features[..., COLUMN.method : COLUMN.order_in_bins] = np.eye(len(METHODS))
    features[..., COLUMN.order_in_bins] = np.log(fitted / spectra.resolution)
    features[..., COLUMN.averages] = math.log(spectra.average_count)
    return HarmonicFits(rows, fitted, ratios, depths, features)


@compile_cached
def _describe_series(
    spectra: Any,
    shaft_harmonics: IntArray,
    synchronous_ratios: FloatArray,
    band_table: FloatArray,
    shaft_hz: float,
    rows: IntArray,
    series: FloatArray,
    peaks: IntArray,
    features: FloatArray,
    depths: FloatArray,
) -> None:
    """Fill `depths` and those `features`, which must start as zeros, that are read from the band of each of `series`.

    `spectra` is the peak ratio, power, floor, step and resolution of `OrderSpectra`. Each of `series` is an order, a
    sideband spacing and a cage order, in one of `rows`, whose largest `peaks` are given.
    """
    peak_ratio, _, floor, step, resolution = spectra
    point_count, width = peak_ratio.shape[1], LINE_HALF_WIDTH * resolution
    for i in range(len(rows)):
        row, order, spacing, cage_order = rows[i], series[i, 0], series[i, 1], series[i, 2]
        peak_depth = overtone_power = 0.0
        for k in range(HARMONICS):
            point = to_index((k + 1) * order, step, point_count)
            depth = depths[i, k] = _read_depth(spectra, row, (k + 1) * order)
            peak_depth, overtone_power = max(peak_depth, depth + MIN_DEPTH), overtone_power + (k > 0) * depth * depth
            excess = peak_ratio[row, point] - synchronous_ratios[shaft_harmonics[point], row]
            features[i, COLUMN.peak_ratios + k] = _read_ratio(spectra, row, (k + 1) * order)
            features[i, COLUMN.nonsynchronous_ratios + k] = max(float64(excess), 0.0)
            features[i, COLUMN.counterpart_ratio] += peak_ratio[int(band_table[row, 0]), point] / HARMONICS
            features[i, COLUMN.depths + k] = math.log(depth + MIN_DEPTH)
        for k in range(HARMONICS):
            features[i, COLUMN.relative_depths + k] = depths[i, k] / peak_depth
        features[i, COLUMN.overtone_depth] = math.log(math.sqrt(overtone_power) + 0.1)
        features[i, COLUMN.floor] = math.log(math.sqrt(floor[row, to_index(order, step, point_count)]) + MIN_DEPTH / 10)
        max_order, kurtosis = min(band_table[row, 1] / shaft_hz, (point_count - 1) * step), band_table[row, 2]
        features[i, COLUMN.harmonics_in_band] = min(max_order / order, HARMONICS + 1.0)
        features[i, COLUMN.kurtosis] = math.log(max(kurtosis - 1.6, 0.1))
        # Noise modulated by the series gives 2. Beating tones give less, and random transients more.
        residual_kurtosis = kurtosis / (1 + (depths[i, 0] * depths[i, 0] + overtone_power) / 2)
        features[i, COLUMN.residual_kurtosis] = 4 * math.log(min(max(residual_kurtosis, 1.3), 3.0))

        column = COLUMN.sideband_depths
        for k in range(len(SIDEBANDS)):
            line = order * SIDEBANDS[k, 0] + spacing * SIDEBANDS[k, 1]
            features[i, COLUMN.sidebands + k] = _read_ratio(spectra, row, line)
            if SIDEBANDS[k, 0] <= 2 and abs(SIDEBANDS[k, 1]) == 1:
                features[i, column] = _compare_depth(_read_depth(spectra, row, line), peak_depth)
                column += 1
        # The shaft may explain the series. With a small speed error, it may be a subset of the true shaft harmonics.
        nearest = max(np.rint(order), 1.0)
        for k in range(2):
            features[i, COLUMN.cage_sidebands] += _read_ratio(spectra, row, order + cage_order * (2 * k - 1)) / 2
            features[i, COLUMN.cage] += _read_ratio(spectra, row, cage_order * (k + 1)) / 2
            features[i, COLUMN.adjacent_shaft + k] = _read_ratio(spectra, row, nearest + (2 * k - 1))
        for k in range(3):
            features[i, COLUMN.shaft + k] = _read_ratio(spectra, row, k + 1.0)
            features[i, COLUMN.implied_shaft] += _read_ratio(spectra, row, order / nearest * (k + 1)) / 3

        # These are high if the series is a subset of a denser series or of many beat frequencies.
        for k in range(len(SUBHARMONICS)):
            features[i, COLUMN.subharmonics + k] = _read_ratio(spectra, row, order * SUBHARMONICS[k])
        smallest, largest, largest_order, total = math.inf, 0.0, 0.0, 0.0
        for k in range(peaks.shape[1]):
            peak, ratio = peaks[i, k] * step, float64(peak_ratio[row, peaks[i, k]])
            smallest, harmonic = min(smallest, ratio), int(peak / order + 0.6)
            line = harmonic * order
            offset = abs(peak - line)
            is_sideband = offset < 3.5 * spacing and _get_grid_distance(offset, spacing) < width + 0.004 * line
            is_related = is_sideband or offset < width + 0.015 * line or _get_grid_distance(peak, 1.0) < width
            if 1 <= harmonic <= 3 and not is_related:
                column = COLUMN.unrelated_peaks + harmonic - 1
                features[i, column], total = max(float64(features[i, column]), ratio), total + max(ratio - 2, 0.0)
                if ratio > largest:
                    largest, largest_order = ratio, peak
        for column in range(COLUMN.unrelated_peaks, COLUMN.unrelated_sum):
            features[i, column] = max(float64(features[i, column]), smallest)
        unrelated_depth = _read_depth(spectra, row, largest_order) if largest else 0.0
        features[i, COLUMN.unrelated_sum] = math.log1p(total)
        features[i, COLUMN.unrelated_depth] = _compare_depth(unrelated_depth, peak_depth)
        features[i, COLUMN.max_depth] = _compare_depth(band_table[row, 3], peak_depth)


@compile_internal
def _read_ratio(spectra: Any, row: int, order: float) -> float:
    """Return the maximum peak ratio within half a bin of `order`."""
    peak_ratio, step, maximum = spectra[0], spectra[3], 0.0
    for offset in range(-1, 2):
        maximum = max(maximum, float64(peak_ratio[row, to_index(order + step * offset, step, peak_ratio.shape[1])]))
    return maximum


@compile_internal
def _read_depth(spectra: Any, row: int, order: float) -> float:
    """Return the modulation depth at `order` from the line's area, since slip broadens the line."""
    _, power, floor, step, resolution = spectra
    half_width, area = min(LINE_HALF_WIDTH * resolution + SMEARING * abs(order), 0.3), 0.0
    lower, upper = (
        to_index(order - half_width, step, power.shape[1]),
        to_index(order + half_width, step, power.shape[1]),
    )
    for point in range(min(lower, upper) + 1, max(lower, upper) + 1):
        area += power[row, point] - floor[row, point]
    return math.sqrt(max(area if lower <= upper else -area, 0.0) * step / (WINDOW_BANDWIDTH * resolution))


@compile_internal
def _compare_depth(depth: float, peak_depth: float) -> float:
    """Return the clipped log ratio of `depth` to the `peak_depth` of the series' strongest harmonic."""
    return min(max(math.log((depth + MIN_DEPTH) / peak_depth), -4.0), 2.0)


@compile_internal
def _get_grid_distance(order: float, spacing: float) -> float:
    return abs(order - spacing * np.rint(order / spacing))
