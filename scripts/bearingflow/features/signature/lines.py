"""Peak-to-floor ratios at each fault's harmonics and sidebands, in a signal or its envelope."""

from collections.abc import Iterable

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.bearings.geometry import FaultOrders
from bearingflow.dsp.bands import compute_power
from bearingflow.dsp.harmonic_series import list_fault_series
from bearingflow.dsp.low_bins import compute_low_bins

PADDING = 4
HARMONICS = np.arange(1, 5)
SLIPS = np.linspace(-0.012, 0.012, 13)
FLOOR_ORDERS = 4  # the width of the steps in which the floor is measured
TOP_ORDER = 48
MEAN_ROUNDING, FFT_ROUNDING = 2e-8, 5e-8  # typical relative errors in float32: of a row's mean, and of its FFT


def score_fault_lines(views: Iterable[FloatArray], revolutions: float, orders: FloatArray) -> FloatArray:
    """Return 8 mean log peak-to-floor ratios, (views, windows, 8), of `views` (windows, samples) of `revolutions` each.

    The columns are BPFI, its sidebands, BPFO, 2 BSF, its sidebands, BSF, FTF and the shaft harmonics, from `orders`.
    """
    spectra = [_compute_log_peak_ratios(view, revolutions) for view in views]
    ratios = np.empty((max(spectrum.shape[1] for spectrum in spectra), len(spectra), len(spectra[0])), np.float32)
    for index, spectrum in enumerate(spectra):  # orders beyond a view's spectrum get its last bin
        ratios[: spectrum.shape[1], index], ratios[spectrum.shape[1] :, index] = spectrum.T, spectrum[:, -1]
    ratios = ratios.reshape(len(ratios), -1)

    def average_ratios(lines: FloatArray) -> FloatArray:
        bins = np.rint(np.abs(lines) * revolutions * PADDING).astype(np.intp)
        return ratios.take(bins, axis=0, mode="clip").mean(axis=-2).T

    def score_series(order: float, sideband: float | None = None) -> list[FloatArray]:
        rates = order * (1 + SLIPS)
        # Slip must not move the series onto the shaft harmonics, which a 6203's fault orders are close to.
        rates = rates[np.abs(rates - round(order)) >= abs(order - round(order)) / 2]
        lines = rates[:, np.newaxis] * HARMONICS
        scores = average_ratios(lines)
        best = np.arange(len(scores)), scores.argmax(axis=1)
        if sideband is None:
            return [scores[best]]
        return [scores[best], average_ratios(np.hstack([lines[:, :3] - sideband, lines[:, :3] + sideband]))[best]]

    bearing = FaultOrders(*orders)
    inner, outer, ball, cage = (score_series(family.order, family.sideband) for family in list_fault_series(bearing))
    spin, shaft = average_ratios(bearing.bsf * np.array([1, 3])), average_ratios(np.arange(1.0, 7))
    return np.column_stack([*inner, *outer, *ball, spin, *cage, shaft]).reshape(len(spectra), -1, 8)


def _compute_log_peak_ratios(rows: FloatArray, revolutions: float) -> FloatArray:
    bin_count = PADDING * rows.shape[1] // 2 + 1
    step = min(max(round(FLOOR_ORDERS * revolutions), 8) * PADDING, bin_count)
    step_count = min(bin_count // step, int(TOP_ORDER * revolutions * PADDING / step) + 1)
    spectra = compute_low_bins(rows - rows.mean(axis=1, keepdims=True), PADDING * rows.shape[1], step_count * step)
    power = compute_power(spectra).reshape(len(rows), step_count, step) + 1e-12
    # At 0 Hz there is only rounding error, which varies with the batch. Stored models were trained with it in the
    # first step's floor, so its typical power stands in for it.
    mean_error = MEAN_ROUNDING * rows.sum(axis=1)
    power[:, 0, 0] = mean_error**2 + FFT_ROUNDING**2 * np.vecdot(rows, rows) + 1e-12
    floor = np.exp(np.log(power).mean(axis=2, keepdims=True))
    return np.log1p(power / (2 * floor)).reshape(len(rows), -1)
