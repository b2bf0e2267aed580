"""Runs small experiments in this process, and checks the statistics and the LaTeX of their outputs."""

import csv
import re
from itertools import product

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from bearingflow.engine.in_process import get_output_path, run_jobs
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.errors import InputError
from bearingflow.plan.targets import Targets
from bearingflow.recordings.simulator import simulate
from bearingflow.report.exhibits import leaderboard_ranks
from bearingflow.report.leaderboard_rows import NUMERIC_COLUMNS
from bearingflow.spreadsheets import write_csv
from bearingflow.windows.store import read_windows
from latex import compile_body
from research import create_plan

BLIND_FEATURES = "def extract(signals):\n    return signals[..., :2]\n"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory, rows = tmp_path_factory.mktemp("statistics"), ["path,sample_rate,label,condition"]
    for label, condition in [*product(("healthy", "inner", "outer"), "ab"), ("ball", "b")]:
        np.save(directory / f"{label}_{condition}.npy", simulate(label, seconds=3, seed=ord(condition)).samples)
        rows.append(f"{label}_{condition}.npy,12000,{label},{condition}")
    (directory / "samples.csv").write_text("\n".join(rows))
    (directory / "blind.py").write_text(BLIND_FEATURES)
    return directory


def plan_experiment(directory, name, **keys):
    methods = {
        "blind": {"title": r"Blind $\alpha_1$", "features": str(directory / "blind.py"), "head": "lda"},
        "plain": {"title": "Plain", "features": "statistics", "head": "lda"},
        "twin": {"like": "plain", "title": "Twin"},
    }
    experiment = {"data": "samples", "methods": [*methods], "reference_method": "blind", "runs": 3}
    experiment |= {"windows": {"length": 512, "hop": 512, "per_class": 60}, "exhibits": {name: {"show": "scores"}}}
    config = {"samples": str(directory / "samples.csv"), "methods": methods, "figure_formats": ["pdf"]}
    plan = create_plan(**config, experiments={name: experiment | keys})
    return plan, Targets(plan).plan_outputs(name)


def run_experiment(directory, name, **keys):
    plan, outputs = plan_experiment(directory, name, **keys)
    run_jobs(plan, outputs, ResultsDirectory(directory / "results"))
    return outputs


def read_rows(directory, path, **selection):
    rows = csv.DictReader((directory / "results" / path).read_text("utf-8").splitlines())
    return [row for row in rows if selection.items() <= row.items()]


@pytest.fixture(scope="module")
def noise_results(directory):
    items = {
        "noise": {"show": "scores", "options": {"across": "snr_db", "mean_over": "snr_db"}},
        "noise_ranks": {"show": "ranks"},
        "signals": {"show": "waveforms", "only": {"snr_db": "first"}, "options": {"classes": ["outer", "healthy"]}},
    }
    run_experiment(directory, "noise", where={"condition": "a"}, snr_db=[10, 0], math_titles=True, exhibits=items)
    return directory / "results"


def test_csv_has_each_run_and_holm_adjusted_tests(directory, noise_results):
    rows = read_rows(directory, "tables/noise.csv", metric="accuracy")
    means = {(row["method"], row["snr_db"]): float(row["value"]) for row in rows}
    for row in rows:
        assert np.mean([float(row[f"run_{number}"]) for number in (1, 2, 3)]) == pytest.approx(float(row["value"]))
        assert bool(row["p_value"]) == (row["method"] != "blind")
    tested = sorted((row for row in rows if row["p_value"]), key=lambda row: float(row["p_value_unadjusted"]))
    assert len(tested) == 6  # two methods at two noise levels and in the mean
    assert float(tested[0]["p_value"]) == pytest.approx(6 * float(tested[0]["p_value_unadjusted"]))
    assert float(tested[0]["p_value"]) < 0.05
    for row in tested:
        assert float(row["difference"]) == pytest.approx(float(row["value"]) - means["blind", row["snr_db"]])


def test_latex_has_label_mathematics_and_tied_best_values_in_bold(noise_results):
    source = (noise_results / "tables" / "noise.tex").read_text("utf-8")
    assert r"\label{tab:noise}" in source
    blocks = re.split(r"^(Blind \$\\alpha_1\$|Plain|Twin) &", source, flags=re.M)
    assert dict(zip(blocks[1::2], (block.count(r"\textbf") for block in blocks[2::2]), strict=True)) == {
        r"Blind $\alpha_1$": 0,
        "Plain": 9,
        "Twin": 9,
    }


