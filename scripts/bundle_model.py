import json
import os
from pathlib import Path

from safetensors.numpy import load_file

from bearingflow.engine.dependencies import DependencyStore
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.job_context import start_job
from bearingflow.models.bundling import FinalModel, save_bundle
from bearingflow.models.classifier import Classifier
from bearingflow.models.method_features import drop_search_records, list_fixed_parameters
from bearingflow.models.prediction import ModelScores
from bearingflow.models.state import merge_sections
from bearingflow.windows.store import StoredWindows, read_windows


def read_scores(directory: str) -> ModelScores:
    return ModelScores(*(read_windows(f"{directory}/{name}.parquet") for name in ("scores", "trained")))


def list_dependencies() -> set[Path]:
    """Return the files in the traces of this job and of the final model's jobs."""
    store = DependencyStore(Path(snakemake.params.assumptions["results_directory"]), FileCache(Path(os.devnull)))
    paths = (snakemake.output[0], snakemake.input.features, snakemake.input.network, snakemake.input.head)
    traced_jobs = [Path(path).stem for path in paths if path and store.get_trace_path(Path(path).stem).exists()]
    return {Path(path) for name in traced_jobs for _, path in store.read_trace(name) if Path(path).is_file()}


with start_job(snakemake) as job:
    inputs, method = snakemake.input, snakemake.params.method
    head = method["head"] and json.loads(Path(inputs.head, "head.json").read_bytes())
    arrays = merge_sections(
        encoder=load_file(f"{inputs.network}/network.safetensors") if method["network"] else {},
        decider=load_file(f"{inputs.head}/head.safetensors") if head else {},
    )
    parameters = (
        json.loads(Path(inputs.parameters).read_bytes()) if inputs.parameters else list_fixed_parameters(method)
    )
    classifier = Classifier.from_state({"network": method["network"], "head": head}, arrays)
    final = FinalModel(
        drop_search_records(parameters), classifier, read_windows(inputs.features), read_scores(inputs.head)
    )
    save_bundle(
        job.temporary_path,
        StoredWindows(inputs.windows),
        [*map(read_scores, inputs.folds)],
        final,
        method,
        snakemake.params.run,
        list_dependencies,
    )
