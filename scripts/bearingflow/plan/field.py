"""The target `field`, which scores physics-based detection on real rigs, and the targets that train it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import metadata
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from bearingflow.engine.jobs import Job, Plan, PublishedOutput, Target
from bearingflow.errors import InputError, NotConfiguredError
from bearingflow.physics.field.outcomes import TOOLS, get_rig_family, parse_ground_truth
from bearingflow.plan import report_jobs
from bearingflow.plan.datasets import RecordingEntry, check_dataset, get_credits, get_dataset_title, list_recordings
from bearingflow.plan.importing import check_readable, plan_imports
from bearingflow.recordings.suffixes import get_reader_module

RECORDINGS_PER_JOB, MACHINES_PER_JOB = 200, 400
MIN_TRAINING_RIGS = 4  # to score a rig with weights that were fitted without it


def build_targets(plan: Plan) -> dict[str, Target]:
    """Validate `field_datasets`, and return the targets by name."""
    for name in plan.config.field_datasets:
        check_dataset(plan, name, "config.field_datasets")
    return {
        "field": Target(
            "The physics verdict on every labelled rig, with and without a reference, beside two other tools.",
            partial(_plan_field, plan),
        ),
        "physics_weights": Target("The physics verdict's weights, learned afresh.", partial(_plan_weights, plan)),
        "localisation_weights": Target(
            "The weights that size a fault and locate it against a reference, learned from the rigs of `field`.",
            partial(_plan_localisation_weights, plan),
        ),
    }


class _Rig(NamedTuple):
    name: str  # in `datasets`
    title: str
    recordings: list[RecordingEntry]  # those with a usable label


def _plan_field(plan: Plan) -> list[PublishedOutput]:
    rigs, notes, lead = _list_rigs(plan)
    scored = {"ours": _plan_tool(plan, rigs, "ours"), "plain": _plan_tool(plan, rigs, "plain")}
    for installed in metadata.distributions(name=TOOLS["peer"]):
        scored["peer"] = _plan_tool(plan, rigs, "peer", installed.version)
    comparisons = [_plan_summary_job(plan, "compare_references", scored["ours"], {"tool": "reference"})]
    families = list(dict.fromkeys(get_rig_family(rig.title) for rig in rigs))
    if len(families) > MIN_TRAINING_RIGS:
        weights = [_plan_summary_job(plan, "fit_localisation", scored["ours"], {"left_out": families})]
        held_out = scored["alone_held_out"] = _plan_tool(plan, rigs, "alone_held_out", weights=weights)
        comparisons.append(_plan_summary_job(plan, "compare_references", held_out, {"tool": "held_out"}, weights))
    jobs = [job for entries in scored.values() for _, job in entries] + comparisons
    job_metadata = [{"rig": title, "tool": tool} for tool, entries in scored.items() for title, _ in entries]
    job_metadata += [{} for _ in comparisons]  # each of their rows names its rig and tool
    outputs = report_jobs.plan_table(plan, "field", "field", {"verdicts": jobs}, cells=job_metadata, notes=notes)
    outputs += report_jobs.plan_table(
        plan, "field_recordings", "field_recordings", {"verdicts": jobs}, cells=job_metadata
    )
    return report_jobs.plan_page(plan, "field", "The verdict on real machines", list(dict.fromkeys(lead)), outputs)


def _plan_localisation_weights(plan: Plan) -> list[PublishedOutput]:
    job = _plan_summary_job(plan, "fit_localisation", _plan_tool(plan, _list_rigs(plan)[0], "ours"), {"left_out": []})
    return [PublishedOutput("physics/localisation.safetensors", job)]


def _plan_summary_job(
    plan: Plan,
    rule: str,
    scored: Sequence[tuple[str, Job]],
    settings: Mapping[str, object],
    weights: Sequence[Job] = (),
) -> Job:
    """Add a job of `rule` with `settings` that reads the `scored` rig titles and jobs, and any `weights`."""
    inputs = {"verdicts": [job for _, job in scored], "weights": list(weights)}
    return plan.add_job(rule, "field", {"rigs": [title for title, _ in scored], **settings}, inputs=inputs)


def _plan_tool(
    plan: Plan, rigs: Sequence[_Rig], tool: str, version: str | None = None, weights: Sequence[Job] = ()
) -> list[tuple[str, Job]]:
    """Return the rig title and job of each batch that `tool` at `version` scores, with any held-out `weights`."""
    return [(rig.title, job) for rig in rigs for job in _plan_scoring_jobs(plan, rig, tool, version, weights)]


def _list_rigs(plan: Plan) -> tuple[list[_Rig], list[str], list[str]]:
    """Return the configured rigs, the notes on what is left out, and the paragraphs of the page's lead."""
    rigs, notes, lead = [], [], [plan.config.field_lead]
    for name in plan.config.field_datasets:
        try:
            recordings = list_recordings(plan, name)
        except NotConfiguredError as error:
            notes.append(f"Left out: {error}")
            continue
        if not recordings:
            raise InputError(f"{get_dataset_title(plan, name)} has no labelled row. Fill in its `label` column.")
        rig, labelled = (
            get_dataset_title(plan, name),
            [entry for entry in recordings if parse_ground_truth(entry.source.label)],
        )
        if unknown_labels := sorted(
            {str(entry.source.label) for entry in recordings if not parse_ground_truth(entry.source.label)}
        ):
            message = (
                f"{rig}: the labels {', '.join(unknown_labels)} do not say what is wrong with the bearing. "
                "Use healthy, inner, outer, ball or cage, or a fault elsewhere, such as imbalance."
            )
            if not labelled:
                raise InputError(message)
            notes.append(f"Left out of {message}")
        lead += get_credits(plan, name)
        rigs.append(_Rig(name, rig, labelled))
    if not rigs:
        raise NotConfiguredError(" ".join(notes) or "The target field has no data: see `field_datasets`.")
    return rigs, notes, lead


def _plan_scoring_jobs(plan: Plan, rig: _Rig, tool: str, version: str | None, weights: Sequence[Job]) -> Iterator[Job]:
    """Score `rig` in batches. Local files are read directly, as an import job would cost more than scoring."""
    settings = {"tool": tool, "version": version, "family": get_rig_family(rig.title)}
    for is_local, group in groupby(rig.recordings, lambda entry: not (entry.download or entry.simulation)):
        entries = list(group)
        for start in range(0, len(entries), RECORDINGS_PER_JOB):
            batch = entries[start : start + RECORDINGS_PER_JOB]
            sources = [entry.source for entry in batch]
            local_sources = sources if is_local else []
            check_readable(plan, local_sources)
            sources_without_paths = [replace(source, path="", origin="").to_json() for source in sources]
            yield plan.add_job(
                "judge_recordings",
                f"{rig.name}_{tool}",
                {"sources": sources_without_paths, **settings},
                inputs={"imported": [] if is_local else plan_imports(plan, batch), "weights": list(weights)},
                files=[Path(source.path) for source in local_sources],
                modules=sorted({get_reader_module(source.path) for source in local_sources}),
                unhashed={"sources": [source.to_json() for source in sources]},
            )


def _plan_weights(plan: Plan) -> list[PublishedOutput]:
    count = plan.config.physics_machines[plan.config.budget]
    examples = [
        plan.add_job(
            "label_candidates", f"machines_{start}", {"machines": [start, min(start + MACHINES_PER_JOB, count)]}
        )
        for start in range(0, count, MACHINES_PER_JOB)
    ]
    return [
        PublishedOutput(
            "physics/weights.safetensors", plan.add_job("fit_decision", "physics", {}, inputs={"examples": examples})
        )
    ]
