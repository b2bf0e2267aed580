"""Runs every example of the manual, page by page, in a directory of simulated files.

A `python` block runs in its page's namespace, a `yaml` block is validated as a config, and each line of an `sh` block
runs under the `smoke` budget. A block that starts with a comment such as `# mine.yaml` is also written to that file.
"""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
import yaml

from bearingflow.config.loading import load_config
from bearingflow.recordings.simulator import simulate
from forked_commands import ENTRY_POINTS, run_command
from latex import compile_latex
from manual.pages import CHECKOUT, MANUAL_DIRECTORY, PAGES, list_code_blocks
from manual.simulated_files import BENCHMARKS, fill_in_labels, get_reduced_config, write_public_data, write_user_files

# The examples that are not run, as patterns of their start.
SKIP_REASONS = {
    r"(make|pip|source|git clone)\b": "installs or tests the project",
    r".*--profile profiles/slurm": "needs Slurm",
    r"bearingflow public \w": "downloads a public data set",
    r".*leaderboard_tasks=\[jnu_": "needs a downloaded data set",
    r"bearingflow export|(?s:.*)import onnxruntime": "needs a trained network; tests/cli/test_export.py runs it",
    r"rule \w+:": "is an excerpt of a file in rules/",
}
# Targets that take minutes even under the `smoke` budget. Their commands get `--dry-run`.
SLOW_TARGET = re.compile(
    "|".join(
        [
            r"(isabo|ibka|ctfat|leaderboard|speed|field|demo)(_\w+)?",
            "papers",
            r"(physics|localisation)_weights",
            *BENCHMARKS,
        ]
    )
)
SUBCOMMANDS = {"check", "event", "forget", "init", "public", "sheet"}
UNEXECUTED_LANGUAGES = {"", "text", "csv", "json", "mermaid", "pyi"}
FILE_NAME_COMMENT = re.compile(r"[#%] (\w+\.(?:py|yaml|tex))\n")
DATASET_PATH_ARGUMENT = re.compile(r"(\w+_(?:dir|samples))=(.+)")
# The config keys above a YAML excerpt, by the excerpt's first key.
EXCERPT_PARENTS = {"default": ["methods"], "where": ["experiments", "train"]}


class Workspace:
    """The working directory of all pages. They share its results, so that no job runs twice."""

    def __init__(self, root):
        self._root, self._user_files, self.directory = root, root / "user", root / "work"
        self.directory.mkdir()
        write_user_files(self._user_files)
        self._config = write_public_data(root)
        self._passed_dry_runs = []

    def reset_user_files(self):
        for path in self.directory.iterdir():
            if path.name not in ("results", ".snakemake"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(self._user_files, self.directory, dirs_exist_ok=True)

    def run_shell_command(self, command):
        program, *arguments = shlex.split(command, comments=True)
        assert program in ENTRY_POINTS, f"Add {program} to ENTRY_POINTS or to SKIP_REASONS."
        targets = list(takewhile(lambda argument: not argument.startswith("-"), arguments))
        is_subcommand = program == "bearingflow" and SUBCOMMANDS.issuperset(targets[:1])
        if not is_subcommand and "--help" not in arguments:
            is_slow = any(map(SLOW_TARGET.fullmatch, targets))
            reduced_config = {} if is_slow else get_reduced_config(self._root, targets)
            arguments = self._add_config(arguments, self._config | reduced_config)
            # Each further core would start another launcher, which repeats the imports of the jobs.
            arguments += ["--cores", "1", "--dry-run"] if is_slow else ["--cores", "1"]
            if program == "snakemake":
                arguments += ["--snakefile", str(CHECKOUT / "Snakefile")]
        if arguments in self._passed_dry_runs:
            return
        exit_code, output = run_command([program, *arguments], self.directory)
        assert exit_code == 0, output[-3000:]
        if "--dry-run" in arguments and "--configfile" not in command:
            self._passed_dry_runs.append(arguments)
        fill_in_labels(self.directory)

    def run_snakefile(self, source):
        (self.directory / "Snakefile").write_text(source.replace("path/to/bearingflow", str(CHECKOUT)))
        exit_code, output = run_command(["snakemake", "--list"], self.directory)
        assert exit_code == 0, output
        assert "_demo" in output

    def _add_config(self, arguments, config):
        """Return `arguments` with `config` before any config file, the `smoke` budget, and simulated data set paths."""

        def replace_value(argument):
            if (match := DATASET_PATH_ARGUMENT.fullmatch(argument)) and not (self.directory / match[2]).exists():
                return f"{match[1]}={self._config.get(match[1], self._config['hit_sm_samples'])}"
            return "budget=smoke" if argument.startswith("budget=") else argument

        config_file = self._root / "simulated.yaml"
        config_file.write_text(yaml.safe_dump(config))
        arguments = [*map(replace_value, arguments), *([] if "--configfile" in arguments else ["--configfile"])]
        arguments.insert(arguments.index("--configfile") + 1, str(config_file))
        return arguments


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("manual"))


def list_examples(page):
    """Return the (language, source) of each example of `page`. Each command of an `sh` block is one example."""
    examples = []
    for block in list_code_blocks(page):
        if block.info == "sh":
            lines = map(str.strip, block.content.replace("\\\n", " ").splitlines())
            examples += [("sh", line) for line in lines if line and not line.startswith("#")]
        elif block.info not in UNEXECUTED_LANGUAGES:
            examples.append((block.info, block.content))
    return examples


def create_namespace():
    """Return a page's initial globals. The manual of version 0.3.0 uses three variables that it does not define."""
    if CHECKOUT.resolve() == MANUAL_DIRECTORY:
        return {"__name__": "example"}
    features = np.random.default_rng(0).normal(size=(20, 3))
    samples = simulate("outer", seconds=2).samples
    return {"__name__": "example", "samples": samples, "features": features, "labels": np.arange(20) % 2}


def validate_config(source):
    config = yaml.safe_load(source)
    for key in reversed(EXCERPT_PARENTS.get(next(iter(config)), [])):
        config = {key: config}
    load_config(config)


def run_example(language, source, workspace, namespace):
    for pattern, reason in SKIP_REASONS.items():
        if re.match(pattern, source):
            pytest.skip(f"`{source.splitlines()[0].partition('#')[0].strip()}` {reason}")
    if match := FILE_NAME_COMMENT.match(source):
        Path(match[1]).write_text(source, "utf-8")
    match language:
        case "sh" if source.startswith("pdflatex "):
            assert "undefined references" not in compile_latex(Path(source.split()[1]))
        case "sh":
            workspace.run_shell_command(source)
        case "latex":
            assert match, "Name the file in a comment, so that a later command can compile it."
        case "yaml":
            validate_config(source)
        case "snakemake" | "python" if re.search(r"^module \w+:", source, re.MULTILINE):
            workspace.run_snakefile(source)
        case "python":
            exec(compile(source, "<example>", "exec"), namespace)
        case _:
            pytest.fail(f"A code block has the unknown language {language!r}.")


@pytest.mark.parametrize("page", [page for page in PAGES if list_examples(page)])
def test_examples_run(page, workspace, monkeypatch, subtests):
    workspace.reset_user_files()
    monkeypatch.chdir(workspace.directory)
    namespace = create_namespace()
    for language, source in list_examples(page):
        with subtests.test(source.splitlines()[0]):
            run_example(language, source, workspace, namespace)
