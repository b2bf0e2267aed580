"""The `bearingflow` command, which runs the packaged workflow in the working directory."""

import argparse
import gc
import importlib
import os
import re
import sys
import textwrap
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from bearingflow.config.checking import check_config_size
from bearingflow.config.home import HOME
from bearingflow.engine.failures import INTERRUPTED_MESSAGE, install_failure_messages
from bearingflow.engine.garbage_collection import pause_garbage_collection
from bearingflow.errors import InputError

USAGE = """\
usage: bearingflow TARGET... [snakemake options]       build targets into ./results
       bearingflow archive TARGET [options]            pack what a colleague needs to rebuild a target
       bearingflow check FILE [--rpm R] [--bearing B]  one file's fault, severity and evidence
       bearingflow event SHEET EVENT --machine M       note a repair, or acknowledge or dismiss an alarm
       bearingflow explain TARGET [options]            say what would rerun, and what has changed
       bearingflow export MODEL                        write a trained model as ONNX
       bearingflow forget --path FILE                  remove a bad measurement from the history
       bearingflow init                                write an example config and sample sheet
       bearingflow public [NAME]                       list the public data sets, or fetch one as a sample sheet
       bearingflow sheet DIRECTORY [--append]          list a directory's recordings in a sample sheet

for example:
  bearingflow demo
  bearingflow check pump.wav --rpm 1480 --bearing 6205
  bearingflow diagnose --config recordings=data/samples.csv
  bearingflow isabo --cores 2 --configfile bearingflow.yaml

`bearingflow TARGET --help` lists a target's options.
Name targets before options. All cores are used unless --cores says otherwise.
A run shows a progress bar; Snakemake's log is in .snakemake/log.

targets:
{targets}

<experiment>_<stage> stops at a stage: {stages}."""
PROFILE_PATH = Path("profiles/default")
# Any other option, such as --dry-run or --verbose, may request Snakemake's output, so it disables the progress bar.
PROGRESS_BAR_OPTION = re.compile(
    r"-[cj](\d+|all)?|-[CFRUdfk]|--(config|configfiles?|cores|jobs|directory|keep-going|force|forceall|forcerun|until"
    r"|resources|profile|executor|workflow-profile)"
)


def main() -> None:
    """Run the subcommand or the workflow targets in `sys.argv`. An input error exits with a one-line message."""
    arguments = sys.argv[1:]
    try:
        match arguments:
            case [] | ["-h" | "--help", *_]:
                print(_format_usage())
            case ["--version"]:
                print(version("bearingflow"))
            case ["init", *options]:
                argparse.ArgumentParser("bearingflow init", description=_write_examples.__doc__).parse_args(options)
                _write_examples()
            case ["sheet", *options]:
                from bearingflow.sheets import sheet_command

                sheet_command.main(options)
            case [("archive" | "check" | "event" | "explain" | "export" | "forget" | "public") as command, *options]:
                importlib.import_module(f"bearingflow.cli.{command}").main(options)
            case [target, *options] if not target.startswith("-") and {"-h", "--help"} & set(options):
                from bearingflow.cli.targets import format_target_help

                print(format_target_help(target))
            case _:
                _run_snakemake(arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_MESSAGE)


def _format_usage() -> str:
    from bearingflow.cli.targets import list_targets
    from bearingflow.plan.pipeline import STAGES

    names = list_targets().keys()
    stage_targets = {f"{name}_{stage}" for name in names for stage in STAGES}
    target_list = ", ".join(sorted(names - stage_targets))
    wrapped = textwrap.fill(target_list, 100, initial_indent="  ", subsequent_indent="  ")
    return USAGE.format(targets=wrapped, stages=", ".join(STAGES))


def _write_examples() -> None:
    """Write bearingflow.yaml and samples.csv to the working directory. Existing files are not overwritten."""
    for example in sorted((HOME / "config" / "examples").iterdir()):
        try:
            with Path(example.name).open("xb") as copy:
                copy.write(example.read_bytes())
            print(f"Wrote {example.name}")
        except FileExistsError:
            print(f"Kept {example.name}, which exists")
    print("List your recordings in samples.csv, then run: bearingflow diagnose --configfile bearingflow.yaml")


def _run_snakemake(arguments: list[str]) -> None:
    # Rules start `python` by name, which must resolve to this environment even when it is not activated.
    os.environ.setdefault("PATH", os.defpath)
    _prepend_path("PATH", Path(sys.executable).parent)
    options = [argument.partition("=")[0] for argument in arguments if argument.startswith("-")]
    if not {"-d", "--directory"} & set(options) and not os.access(Path.cwd(), os.W_OK):
        raise InputError(f"{Path.cwd()} is read-only, so results/ cannot be created. Run in another directory.")
    check_config_files(arguments)
    defaults = [] if {"--profile", "--executor"} & set(options) else ["--cores", "all"]
    if "--workflow-profile" not in options:
        defaults += get_profile_options()
    if all(PROGRESS_BAR_OPTION.fullmatch(option) for option in options):
        sys.path.insert(0, str(Path(__file__).with_name("plugins")))
        _prepend_path("PYTHONPATH", Path(sys.path[0]))  # for the Snakemake processes of cluster jobs
        os.environ["BEARINGFLOW_PROGRESS_BAR"] = "1"  # jobs then write progress only to their log files
        defaults += ["--logger", "bearingflow"]
    sys.argv = ["bearingflow", *arguments]  # for the provenance
    install_failure_messages()
    with pause_garbage_collection():
        import snakemake.cli
    gc.freeze()  # so that no later collection scans these modules

    snakemake.cli.main([*defaults, "--snakefile", str(HOME / "Snakefile"), *arguments])


def check_config_files(arguments: list[str]) -> None:
    """Check the size of each `--configfile`, because Snakemake expands YAML aliases before it reads the Snakefile."""
    import yaml

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", action="extend", type=Path, default=[])
    for file in filter(Path.is_file, parser.parse_known_args(arguments)[0].configfile):
        with suppress(yaml.YAMLError):  # Snakemake reports it
            if isinstance(config := yaml.safe_load(file.read_bytes()), dict):
                check_config_size(config)


def get_profile_options() -> list[str]:
    """Return the workflow profile as options. Snakemake would otherwise load any directory named `default`."""
    import yaml

    if PROFILE_PATH.is_dir() and Path.cwd() != HOME:
        return ["--workflow-profile", str(PROFILE_PATH)]
    options = ["--workflow-profile", "none"]
    for key, value in yaml.safe_load((HOME / PROFILE_PATH / "config.yaml").read_bytes()).items():
        options += [f"--{key}", *map(str, [] if value is True else value if isinstance(value, list) else [value])]
    return options


def _prepend_path(variable: str, directory: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [str(directory), os.environ.get(variable)]))
