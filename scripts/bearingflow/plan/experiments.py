"""The targets of `experiments`: each experiment, each of its report items, and `<experiment>_<stage>`."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from bearingflow.config.checking import build_name_error
from bearingflow.config.models.experiments import ReportItemConfig
from bearingflow.engine.jobs import Job, Plan, PublishedOutput, Target, collect_ancestors
from bearingflow.errors import InputError
from bearingflow.plan import report_jobs
from bearingflow.plan.datasets import get_credits, get_dataset_title
from bearingflow.plan.grid import Grid, check_experiment
from bearingflow.plan.index import get_indexed_grids
from bearingflow.plan.pipeline import STAGES
from bearingflow.plan.report_items import ReportItemPlanner
from bearingflow.plan.splits import EmptyReportItemError
from bearingflow.report.formatting import describe_signal


def build_targets(plan: Plan) -> dict[str, Target]:
    """Validate every experiment, and return their targets by name."""
    targets_by_name: dict[str, Target] = {}
    for name, experiment in plan.config.experiments.items():
        check_experiment(plan, experiment, f"config.experiments.{name}")
        for item_name, item in (experiment.exhibits or {}).items():
            if item:
                title = item.title or item.show.replace("_", " ").capitalize()
                targets_by_name[item_name] = Target(
                    f"{title} ({name}).", partial(_plan_report_item_target, plan, name, item_name, item)
                )
    for name, experiment in plan.config.experiments.items():
        page = partial(_plan_page, plan, name)
        targets_by_name |= {
            name: Target(f"{experiment.title or 'Your experiment'}: its tables, figures and page.", page)
        }
        targets_by_name |= build_stage_targets(name, page)
    return targets_by_name


def build_stage_targets(name: str, outputs: Callable[[], Sequence[Job | PublishedOutput]]) -> dict[str, Target]:
    """Return a target `<name>_<stage>` for each stage, which builds the ancestors of `outputs()` at that stage."""

    def select_jobs(rules: Sequence[str]) -> list[Job]:
        return sorted((job for job in collect_ancestors(outputs()) if job.rule in rules), key=lambda job: job.name)

    return {
        f"{name}_{stage}": Target(f"The stages of {name} as far as its {stage}.", partial(select_jobs, rules))
        for stage, rules in STAGES.items()
    }


@cache
def get_grid(plan: Plan, name: str) -> Grid:
    """Return the grid of the experiment `name`, and register it for the index."""
    if name not in plan.config.experiments:
        raise build_name_error("config.experiments", "experiment", name, plan.config.experiments)
    return get_indexed_grids(plan).setdefault(name, Grid(plan, name, plan.config.experiments[name]))


def _plan_report_item(plan: Plan, experiment_name: str, name: str, item: ReportItemConfig) -> list[PublishedOutput]:
    grid = get_grid(plan, item.of or experiment_name)
    if item.overrides:
        config_path = f"config.experiments.{experiment_name}.exhibits.{name}.with"
        experiment = plan.config.experiments[grid.name].override(item.overrides, config_path)
        grid = Grid(plan, grid.name, experiment, config_path)
        get_indexed_grids(plan)[f"{name}_with" if name in plan.config.experiments else name] = grid
    return ReportItemPlanner(grid, name, item).plan_outputs()


def _plan_report_item_target(
    plan: Plan, experiment_name: str, name: str, item: ReportItemConfig
) -> list[PublishedOutput]:
    try:
        return _plan_report_item(plan, experiment_name, name, item)
    except EmptyReportItemError as error:
        raise EmptyReportItemError(f"{name} has no rows: {error}.") from None


@cache
def _plan_page(plan: Plan, name: str) -> list[PublishedOutput]:
    grid, config = get_grid(plan, name), plan.config
    experiment = grid.experiment
    items = config.experiments[name].exhibits or {
        key.replace("<name>", name): entry
        for key, entry in config.default_exhibits.items()
        if experiment.reference_method or not (entry and entry.show == "ranks")
    }
    outputs, omissions = [], []
    for item_name, item in items.items():
        try:
            outputs += _plan_report_item(plan, name, item_name, item) if item else []
        except EmptyReportItemError as error:
            omissions.append(f"{item_name} is left out: {error}.")
    if not outputs:
        raise InputError(" ".join(omissions[:1]) or f"config.experiments.{name}.exhibits lists nothing to show.")
    title = experiment.title or name
    if experiment.printed_for and not grid.has_printed_values:
        title += f" on {get_dataset_title(plan, experiment.data)}"
    has_recordings = not all(run.experiment.noise_only for run, _ in grid.flagged_runs)
    combinations = [run.combination for run, _ in grid.flagged_runs]
    lead = [describe_signal(combinations), *(experiment.lead or [config.default_lead])]
    lead += [config.datasets[experiment.data].description or ""] * has_recordings
    lead += [
        credit for data in dict.fromkeys(run.experiment.data for run in grid.runs) for credit in get_credits(plan, data)
    ]
    protocols = [entry for entry in experiment.protocols if any(item["protocol"] == entry for item in combinations)]
    return report_jobs.plan_page(plan, name, title, [*filter(None, lead), *omissions], outputs, protocols)
