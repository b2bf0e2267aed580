"""The VMD iteration, on an adaptively refined frequency grid.

The FFT of a mirrored signal is a DCT-II, and each mode is that spectrum times a real filter. An iteration updates the
filters, and needs the signal only for sums of its power times their squares. The filters are smooth, so the bins are
grouped into panels, and within a panel a filter is the polynomial through its values at 16 nodes. The power becomes
quadrature weights at the nodes, which make those sums exact for polynomials. An iteration's time then does not depend
on the signal's length.

A panel is bisected wherever a polynomial no longer approximates a filter. A panel of 16 bins has them as its nodes, so
the finest grid gives the exact iteration.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    compile_internal,
    load_lanes,
    multiply_add,
    store_lanes,
    sum_lanes,
)

# The grid is (panels, rows, nodes). These rows are followed by two filter sets, which iterations use alternately.
FREQUENCY, WEIGHT, RESIDUAL, FILTERS = range(4)
# Frequencies are scaled by sqrt(alpha), which makes a mode's update 1 / (1 + distance^2).
MAX_PANEL_WIDTH = 3.0
MIN_PANELS, MAX_PANELS = 6, 2**18
CHECK_INTERVAL = 32  # iterations between grid checks; powers of two are checked too, as centres move most early on
TONE_WEIGHT = 11  # weights a tone about ten times as much as noise of equal power; see _is_too_coarse
MAX_SUMMED_BINS = 4096  # the most bins that are accumulated in float32

# Across a panel, x runs from -1 to 1. The nodes are Chebyshev's, ends included.
NODES = -np.cos(np.pi * np.arange(WIDTH) / (WIDTH - 1)).astype(np.float32)
LANE_INDICES = np.arange(WIDTH, dtype=np.float32)
# A polynomial's terms are y^j, then x y^j, with y = 2 x^2 - 1. Plain powers of x would lose too many digits.
HALF_WIDTH = WIDTH // 2
_EVEN_TERMS = np.vander(2 * NODES.astype(float) ** 2 - 1, HALF_WIDTH, increasing=True)
MOMENTS_TO_WEIGHTS = np.linalg.inv(np.hstack([_EVEN_TERMS, NODES[:, None] * _EVEN_TERMS])).astype(np.float32, "C")
VALUES_TO_TERMS = MOMENTS_TO_WEIGHTS.T.copy()
# The two highest Chebyshev coefficients estimate a polynomial's approximation error.
VALUES_TO_TAIL = np.linalg.inv(np.polynomial.chebyshev.chebvander(NODES, WIDTH - 1))[-2:].astype(np.float32, "C")


@compile_cached
def run_iterations(
    spectra: FloatArray,
    alphas: FloatArray,
    relative_tolerance: float,
    absolute_tolerance: float,
    max_iterations: int,
    undo_last: bool,
    grid_tolerance: float,
    nyquist: FloatArray,
    modes: FloatArray,
    centres: FloatArray,
    initial_order: IntArray,
    iteration_counts: IntArray,
    constraints: tuple[float, bool] | None,
) -> None:
    """Decompose each of `spectra` (n, N) at each of `alphas` into `modes` to `iteration_counts`, by frequency.

    The outputs have n rows for each alpha. With `undo_last`, the iteration that meets the tolerance is undone. Each
    mode gains `nyquist` times its last bin. `constraints` is (tau, dc); if it is given, `centres` also holds the
    initial frequencies. Numba compiles the case None separately, without that code.
    """
    count, length = modes.shape[1:]
    set_size = count if constraints is None else count + 1  # half the Lagrange multiplier is one more filter
    blocks = -(-length // WIDTH)
    max_panels = min(blocks, MAX_PANELS)
    # Memory for the finest grid; the operating system commits only the pages that are used.
    grid = allocate_aligned(max_panels * (FILTERS + 2 * set_size) * WIDTH).reshape((max_panels, -1, WIDTH))
    spans = np.empty((max_panels, 2), np.int64)  # each panel's first bin and number of bins
    spectrum = allocate_aligned(blocks * WIDTH)
    terms = allocate_aligned(set_size * WIDTH).reshape((set_size, WIDTH))
    moments = allocate_aligned(WIDTH * WIDTH).reshape((WIDTH, WIDTH))
    sums = allocate_aligned(2 * count * WIDTH)
    centre, new_centre, energies = allocate_aligned(count), allocate_aligned(count), allocate_aligned(count)

    for row in range(len(modes)):
        coefficients, sqrt_alpha = spectra[row % len(spectra)], math.sqrt(alphas[row // len(spectra)])
        spacing = sqrt_alpha / (2 * length)
        # These coefficients hold 2N times the energy of the samples, and the first counts half.
        energy = sum_squares(coefficients) - 0.5 * np.float64(coefficients[0]) ** 2
        # A power of two keeps float32 squares in range and changes no digit.
        scale = 2.0 ** max(math.frexp(energy)[1] // 2 - 10, -120)
        tolerance = (relative_tolerance * energy + absolute_tolerance * 2 * length) / scale**2
        store_lanes(spectrum, len(spectrum) - WIDTH, broadcast(0.0))
        _copy_scaled(coefficients, 1 / scale, spectrum)

        panel_count = min(max(math.ceil(sqrt_alpha / 2 / MAX_PANEL_WIDTH), MIN_PANELS), max_panels)
        old, new = np.int64(FILTERS), FILTERS + set_size  # a literal would compile each callee a second time
        for panel in range(panel_count):
            first, stop = panel * blocks // panel_count * WIDTH, (panel + 1) * blocks // panel_count * WIDTH
            _initialise_panel(grid, spans, panel, first, stop - first, spectrum, spacing, moments)
            for k in range(set_size):
                store_lanes(grid, (panel, old + k, 0), broadcast(0.0))
        _reset_residual(grid, panel_count, old, set_size)
        for k in range(count):
            centre[k] = sqrt_alpha * k / (2 * count) if constraints is None else sqrt_alpha * centres[row, k]

        iteration, converged, first_mode = 1, False, np.int64(0)
        while iteration <= max_iterations and not converged:
            _update_filters(grid, panel_count, old, new, centre, new_centre, energies, sums)
            if constraints is not None:
                _update_multiplier(grid, panel_count, old + count, new + count, constraints[0])
                if constraints[1]:
                    new_centre[0] = 0
            converged, first_mode = _check_convergence(grid, panel_count, old, new, count, tolerance, first_mode)
            if converged or iteration % CHECK_INTERVAL == 0 or iteration & (iteration - 1) == 0:
                previous_count = panel_count
                for panel in range(previous_count):
                    can_bisect = spans[panel, 1] > WIDTH and panel_count < max_panels
                    if can_bisect and _is_too_coarse(grid, panel, new, energies, grid_tolerance):
                        _bisect_panel(grid, spans, panel, panel_count, old, spectrum, spacing, terms, moments)
                        panel_count += 1
                if panel_count > previous_count:  # repeat this iteration on the finer grid
                    _reset_residual(grid, panel_count, old, set_size)
                    converged = False
                    continue
            iteration += 1
            if not (converged and undo_last):
                old, new = new, old
                for k in range(count):
                    centre[k] = new_centre[k]
        iteration_counts[row] = iteration - 1

        for k in range(count):
            rank = 0
            for other in range(count):
                rank += centre[other] < centre[k] or (centre[other] == centre[k] and other < k)
            initial_order[row, rank] = k
            centres[row, rank] = min(max(centre[k] / sqrt_alpha, 0.0), 0.5)
        _apply_filters(grid, spans, panel_count, old, initial_order[row], spectrum, scale, nyquist, terms, modes[row])


@compile_internal
def _update_filters(
    grid: FloatArray,
    panels: int,
    old: int,
    new: int,
    centre: FloatArray,
    updated: FloatArray,
    energies: FloatArray,
    sums: FloatArray,
) -> None:
    """Update each filter from row `old` to row `new` of `grid`; fill the `updated` centres and the `energies`."""
    for k in range(len(centre)):
        centre_vector = broadcast(centre[k])
        energy = moment = broadcast(0.0)
        for panel in range(panels):
            remainder = load_lanes(grid, (panel, RESIDUAL, 0)) + load_lanes(grid, (panel, old + k, 0))
            distance = load_lanes(grid, (panel, FREQUENCY, 0)) - centre_vector
            gain = remainder / multiply_add(distance, distance, broadcast(1.0))
            store_lanes(grid, (panel, new + k, 0), gain)
            store_lanes(grid, (panel, RESIDUAL, 0), remainder - gain)
            power = gain * gain * load_lanes(grid, (panel, WEIGHT, 0))
            energy, moment = energy + power, multiply_add(power, distance, moment)
        store_lanes(sums, 2 * k * WIDTH, energy)
        store_lanes(sums, (2 * k + 1) * WIDTH, moment)
    # In a loop of their own, the long dependency chains of these reductions overlap.
    for k in range(len(centre)):
        energies[k] = sum_lanes(load_lanes(sums, 2 * k * WIDTH))
        first_moment = sum_lanes(load_lanes(sums, (2 * k + 1) * WIDTH))
        updated[k] = centre[k] + first_moment / energies[k] if energies[k] > 0 else centre[k]


@compile_internal
def _update_multiplier(grid: FloatArray, panel_count: int, old: int, new: int, tau: float) -> None:
    """Take a dual ascent step of size `tau`, from row `old` to row `new` of `grid`."""
    for panel in range(panel_count):
        residual, multiplier = load_lanes(grid, (panel, RESIDUAL, 0)), load_lanes(grid, (panel, old, 0))
        step = (residual + multiplier) * broadcast(tau / 2)
        store_lanes(grid, (panel, new, 0), multiplier - step)
        store_lanes(grid, (panel, RESIDUAL, 0), residual + step)


@compile_internal
def _check_convergence(
    grid: FloatArray, panel_count: int, old: int, new: int, count: int, tolerance: float, first_mode: int
) -> tuple[bool, int]:
    """Return whether the iteration's squared change is within `tolerance`, and the mode at which it was exceeded.

    Pass that mode as `first_mode` next time, since its change alone usually decides.
    """
    change = 0.0
    for _ in range(count):
        squares = broadcast(0.0)
        for panel in range(panel_count):
            delta = load_lanes(grid, (panel, new + first_mode, 0)) - load_lanes(grid, (panel, old + first_mode, 0))
            squares = multiply_add(delta * delta, load_lanes(grid, (panel, WEIGHT, 0)), squares)
        change += abs(sum_lanes(squares))
        if change > tolerance:
            return False, first_mode
        first_mode = first_mode + 1 if first_mode + 1 < count else 0
    return True, first_mode


@compile_internal
def _reset_residual(grid: FloatArray, panel_count: int, filters: int, count: int) -> None:
    for panel in range(panel_count):
        residual = broadcast(1.0)
        for k in range(count):
            residual = residual - load_lanes(grid, (panel, filters + k, 0))
        store_lanes(grid, (panel, RESIDUAL, 0), residual)


@compile_internal
def _is_too_coarse(grid: FloatArray, panel: int, filters: int, energies: FloatArray, tolerance: float) -> bool:
    """Return whether the error on `panel` could exceed `tolerance` of some mode's energy or amplitude."""
    # Errors average out over a broad spectrum, but not at a tone. `power` is the panel's power if that is uniform,
    # and about ten times as much if it lies in one bin.
    weights = load_lanes(grid, (panel, WEIGHT, 0))
    power = TONE_WEIGHT * sum_lanes(weights * (weights / broadcast(abs(sum_lanes(weights)) + 1e-30)))
    for k in range(len(energies)):
        squares, energy = load_lanes(grid, (panel, filters + k, 0)), abs(energies[k])
        squares = squares * squares
        tail = abs(sum_lanes(squares * load_lanes(VALUES_TO_TAIL, (0, 0))))
        tail += abs(sum_lanes(squares * load_lanes(VALUES_TO_TAIL, (1, 0))))
        if tail * (power + math.sqrt(power * energy)) > tolerance * energy:
            return True
    return False


