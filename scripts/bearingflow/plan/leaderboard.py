"""The target `leaderboard`. Each task is an experiment whose methods are the entrants."""

from functools import partial
from importlib.util import find_spec

from bearingflow.config.checking import build_name_error
from bearingflow.config.home import HOME
from bearingflow.config.mappings import merge_values, nest_value
from bearingflow.config.methods import get_lineage
from bearingflow.config.models.experiments import ExperimentConfig, TaskConfig
from bearingflow.config.models.root import Config
from bearingflow.engine.jobs import Plan, PublishedOutput, Target, collect_ancestors
from bearingflow.errors import NotConfiguredError
from bearingflow.plan import report_jobs
from bearingflow.plan.datasets import check_dataset, get_credits
from bearingflow.plan.grid import Grid, get_signal_settings
from bearingflow.plan.index import get_indexed_grids
from bearingflow.plan.splits import EmptyReportItemError

NAME, REFERENCE = "leaderboard", "default"
LEAD = (
    "Every method meets the same training windows, test windows and noise, under the strict protocol: no sample is on "
    "both sides, and nothing is learned from a test window or its label. The last table says what else each entrant "
    "is given. The default method was developed on these rigs, and the others were tuned less or not at all.",
    "Only the tasks that are split by bearing or machine test on bearings that training never saw. The others test on "
    "a later stretch of the same bearings' recordings, so they show that a model knows these bearings, not that it "
    "would know another.",
)


def build_targets(plan: Plan) -> dict[str, Target]:
    """Validate the tasks, and return the target `leaderboard` by name."""
    for name, task in plan.config.tasks.items():
        check_dataset(plan, task.data, f"config.tasks.{name}.data")
    for name in plan.config.leaderboard_tasks or ():
        if name not in plan.config.tasks:
            raise build_name_error("config.leaderboard_tasks", "task", name, plan.config.tasks)
    return {
        NAME: Target("Every entrant on every task, with intervals, tests and costs.", partial(_plan_leaderboard, plan))
    }


def build_task_grid(plan: Plan, name: str, entrants: list[str]) -> Grid:
    """Return the grid of the task `name` for the methods `entrants`, within the leaderboard's budget."""
    config, task = plan.config, plan.config.tasks[name]
    budget = config.leaderboard_budgets[config.budget]
    task_keys = TaskConfig.model_fields.keys() - ExperimentConfig.model_fields.keys()
    raw = task.model_dump(exclude_unset=True, exclude=task_keys)
    for axis in task_keys:
        if (key := config.get_axis(axis).sets) and task.get_value(axis) is not None:
            raw = merge_values(raw, nest_value(key, task.get_value(axis)))
    is_drawn = task.conditions == "bearings"
    run_count, costly_run_count = (budget.draws, budget.costly_draws) if is_drawn else (budget.runs, budget.costly_runs)
    # The task's `best_rival` runs as often as the default method, even if it is listed as `costly`.
    costly = [method for method in budget.costly if method != task.best_rival or config.budget == "smoke"]
    cells = [{"method": costly, "runs": costly_run_count}, {}]
    limits = {"runs": None, "most_windows": budget.most_windows, "cells": cells}
    raw |= {"snr_db": [task.snr_db], "methods": entrants, "runs": run_count, "budgets": {config.budget: limits}}
    config_path = f"config.tasks.{name}"
    return Grid(plan, name, ExperimentConfig.parse(raw, config_path), config_path, time_networks=True)


