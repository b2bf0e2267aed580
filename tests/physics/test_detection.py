import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy import signal

from bearingflow.cli import check
from bearingflow.errors import InputError
from bearingflow.physics.assessment import assess
from bearingflow.physics.detection import build_reference, detect_faults
from bearingflow.physics.fault_evidence import LEVELS, LINES, SHAFT_HZ, measure_fault_evidence
from bearingflow.physics.field.references import read_rows, score_pairs
from bearingflow.physics.field.training import fit_weights, read_held_out_weights
from bearingflow.physics.findings import ImpactSize
from bearingflow.physics.learning.impact_size import SizeExample, fit_size_weights
from bearingflow.physics.learning.localiser import LabelledPair, fit_localiser
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source
from bearingflow.seeds import create_rng
from physics.rigs import SyntheticRig

SIGNALS = {
    "healthy": lambda rig: 0,
    "inner": lambda rig: rig.generate_fault("inner", 3),
    "outer": lambda rig: rig.generate_fault("outer", 3),
    "ball": lambda rig: rig.generate_fault("ball", 3),
    "cage": lambda rig: rig.generate_fault("cage", 3),
    "faint outer": lambda rig: rig.generate_fault("outer", -12),
    "severe outer": lambda rig: rig.generate_fault("outer", 10),
    "two faults": lambda rig: rig.generate_fault("outer", 6, 0.002) + rig.generate_fault("inner", 6, 0.002),
    "weak second fault": lambda rig: rig.generate_fault("inner", 20, 0.001) + rig.generate_fault("outer", 6, 0.001),
    "imbalance": lambda rig: 30 * np.cos(2 * np.pi * rig.revolutions),
    "dry": lambda rig: 6 * rig.excite_resonance(rig.generate_noise()),
    "looseness": lambda rig: 3 * rig.generate_impacts(np.arange(rig.revolutions[-1])),
    "interference": lambda rig: 3 * rig.generate_impacts(np.cumsum(rig.rng.normal(1, 0.005, 700)) / 6.37),
    "interference and inner": lambda rig: SIGNALS["interference"](rig) + SIGNALS["inner"](rig),
    "cage modulation": lambda rig: (
        3
        * rig.excite_resonance(rig.generate_noise())
        * np.exp(1.5 * np.cos(2 * np.pi * rig.orders.ftf * rig.revolutions))
    ),
}


def generate_samples(name, seed=0, rpm=1770.0, rate=12000.0):
    rig = SyntheticRig(create_rng("detection", name, seed), rpm=rpm, rate=rate, duration=3.0)
    rig.resonance = 3000.0
    noise = rig.generate_noise() * np.sqrt(rate / 12000)
    return (0.02 * (noise + np.cos(2 * np.pi * rig.revolutions) + SIGNALS[name](rig))).astype(np.float32)


def measure_samples(samples, rpm=1770.0, rate=12000.0, unit="g"):
    recording, source = Recording(samples, rate, unit=unit), Source("", "", rpm=rpm, orders=SyntheticRig.orders)
    return measure_fault_evidence(recording, source, assess(recording, source))


@cache
def measure_signal(name, seed=0):
    return measure_samples(generate_samples(name, seed))


def detect_against(name, reference_name="healthy", is_same_point=True):
    return detect_faults([(measure_signal(name), build_reference([measure_signal(reference_name, 1)], is_same_point))])


@pytest.mark.parametrize("location", ["inner", "outer", "ball", "cage"])
def test_grown_lines_locate_one_fault(location):
    detection = detect_against(location)
    assert (detection.verdict, detection.other_faults) == (location, ())
    assert detection.growth_db[location] > 10


def test_reason_gives_frequency_and_band_of_lines():
    reason = detect_against("outer").reason
    assert "(3.58x)" in reason or "(3.59x)" in reason
    assert "2,048 to 4,096 Hz" in reason


@pytest.mark.parametrize("name", ["healthy", "imbalance", "dry", "looseness"])
def test_change_without_fault_lines_is_no_fault(name):
    assert detect_against(name).verdict == "no_fault_found"


def test_dry_bearing_reports_rise():
    assert detect_against("dry").rise_db > 15


def test_grown_cage_modulation_without_race_lines_is_located_at_ball_or_cage():
    assert detect_against("cage modulation").verdict in ("ball", "cage")