@compile_internal
def _bisect_panel(
    grid: FloatArray,
    spans: IntArray,
    panel: int,
    upper: int,
    filters: int,
    spectrum: FloatArray,
    spacing: float,
    terms: FloatArray,
    moments: FloatArray,
) -> None:
    """Shrink `panel` to its lower half, and make the unused panel `upper` its upper half."""
    first, size = spans[panel, 0], spans[panel, 1]
    lower = size // (2 * WIDTH) * WIDTH
    _initialise_panel(grid, spans, panel, first, lower, spectrum, spacing, moments)
    _initialise_panel(grid, spans, upper, first + lower, size - lower, spectrum, spacing, moments)
    _fit_polynomials(grid, panel, filters, terms)
    lower_x = _scale_bins(_get_node_bins(np.int64(0), lower), size)
    upper_x = _scale_bins(_get_node_bins(lower, size - lower), size)
    for k in range(len(terms)):
        store_lanes(grid, (panel, filters + k, 0), _evaluate_terms(terms, k, lower_x))
        store_lanes(grid, (upper, filters + k, 0), _evaluate_terms(terms, k, upper_x))


@compile_internal
def _initialise_panel(
    grid: FloatArray,
    spans: IntArray,
    panel: int,
    first: int,
    size: int,
    spectrum: FloatArray,
    spacing: float,
    moments: FloatArray,
) -> None:
    """Set the nodes of `panel`, which has `size` bins from `first`, and their quadrature weights for `spectrum`."""
    spans[panel, 0], spans[panel, 1] = first, size
    store_lanes(grid, (panel, FREQUENCY, 0), _get_node_bins(first, size) * broadcast(spacing))
    if size == WIDTH:
        store_lanes(grid, (panel, WEIGHT, 0), load_lanes(spectrum, first) * load_lanes(spectrum, first))
        return
    # The first bin is a node. Kept out of the sums, a large offset in the signal leaves no rounding error in them.
    edge, spectrum[first] = spectrum[first], 0
    weights = broadcast(0.0)
    for start in range(0, size, MAX_SUMMED_BINS):
        for j in range(WIDTH):
            store_lanes(moments, (j, 0), broadcast(0.0))
        for index in range(start, min(start + MAX_SUMMED_BINS, size), WIDTH):
            x = _scale_bins(load_lanes(LANE_INDICES, 0) + broadcast(index), size)
            y = multiply_add(x + x, x, broadcast(-1.0))
            power = load_lanes(spectrum, first + index) * load_lanes(spectrum, first + index)
            for j in range(HALF_WIDTH):
                store_lanes(moments, (j, 0), load_lanes(moments, (j, 0)) + power)
                odd_moment = multiply_add(power, x, load_lanes(moments, (HALF_WIDTH + j, 0)))
                store_lanes(moments, (HALF_WIDTH + j, 0), odd_moment)
                power = power * y
        for j in range(WIDTH):
            moment = broadcast(sum_lanes(load_lanes(moments, (j, 0))))
            weights = multiply_add(moment, load_lanes(MOMENTS_TO_WEIGHTS, (j, 0)), weights)
    store_lanes(grid, (panel, WEIGHT, 0), weights)
    grid[panel, WEIGHT, 0] += edge * edge
    spectrum[first] = edge


