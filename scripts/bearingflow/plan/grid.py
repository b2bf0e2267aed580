"""Expands an experiment into runs: protocols x swept values x noise levels x seeds x train/test splits x methods."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from bearingflow.config.checking import build_name_error
from bearingflow.config.home import HOME
from bearingflow.config.mappings import format_inline, get_nested_value, nest_value
from bearingflow.config.methods import is_vmd, resolve_method
from bearingflow.config.models.experiments import BudgetCellConfig, ExperimentConfig, GridBudgetConfig
from bearingflow.config.records import MethodSettings
from bearingflow.engine.jobs import Plan
from bearingflow.errors import InputError
from bearingflow.plan.channels import list_channel_groups
from bearingflow.plan.datasets import check_dataset, get_distinct_values, list_recordings, resolve_stand_in
from bearingflow.plan.importing import plan_imports
from bearingflow.plan.methods import check_component, check_method
from bearingflow.plan.pipeline import Run
from bearingflow.plan.splits import check_run_count, list_splits
from bearingflow.plan.window_settings import build_window_params, count_folds, get_split_seed
from bearingflow.recordings.source import Source
from bearingflow.report.formatting import SIGNAL_KEYS
from bearingflow.report.paper_values import PaperValues

BUDGET_LIMITS = ("runs", "epochs")
LIST_AXES = {"snr_db": "snr_db", "protocol": "protocols", "method": "methods"}
UNSWEEPABLE_KEYS = (
    *("like", "title", "lead", "protocols", "methods", "sweep", "stated", "budgets"),
    *("printed_for", "printed_parameters", "exhibits", "reference_method", "math_titles"),
)


class Grid:
    """The runs of one experiment. Errors cite `config_path`; `time_networks` is passed to each `Run`."""

    def __init__(
        self,
        plan: Plan,
        name: str,
        experiment: ExperimentConfig,
        config_path: str | None = None,
        *,
        time_networks: bool = False,
    ) -> None:
        self._time_networks = time_networks
        self.plan, self.name, self.config_path = plan, name, config_path or f"config.experiments.{name}"
        experiment = experiment.model_copy(update={"exhibits": None})  # runs do not need them, and copying them is slow
        list_axes = {key: experiment.sweep[axis] for axis, key in LIST_AXES.items() if axis in experiment.sweep}
        experiment = experiment.override(list_axes, f"{self.config_path}.sweep")
        check_experiment(plan, experiment, self.config_path)
        self.experiment = experiment.model_copy(update={"data": resolve_stand_in(plan, experiment.data)})
        self.notes: list[str] = []
        if self.experiment.data != experiment.data:
            self.notes.append(plan.config.datasets[experiment.data].stand_in_note)
        self.budget = experiment.budgets.get(plan.config.budget, GridBudgetConfig.model_construct())
        self._sweep = {axis: values for axis, values in experiment.sweep.items() if axis not in LIST_AXES}
        self._substitutions: dict[tuple[str, Any, Any], None] = {}  # (axis, requested value, effective value)
        self._present_values: dict[str, list[Any]] = {}  # in the data, by axis

    @property
    def has_printed_values(self) -> bool:
        """Whether the experiment runs on a data set to which the paper's published values apply."""
        return self.experiment.data in self.experiment.printed_for

    def get_printed_files(self, stems: Sequence[str]) -> list[Path]:
        """Return the files of published values, if they apply. `stems` are names under config/printed/ or CSV paths."""
        files = [Path(stem) if stem.endswith(".csv") else HOME / "config" / "printed" / f"{stem}.csv" for stem in stems]
        for file in files:
            if not file.is_file():
                raise InputError(f"{self.config_path}: the file of published values {file} does not exist.")
        return files if self.has_printed_values else []

    @cached_property
    def flagged_runs(self) -> list[tuple[Run, bool]]:
        """Every run, and whether it is within the budget. A combination that the budget excludes appears once.

        Swept values that have the same effective value, such as two above a budget's limit, give one run.
        """
        check_run_count(self._axis_sizes, self.config_path)
        pairs = (pair for protocol in self.experiment.protocols for pair in self._generate_runs(protocol))
        unique: dict[str, tuple[Run, bool]] = {}
        for run, is_within_budget in pairs:
            if not unique.get(repr(run.combination), (run, False))[1]:
                unique[repr(run.combination)] = run, is_within_budget
        return list(unique.values())

    @property
    def runs(self) -> list[Run]:
        """The runs that are within the budget."""
        return [run for run, is_within_budget in self.flagged_runs if is_within_budget]

    def get_effective_values(self, axis: str, requested: Sequence[Any]) -> list[Any]:
        """Return the `requested` values of `axis`, and the values that were substituted for them."""
        return [*requested, *(new for key, old, new in self._substitutions if key == axis and old in requested)]

    def describe_substitutions(self) -> list[str]:
        """Return a sentence for each swept value that ran as another value."""
        return [
            f"The sweep's {axis} of {requested} ran as {effective}."
            for axis, requested, effective in self._substitutions
        ]

    @cached_property
    def _axis_sizes(self) -> dict[str, int]:
        sizes = {f"values of {axis}": len(values) for axis, values in self._sweep.items()}
        sizes |= {key: len(getattr(self.experiment, key)) for key in LIST_AXES.values()}
        return sizes | {"seeds": self._get_max_run_count(self.experiment)}

    def _generate_runs(self, protocol: str) -> Iterator[tuple[Run, bool]]:
        config = self.plan.config
        for swept, experiment in self._sweep_combinations:
            sources = [next(iter(group.values())).source for group in list_channel_groups(self.plan, experiment, {})]
            run_count, raw_experiment = self._get_max_run_count(experiment), experiment.to_dict()
            for snr_db, run_index in product(experiment.snr_db, range(run_count)):
                # With `conditions: bearings`, runs differ in their held-out bearings and share one seed.
                seed = config.seed + (0 if experiment.conditions == "bearings" else run_index)
                split_seed = get_split_seed(config, experiment, seed)
                folds = count_folds(experiment, config.protocols[protocol], sources, split_seed)
                splits = list_splits(self.plan, experiment, run_index, folds)
                check_run_count(
                    self._axis_sizes | {"seeds": run_count, "train/test splits": len(splits)}, self.config_path
                )
                for split, name in product(splits, experiment.methods):
                    method = resolve_method(config, name, overrides=experiment.method)
                    stated_values = {
                        axis: get_nested_value(raw_experiment | {"method": method}, self._get_config_key(axis))
                        for axis in experiment.stated
                    }
                    labels = {axis: _format_axis_value(value) for axis, value in swept.items()}
                    combination = {"protocol": protocol, "method": name, "snr_db": snr_db, **stated_values, **labels}
                    combination |= {**split.names} | get_signal_settings(experiment)
                    entry = self._find_budget_entry(combination)
                    if epochs := (entry and entry.epochs) or self.budget.epochs:
                        method["training"]["epochs"] = epochs
                        combination |= {"epochs": epochs} if "epochs" in combination else {}
                    printed = self._get_printed_parameters(protocol, method, snr_db)
                    budget_run_count = 0 if entry is None else self._limit_run_count(experiment, entry.runs)
                    if printed == {} or run_index >= max(budget_run_count, 1):
                        continue
                    run = Run(
                        self.plan,
                        combination | {"seed": seed, "run": run_index},
                        experiment,
                        method,
                        split,
                        printed,
                        self._time_networks,
                    )
                    if budget_run_count and swept:
                        run = self._label_with_effective_values(run, swept, sources, budget_run_count)
                    yield run, budget_run_count > 0

    def _label_with_effective_values(
        self, run: Run, swept: Mapping[str, Any], sources: Sequence[Source], run_count: int
    ) -> Run:
        """Return `run` with each `swept` value of its combination read back from its stages' settings."""
        config, experiment = self.plan.config, run.experiment
        window_params = build_window_params(config, experiment, run.method, run.protocol, sources, run.seed)
        method = config.methods[run.combination["method"]].override(experiment.method, self.config_path).to_dict()
        if search := run.method["search"]:
            method |= {"agents": search["agents"], "iterations": search["iterations"]}
        effective = {
            **experiment.to_dict(),
            "windows": window_params["layout"],
            "split_by": window_params["split_by"],
            "folds": window_params["folds"] or None,
            "runs": run_count,
            "method": method | {"training": run.method["training"]},
        }
        combination = dict(run.combination)
        for axis in (axis for axis in swept if axis not in run.split.names):
            combination[axis] = _format_axis_value(
                _select_keys(get_nested_value(effective, self._get_config_key(axis)), swept[axis])
            )
            if combination[axis] != (requested := _format_axis_value(swept[axis])):
                self._substitutions[axis, requested, combination[axis]] = None
        return replace(run, combination=combination)

    @cached_property
    def _sweep_combinations(self) -> list[tuple[dict[str, Any], ExperimentConfig]]:
        """Each combination of the swept values, with the experiment config that it produces."""
        sweep = {axis: self._snap_to_data(axis, requested) for axis, requested in self._sweep.items()}
        for axis in sweep:
            if self._get_config_key(axis).partition(".")[0] in UNSWEEPABLE_KEYS:
                raise InputError(
                    f"{self.config_path}.sweep: `{axis}` describes the whole experiment, so it cannot be swept. "
                    "Sweep a setting of one run, such as `method`, `protocol` or `windows.length`."
                )
        combinations = []
        for values in product(*sweep.values()):
            swept, experiment = dict(zip(sweep, values, strict=True)), self.experiment
            for axis, value in swept.items():
                experiment = experiment.override(
                    nest_value(self._get_config_key(axis), value), f"{self.config_path}.sweep"
                )
            check_experiment(self.plan, experiment, f"{self.config_path}.sweep")
            windows = experiment.windows
            if (limit := self.budget.most_windows) and windows.long_tail:
                counts = {key: min(count, limit) for key, count in windows.long_tail.to_dict().items()}
                windows = windows.model_copy(update={"long_tail": windows.long_tail.model_copy(update=counts)})
            updates = {"windows": windows, "data": resolve_stand_in(self.plan, experiment.data)}
            combinations.append((swept, experiment.model_copy(update=updates)))
        return combinations

    def _get_config_key(self, axis: str) -> str:
        return self.plan.config.get_axis(axis).sets or axis

    def _snap_to_data(self, axis: str, requested: Sequence[Any]) -> list[Any]:
        nearest_values = {
            value: self._find_nearest_value(axis, value) for value in requested if isinstance(value, int | float)
        }
        unit = self.plan.config.get_axis(axis).unit or axis
        self.notes += [
            f"The data lack {value} {unit}; the nearest, {nearest} {unit}, serves."
            for value, nearest in nearest_values.items()
            if nearest not in (value, None)
        ]
        return (
            list(dict.fromkeys(nearest_values.values())) if len(nearest_values) == len(requested) else list(requested)
        )

    def _find_nearest_value(self, axis: str, value: Any) -> Any:
        """If `axis` has `nearest`, return the data's closest value (the lower on a tie, None if there is none)."""
        if not self.plan.config.get_axis(axis).nearest or value is None:
            return value
        if axis not in self._present_values:
            recordings = list_recordings(self.plan, self.experiment.data)
            present = get_distinct_values(recordings, self._get_config_key(axis).removeprefix("where."))
            if len(self.experiment.sweep.get(axis, ())) > 1:
                plan_imports(self.plan, recordings)  # reports the unreadable files of all values at once
            self._present_values[axis] = present
        return min(self._present_values[axis], key=lambda candidate: abs(candidate - value), default=None)

    def _find_budget_entry(self, combination: Mapping[str, Any]) -> BudgetCellConfig | None:
        """Return the first entry of the budget's `cells` that matches `combination`."""

        def matches(axis: str, requested: Any) -> bool:
            values = requested if isinstance(requested, list) else [requested]
            return combination.get(axis) in [self._find_nearest_value(axis, value) for value in values]

        entries = [BudgetCellConfig.model_construct()] if self.budget.cells is None else self.budget.cells
        return next((entry for entry in entries if all(matches(*pair) for pair in entry.filters.items())), None)

    def _limit_run_count(self, experiment: ExperimentConfig, limit: int | None) -> int:
        if limit is None and "runs" not in self.budget.model_fields_set:
            return self.plan.config.apply_limit("runs", experiment.runs)
        return min(experiment.runs, (self.budget.runs or experiment.runs) if limit is None else limit)

    def _get_max_run_count(self, experiment: ExperimentConfig) -> int:
        return max(
            self._limit_run_count(experiment, limit)
            for limit in [None, *(entry.runs for entry in self.budget.cells or ())]
        )

    def _get_printed_parameters(self, protocol: str, method: MethodSettings, snr_db: float | None) -> Any:
        """Return the published VMD parameters by class: None if `protocol` does not use them, {} if there are none."""
        if self.plan.config.protocols[protocol].parameters != "printed" or not method["search"]:
            return None
        if not is_vmd(method["decomposition"]):
            return None
        return {
            row["label"]: {"modes": int(row["modes"]), "alpha": int(row["alpha"])}
            | ({"keep": [int(row["imf"])]} if row.get("imf") else {})
            for row in self._printed.find_rows({"snr_db": snr_db})
        }

    @cached_property
    def _printed(self) -> PaperValues:
        return PaperValues(self.get_printed_files([*filter(None, [self.experiment.printed_parameters])]))