def test_faint_lines_that_reference_has_are_no_fault():
    assert measure_signal("faint outer").verdict == "outer"
    assert detect_against("faint outer", "faint outer").verdict == "no_fault_found"
    assert detect_against("severe outer", "faint outer").verdict == "outer"


def test_reference_from_other_point_cannot_declare_lines_healthy():
    assert detect_against("faint outer", "faint outer", is_same_point=False).verdict == "inconclusive"


def test_reference_from_other_point_alone_does_not_establish_fault():
    evidence = measure_signal("outer")._replace(verdict="no_fault_found")
    references = [build_reference([measure_signal("healthy", 1)], is_same_point) for is_same_point in (True, False)]
    assert [detect_faults([(evidence, reference)]).verdict for reference in references] == ["outer", "inconclusive"]


def test_strong_fault_in_reference_remains_fault():
    detection = detect_against("severe outer", "severe outer")
    assert detection.verdict == "outer"
    assert "probably not healthy" in detection.reason


def test_interference_that_reference_has_is_no_fault():
    assert measure_signal("interference").verdict == "bearing_fault"
    assert detect_against("interference").verdict == "bearing_fault"
    assert detect_against("interference", "interference").verdict == "no_fault_found"
    assert detect_against("interference and inner", "interference").verdict == "inner"


def test_second_fault_is_reported():
    detection = detect_against("two faults")
    assert {detection.verdict, *detection.other_faults} == {"inner", "outer"}


def test_weak_second_fault_needs_no_reference():
    evidence = measure_signal("weak second fault")
    assert (evidence.verdict, evidence.other_faults) == ("inner", ("outer",))
    assert [measure_signal(name).other_faults for name in ("inner", "severe outer", "ball")] == [(), (), ()]


def test_axes_are_joined():
    reference = build_reference([measure_signal("healthy", 1)])
    detection = detect_faults([(measure_signal(name), reference) for name in ("healthy", "outer", "inner", "outer")])
    assert (detection.verdict, detection.other_faults, detection.axis_index) == ("outer", ("inner",), 1)


def test_result_without_comparable_reference_is_that_of_recording_alone():
    evidence, velocity = measure_signal("faint outer"), measure_samples(generate_samples("faint outer"), unit="mm/s")
    for reference in (None, build_reference([velocity])):
        assert detect_faults([(evidence, reference)])[:6] == (*evidence[:4], None, {})


def test_acceleration_units_and_sample_rates_are_equivalent():
    samples = signal.resample_poly(generate_samples("faint outer", 1), 4, 1)
    reference = build_reference([measure_samples(9.80665 * samples, rate=48000.0, unit="m/s2")])
    detection = detect_faults([(measure_signal("faint outer"), reference)])
    assert detection.verdict == "no_fault_found"
    assert abs(detection.rise_db) < 3


def test_reference_at_lower_speed_is_allowed_for_and_nearest_speed_is_preferred():
    slow = measure_samples(generate_samples("faint outer", 1, rpm=885.0) / 4, rpm=885.0)
    evidence = measure_signal("faint outer")
    assert detect_faults([(evidence, build_reference([slow]))]).rise_db < 3
    assert detect_faults([(measure_signal("severe outer"), build_reference([slow]))]).verdict == "outer"
    both = build_reference([slow, measure_signal("faint outer", 1), slow])
    assert detect_faults([(evidence, both)]) == detect_against("faint outer", "faint outer")


def test_reference_ignores_one_outlier_and_unmeasured_recordings():
    healthy = measure_signal("healthy", 1)
    unmeasured = healthy._replace(values=np.full_like(healthy.values, np.nan))
    (profile,) = build_reference([healthy, measure_signal("dry"), unmeasured, healthy]).profiles
    assert np.array_equal(profile[LEVELS], healthy.values[LEVELS])


def test_line_level_is_amplitude_of_envelope():
    rig = SyntheticRig(create_rng("line level"))
    envelope = 1 + sum(0.1 * np.cos(2 * np.pi * k * rig.orders.bpfo * rig.revolutions) for k in range(1, 6))
    samples = (envelope * np.cos(2 * np.pi * 3000 * rig.time) + 0.01 * rig.generate_noise()).astype(np.float32)
    recording, source = Recording(samples, rig.rate), Source("", "", rpm=rig.rpm, orders=rig.orders)
    values = measure_fault_evidence(recording, source, replace(assess(recording, source), rpm=rig.rpm)).values
    assert values[SHAFT_HZ] == rig.rpm / 60
    assert values[LINES].reshape(5, 5)[1].max() == pytest.approx(-20, abs=0.5)