@compile_internal
def _apply_filters(
    grid: FloatArray,
    spans: IntArray,
    panel_count: int,
    filters: int,
    order: IntArray,
    spectrum: FloatArray,
    scale: float,
    nyquist: FloatArray,
    terms: FloatArray,
    modes: FloatArray,
) -> None:
    """Fill `modes` (K, N) with `spectrum` times each filter, in `order`, and add the `nyquist` term."""
    count, length = modes.shape
    last_bins, top = allocate_aligned(count), panel_count - 1
    for panel in range(panel_count):
        if spans[panel, 0] > spans[top, 0]:
            top = panel
    last_index, size = length - 1 - spans[top, 0], spans[top, 1]
    _fit_polynomials(grid, top, filters, terms)
    for k in range(count):
        gain = sum_lanes(_evaluate_terms(terms, k, _scale_bins(broadcast(last_index), size))) / WIDTH
        last_bins[k] = (grid[top, filters + k, last_index] if size == WIDTH else gain) * spectrum[length - 1] * scale

    for panel in range(panel_count):
        first, size = spans[panel, 0], spans[panel, 1]
        _fit_polynomials(grid, panel, filters, terms)
        for index in range(first, first + size, WIDTH):
            x = _scale_bins(load_lanes(LANE_INDICES, 0) + broadcast(index - first), size)
            values = load_lanes(spectrum, index) * broadcast(scale)
            for rank in range(count):
                k = order[rank]
                gains = load_lanes(grid, (panel, filters + k, 0)) if size == WIDTH else _evaluate_terms(terms, k, x)
                bins = multiply_add(gains, values, load_lanes(nyquist, index) * broadcast(last_bins[k]))
                if index + WIDTH <= length:
                    store_lanes(modes, (rank, index), bins)
                else:  # the last bins, after which the terms are not needed
                    store_lanes(terms, (k, 0), bins)
                    for j in range(length - index):
                        modes[rank, index + j] = terms[k, j]
    # The first bin, which holds the signal's mean, is a node and needs no polynomial.
    for rank in range(count):
        k = order[rank]
        modes[rank, 0] = grid[0, filters + k, 0] * spectrum[0] * scale + last_bins[k] * nyquist[0]


