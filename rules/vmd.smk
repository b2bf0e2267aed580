rule search_parameters:
    """Search for each class's options of the decomposition."""
    input:
        windows=upstream("windows"),
    output:
        parameters="results/parameters/{job}.json",
    log:
        "results/logs/search_parameters/{job}.log",
    conda:
        ENVIRONMENT
    params:
        search=planned("search"),
        held_out=planned("held_out"),
        first_window=planned("first_window"),
        decomposition=planned("decomposition"),
        seed=planned("seed"),
        assumptions=get_assumptions,
    script:
        "../scripts/search_parameters.py"


rule fix_modes:
    """Take each class's searched or configured parameters, and fix its selected modes if the protocol requires it."""
    input:
        windows=upstream("windows"),
        parameters=upstream("parameters"),
    output:
        parameters="results/fixed_modes/{job}.json",
    log:
        "results/logs/fix_modes/{job}.log",
    conda:
        ENVIRONMENT
    params:
        given=planned("given"),
        selection=planned("selection"),
        held_out=planned("held_out"),
        first_window=planned("first_window"),
        decomposition=planned("decomposition"),
        assumptions=get_assumptions,
    script:
        "../scripts/fix_modes.py"


rule reconstruct:
    """Decompose each window, and reconstruct it from its selected modes."""
    input:
        windows=upstream("windows"),
        parameters=upstream("parameters"),
    output:
        signals="results/reconstructions/{job}.parquet",
    log:
        "results/logs/reconstruct/{job}.log",
    conda:
        ENVIRONMENT
    params:
        selection=planned("selection"),
        fixed=planned("fixed"),
        by_true_class=planned("by_true_class"),
        decomposition=planned("decomposition"),
        assumptions=get_assumptions,
    script:
        "../scripts/reconstruct.py"


rule survey_parameters:
    """Score every candidate on a grid, and compare each optimizer's result with the grid optimum."""
    input:
        windows=upstream("windows"),
    output:
        survey="results/surveys/{job}.json",
    log:
        "results/logs/survey_parameters/{job}.log",
    conda:
        ENVIRONMENT
    params:
        fitness=planned("fitness"),
        space=planned("space"),
        alpha_step=planned("alpha_step"),
        max_points=planned("max_points"),
        optimizers=planned("optimizers"),
        agents=planned("agents"),
        iterations=planned("iterations"),
        runs=planned("runs"),
        decomposition=planned("decomposition"),
        seed=planned("seed"),
        assumptions=get_assumptions,
    script:
        "../scripts/survey_parameters.py"
