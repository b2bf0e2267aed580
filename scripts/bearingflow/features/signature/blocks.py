"""Computes all blocks of the `signature` features, for windows of one speed and geometry."""

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.features.signature.envelopes import Envelopes, compute_envelopes
from bearingflow.features.signature.layout import WIDTHS
from bearingflow.features.signature.lines import score_fault_lines
from bearingflow.features.signature.periodicity import compute_impulsiveness, compute_periodicity
from bearingflow.features.signature.spectrum import compute_periodogram, compute_resonance_spectra
from bearingflow.windows.segmenting import standardise_rows

MIN_SAMPLES = 64


def compute_signature_blocks(rows: FloatArray, shaft: float, orders: FloatArray) -> tuple[list[FloatArray], Envelopes]:
    """Return the blocks of `rows` (windows, samples) in the order of `layout.WIDTHS`, and their envelopes.

    `shaft` is in revolutions a sample. `orders` are BPFI, BPFO, BSF and FTF, or zeros if unknown.
    """
    if rows.shape[1] < MIN_SAMPLES:
        raise InputError(f"The signature features need windows of {MIN_SAMPLES} samples, not {rows.shape[1]}.")
    rows = standardise_rows(rows).astype(np.float32)
    window_count, length = rows.shape
    revolutions = length * shaft
    plain, whitened, prewhitened, quarters = all_envelopes = compute_envelopes(rows)
    lines = np.zeros((window_count, WIDTHS["lines"]))
    if orders.all():
        views = [rows, *map(np.sqrt, (prewhitened, plain, whitened, *quarters))]
        direct, toneless, *banded = score_fault_lines(views, revolutions, orders)
        # Pooled, because the resonance band differs between bearings.
        lines = np.column_stack([direct, toneless, np.max(banded, axis=0), np.mean(banded, axis=0)])
    blocks = [
        np.full((window_count, 2), (length, shaft)),
        compute_periodogram(rows),
        compute_resonance_spectra(rows),
        *(compute_impulsiveness(band, length) for band in (plain, whitened, *quarters)),
        *(compute_periodicity(band, revolutions) for band in (plain, whitened)),
        lines,
    ]
    return blocks, all_envelopes
