from importlib.util import find_spec

import pytest

NEEDS_MINIONPY = pytest.mark.skipif(not find_spec("minionpy"), reason="needs minionpy")


def make_config(**changes):
    return {"optimizer_tables": {"isabo_table1": changes}}


def test_isabo_table_has_paper_values_and_equal_budget_version(workflow):
    workflow.run_snakemake("isabo_table1", **make_config(functions=["F8", "F5"]))
    cells = {(row["method"], row["metric"]): row for row in workflow.read_table("isabo_table1")}
    assert len(cells) == 7 * 4
    assert float(cells["isabo_fitted", "std"]["paper_value"]) == 1.98e-4
    assert float(cells["mvo", "median"]["paper_value"]) == -3220
    assert all(-4190 < float(row["value"]) < 0 for (_, metric), row in cells.items() if metric != "std")

    fair = workflow.read_table("isabo_table1_fair")
    assert len({row["value"] for row in fair if row["metric"] == "evaluations"}) == 1
    assert sum(row["metric"] == "p_value_holm" for row in fair) == 2 * 5
    assert len(workflow.read_table("isabo_table1_claims")) == 2 * 3
    page = (workflow.results / "report" / "isabo_table1.html").read_text()
    assert "The claim that ISABO (fitted) improves on SABO" in page
    assert page.count("data:image/png") == 2

    extended_config = make_config(functions=["F8"], optimizers=["isabo", "sabo", "random"])
    assert workflow.count_pending_jobs("isabo_table1", **extended_config)["optimizer_trial"] == 1


@NEEDS_MINIONPY
def test_full_size_tables_plan_one_job_for_each_optimizer_and_function(workflow):
    assert (
        workflow.count_pending_jobs("isabo_table1", "ibka_table1", budget="laptop")["optimizer_trial"] == 7 * 6 + 8 * 8
    )


@NEEDS_MINIONPY
def test_ibka_table_runs_on_cec2017(workflow):
    workflow.run_snakemake(
        "results/tables/ibka_table1.csv", optimizer_tables={"ibka_table1": {"optimizers": ["ibka", "bka"]}}
    )
    medians = {row["method"]: row for row in workflow.read_table("ibka_table1") if row["metric"] == "median"}
    assert [float(row["paper_value"]) for row in medians.values()] == [300, 300.6]
    assert all(float(row["value"]) > 300 for row in medians.values())


@NEEDS_MINIONPY
def test_figure_renders_after_jobs_that_imported_minionpy(workflow):
    workflow.use_new_interpreter = True  # the fork server has imported Matplotlib already
    table = {"optimizers": ["ibka", "bka", "pso"], "functions": ["F1"]}
    workflow.run_snakemake("ibka_table1", optimizer_tables={"ibka_table1": table})
    assert (workflow.results / "figures" / "ibka_table1.png").exists()


def test_only_cec2017_table_fails_without_minionpy(workflow):
    workflow.missing_modules = ["minionpy"]
    assert "pip install minionpy" in workflow.expect_failure("ibka_table1")
    assert workflow.count_pending_jobs("isabo_table1")["optimizer_trial"] == 7


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"functions": ["F99"]}, "no classical function 'F99'"), ({"optimizers": ["isabo", "gw0"]}, "no optimizer 'gw0'")],
)
def test_unknown_name_is_rejected_before_any_job(workflow, changes, message):
    assert message in workflow.expect_failure("isabo_table1", **make_config(**changes))
