import json
from dataclasses import replace
from pathlib import Path

from bearingflow import components
from bearingflow.engine.job_context import start_job
from bearingflow.engine.provenance import add_versions
from bearingflow.report.context import ReportContext
from bearingflow.report.tables import Table

with start_job(snakemake) as job:
    # Each builder names its own inputs: a file, or a list of them.
    inputs = {key: Path(path) if isinstance(path, str) else [*map(Path, path)] for key, path in snakemake.input.items()}
    inputs["files"] = [*map(Path, snakemake.params.files)]
    built = components.load_component("exhibit", snakemake.params.builder)(inputs, **snakemake.params.options)
    report_items = built if isinstance(built, list) else [built]
    if report_context := snakemake.params.options.get("subject"):
        report_items = [*map(ReportContext(**report_context).annotate_item, report_items)]
    job.temporary_path.mkdir()
    for report_item in report_items:
        named_item = replace(report_item, name=snakemake.params.name) if isinstance(report_item, Table) else report_item
        named_item.save(job.temporary_path, snakemake.params.figure_formats)
    provenance = add_versions(snakemake.params.provenance, job.read_record)
    provenance["captions"] = [{"title": report_item.title, "notes": report_item.notes} for report_item in report_items]
    (job.temporary_path / "provenance.json").write_text(json.dumps(provenance, indent=1))
