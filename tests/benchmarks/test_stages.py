import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bearingflow.config.loading import load_config
from bearingflow.dsp.analytic import compute_squared_envelope_spectrum
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.jobs import Plan
from bearingflow.features.sets import statistics, stft
from bearingflow.plan.targets import Targets
from bearingflow.recordings.simulator import simulate
from bearingflow.windows.overlaps import compute_content_fingerprints, find_duplicate_pairs
from benchmarks import commands, signals, usage
from benchmarks.memory import track_peak_memory
from benchmarks.rigs import Rig, SourceRecording

RIG = Rig([SourceRecording(simulate(label, seconds=1).samples, 12000, label, 1797) for label in ("healthy", "outer")])


def test_synthesised_recordings_have_prime_length_and_are_not_duplicates():
    recordings = [RIG.synthesise_recording(index, 2) for index in range(6)]
    assert [recording.label for recording in recordings] == ["healthy", "outer"] * 3
    assert {len(recording.samples) for recording in recordings} == {24001}
    assert not list(find_duplicate_pairs([compute_content_fingerprints(recording.samples) for recording in recordings]))


def test_reference_implementations_match_library():
    windows, _ = RIG.synthesise_windows(6, signals.WINDOW)
    np.testing.assert_allclose(
        signals.compute_scipy_statistics(windows), statistics.extract(windows), rtol=1e-3, atol=1e-6
    )
    np.testing.assert_allclose(
        signals.compute_hilbert_spectrum(windows[1]), compute_squared_envelope_spectrum(windows[1]), atol=1e-6
    )
    standardised = (windows - windows.mean(axis=1, keepdims=True)) / windows.std(axis=1, keepdims=True)
    np.testing.assert_allclose(signals.compute_scipy_spectrogram(standardised), stft.extract(windows), atol=1e-2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory_excludes_earlier_allocations():
    buffer = np.ones(200_000_000, np.uint8)
    get_peak_bytes = track_peak_memory()
    buffer[:80_000_000].copy()
    assert get_peak_bytes() == pytest.approx(80e6, rel=0.1)
    child = [sys.executable, "-c", "b'x' * 80_000_000"]
    assert 80e6 < float(subprocess.check_output([sys.executable, "-P", usage.__file__, *child]).split()[2]) < 120e6


def test_benchmarked_stage_targets_exist(tmp_path):
    sizes = {"recordings": 2, "seconds": 1, "per_class": 12, "short_recordings": 2, "long_seconds": 1}
    command_specs = commands.iter_commands(RIG, tmp_path, "isabo", **sizes)
    for _, _, (target, *_), config, _ in (
        build_command(1) for _, interface, build_command in command_specs if interface == "snakemake"
    ):
        if "experiments" in config:
            assert Targets(Plan(load_config(config), FileCache(Path(tmp_path, "memo")))).plan_outputs(target)