def test_localiser_learns_from_its_labels():
    reference = build_reference([measure_signal("healthy", 1)])
    labels = {"outer": ("outer",), "inner": (), "cage modulation": ("ball",), "cage": ()}
    pairs = [LabelledPair(measure_signal(name), reference, labels[name], name) for name in labels]
    assert fit_localiser(pairs[:2]) is None
    weights = fit_localiser(pairs)
    assert all(np.isfinite(array).all() and (array[:-1] >= 0).all() for array in weights.values())


def build_row(name, truth, rig="rig"):
    evidence = measure_signal(name)
    sizes = {"outer": ImpactSize((float(name != "healthy"), 0.0, 1.0, 1.0), 2.0, 0.0)}
    details = {"geometry": "", "rpm": 1770, "values": evidence.values.tolist(), "sizes": sizes, "cpu_seconds": 0}
    row = {"rig": rig, "recording": f"{name}0", "label": name, "truth": truth, "channel": "x", "details": details}
    return row | {"machine": None, "bearing_id": None, "cpu_seconds": 0, **evidence._asdict(), "values": None}


def test_held_out_weights_depend_only_on_other_rigs(tmp_path):
    truths = {"healthy": "sound", "outer": "outer", "inner": "sound", "cage modulation": "ball", "cage": "sound"}

    def fit_folds(second_truths):
        rows = [build_row(*entry, "first") for entry in truths.items()]
        rows += [build_row(*entry, "second test") for entry in second_truths.items()]
        save_file(fit_weights(rows, ["first", "second"]), tmp_path / "folds")
        return read_held_out_weights([tmp_path / "folds"])

    before, after = (
        fit_folds(truths),
        fit_folds(truths | {"outer": "sound", "inner": "inner", "cage": "inner+outer", "dry": "outer"}),
    )
    for name in ("harmonics", "size"):
        assert np.array_equal(before["second"][name], after["second"][name])
        assert not np.allclose(before["first"][name], after["first"][name])


def test_size_weights_separate_large_faults_from_small_healthy_lines():
    large, small = (ImpactSize((amplitude, 0.0, 0.0, 1.0), 2.0, 0.0) for amplitude in (1.0, -1.0))
    examples = [SizeExample([size], size is large, str(index)) for index, size in enumerate([large, small] * 5)]
    weights = fit_size_weights(examples)
    assert small.score(weights) < -0.5 < 0.5 < large.score(weights)
    assert fit_size_weights(examples[::2]) is None


def test_field_never_uses_recording_as_its_own_reference(tmp_path):
    file = tmp_path / "verdicts.json"
    file.write_text(json.dumps([build_row("healthy", "sound"), build_row("outer", "outer")]))
    rows = score_pairs(read_rows([file], ["rig"]), "reference", {})
    assert [(row["recording"], row["tool"], row["verdict"]) for row in rows] == [("outer0", "reference", "outer")]


@pytest.fixture
def run_check(tmp_path, capsys):
    def run(name, reference_samples, *options):
        np.save(tmp_path / "now.npy", generate_samples(name))
        np.save(tmp_path / "before.npy", reference_samples)
        arguments = [str(tmp_path / "now.npy"), "--reference", str(tmp_path / "before.npy"), *options]
        check.main([*arguments, "--sample-rate", "12000", "--rpm", "1770", "--bearing", "6205", "--unit", "g"])
        return " ".join(capsys.readouterr().out.split())

    return run


def test_check_compares_with_reference(run_check):
    output = run_check("faint outer", generate_samples("faint outer", 1))
    assert "Status OK" in output
    assert "No fault found" in output
    output = run_check("outer", generate_samples("healthy", rate=24000.0), "--reference-sample-rate", "24000")
    assert "Outer race fault" in output
    assert "above the reference's" in output


def test_check_rejects_unusable_reference(run_check):
    with pytest.raises(InputError, match=r"--reference: .*before\.npy"):
        run_check("outer", np.zeros(12000, np.float32))
    with pytest.raises(InputError, match=r"is in mm/s at 12,000 Hz, and the recording in g"):
        run_check("outer", generate_samples("healthy"), "--reference-unit", "mm/s")
