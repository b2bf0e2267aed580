"""The `default` method's features: the `signature`, the impact shape, and the physics detector's outputs.

Stored models rely on these values. A bundle holds the detector's weights; other code needs another feature set.
"""

from functools import partial

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.bearings.geometry import FaultOrders
from bearingflow.dsp.angle import ShaftAngle
from bearingflow.dsp.harmonic_series import TOLERANCE, list_fault_series
from bearingflow.features.batches import extract_by_conditions
from bearingflow.features.signature.blocks import compute_signature_blocks
from bearingflow.features.signature.layout import EVIDENCE_WIDTHS
from bearingflow.features.signature.periodicity import compute_impact_shape
from bearingflow.physics.detector import compute_log_odds, get_weights
from bearingflow.physics.evidence import get_max_order, list_order_spectra
from bearingflow.physics.measures import COLUMN, fit_harmonics
from bearingflow.windows.context import Context

MIN_REVOLUTIONS = 7.5
MIN_SAMPLES_PER_IMPACT = 6


def extract(signals: FloatArray, context: Context | None = None, *, turning_ring: bool = True) -> FloatArray:
    """Return the features (..., features) of `signals` (..., samples).

    With `turning_ring`, sidebands are expected of the rotating race. Without it, always of the inner race.
    """
    signal_features = extract_by_conditions(_extract_signal_features, signals, context)
    if context:  # no model uses the physics features of noisy copies, which are slow to compute
        context = context._replace(orders=np.where(np.isinf(context.added_db)[:, np.newaxis], context.orders, np.nan))
    physics = extract_by_conditions(partial(_extract_physics_features, turning_ring=turning_ring), signals, context)
    return np.concatenate([signal_features, physics], axis=-1, dtype=np.float32)


def _extract_signal_features(rows: FloatArray, _sample_rate: float, shaft: float, orders: FloatArray) -> FloatArray:
    blocks, envelopes = compute_signature_blocks(rows, shaft, orders)
    revolutions = shaft * rows.shape[1]
    blocks += [compute_impact_shape(envelope, revolutions) for envelope in (envelopes.plain, envelopes.whitened)]
    return np.concatenate(blocks, axis=1, dtype=np.float32)


def _extract_physics_features(
    rows: FloatArray, sample_rate: float, shaft: float, orders: FloatArray, *, turning_ring: bool
) -> FloatArray:
    """Return 1, then each fault location's log odds and mean log peak-to-floor ratio; all 0 if unavailable."""
    columns = np.zeros((len(rows), EVIDENCE_WIDTHS["physics"]))
    if not orders.all() or shaft * rows.shape[1] < MIN_REVOLUTIONS:
        return columns
    bearing = FaultOrders(*orders)
    families = list_fault_series(bearing)
    max_order = max(family.order for family in families)
    if MIN_SAMPLES_PER_IMPACT * max_order * shaft > 1:
        return columns
    # The cage turns at over half the shaft's speed only if the outer ring rotates.
    swapped_races = {"inner": "outer", "outer": "inner"} if turning_ring and bearing.ftf > 0.5 else {}
    locations = [swapped_races.get(family.fault, family.fault) for family in families]
    fault_orders, cage_orders = np.array([family.order for family in families]), np.full(len(families), bearing.ftf)
    if not len(varying := np.flatnonzero(np.ptp(rows, axis=1))):
        return columns
    angle = ShaftAngle.from_speed(shaft * sample_rate)
    all_spectra = list_order_spectra(rows[varying], sample_rate, angle, get_max_order(max_order))
    for row, spectra in zip(varying, all_spectra, strict=True):
        fits = fit_harmonics(spectra, locations, fault_orders, cage_orders, TOLERANCE)
        log_odds = compute_log_odds(fits.feature_array, get_weights())
        columns[row] = [1, *log_odds, *fits.feature_array[..., : COLUMN.nonsynchronous_ratios].mean(axis=(1, 2))]
    return columns
