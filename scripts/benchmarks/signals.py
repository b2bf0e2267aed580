"""Benchmarks of the stages from a recording to its features, through the Python API."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft, signal, stats

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.dsp.analytic import compute_squared_envelope_spectrum
from bearingflow.features.sets import evidence
from bearingflow.report.timings import BenchmarkRow
from bearingflow.vmd.by_class import reconstruct_per_class
from bearingflow.vmd.class_parameters import SEARCH_WINDOW_COUNT
from bearingflow.vmd.decomposer import load_decomposer
from bearingflow.vmd.search import build_objective, minimise_objective
from bearingflow.windows.context import Context
from bearingflow.windows.dataset import iter_window_batches
from bearingflow.windows.metadata import RecordingMetadata, WindowLayout
from bearingflow.windows.noise import NoiseSource, add_noise
from bearingflow.windows.resampling import resample
from bearingflow.windows.store import map_windows, write_windows
from benchmarks.rigs import BEARINGS_PER_CLASS, Rig, find_next_prime
from benchmarks.scaling import Case, measure_at_scales

WINDOW = 2039  # a prime
RATE = 10_000  # Hz; differs from every rig's sample rate, so resampling always runs
CHANNEL_COUNT = 3  # MVMD decomposes this many windows jointly
FAULT_ORDERS = (5.415, 3.585, 2.357, 0.398)  # of a 6205 bearing
PARAMETERS = [{"modes": 6, "alpha": 2000}]


def measure_signal_stages(
    rig: Rig, directory: Path, method: Mapping[str, Any], *, seconds: float, per_class: int, rounds: int
) -> list[BenchmarkRow]:
    """Time each stage on `rig`, with recordings of `seconds` and `per_class` windows per class.

    `method` configures the search and the selection. Streaming stages go from file to file in `directory`, as jobs do.
    """
    class_count = len(rig.labels)

    def describe_size(scale: int) -> str:
        return f"{scale * per_class * class_count:,} windows of {WINDOW} samples"

    def build_resampling_case(scale: int) -> Case:
        samples, rate, *_ = rig.synthesise_recording(1, scale * seconds)
        reference = partial(signal.resample_poly, samples, RATE, round(rate))
        library_call = partial(resample, samples, rate, RATE)
        return Case(f"{len(samples):,} samples", library_call, {"resample_poly": reference}, same_library=True)

    def build_cutting_case(scale: int) -> Case:
        recordings = [
            rig.synthesise_recording(index, 2 * seconds) for index in range(scale * class_count * BEARINGS_PER_CLASS)
        ]
        entries: list[RecordingMetadata] = [
            {"name": str(index), "label": recording.label, "bearing_id": None}
            for index, recording in enumerate(recordings)
        ]
        layout: WindowLayout = {"length": WINDOW, "hop": 1000, "per_class": scale * per_class}
        settings: dict[str, Any] = {"sample_rate": RATE, "resample": True, "split_by": "time", "seed": 0}
        batches = partial(iter_window_batches, lambda index: recordings[index][:2], entries, layout=layout, **settings)
        return Case(describe_size(scale), lambda: write_windows(directory / f"windows {scale}", batches()))

    def build_streaming_case(function: Callable[..., FloatArray], scale: int, name: str = "") -> Case:
        library_call = partial(map_windows, directory / f"windows {scale}", directory / "mapped", function)
        return Case(f"{name}, " * bool(name) + describe_size(scale), library_call)

    def build_noise_case(noise_type: str, scale: int) -> Case:
        add = partial(add_noise, snr_db=-2, noise="own", seed=0, source=NoiseSource(noise_type))
        return build_streaming_case(add, scale, noise_type)

    def build_evidence_case(scale: int) -> Case:
        _, rate, _, rpm = rig.synthesise_recording(1, seconds)
        windows, _ = rig.synthesise_windows(scale * math.ceil(per_class / 5), find_next_prime(round(rate)))
        context = Context.for_recording(len(windows), rate, rpm, FAULT_ORDERS)
        return Case(f"evidence, {len(windows)} windows of 1 s", partial(evidence.extract, windows, context))

    def build_search_case(scale: int) -> Case:
        # Other windows would lead the search to other candidates, at another cost.
        windows = np.tile(rig.synthesise_windows(SEARCH_WINDOW_COUNT, WINDOW)[0], (scale, 1))
        decomposer = load_decomposer(method["decomposition"], (search := method["search"])["space"])
        budget = {key: search[key] for key in ("agents", "iterations")}

        def library_call() -> None:
            objective = build_objective(windows, decomposer, search["fitness"])
            minimise_objective(objective, search["optimizer"], seed=0, **budget)

        return Case(f"{len(windows)} windows of {WINDOW} samples", library_call)

    def build_features_case(name: str, references: Mapping[str, Callable[[FloatArray], object]], scale: int) -> Case:
        windows, _ = rig.synthesise_windows(scale * per_class * class_count, WINDOW)
        reference_calls = {reference: partial(call, windows) for reference, call in references.items()}
        return Case(
            f"{name}, {describe_size(scale)}",
            partial(components.load_component("features", name), windows),
            reference_calls,
        )

    def build_decomposition_case(name: str, scale: int, *, scales_length: bool) -> Case:
        count_scale, length = (1, scale * WINDOW) if scales_length else (scale, WINDOW)
        windows, _ = rig.synthesise_windows(count_scale * CHANNEL_COUNT * math.ceil(per_class / 30), length)
        decompose = import_module(f"bearingflow.decompositions.{name}").decompose
        description = (
            f"{name}, {len(windows)} windows of {length:,} samples; more {'samples' if scales_length else 'windows'}"
        )
        return Case(description, partial(decompose, windows.reshape(-1, CHANNEL_COUNT, length)))

    def build_envelope_case(scale: int) -> Case:
        samples = rig.synthesise_recording(1, scale * seconds).samples
        references = {"scipy.signal.hilbert": partial(compute_hilbert_spectrum, samples)}
        return Case(
            f"{len(samples):,} samples",
            partial(compute_squared_envelope_spectrum, samples),
            references,
            same_library=True,
        )

    reconstruct = partial(
        reconstruct_per_class, parameters=PARAMETERS, decomposition="vmd", selection=method["selection"]
    )
    wavelet_references = {"pywt.cwt": compute_pywt_scalogram} if find_spec("pywt") else {}
    cases: list[tuple[str, Callable[[int], Case]]] = [
        ("resampling", build_resampling_case),
        ("windows", build_cutting_case),
        *(("noise", partial(build_noise_case, noise_type)) for noise_type in ("white", "pink", "impulsive")),
        ("search", build_search_case),
        ("reconstruction", partial(build_streaming_case, lambda windows: reconstruct(windows.values))),
        ("features", partial(build_features_case, "statistics", {"scipy.stats": compute_scipy_statistics})),
        ("features", partial(build_features_case, "hfratte", {})),
        ("features", partial(build_features_case, "stft", {"scipy.signal.stft": compute_scipy_spectrogram})),
        ("features", partial(build_features_case, "cwt", wavelet_references)),
        ("features", build_evidence_case),
        ("envelope_spectrum", build_envelope_case),
    ]
    cases += [
        ("decomposition", partial(build_decomposition_case, name, scales_length=scales_length))
        for name in ("svmd", "mvmd", "fmd", *["wavelet_packet"] * bool(find_spec("pywt")))
        for scales_length in (False, True)
    ]
    return [row for benchmark, case in cases for row in measure_at_scales(benchmark, case, rounds=rounds)]


def compute_hilbert_spectrum(samples: FloatArray) -> FloatArray:
    """Return the squared envelope spectrum of `samples` (sample_count,), computed with SciPy."""
    power = np.abs(signal.hilbert(samples)) ** 2
    return 2 * np.abs(fft.rfft(power - power.mean(), norm="forward"))


def compute_scipy_spectrogram(windows: FloatArray) -> FloatArray:
    """Return the `stft` features of standardised `windows` (window_count, sample_count), by SciPy's fastest routine."""
    spectra = signal.stft(windows, nperseg=128, noverlap=96, boundary=None, padded=False, scaling="psd")[2]
    return np.log10(np.abs(spectra) ** 2 + 1e-6)


