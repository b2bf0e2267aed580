rule cut_windows:
    """Resample a data set's recordings, split them into subsets or folds, and cut them into windows."""
    input:
        recordings=upstream("recordings"),
    output:
        windows="results/windows/{job}.parquet",
    log:
        "results/logs/cut_windows/{job}.log",
    conda:
        ENVIRONMENT
    params:
        recordings=planned("recordings"),
        origins=planned("origins"),
        sample_rate=planned("sample_rate"),
        resample=planned("resample"),
        layout=planned("layout"),
        split_by=planned("split_by"),
        folds=planned("folds"),
        features=planned("features"),
        unlabelled=planned("unlabelled"),
        seed=planned("seed"),
        assumptions=get_assumptions,
    script:
        "../scripts/cut_windows.py"


rule add_noise:
    """Add one draw of noise to each recording's windows."""
    input:
        windows=upstream("windows"),
    output:
        windows="results/noisy/{job}.parquet",
    log:
        "results/logs/add_noise/{job}.log",
    conda:
        ENVIRONMENT
    params:
        snr_db=planned("snr_db"),
        noise=planned("noise"),
        noise_only=planned("noise_only"),
        fresh_noise=planned("fresh_noise"),
        noise_type=planned("noise_type"),
        held_out=planned("held_out"),
        seed=planned("seed"),
        assumptions=get_assumptions,
    script:
        "../scripts/add_noise.py"


rule augment_windows:
    """Add shifted and noisy copies of the training windows."""
    input:
        windows=upstream("windows"),
    output:
        windows="results/augmented/{job}.parquet",
    log:
        "results/logs/augment_windows/{job}.log",
    conda:
        ENVIRONMENT
    params:
        shifts=planned("shifts"),
        noise_db=planned("noise_db"),
        noise_type=planned("noise_type"),
        held_out=planned("held_out"),
        seed=planned("seed"),
        assumptions=get_assumptions,
    script:
        "../scripts/augment_windows.py"
