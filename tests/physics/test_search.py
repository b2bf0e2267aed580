"""Late faults, other sources and second faults, on signals that are independent of the package's simulator."""

from dataclasses import replace

import numpy as np
import pytest

from bearingflow.bearings.geometry import FaultOrders, Geometry
from bearingflow.errors import InputError
from bearingflow.physics.assessment import assess
from bearingflow.physics.names import BEARING_FAULT, NO_FAULT
from bearingflow.recordings.reading import read
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source
from bearingflow.seeds import create_rng
from bearingflow.sheets.parsing import parse_source, read_sheet
from physics.rigs import SyntheticRig

ORDERS_6309 = Geometry(8, 17.462, 72.5).orders  # BPFO is 3.04


def create_rig(orders=ORDERS_6309):
    return SyntheticRig(create_rng("search"), orders=orders, rpm=1488, stated_rpm=1480, duration=3)


def generate_tones(rig, order, harmonics):
    return sum(np.cos(2 * np.pi * (k * order * rig.revolutions + rig.rng.uniform())) for k in harmonics)


def assess_rig(rig, signal, unit=None, **fields):
    samples = signal + rig.generate_noise() + generate_tones(rig, 1, (1, 2, 4))
    source = replace(Source("", "", rpm=rig.stated_rpm, orders=rig.orders), **fields)
    return assess(Recording(samples.astype(np.float32), rig.rate, unit=unit), source)


@pytest.mark.parametrize(("harmonics", "cause"), [(range(1, 7), "late fault"), (range(28, 44), "fluting")])
def test_bpfo_tones_are_outer_race_fault(harmonics, cause):
    rig = create_rig()
    result = assess_rig(rig, 2 * generate_tones(rig, ORDERS_6309.bpfo, harmonics))
    assert (result.verdict, cause in result.reason) == ("outer", True)
    assert result.impact_hz == pytest.approx(ORDERS_6309.bpfo * 24.8, rel=0.003)


def test_three_tones_suffice_only_at_stated_speed():
    rig = create_rig()
    tones = 3 * generate_tones(rig, ORDERS_6309.bpfo, (1, 2, 3)) + generate_tones(rig, 1, (5, 7))
    stated, wrong = (assess_rig(rig, tones, rpm=rpm) for rpm in (1480, 1100))
    assert wrong.rpm == pytest.approx(1488, rel=0.01)
    assert (stated.verdict, wrong.verdict) == ("outer", "inconclusive")


@pytest.mark.parametrize(("order", "amplitude"), [(3, 2), (ORDERS_6309.bpfo, 0.15)])
def test_synchronous_or_faint_tones_are_no_fault(order, amplitude):
    rig = create_rig()
    assert assess_rig(rig, amplitude * generate_tones(rig, order, range(1, 7))).verdict == NO_FAULT


@pytest.mark.parametrize("has_fault", [False, True])
def test_shaft_locked_impacts_beside_bpfo_neither_mimic_nor_mask_fault(has_fault):
    rig = create_rig()
    vanes = rig.generate_impacts(np.arange(0, rig.revolutions[-1], 1 / 3))
    result = assess_rig(rig, vanes + has_fault * rig.generate_fault("outer", jitter=0.003))
    assert result.verdict == ("outer" if has_fault else NO_FAULT)


@pytest.mark.parametrize(("offset", "is_located"), [(0.045, True), (-0.045, False)])
def test_bpfo_may_rise_with_contact_angle_but_not_fall(offset, is_located):
    rig = create_rig()
    result = assess_rig(rig, 2 * generate_tones(rig, (1 + offset) * ORDERS_6309.bpfo, range(1, 7)))
    assert (result.verdict == "outer", "contact angle" in result.reason) == (is_located, is_located)


@pytest.mark.parametrize(("concentration", "is_rattle"), [(0, False), (1, False), (30, True)])
def test_size_counts_against_outer_race_impacts_in_one_burst_per_revolution(concentration, is_rattle):
    rig = create_rig(Geometry(9, 0.3126, 1.537).orders)
    positions = np.arange(0, rig.revolutions[-1], 1 / rig.orders.bpfo)
    impacts = 3 * rig.generate_impacts(positions, np.exp(concentration * np.cos(2 * np.pi * positions)))
    lines = assess_rig(rig, impacts).lines["outer"]
    assert (lines.is_rattle, lines.log_odds < lines.size.base_log_odds) == (is_rattle, is_rattle)