def test_figure_csv_has_error_bars_of_table(directory, noise_results):
    (row,) = read_rows(directory, "tables/noise.csv", metric="accuracy", method="plain", snr_db="0")
    (point,) = read_rows(directory, "figures/noise.csv", series="Plain, strict", x="0.0")
    value, std = float(row["value"]), float(row["std"])
    assert std > 0
    assert [float(point[key]) for key in ("y_low", "y_high")] == pytest.approx([value - std, value + std], rel=1e-5)


def test_ranks_share_ties_and_warn_of_shared_recordings(directory, noise_results):
    rows = read_rows(directory, "tables/noise_ranks.csv", metric="mean_rank")
    assert {row["method"]: float(row["value"]) for row in rows} == {"blind": 3, "plain": 1.5, "twin": 1.5}
    source = (noise_results / "tables" / "noise_ranks.tex").read_text("utf-8")
    assert r"Mean rank & 3.00 & \textbf{1.50} & \textbf{1.50}" in source
    assert "not independent" in source


def test_waveforms_show_only_the_listed_classes(directory, noise_results):
    panels = {row["panel"]: row["panel_title"] for row in read_rows(directory, "figures/signals.csv")}
    assert (len(panels), panels["3"]) == (4, "healthy")


def test_leaderboard_ranks_leave_out_a_task_that_lacks_a_method(tmp_path):
    scores = {("a", "x"): 90, ("a", "y"): 80, ("b", "x"): 0.9, ("b", "y"): 0.7, ("c", "y"): 99}
    rows = [
        {"task": task, "method": method, "metric": "auroc", "value": value} for (task, method), value in scores.items()
    ]
    write_csv(tmp_path / "table.csv", ["task", "method", "metric", *NUMERIC_COLUMNS], rows)
    figure, table = leaderboard_ranks.build(
        {"table": tmp_path}, titles=[("x", "X"), ("y", "Y")], shares_recordings=False
    )
    assert table.body == [["a", "1", "2"], ["b", "1", "2"], ["Mean rank", "1.00", "2.00"]]
    assert "Left out, since a method has no score: c." in table.notes
    assert not table.headline
    assert {line.get_label(): line.get_marker() for line in figure.figure.axes[0].lines[:2]} == {"X": "o", "Y": "s"}


def test_tables_and_figures_compile(noise_results):
    body = "".join(
        rf"\ref{{tab:{name}}}\input{{tables/{name}}}\par\includegraphics[width=9cm]{{figures/{name}}}\par"
        for name in ("noise", "noise_ranks")
    )
    log = compile_body(noise_results, body)
    assert "Overfull" not in log
    assert "undefined references" not in log


def test_table_states_unseen_class_and_too_few_runs(directory):
    outputs = run_experiment(directory, "open", source={"condition": "a"}, target={"condition": "b"}, runs=1)
    text = (directory / "results" / "tables" / "open.md").read_text("utf-8")
    assert "never seen in training: ball" in text
    assert "too few runs (1;" in text
    assert r"Blind \$\\alpha_1\$" in text  # text without `math_titles`
    assert not any(row["p_value"] for row in read_rows(directory, "tables/open.csv"))
    (row,) = read_rows(directory, "tables/open.csv", method="plain", metric="unseen_auroc")
    job = outputs[0].job.inputs["predictions"][1]
    scored = read_windows(get_output_path(job, directory / "results") / "scores.parquet")
    confidence = special.log_softmax(scored.values.astype(float), axis=1).max(axis=1)
    assert float(row["value"]) == pytest.approx(roc_auc_score(scored.label == "ball", -confidence), abs=0.01)
    assert row["unseen_classes"] == "ball"


def test_ranks_are_a_default_item_only_with_a_reference_method(directory):
    keys = {"where": {"condition": "a"}, "snr_db": [10, 0], "exhibits": None}
    for reference_method in ("blind", None):
        _, outputs = plan_experiment(directory, "mine", **keys, reference_method=reference_method)
        assert any(output.path == "figures/mine_ranks.pdf" for output in outputs) == bool(reference_method)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reference_method": "wdcnn"}, "not in its `methods`"),
        ({"exhibits": {"item": {"show": "ranks"}}}, "two methods and two tasks"),
        ({"exhibits": {"item": {"show": "scores", "options": {"metrics": ["acuracy"]}}}}, "Did you mean 'accuracy'"),
        ({"snr_db": [0, 1], "exhibits": {"item": {"show": "ranks", "options": {"tasks": ["snr"]}}}}, "snr_db"),
    ],
)
def test_invalid_statistics_config_is_refused_when_planning(directory, keys, message):
    with pytest.raises(InputError, match=message):
        plan_experiment(directory, "mine", **keys)
