rule exhibit:
    """Build one table or figure. Each builder defines its input names; `files` hold the papers' published values."""
    input:
        unpack(get_all_inputs),
        files=get_external_inputs,
    output:
        exhibit=directory("results/exhibits/{job}"),
    log:
        "results/logs/exhibit/{job}.log",
    conda:
        ENVIRONMENT
    params:
        name=planned("name"),
        builder=planned("builder"),
        options=planned("options"),
        figure_formats=planned("figure_formats"),
        files=get_external_paths,
        provenance=get_provenance,
        assumptions=get_assumptions,
    script:
        "../scripts/exhibit.py"


rule page:
    """Combine tables and figures into one self-contained HTML page."""
    input:
        exhibits=upstream("exhibits"),
    output:
        page="results/pages/{job}.html",
    log:
        "results/logs/page/{job}.log",
    conda:
        ENVIRONMENT
    params:
        title=planned("title"),
        lead=planned("lead"),
        protocols=planned("protocols"),
        assumptions=get_assumptions,
    script:
        "../scripts/page.py"
