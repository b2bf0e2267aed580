"""The target `train`: cross-validation of the experiment `train`, a final fit on all data, and the model bundle."""

from functools import partial

from bearingflow.components import ComponentSpec
from bearingflow.engine.jobs import Job, Plan, PublishedOutput, Target
from bearingflow.errors import InputError
from bearingflow.models.manifest import MANIFEST_FILE, WEIGHTS_FILE, list_applied_components
from bearingflow.plan import report_jobs
from bearingflow.plan.datasets import get_credits
from bearingflow.plan.experiments import build_stage_targets, get_grid

NAME = "train"
LEAD = (
    "Every score below comes from a model that had not seen the windows it was scored on. The saved model was then "
    "trained on all the recordings; the target diagnose applies it.",
)
TABLES = {"train": "train_scores", "train_confusion": "train_confusion", "train_recordings": "train_recordings"}
BUNDLE_FILES = (MANIFEST_FILE, WEIGHTS_FILE)


def build_targets(plan: Plan) -> dict[str, Target]:
    """Return the target `train` and its stage targets by name."""
    outputs = partial(plan_train_outputs, plan)
    description = "A model of the labelled recordings in `samples`, with its held-out scores."
    return {NAME: Target(description, outputs)} | build_stage_targets(NAME, outputs)


def plan_bundle(plan: Plan) -> tuple[Job, list[tuple[str, ComponentSpec]]]:
    """Return the job that writes the bundle, and the components that applying it loads, as (kind, spec)."""
    folds = get_grid(plan, NAME).runs
    if len({(*run.combination.items(),) for run in folds if run.combination.get("fold") == 1}) != 1:
        raise InputError("config.experiments.train must have `folds`, and one method, protocol, noise level and run.")
    if folds[0].protocol != plan.config.protocols["strict"]:
        raise InputError("config.experiments.train.protocols: a model for new recordings needs `strict`.")
    if folds[0].experiment.windows.shots:
        raise InputError("config.experiments.train.windows.shots: a stored model trains on all windows. Unset it.")
    final = folds[0].drop_held_out_fold()
    inputs: dict[str, Job | list[Job] | None] = {
        "windows": final.noisy,
        "folds": [run.predictions for run in folds],
        "parameters": final.parameters,
        "features": final.features,
        "network": final.networks,
        "head": final.predictions,
    }
    run = {"name": final.combination["method"], "budget": plan.config.budget, "seed": final.seed}
    components = list_applied_components(final.method)
    job = plan.add_job(
        "bundle_model",
        final.combination["method"],
        {"method": final.method, "run": run},
        inputs={name: jobs for name, jobs in inputs.items() if jobs},
        component_specs=components,
    )
    return job, components


def plan_train_outputs(plan: Plan) -> list[PublishedOutput]:
    """Return the bundle and its report page, which are published together."""
    job, _ = plan_bundle(plan)
    tables = [
        output
        for name, builder in TABLES.items()
        for output in report_jobs.plan_table(plan, name, builder, {"model": job})
    ]
    experiment = plan.config.experiments[NAME]
    page = report_jobs.plan_page(
        plan, NAME, experiment.title or NAME, [*LEAD, *get_credits(plan, experiment.data)], tables
    )
    return report_jobs.publish_together(
        [*(PublishedOutput(f"model/{file}", job, file) for file in BUNDLE_FILES), *page]
    )