def get_signal_settings(experiment: ExperimentConfig) -> dict[str, Any]:
    """Return the `SIGNAL_KEYS` of `experiment`, as tables state them."""
    return {key: _format_axis_value(getattr(experiment, key)) for key in SIGNAL_KEYS}


def _format_axis_value(value: Any) -> Any:
    return format_inline(value) if isinstance(value, Mapping | list) else value


def _select_keys(value: Any, template: Any) -> Any:
    """Return `value` with only the keys that `template` has, at every depth."""
    if isinstance(value, Mapping) and isinstance(template, Mapping):
        return {key: _select_keys(value.get(key), template[key]) for key in template}
    return value


def check_experiment(plan: Plan, experiment: ExperimentConfig, config_path: str) -> None:
    """Raise `InputError`, citing `config_path`, if `experiment` names an unknown data set, method, protocol or axis."""
    config = plan.config
    check_dataset(plan, experiment.data, f"{config_path}.data")
    for kind, names, known_names in (
        ("method", experiment.methods, config.methods),
        ("protocol", experiment.protocols, config.protocols),
    ):
        for name in names:
            if name not in known_names:
                raise build_name_error(f"{config_path}.{kind}s", kind, name, known_names)
    if experiment.reference_method not in (None, *experiment.methods, *experiment.sweep.get("method", ())):
        raise InputError(
            f"{config_path}.reference_method is `{experiment.reference_method}`, which is not in its `methods` "
            f"({', '.join(experiment.methods)}). Add it to `methods`, or set `reference_method: null`."
        )
    for name in experiment.methods if experiment.method else ():
        check_method(
            plan, config.methods[name].override(experiment.method, f"{config_path}.method"), f"{config_path}.method"
        )
    if (
        (counts := experiment.windows.long_tail)
        and counts.model_fields_set
        and not (counts.healthy and counts.fault and counts.test)
    ):
        raise InputError(f"{config_path}.windows.long_tail must give the counts `healthy`, `fault` and `test`.")
    if experiment.windows.shots and experiment.windows.long_tail:
        raise InputError(f"{config_path}.windows: `shots` and `long_tail` both count the training windows. Unset one.")
    check_component(plan, f"{config_path}.noise_type", "noise_type", experiment.noise_type)
    known_axes = {*config.axes, *LIST_AXES, *BUDGET_LIMITS, *experiment.sweep}
    budget = experiment.budgets.get(config.budget)
    for entry in (budget and budget.cells) or ():
        for axis in entry.filters.keys() - known_axes:
            raise build_name_error(f"{config_path}.budgets", "key", axis, known_axes)
        method_names = entry.filters.get("method", [])
        for name in {*([method_names] if isinstance(method_names, str) else method_names)} - config.methods.keys():
            raise build_name_error(f"{config_path}.budgets", "method", name, config.methods)
