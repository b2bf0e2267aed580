"""Plans the jobs for tables, figures and pages, and their published paths."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bearingflow.components import ComponentSpec
from bearingflow.engine.jobs import Inputs, Job, Plan, PublishedOutput

TABLE_FILES = {"csv": "table.csv", "md": "table.md", "tex": "table.tex", "json": "provenance.json"}


def get_figure_files(formats: Sequence[str]) -> dict[str, str]:
    """Return a figure job's file names by suffix: PNG, the `formats`, and a CSV file of the plotted values."""
    return {suffix: f"figure.{suffix}" for suffix in dict.fromkeys(["png", *formats, "csv"])}


def plan_report_item(
    plan: Plan,
    name: str,
    builder: str,
    inputs: Inputs,
    *,
    as_table: bool,
    as_figure: bool,
    files: Sequence[Path] = (),
    uses: Sequence[tuple[str, ComponentSpec]] = (),
    **options: Any,
) -> list[PublishedOutput]:
    """Plan the report item `name`: a call of `build` in the report item module `builder` with `options`.

    `files` are external inputs, and `uses` lists the components that the builder loads, as (kind, spec).
    """
    figures = get_figure_files(plan.config.figure_formats) if as_figure else {}
    formats = [key for key in figures if key != "csv"]
    params = {"name": name, "builder": builder, "options": options, "figure_formats": formats}
    job = plan.add_job(
        "exhibit", name, params, inputs=inputs, component_specs=[("exhibit", builder), *uses], files=files
    )
    members = {"tables": TABLE_FILES if as_table else {}, "figures": figures}
    return [
        PublishedOutput(f"{kind}/{name}.{suffix}", job, file)
        for kind, names in members.items()
        for suffix, file in names.items()
    ]


def plan_table(plan: Plan, name: str, builder: str, inputs: Inputs, /, **options: Any) -> list[PublishedOutput]:
    """Plan the table `name`. See `plan_report_item` for the parameters."""
    return plan_report_item(plan, name, builder, inputs, as_table=True, as_figure=False, **options)


def plan_figure(plan: Plan, name: str, builder: str, inputs: Inputs, /, **options: Any) -> list[PublishedOutput]:
    """Plan the figure `name`. See `plan_report_item` for the parameters."""
    return plan_report_item(plan, name, builder, inputs, as_table=False, as_figure=True, **options)


def plan_page(
    plan: Plan,
    name: str,
    title: str,
    lead: Sequence[str],
    items: Sequence[PublishedOutput],
    protocols: Sequence[str] = (),
) -> list[PublishedOutput]:
    """Return `items` and the page `report/<name>.html`, which shows the `lead` paragraphs and then `items`.

    The page also describes the `protocols`, unless `strict` is the only one.
    """
    protocol_settings = (
        {key: plan.config.protocols[key].to_dict() for key in protocols} if set(protocols) - {"strict"} else {}
    )
    item_jobs: list[Job] = list(dict.fromkeys(output.job for output in items))
    job = plan.add_job(
        "page", name, {"title": title, "lead": lead, "protocols": protocol_settings}, inputs={"exhibits": item_jobs}
    )
    return [*items, PublishedOutput(f"report/{name}.html", job, linked_paths=[output.path for output in items])]


def publish_together(outputs: Sequence[PublishedOutput]) -> list[PublishedOutput]:
    """Return `outputs` such that none is published until the jobs of all have succeeded."""
    jobs = list(dict.fromkeys(output.job for output in outputs))
    return [replace(output, prerequisites=jobs) for output in outputs]