def test_broadband_impacts_are_electrical_only_if_geometry_excludes_them():
    rig = create_rig()
    spikes = np.zeros(len(rig.time))
    positions = np.cumsum(rig.rng.normal(1, 0.002, int(3.5 * rig.revolutions[-1]))) / 3.63
    spikes[np.searchsorted(rig.revolutions, positions)] = 20
    assert assess_rig(rig, spikes).other_sources == ("electrical system",)
    assert assess_rig(rig, spikes, orders=None).verdict in ("outer", BEARING_FAULT)


def test_stated_belt_is_no_cage_fault():
    rig = create_rig()
    belt = rig.generate_impacts(np.arange(0, rig.revolutions[-1], 1 / 0.381))
    assert assess_rig(rig, belt).verdict == "cage"
    result = assess_rig(rig, belt, known_orders=(("belt", 0.38),))
    assert (result.verdict, result.other_sources, "belt" in result.reason) == (NO_FAULT, ("belt",), True)


def test_stated_sources_do_not_mask_fault():
    rig = create_rig()
    result = assess_rig(rig, rig.generate_fault("inner"), known_orders=(("belt", 0.7), ("vanes", 7)), line_frequency=50)
    assert result.verdict == "inner"


def test_impacts_at_twice_line_frequency_are_no_fault():
    rig = create_rig()
    impacts = rig.generate_fault("outer", jitter=0)
    result = assess_rig(rig, impacts, line_frequency=ORDERS_6309.bpfo * 24.8 / 2)
    assert (result.verdict, result.other_sources) == (NO_FAULT, ("supply",))


@pytest.mark.parametrize("faults", [("inner",), ("outer",), ("inner", "outer")])
def test_other_faults_lists_only_independent_faults(faults):
    rig = create_rig(Geometry(9, 0.3126, 1.537).orders)
    result = assess_rig(rig, sum(rig.generate_fault(fault, snr_db=3, jitter=0.003) for fault in faults))
    assert sorted((result.verdict, *result.other_faults)) == list(faults)


def test_sidebands_locate_no_race_under_unbalance():
    rig = create_rig(FaultOrders(10.85, 8.15, 3.4, 0.43))
    positions = np.cumsum(1 + 0.003 * rig.rng.standard_normal(600)) / 8.15
    impacts = 2 * rig.generate_impacts(positions, np.exp(1.5 * np.cos(2 * np.pi * positions)))
    # The 1x tone is 4.5 mm/s RMS if the samples are in m/s2.
    assert assess_rig(rig, impacts, "m/s2", orders=None).verdict == BEARING_FAULT
    assert assess_rig(rig, impacts, "m/s2", orders=None, balls=19).verdict == "outer"


def test_cage_harmonics_are_not_taken_for_shaft_speed():
    rig = create_rig(Geometry(16, 0.331, 2.815, 15.17).orders)
    samples = rig.generate_noise() + generate_tones(rig, rig.orders.ftf, range(1, 9))
    result = assess(Recording(samples.astype(np.float32), rig.rate), Source("", "", rpm=1488, orders=rig.orders))
    assert result.rpm == pytest.approx(1488, rel=0.02)


def test_sheet_states_other_sources():
    source = parse_source({"known_orders": "vane pass=3; belt = 0,38x; 27", "line_frequency": "60 Hz"})
    assert source.known_orders == (("vane pass", 3), ("belt", 0.38), ("known source", 27))
    assert (source.line_frequency, Source.from_json(source.to_json())) == (60, source)
    with pytest.raises(InputError, match="needs `;` between"):
        parse_source({"known_orders": "vane pass=3, belt=0.38"})


def test_paderborn_interference_is_no_fault_and_masks_none(real_data):
    results = {source.label: assess(read(source), source) for source in read_sheet(real_data / "paderborn/samples.csv")}
    assert [results[label].verdict for label in ("healthy", "outer", "inner")] == [NO_FAULT, "outer", "inner"]
