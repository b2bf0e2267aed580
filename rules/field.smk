rule judge_recordings:
    """Run one fault detector on a batch of labelled recordings."""
    input:
        imported=upstream("imported"),
        weights=upstream("weights"),
        files=get_external_inputs,
    output:
        verdicts="results/field_verdicts/{job}.json",
    log:
        "results/logs/judge_recordings/{job}.log",
    conda:
        ENVIRONMENT
    params:
        sources=planned("sources"),
        tool=planned("tool"),
        family=planned("family"),
        assumptions=get_assumptions,
    script:
        "../scripts/judge_recordings.py"


rule compare_references:
    """Detect faults in each labelled recording against a healthy recording of its rig."""
    input:
        verdicts=upstream("verdicts"),
        weights=upstream("weights"),
    output:
        verdicts="results/reference_verdicts/{job}.json",
    log:
        "results/logs/compare_references/{job}.log",
    conda:
        ENVIRONMENT
    params:
        rigs=planned("rigs"),
        tool=planned("tool"),
        assumptions=get_assumptions,
    script:
        "../scripts/compare_references.py"


rule fit_localisation:
    """Fit the weights that are learned from real rigs, on all of them or with each left out."""
    input:
        verdicts=upstream("verdicts"),
    output:
        weights="results/localisation_weights/{job}.safetensors",
    log:
        "results/logs/fit_localisation/{job}.log",
    conda:
        ENVIRONMENT
    params:
        rigs=planned("rigs"),
        left_out=planned("left_out"),
        assumptions=get_assumptions,
    script:
        "../scripts/fit_localisation.py"


rule label_candidates:
    """Simulate a batch of machines, and compute fault candidate features for their true and decoy geometries."""
    output:
        examples="results/physics_examples/{job}.safetensors",
    log:
        "results/logs/label_candidates/{job}.log",
    conda:
        ENVIRONMENT
    params:
        machines=planned("machines"),
        assumptions=get_assumptions,
    script:
        "../scripts/label_candidates.py"


rule fit_decision:
    """Fit and calibrate the weights of the physics verdict."""
    input:
        examples=upstream("examples"),
    output:
        weights="results/physics_weights/{job}.safetensors",
    log:
        "results/logs/fit_decision/{job}.log",
    conda:
        ENVIRONMENT
    params:
        assumptions=get_assumptions,
    script:
        "../scripts/fit_decision.py"