def compute_pywt_scalogram(windows: FloatArray) -> FloatArray:
    """Return the `cwt` features of `windows` (window_count, sample_count), up to a gain per scale, by PyWavelets."""
    import pywt

    def compute_power(batch: FloatArray) -> FloatArray:
        coefficients = pywt.cwt(batch, np.geomspace(80, 2.5, 64), "cmor1.5-1.0", method="fft")[0]
        power = np.abs(coefficients[..., : batch.shape[1] // 32 * 32].swapaxes(0, 1)) ** 2
        return power.reshape(len(batch), 64, -1, 32).mean(axis=3)

    batches = np.split(windows, range(32, len(windows), 32))  # a window's coefficients take 1 MB
    return np.log10(np.concatenate([*map(compute_power, batches)]) + 1e-6)


def compute_scipy_statistics(windows: FloatArray) -> FloatArray:
    """Return the nine statistics of `windows` (window_count, sample_count), computed with NumPy and SciPy."""
    peak_to_peak, magnitudes = np.ptp(windows, axis=1), np.abs(windows)
    rms, mean_magnitude, root_amplitude = (
        np.sqrt(np.mean(windows**2, axis=1)),
        magnitudes.mean(axis=1),
        np.sqrt(magnitudes).mean(axis=1) ** 2,
    )
    moments = [windows.mean(axis=1), windows.var(axis=1), peak_to_peak, stats.kurtosis(windows, axis=1, fisher=False)]
    return np.column_stack(
        [
            *moments,
            rms,
            peak_to_peak / rms,
            peak_to_peak / mean_magnitude,
            rms / mean_magnitude,
            peak_to_peak / root_amplitude,
        ]
    )
