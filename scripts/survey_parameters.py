import json

from bearingflow.engine.job_context import start_job
from bearingflow.seeds import derive_seed
from bearingflow.vmd.class_parameters import select_search_rows
from bearingflow.vmd.decomposer import load_decomposer
from bearingflow.vmd.grid_search import build_grid_axes, compute_fitness_grid, search_grid
from bearingflow.windows.store import read_windows

with start_job(snakemake) as job:
    params, index = snakemake.params, read_windows(snakemake.input.windows, values=False)
    decomposer = load_decomposer(params.decomposition, params.space)
    axes = build_grid_axes(decomposer, params.alpha_step, params.max_points)
    budget = {"agents": params.agents, "iterations": params.iterations}
    surveys = []
    for label in index.metadata["labels"]:
        window = read_windows(snakemake.input.windows, select_search_rows(index, label)[:1]).signals
        fitness = compute_fitness_grid(window, decomposer, axes, params.fitness)
        seeds = [derive_seed("survey", label, params.seed, repeat) for repeat in range(params.runs)]
        optimizer_runs = {
            optimizer: [search_grid(fitness, axes, optimizer=optimizer, seed=seed, **budget) for seed in seeds]
            for optimizer in params.optimizers
        }
        job.log.info("%s: scored %d candidates", label, fitness.size)
        surveys.append({"label": label, "axes": axes, "fitness": fitness.tolist(), "races": optimizer_runs})
    job.temporary_path.write_text(json.dumps(surveys))
