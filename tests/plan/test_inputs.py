"""Noise types, shots and targets of one class, from the config to the stage files."""

import csv

import numpy as np
import pytest

from bearingflow.engine.in_process import get_output_path, run_jobs
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.errors import InputError
from bearingflow.plan.experiments import get_grid
from bearingflow.plan.targets import Targets
from bearingflow.windows.store import read_windows
from research import create_plan, write_plant

METHODS = {"plain": {"features": "spectra", "head": "kelm"}}
WINDOWS = {"length": 256, "hop": 256, "per_class": 40}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    write_plant(directory)
    np.save(directory / "noise.npy", np.random.default_rng(0).standard_normal(20_000))
    return directory


@pytest.fixture
def plan_experiment(directory, monkeypatch):
    monkeypatch.chdir(directory)

    def plan_experiment(budget="laptop", methods=METHODS, **settings):
        settings["windows"] = WINDOWS | settings.get("windows", {})
        experiment = {"data": {"sheet": "plant.csv"}, "methods": ["plain"], "runs": 1, **settings}
        return create_plan(methods=methods, experiments={"mine": experiment}, budget=budget)

    return plan_experiment


def build_jobs(plan, jobs):
    results = plan.dependencies.results_directory
    run_jobs(plan, jobs, ResultsDirectory(results))
    return [get_output_path(job, results) for job in jobs]


def build_table(plan):
    output = next(output for output in Targets(plan).plan_outputs("mine") if output.path == "tables/mine.csv")
    (directory,) = build_jobs(plan, [output.job])
    with (directory / output.member).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file)), (directory / output.member).with_suffix(".md").read_text()


def list_windows(windows, is_test):
    rows = (windows.split == "test") == is_test
    return set(zip(windows.label[rows].tolist(), windows.recording[rows].tolist(), windows.offset[rows], strict=True))


RECORDED = {"name": "recorded", "path": "noise.npy", "sample_rate": 12000}


def test_table_states_each_swept_noise_type(plan_experiment):
    rows, text = build_table(plan_experiment(snr_db=[0], sweep={"noise_type": ["white", "pink", RECORDED]}))
    assert {row["noise_type"] for row in rows} == {"white", "pink", "recorded (path: noise.npy, sample_rate: 12000)"}
    assert "Noise type: white; pink; recorded" in text


def test_noise_file_content_is_in_fingerprint(plan_experiment, directory):
    names = set()
    for seed in (0, 1, 1):
        np.save(directory / "changing.npy", np.random.default_rng(seed).standard_normal(20_000))
        noise_type = RECORDED | {"path": ["noise.npy", "changing.npy"]}
        names.add(get_grid(plan_experiment(snr_db=[0], noise_type=noise_type), "mine").runs[0].noisy.name)
    assert len(names) == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise_type": "pinc"}, "noise_type: There is no noise_type 'pinc'. Choose from impulsive, pink"),
        ({"noise_type": {"name": "pink", "exponnet": 2}}, "Did you mean 'exponent'"),
        ({"noise_type": ["white", "pink"]}, "For several, sweep `noise_type`"),
        ({"noise_type": "recorded"}, "`path` is None"),
        ({"noise_type": RECORDED | {"path": "absent.npy"}}, "absent.npy"),
        ({"noise_type": RECORDED | {"path": "m0_healthy_0_2.npy"}}, "also a recording of the data set"),
        ({"windows": {"shots": 0}}, "shots: 0 is not a whole number from 1"),
        ({"windows": {"shots": 2, "long_tail": {"healthy": 8, "fault": 2, "test": 4}}}, "Unset one"),
        ({"windows": {"channels": "stacked"}}, "has 1 channel, and stacking takes 2"),
    ],
    ids=str,
)
def test_invalid_input_setting_is_rejected(plan_experiment, settings, message):
    with pytest.raises(InputError, match=message):
        Targets(plan_experiment(snr_db=[0], **settings)).plan_outputs("mine")


@pytest.mark.parametrize(
    "settings",
    [{"split_by": "time"}, {"split_by": "bearing"}, {"folds": 2}, {"protocols": ["published"]}],
    ids=str,
)
def test_runs_draw_nested_shots_and_share_test_windows(plan_experiment, settings):
    plan = plan_experiment(runs=2, sweep={"windows.shots": [1, 3]}, **settings)
    runs = [run for run in get_grid(plan, "mine").runs if run.combination.get("fold", 1) == 1]
    files = build_jobs(plan, [run.windows for run in runs])
    sets = {
        (run.combination["windows.shots"], run.seed): read_windows(file).assign_subsets(run.split.held_out)
        for run, file in zip(runs, files, strict=True)
    }
    training = {key: list_windows(windows, False) for key, windows in sets.items()}
    for (shots, _), windows in sets.items():
        assert sorted(windows.label[windows.split != "test"]) == ["healthy"] * shots + ["outer"] * shots
        assert set(windows.split) == {"train", "test"}
    assert training[1, 0] < training[3, 0] != training[3, 1]

    plan = plan_experiment(**settings)
    run = get_grid(plan, "mine").runs[0]
    expected = list_windows(read_windows(*build_jobs(plan, [run.windows])).assign_subsets(run.split.held_out), True)
    assert all(list_windows(windows, True) == expected for windows in sets.values())


def test_more_shots_than_a_fold_has_are_rejected(plan_experiment):
    plan = plan_experiment(folds=2, windows={"shots": 30})
    with pytest.raises(InputError, match="shots` is 30, but class 'healthy' has only 16"):
        build_jobs(plan, [get_grid(plan, "mine").runs[0].windows])


def test_one_shot_trains_network_with_early_stopping(plan_experiment):
    methods = {"plain": {**METHODS["plain"], "network": "cnn", "training": {"epochs": 3, "patience": 1}}}
    rows, _ = build_table(plan_experiment(methods=methods, windows={"shots": 1}))
    assert {row["runs"] for row in rows} == {"1"}


def test_target_may_be_all_healthy(plan_experiment):
    plan = plan_experiment(source={"machine": "m0"}, target={"machine": "m1", "label": "healthy"})
    rows, _ = build_table(plan)
    predictions = read_windows(
        build_jobs(plan, [get_grid(plan, "mine").runs[0].predictions])[0] / "predictions.parquet"
    )
    assert set(predictions.label) == {"healthy"}
    assert float(rows[0]["value"]) == pytest.approx(100 * np.mean(predictions.values == "healthy"), abs=0.01)


@pytest.mark.parametrize(
    ("limits", "expected_count"), [({"epochs": 2}, 1), ({"cells": [{}]}, 1), ({"runs": 2}, 2), ({"runs": None}, 3)]
)
def test_experiment_budget_without_runs_keeps_global_limit(plan_experiment, limits, expected_count):
    plan = plan_experiment(budget="smoke", runs=3, budgets={"smoke": limits})
    assert len(get_grid(plan, "mine").runs) == expected_count
