# Bearing fault diagnosis, from raw recordings to tables, figures and verdicts. docs/architecture.md explains how.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/internals.smk"
include: "rules/common.smk"


rule all:
    """The target `demo`, which needs no data."""
    input:
        make_target_getter("demo"),


include: "rules/targets.smk"
include: "rules/recordings.smk"
include: "rules/windows.smk"
include: "rules/vmd.smk"
include: "rules/models.smk"
include: "rules/report.smk"
include: "rules/publish.smk"
include: "rules/index.smk"
include: "rules/optimizers.smk"
include: "rules/speed.smk"
include: "rules/field.smk"
include: "rules/diagnose.smk"


onstart:
    start_run()


onsuccess:
    finish_run()