@compile_internal
def _get_node_bins(first: int, size: int) -> Any:
    """Return the node positions, in bins, of a panel of `size` bins from `first`."""
    if size == WIDTH:
        return load_lanes(LANE_INDICES, 0) + broadcast(first)
    return multiply_add(load_lanes(NODES, 0) + broadcast(1.0), broadcast((size - 1) / 2), broadcast(first))


@compile_internal
def _scale_bins(bins: Any, size: int) -> Any:
    return multiply_add(bins, broadcast(2 / (size - 1)), broadcast(-1.0))


@compile_internal
def _fit_polynomials(grid: FloatArray, panel: int, filters: int, terms: FloatArray) -> None:
    """Fill `terms` (K, 16) with the coefficients of the polynomial through each filter's values."""
    for k in range(len(terms)):
        coefficients = broadcast(0.0)
        for node in range(WIDTH):
            value = broadcast(grid[panel, filters + k, node])
            coefficients = multiply_add(value, load_lanes(VALUES_TO_TERMS, (node, 0)), coefficients)
        store_lanes(terms, (k, 0), coefficients)


@compile_internal
def _evaluate_terms(terms: FloatArray, k: int, x: Any) -> Any:
    y, mode = multiply_add(x + x, x, broadcast(-1.0)), np.uintp(k)  # unsigned, or Numba would test for a negative index
    even, odd = broadcast(terms[mode, HALF_WIDTH - 1]), broadcast(terms[mode, WIDTH - 1])
    for j in range(HALF_WIDTH - 2, -1, -1):
        even = multiply_add(even, y, broadcast(terms[mode, j]))
        odd = multiply_add(odd, y, broadcast(terms[mode, HALF_WIDTH + j]))
    return multiply_add(odd, x, even)


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def sum_squares(values: FloatArray) -> float:
    """Return the sum of squares of the 1-D `values`, accumulated in float64."""
    energy = 0.0
    for j in range(len(values)):
        energy += np.float64(values[j]) ** 2
    return float(energy)


@compile_internal
def _copy_scaled(source: FloatArray, factor: float, target: FloatArray) -> None:
    for j in range(len(source)):
        target[j] = source[j] * np.float32(factor)


@compile_cached
def compute_nyquist_term(length: int, is_enabled: bool) -> FloatArray:
    """Return the DCT of the term that the reference code adds to a mode by copying its last bin to the Nyquist bin.

    It is zero unless `is_enabled`. It is zero-padded beyond `length`, so that whole vectors can be loaded.
    """
    step, term = np.pi / (2 * length), np.zeros(length + WIDTH, np.float32)
    if is_enabled:
        for distance in range(1, length + 1, 2):
            term[length - distance] = -math.cos(step) / (length * math.sin(step * distance))
    return term


@compile_cached
def subtract_modes(residuals: FloatArray, modes: FloatArray) -> None:
    """Subtract `modes` (n, K, N) from `residuals` (n, N), in place."""
    rows, count, length = modes.shape
    for row in range(rows):
        for k in range(count):
            for j in range(length):
                residuals[row, j] -= modes[row, k, j]
