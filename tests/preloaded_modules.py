"""Imported by the fork server of `forked_commands`, in the environment that a launcher has."""

import gc
import importlib
import os
import sys
from pathlib import Path

from bearingflow.config.loading import load_config
from bearingflow.engine.code import LIBRARY
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.jobs import Plan
from bearingflow.engine.launcher_pool import FORK_SAFE_ENV, SINGLE_THREAD_ENV
from bearingflow.plan.targets import Targets

MODULES = """
    snakemake.cli snakemake.workflow snakemake.api smart_open bearingflow.cli
    pyarrow.parquet scipy.fft scipy.io scipy.signal scipy.stats pandas sklearn.svm sklearn.ensemble sklearn.manifold
    bearingflow.vmd.reconstruct bearingflow.models.encoder bearingflow.report.figures bearingflow.monitoring.examination
    nbformat bearingflow.sheets.parsing bearingflow.optimizers.trials bearingflow.report.pages
    bearingflow.engine.job_context bearingflow.recordings.reading pymatreader bearingflow.windows.dataset
    bearingflow.vmd.class_parameters bearingflow.models.prediction bearingflow.report.diagnosis_page
    matplotlib.backends.backend_agg
"""

gc.disable()
os.environ.update(SINGLE_THREAD_ENV | FORK_SAFE_ENV)
for module in MODULES.split():
    importlib.import_module(module)
importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
sys.path.append(str(LIBRARY / "cli" / "plugins"))
importlib.import_module("snakemake.cli").get_argument_parser()  # searches the installed packages for plugins
# Fills the caches of the parsed defaults, their validators and the components' options.
Targets(Plan(load_config({}), FileCache(Path(os.devnull))))
environment = sys.modules["bearingflow.report.pages"]._get_environment()
for template in environment.list_templates(["html"]):
    environment.get_template(template)
sys.modules["bearingflow.report.diagnosis_page"]._load_plotly_script()
gc.freeze()
gc.enable()
