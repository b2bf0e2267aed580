rule examine_recording:
    """Compute the quality checks, vibration levels and physics verdict of each recording of a batch."""
    output:
        examinations=directory("results/examinations/{job}"),
    log:
        "results/logs/examine_recording/{job}.log",
    conda:
        ENVIRONMENT
    params:
        label=planned("label"),
        recordings=planned("recordings"),
        paths=planned("paths"),
        memo=planned("memo"),
        forced=touch_force_stamp,
        assumptions=get_assumptions,
    script:
        "../scripts/examine_recording.py"


rule apply_model:
    """Classify each recording of a batch with a trained model."""
    input:
        model=get_external_inputs,
        trained=upstream("trained"),
    output:
        labels=directory("results/labels/{job}"),
    log:
        "results/logs/apply_model/{job}.log",
    conda:
        ENVIRONMENT
    params:
        label=planned("label"),
        recordings=planned("recordings"),
        paths=planned("paths"),
        memo=planned("memo"),
        forced=touch_force_stamp,
        model=planned("model"),
        plugins=planned("plugins"),
        assumptions=get_assumptions,
    script:
        "../scripts/apply_model.py"


rule gather_verdicts:
    """Add the results to the measurement store, and write the verdicts, each bearing's status and the page."""

    # The store is no output, because Snakemake deletes outputs before a job runs and when it fails.
    input:
        examinations=upstream("examinations"),
        predictions=upstream("predictions"),
    output:
        verdicts=directory("results/verdicts/{job}"),
    log:
        "results/logs/gather_verdicts/{job}.log",
    conda:
        ENVIRONMENT
    params:
        # With `output`, Snakemake keeps no record of this param, which has 18 MB for 100,000 rows.
        rows=lambda wildcards, output: get_job(wildcards).params["rows"],
        events=planned("events"),
        notices=planned("notices"),
        sheet=planned("sheet"),
        request=planned("request"),
        revision=planned("revision"),
        unstored=planned("unstored"),
        assumptions=get_assumptions,
    script:
        "../scripts/gather_verdicts.py"


rule simulate_plant:
    """Simulate three months of a small plant's recordings, and diagnose them."""
    output:
        verdicts=directory("results/plants/{job}"),
    log:
        "results/logs/simulate_plant/{job}.log",
    conda:
        ENVIRONMENT
    params:
        assumptions=get_assumptions,
    script:
        "../scripts/simulate_plant.py"