def _plan_leaderboard(plan: Plan) -> list[PublishedOutput]:
    config = plan.config
    entrants, skip_notes = _select_entrants(config)
    runs, tasks = [], []
    default_tasks = [name for name, task in config.tasks.items() if not task.on_request]
    for name in config.leaderboard_tasks or default_tasks if entrants else ():
        try:
            grid = build_task_grid(plan, name, list(entrants))
            runs += [(name, run) for run in grid.runs]
        except (NotConfiguredError, EmptyReportItemError) as error:
            skip_notes.append(f"{name} did not run: {str(error).rstrip('.')}.")
            continue
        get_indexed_grids(plan)[f"{NAME}_{name}"] = grid
        settings = grid.experiment.model_dump(include={"title", "data", "conditions", "windows"}, exclude_unset=True)
        tasks.append({"task": name, **settings, **get_signal_settings(grid.experiment)})
    if not runs:
        raise NotConfiguredError(" ".join(skip_notes) or "The leaderboard is empty. Give a method `leaderboard: true`.")
    titles = list(entrants.items())
    combinations = [
        {"task": task, "trial": repr(run.split.names)}
        | {key: run.combination.get(key) for key in ("method", "run", "split_by")}
        for task, run in runs
    ]
    outputs = report_jobs.plan_table(
        plan,
        NAME,
        NAME,
        {"predictions": [run.predictions for _, run in runs]},
        files=[HOME / "config" / "printed" / f"{NAME}.csv"],
        cells=combinations,
        tasks=tasks,
        titles=titles,
        rivals=[name for name in entrants if not _is_variant_of_reference(config, name)],
        budget=config.budget,
        notes=skip_notes,
    )
    standings = {"table": outputs[0].job}
    outputs += report_jobs.plan_figure(plan, NAME, "leaderboard_errors", standings, titles=titles)
    outputs += report_jobs.plan_table(plan, f"{NAME}_details", "leaderboard_details", standings, titles=titles)
    if len(tasks) > 1 and len(entrants) > 1:
        imports = [
            {job.name for job in collect_ancestors([run.predictions]) if job.rule == "import_recording"}
            for run in dict(runs).values()
        ]
        shares_recordings = len(set().union(*imports)) < sum(map(len, imports))
        outputs += report_jobs.plan_report_item(
            plan,
            f"{NAME}_ranks",
            "leaderboard_ranks",
            standings,
            as_table=True,
            as_figure=True,
            titles=titles,
            shares_recordings=shares_recordings,
        )
    method_inputs = [
        {
            "task": task,
            "method": run.combination["method"],
            **{key: run.method[key] for key in ("context", "augment", "features", "network", "head")},
            "standardise": run.windows.params["layout"]["standardise"],
        }
        for task, run in {(task, run.combination["method"]): (task, run) for task, run in runs}.values()
    ]
    components = {
        (kind, repr(row[kind])): row[kind] for row in method_inputs for kind in ("features", "network", "head")
    }
    uses = [(kind, spec) for (kind, _), spec in components.items()]
    outputs += report_jobs.plan_table(
        plan, f"{NAME}_inputs", "leaderboard_inputs", {}, uses=uses, given=method_inputs, titles=titles
    )
    credits = dict.fromkeys(credit for task in tasks for credit in get_credits(plan, task["data"]))
    return report_jobs.plan_page(plan, NAME, "The leaderboard", [*LEAD, *credits], outputs)


def _select_entrants(config: Config) -> tuple[dict[str, str], list[str]]:
    """Return the entrants' titles by name, and a note for each that is skipped for a missing package."""
    for method in config.leaderboard_budgets[config.budget].costly:
        if method not in config.methods:
            raise build_name_error(
                f"config.leaderboard_budgets.{config.budget}.costly", "method", method, config.methods
            )
    entrants = {name: method.title or name for name, method in config.methods.items() if method.leaderboard}
    missing = [
        f"{name} did not run: it needs {package}, which `make peers` installs."
        for name, package in config.leaderboard_needs.items()
        if not find_spec(package) and entrants.pop(name, None) is not None
    ]
    return entrants, missing


def _is_variant_of_reference(config: Config, name: str) -> bool:
    """Return whether the method `name` inherits the default's features and head, and so is not a baseline."""
    method, reference = config.methods[name], config.methods[REFERENCE]
    return REFERENCE in get_lineage(config, name) and (method.features, method.head) == (
        reference.features,
        reference.head,
    )
