"""Plans an experiment's `exhibits`. `ReportItemPlanner` has a method `plan_<show>` per `show`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from bearingflow import components
from bearingflow.config.checking import build_name_error
from bearingflow.config.mappings import format_inline
from bearingflow.config.methods import is_vmd
from bearingflow.config.models.experiments import ReportItemConfig
from bearingflow.config.records import SearchSettings
from bearingflow.engine.jobs import Inputs, Job, PublishedOutput
from bearingflow.plan import report_jobs
from bearingflow.plan.datasets import get_dataset_title, list_recordings
from bearingflow.plan.grid import Grid
from bearingflow.plan.importing import plan_imports
from bearingflow.plan.optimizers import plan_optimizer_report_items
from bearingflow.plan.pipeline import Run
from bearingflow.plan.splits import EmptyReportItemError
from bearingflow.report.context import drop_repeat_keys
from bearingflow.report.markup import find_formulas

METRICS = ("accuracy", "recall", "f1", "precision", "specificity")


class ReportItemPlanner:
    """Plans the report item `name`, configured by `item`, from the runs of `grid`."""

    def __init__(self, grid: Grid, name: str, item: ReportItemConfig) -> None:
        self.plan, self.grid, self.name, self.item = grid.plan, grid, name, item
        self.options: dict[str, Any] = dict(item.options)

    def plan_outputs(self) -> list[PublishedOutput]:
        """Plan the item, or one item per value of its `each` axis."""
        if axis := self.item.each:
            values = dict.fromkeys(run.combination[axis] for run, _ in self._select_flagged_runs())
            items = {
                value: self.item.model_copy(update={"each": None, "only": self.item.only | {axis: [value]}})
                for value in values
            }
            return [
                output
                for value in values
                for output in ReportItemPlanner(self.grid, f"{self.name}_{value}", items[value]).plan_outputs()
            ]
        return getattr(self, f"plan_{self.item.show}")()

    def plan_scores(self) -> list[PublishedOutput]:
        """Plan the table of scores, and a figure if there is an `across` axis."""
        swept = [axis for axis, values in self.grid.experiment.sweep.items() if len(values) > 1]
        if not self.options and swept:
            self.options = {"across": swept[0]}
            if swept[0] == "method" or len(self.grid.experiment.methods) == 1:
                other_axes = [
                    *swept[1:],
                    *["snr_db"] * (len(self.grid.experiment.snr_db) > 1 and "snr_db" not in swept),
                ]
                self.options["lines"] = next(iter(other_axes), "method")
        inputs = {"predictions": [run.predictions for run in self._select_runs()]}
        title = self.grid.experiment.title or self.name
        self._check_option("metrics", "metric", METRICS)
        if reference_method := self.grid.experiment.reference_method:
            test_fraction = max(_get_test_fraction(run) for run, _ in self._select_flagged_runs())
            self.options |= {"reference_method": reference_method, "test_fraction": test_fraction}
        return self._plan_item(
            "scores", inputs, self._select_runs(), title, table=True, figure="across" in self.options
        )

    def plan_ranks(self) -> list[PublishedOutput]:
        """Plan the Friedman ranks of the methods under one protocol: `strict`, or else the last."""
        protocols = [run.combination["protocol"] for run, _ in self._select_flagged_runs()]
        protocol = "strict" if "strict" in protocols else protocols[-1]
        self.item = self.item.model_copy(update={"only": self.item.only | {"protocol": [protocol]}})
        runs = self._select_runs()
        combinations = {repr(drop_repeat_keys(run.combination)): run.combination["method"] for run in runs}
        if sum(count > 1 for count in Counter(combinations.values()).values()) < 2:
            raise EmptyReportItemError("ranks need two methods and two tasks, such as data sets or noise levels")
        self._check_option("metric", "metric", METRICS)
        self._check_option("tasks", "axis", [*drop_repeat_keys(runs[0].combination).keys() - {"method"}])
        inputs = {"predictions": [run.predictions for run in runs]}
        return self._plan_item("ranks", inputs, runs, "Ranks", table=True, figure=True)

    def plan_confusion(self) -> list[PublishedOutput]:
        """Plan the confusion matrices."""
        inputs, table = (
            {"predictions": [run.predictions for run in self._select_runs()]},
            self.options.pop("table", False),
        )
        return self._plan_item("confusion", inputs, self._select_runs(), "Confusion matrices", table=table, figure=True)

    def plan_maps(self) -> list[PublishedOutput]:
        """Plan the t-SNE plots of the `layers` option."""
        runs, table = self._select_example_runs(), self.options.pop("table", False)
        layers = list(self.options["layers"].items())
        inputs = {"features": [run.features for run in runs], "outputs": [run.networks or run.features for run in runs]}
        self.options |= {"layers": layers, "networks": [run.method["network"] for run in runs]}
        self.options["held_out"] = [run.split.held_out for run in runs]
        has_hidden_layers = any(isinstance(source, list) for _, source in layers)
        uses = [("network", run.method["network"]) for run in runs if has_hidden_layers]
        return self._plan_item("maps", inputs, runs, "t-SNE", table=table, figure=True, uses=uses)

    def plan_losses(self) -> list[PublishedOutput]:
        """Plan the networks' training curves."""
        runs = self._require_runs([run for run in self._select_runs() if run.networks], "network")
        inputs = {"networks": [run.networks for run in runs if run.networks]}
        return self._plan_item("losses", inputs, runs, "Training losses", table=True, figure=True, skipped=False)

    def plan_window_counts(self) -> list[PublishedOutput]:
        """Plan the table of windows per class and subset."""
        first_runs = [run for run, _ in self._select_flagged_runs() if run.combination["run"] == 0]
        runs = list({(run.combination["protocol"], run.windows): run for run in reversed(first_runs)}.values())[::-1]
        inputs = {"windows": [run.windows for run in runs]}
        return self._plan_item("window_counts", inputs, runs, "The windows", table=True, skipped=False)

    def plan_parameters(self) -> list[PublishedOutput]:
        """Plan the table of searched decomposition parameters."""
        runs = self._require_runs([run for run in self._select_runs() if run.search], "parameter search")
        inputs = {"parameters": [run.search for run in runs if run.search]}
        title = _describe_parameters(runs)
        return self._plan_item("parameters", inputs, runs, title[0].upper() + title[1:], table=True)

    def plan_mode_statistics(self) -> list[PublishedOutput]:
        """Plan the table of statistics of the selected mode."""
        runs = [run for run in self._select_runs() if run.parameters and run.method["features"] == "statistics"]
        runs = self._require_runs(runs, "method that describes searched modes by `statistics`")
        inputs = {"features": [run.features for run in runs], "noisy": [run.noisy for run in runs]}
        return self._plan_item("mode_statistics", inputs, runs, "The statistics of the selected mode", table=True)

    def plan_waveforms(self) -> list[PublishedOutput]:
        """Plan the example waveforms at each noise level."""
        runs = _select_first_per_snr(self._select_example_runs()[::-1])[::-1]
        return self._plan_item("waveforms", {"noisy": [run.noisy for run in runs]}, runs, "Waveforms", figure=True)

    def plan_method_figures(self) -> list[PublishedOutput]:
        """Plan the figures of each method's stages under each protocol. The last protocol's names have no suffix."""
        runs = self._select_runs()
        pairs = list(dict.fromkeys((run.combination["method"], run.combination["protocol"]) for run in runs))
        outputs = []
        for method, protocol in sorted(pairs, key=lambda pair: self.grid.experiment.methods.index(pair[0])):
            prefix = self.grid.name if method == self.grid.name else f"{self.grid.name}_{method}"
            suffix = "" if protocol == pairs[-1][1] else f"_{protocol}"
            only = self.item.only | {"method": [method], "protocol": [protocol]}
            planner = ReportItemPlanner(self.grid, "", ReportItemConfig.model_construct(show=self.item.show, only=only))
            outputs += planner._plan_method_figures(f"{prefix}_{{}}{suffix}")
        return outputs

    def _plan_method_figures(self, name_template: str) -> list[PublishedOutput]:
        runs = _select_first_per_snr(self._select_example_runs())
        method, outputs = runs[0].method, []

        def add_figure(
            name: str, builder: str, title: str, runs: Sequence[Run], inputs: Inputs, **options: Any
        ) -> None:
            self.name, self.options = name_template.format(name), options
            title = f"{title}: {method['title']}, {runs[0].combination['protocol']} protocol"
            uses = [(kind, options.get(kind)) for kind in ("decomposition", "selection")]
            outputs.extend(self._plan_item(builder, inputs, runs, title, figure=True, uses=uses, skipped=False))

        if searches := [run for run in self._select_runs() if run.search]:
            inputs = {"parameters": [run.search for run in searches if run.search]}
            add_figure(
                "convergence",
                "search_convergence",
                f"Search for the {_describe_parameters(searches)}",
                searches,
                inputs,
            )
        if method["selection"]:
            inputs = {
                "noisy": [run.noisy for run in runs],
                "parameters": [run.parameters for run in runs if run.parameters],
            }
            options = {
                "decomposition": runs[0].decomposition,
                "selection": method["selection"],
                "fixed": method["fixed"],
            }
            add_figure("modes", "modes", "Modes and their spectra", runs, inputs, **options)
            add_figure("mode_scores", "mode_scores", "Mode scores", runs, inputs, **options)
        layers = [("Features", "features"), ("Network outputs", "outputs")][: 2 if method["network"] else 1]
        inputs = {"features": [run.features for run in runs], "outputs": [run.networks or run.features for run in runs]}
        held_out = [run.split.held_out for run in runs]
        add_figure(
            "tsne", "maps", "t-SNE", runs, inputs, layers=layers, rows="layer", columns="snr_db", held_out=held_out
        )
        return outputs

    def plan_survey(self) -> list[PublishedOutput]:
        """Plan the exhaustive search of the decomposition's options, as a table and a figure."""
        runs = self._require_runs([run for run in self._select_example_runs() if run.search], "parameter search")
        search, config = cast(SearchSettings, runs[0].method["search"]), self.plan.config
        params: dict[str, Any] = {
            **{key: search[key] for key in ("fitness", "agents", "iterations", "space")},
            "decomposition": runs[0].decomposition,
            "alpha_step": config.survey.alpha_step,
            "max_points": config.budgets[config.budget].grid_points,
            "optimizers": config.survey.optimizers,
            "runs": config.apply_limit("runs", config.survey.runs),
            "seed": config.seed,
        }
        uses = [(kind, params[kind]) for kind in ("decomposition", "fitness")]
        uses += [("optimizer", name) for name in params["optimizers"]]
        jobs = [
            self.plan.add_job(
                "survey_parameters", self.name, params, inputs={"windows": run.noisy}, component_specs=uses
            )
            for run in runs
        ]
        return [
            *self._plan_item("search_regret", {"surveys": jobs}, runs, "Optimizers against an exhaustive search", True),
            *self._plan_item("landscape", {"surveys": jobs}, runs, "The landscape that they search", figure=True),
        ]

    def plan_optimizer_table(self) -> list[PublishedOutput]:
        """Plan the entry of `optimizer_tables` that has this item's name."""
        return plan_optimizer_report_items(self.plan, self.name)

    def plan_network_sizes(self) -> list[PublishedOutput]:
        """Plan the table of sizes of the networks that read waveforms."""
        experiment, methods = self.grid.experiment, self.plan.config.methods
        networks = [
            (name, methods[name].network)
            for name in experiment.methods
            if methods[name].network and components.get_name(methods[name].features or "") == "waveform"
        ]
        classes = len({entry.source.label for entry in list_recordings(self.plan, experiment.data)})
        self.options |= {"networks": networks, "length": experiment.windows.length, "classes": classes}
        uses = [("network", network) for _, network in networks]
        return self._plan_item(
            "network_sizes", {}, [], "The sizes of the networks", table=True, uses=uses, skipped=False
        )

    def plan_bearing(self) -> list[PublishedOutput]:
        """Plan the table of a bearing's geometry."""
        return self._plan_item("bearing", {}, [], "The bearing", table=True, skipped=False)

    def plan_recordings(self) -> list[PublishedOutput]:
        """Plan the table of the data set's recordings."""
        recordings = list_recordings(self.plan, self.grid.experiment.data, self.grid.experiment.where)
        self.options["listed"] = [{"label": entry.source.label, "rpm": entry.source.rpm} for entry in recordings]
        inputs = {"recordings": plan_imports(self.plan, recordings)}
        return self._plan_item("recordings", inputs, [], "The recordings", table=True, skipped=False)

    def _check_option(self, option: str, kind: str, known_names: Sequence[str]) -> None:
        """Raise `InputError` if `option`, a name or a list of names of a `kind`, has one outside `known_names`."""
        value = self.options.get(option, [])
        for name in value if isinstance(value, list) else [value]:
            if name not in known_names:
                config_path = f"{self.grid.config_path}.exhibits.{self.name}.options.{option}"
                raise build_name_error(config_path, kind, str(name), known_names)

    def _select_flagged_runs(self) -> list[tuple[Run, bool]]:
        flagged_runs = self.grid.flagged_runs
        for axis, requested in self.item.only.items():
            values = list(dict.fromkeys(run.combination.get(axis) for run, _ in flagged_runs))
            noisy = [value for value in values if value is not None]
            if isinstance(requested, str):
                requested = {"first": values[:1], "last": values[-1:], "noisy": noisy, "heaviest": sorted(noisy)[:1]}[
                    requested
                ]
            requested = self.grid.get_effective_values(axis, requested)
            flagged_runs = [(run, flag) for run, flag in flagged_runs if run.combination.get(axis) in requested]
        if not flagged_runs:
            raise EmptyReportItemError("the config has removed its noise levels, methods or protocols")
        return flagged_runs

    def _select_runs(self) -> list[Run]:
        return [run for run, is_within_budget in self._select_flagged_runs() if is_within_budget]

    def _select_example_runs(self) -> list[Run]:
        """Return the runs of the first seed and train/test split, which figures use as examples."""
        split = self._select_flagged_runs()[0][0].split
        return [run for run in self._select_runs() if run.combination["run"] == 0 and run.split == split]

    def _require_runs(self, runs: list[Run], requirement: str) -> list[Run]:
        if not runs:
            raise EmptyReportItemError(f"no configured run provides a {requirement}")
        return runs

    def _plan_item(
        self,
        builder: str,
        inputs: Mapping[str, Job | Sequence[Job]],
        runs: Sequence[Run],
        title: str,
        table: bool = False,
        figure: bool = False,
        *,
        uses: Sequence[tuple[str, Any]] = (),
        skipped: bool = True,
    ) -> list[PublishedOutput]:
        """Plan a job of `builder`. Its `subject` option describes `runs`, which correspond to `inputs` by index."""
        grid, config = self.grid, self.plan.config
        flagged_runs = self._select_flagged_runs() if skipped else []
        datasets = dict.fromkeys([run.experiment.data for run in runs] or [grid.experiment.data])
        data = ", ".join(dict.fromkeys(get_dataset_title(self.plan, name) for name in datasets))
        title = self.item.title or title
        is_other_dataset = grid.experiment.printed_for and not grid.has_printed_values
        context: dict[str, Any] = {
            "title": f"{title}, on {data}" if is_other_dataset else title,
            "notes": [*(self.item.notes or []), *dict.fromkeys(filter(None, grid.notes))],
            "substitutions": grid.describe_substitutions() if runs else [],
            "where": format_inline(grid.experiment.where) if grid.experiment.where else "",
            "shows_predictions": "predictions" in inputs,
            "cells": [run.combination for run in runs],
            "skipped": [run.combination for run, is_within_budget in flagged_runs if not is_within_budget],
            "dataset": grid.experiment.data,
            "data_title": data,
            "budget": config.budget,
            "most_windows": grid.budget.most_windows,
            "noise": grid.experiment.noise,
            "axes": {name: axis.to_dict() for name, axis in config.axes.items()},
            "titles": {
                "method": [(name, config.methods[name].title or name) for name in grid.experiment.methods],
                "protocol": [(name, config.protocols[name].title or name) for name in grid.experiment.protocols],
            },
            "as_table": table,
            "as_figure": figure,
        }
        if grid.experiment.math_titles:
            titles = [title, *(title for pairs in context["titles"].values() for _, title in pairs)]
            titles += [
                text or "" for axis in config.axes.values() for text in (axis.title, axis.unit, *axis.names.values())
            ]
            context["formulas"] = find_formulas(titles)
        files: Sequence[Path] = grid.get_printed_files(self.item.printed)
        kinds = {"as_table": table, "as_figure": figure}
        return report_jobs.plan_report_item(
            self.plan, self.name, builder, inputs, files=files, uses=uses, subject=context, **kinds, **self.options
        )


def _describe_parameters(runs: Sequence[Run]) -> str:
    return "VMD parameters" if all(is_vmd(run.decomposition) for run in runs) else "decomposition parameters"


def _get_test_fraction(run: Run) -> float:
    """Return the fraction of the data that `run` holds out, unless it has folds."""
    return 1 / 3 if run.experiment.conditions == "bearings" else run.experiment.windows.test_share


def _select_first_per_snr(runs: Sequence[Run]) -> list[Run]:
    """Return the first of `runs` at each signal-to-noise ratio."""
    first_runs: dict[float | None, Run] = {}
    for run in runs:
        first_runs.setdefault(run.combination["snr_db"], run)
    return list(first_runs.values())
