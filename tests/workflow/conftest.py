import csv
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml

from bearingflow.cli import PROFILE_PATH, get_profile_options
from forked_commands import run_command

CHECKOUT = Path(__file__).parents[2]
TEMPORARY_FILES = ("*.pyc.*", "*.tmp.*")  # of Python and Numba, which another worker may rename during a copy


class Workflow:
    """Runs the Snakefile under `home` in another process, with `directory` as its working directory."""

    use_new_interpreter = False
    missing_modules = ()

    def __init__(self, directory, home=CHECKOUT):
        self.directory, self.home = directory, home
        self.results = directory / "results"
        directory.mkdir(exist_ok=True)

    def build_command(self, *arguments, cores=1, **config):
        file = self.directory / "settings.yaml"
        file.write_text(yaml.safe_dump({"budget": "smoke"} | config))
        path_options = ["--snakefile", self.home / "Snakefile", "--directory", self.directory, "--configfile", file]
        core_options = ["--cores", cores] if cores else []
        return [sys.executable, "-m", "snakemake", *arguments, *map(str, core_options + path_options)]

    def run_process(self, *arguments, **config):
        command = self.build_command(*arguments, **config)
        if not self.use_new_interpreter:
            # Snakemake takes 0.1 s longer to read the default profile from its file.
            profile_options = get_profile_options() if (self.home / PROFILE_PATH).is_dir() else []
            result = run_command(command[2:] + profile_options, self.directory, self.home, self.missing_modules)
            return subprocess.CompletedProcess(command, *result)
        return subprocess.run(
            command, cwd=self.directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
        )

    def run_snakemake(self, *arguments, **config):
        """Return the output of a successful run. `config` holds config keys; `budget` defaults to `smoke`."""
        process = self.run_process(*arguments, **config)
        assert process.returncode == 0, process.stdout
        return process.stdout

    def expect_failure(self, *arguments, **config):
        """Return the output of a run that must fail without a traceback."""
        process = self.run_process(*arguments, **config)
        assert process.returncode != 0, process.stdout
        assert "Traceback" not in process.stdout, process.stdout
        return process.stdout

    def count_pending_jobs(self, *targets, **config):
        """Return the number of jobs per rule that a run would start, excluding the rules of `targets`."""
        rules = re.findall(
            r"^(?:local)?rule (\w+):$", self.run_snakemake(*targets, "--dry-run", **config), re.MULTILINE
        )
        return Counter(rule for rule in rules if rule not in targets)

    def read_table(self, name):
        return list(csv.DictReader((self.results / "tables" / f"{name}.csv").read_text("utf-8").splitlines()))

    def copy_checkout(self):
        """Run a copy of the checkout from now on, so that a test can edit it."""
        self.home = self.directory.parent / "checkout"
        for name in ("rules", "scripts", "config", "envs", "profiles"):
            shutil.copytree(CHECKOUT / name, self.home / name, ignore=shutil.ignore_patterns(*TEMPORARY_FILES))
        shutil.copy(CHECKOUT / "Snakefile", self.home)
        return self


@pytest.fixture
def workflow(tmp_path):
    return Workflow(tmp_path / "my work")


@pytest.fixture(scope="module")
def module_workflow(tmp_path_factory):
    """A workflow shared by the tests of a module, so that they reuse its outputs."""
    return Workflow(tmp_path_factory.mktemp("workflow") / "my work")
