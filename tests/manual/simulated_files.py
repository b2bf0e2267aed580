"""Small simulated replacements for the files that the manual's examples name."""

import csv
from itertools import product

import numpy as np
import yaml
from scipy.io import savemat, wavfile

from bearingflow.recordings.machine_signals import record
from bearingflow.recordings.machines import Defect, Machine
from bearingflow.recordings.simulator import simulate
from manual.pages import CHECKOUT

BENCHMARKS = yaml.safe_load((CHECKOUT / "config" / "benchmarks.yaml").read_bytes())["benchmarks"]
SAMPLE_RATE, RPM = 12000, 1480
CWRU_SECONDS = 2
# A job that trains a network takes 6 CPU seconds to start, so these experiments run only some of their combinations.
REDUCED_EXPERIMENTS = {
    "noise": {
        "budgets": {
            "smoke": {"runs": 1, "epochs": 1, "cells": [{"method": ["ours", "envelope_forest"], "snr_db": [-4, 0]}]}
        },
        "windows": {"length": 256},
    },
    "transfer": {
        "budgets": {"smoke": {"runs": 1, "epochs": 1, "cells": [{"method": ["wdcnn_mmd", "default_adapted"]}]}},
    },
}


def write_user_files(directory):
    """Write the recordings and sample sheets that the examples expect in the working directory."""
    for name in ("pump.wav", *(f"{parent}/pump-2024-04-02.wav" for parent in ("new", "route", "my_recordings"))):
        write_recording(directory / name, "outer")
    write_recording(directory / "pump-healthy.wav", "healthy")
    (directory / "ims").mkdir()
    np.savetxt(directory / "ims" / "2003.10.22.12.06.24", simulate("outer", seconds=1, sample_rate=20480).samples)
    run_up = record(Machine(rpm=(600, 1500), defects=(Defect("outer", peak_g=2),)), seconds=3, sample_rate=SAMPLE_RATE)
    wavfile.write(directory / "runup.wav", SAMPLE_RATE, run_up.samples)

    rows = []
    for label, bearing in product(("healthy", "outer"), (1, 2)):
        path = f"{label}_{'ab'[bearing - 1]}.wav"
        for parent in (directory, directory / "known"):
            write_recording(parent / path, label, bearing=bearing)
        rows.append({"path": path} | get_training_cells(path))
    for name in ("labelled.csv", "mine.csv", "rig.csv"):
        write_sheet(directory / name, rows)
    for name in ("new.csv", "ims.csv"):
        write_sheet(directory / name, [{"path": "pump.wav", "rpm": RPM, "bearing": 6205}])


def fill_in_labels(directory):
    """Fill in the labels of a newly drafted known/samples.csv, as the manual tells the user to."""
    if (sheet := directory / "known" / "samples.csv").is_file():
        write_sheet(sheet, [row | get_training_cells(row["path"]) for row in read_sheet(sheet)])


def write_public_data(directory):
    """Write replacements for the public data sets to `directory`. Return a config that uses them, with no mirrors."""
    (directory / "cwru").mkdir()
    for index, row in enumerate(read_sheet(CHECKOUT / "config" / "datasets" / "cwru.csv")):
        settings = {"rpm": float(row["rpm"]), "sample_rate": float(row["sample_rate"]), "seconds": CWRU_SECONDS}
        samples = simulate(row["label"].partition("_")[0], bearing=index, **settings).samples
        channels = {f"{row['variable']}_DE_time": samples, f"{row['variable']}_FE_time": samples[::-1]}
        savemat(directory / "cwru" / f"{row['record']}.mat", channels)

    rows = []
    for label, (load, rpm) in product(("healthy", "outer"), {0: 1797, 1: 1772, 3: 1730}.items()):
        write_recording(directory / (path := f"rig/{label}_{load}.wav"), label, rpm=rpm)
        metadata = {"label": label, "bearing_id": label, "condition": f"{load}hp", "load_hp": load}
        rows.append({"path": path, "rpm": rpm, "bearing": 6205} | metadata)
    write_sheet(directory / "rig.csv", rows)
    for rig in {rig for benchmark in BENCHMARKS.values() for rig in benchmark.get("rigs", [])}:
        (directory / "benchmarks" / rig).mkdir(parents=True)
    return {
        "budget": "smoke",
        "budgets": {"smoke": {"epochs": 1, "per_class": 24}},
        "catalogues": {"cwru": {"columns": {"samples": CWRU_SECONDS * SAMPLE_RATE}}},
        "cwru_dir": str(directory / "cwru"),
        "cwru_loads": [0, 1, 3],
        "cwru_mirrors": [],
        "hit_sm_samples": str(directory / "rig.csv"),
        "hit_sm_mirrors": [],
        "leaderboard_tasks": ["tail10_noise"],
        "benchmark_dir": str(directory / "benchmarks"),
    }


def get_reduced_config(directory, targets):
    """Return the keys that shorten a real run of `targets`: two classes in place of CWRU's ten, and only scores."""
    return {
        "experiments": {name: REDUCED_EXPERIMENTS[name] for name in REDUCED_EXPERIMENTS.keys() & targets},
        "datasets": {"cwru_ten_class": {"sheet": str(directory / "rig.csv")}},
        "default_exhibits": dict.fromkeys(f"<name>_{item}" for item in ("data", "confusion", "waveforms", "methods")),
    }


def get_training_cells(path):
    bearing_id = path.removesuffix(".wav")
    label = bearing_id.partition("_")[0]
    return {"label": label, "bearing_id": bearing_id, "rpm": RPM, "bearing": 6205, "condition": "full load"}


def write_recording(file, label, *, rpm=RPM, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(file, SAMPLE_RATE, simulate(label, rpm=rpm, seconds=1.5, **options).samples)


def read_sheet(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def write_sheet(file, rows):
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
