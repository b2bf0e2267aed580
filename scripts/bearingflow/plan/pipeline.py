"""The sequence of stages that every method runs through."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from bearingflow import components
from bearingflow.config.methods import is_vmd
from bearingflow.config.models.experiments import ExperimentConfig, ProtocolConfig
from bearingflow.config.records import MethodSettings
from bearingflow.datasets.selection import RowFilter
from bearingflow.engine.jobs import Job, Plan
from bearingflow.errors import InputError
from bearingflow.plan.channels import list_channel_groups
from bearingflow.plan.datasets import find_catalogue
from bearingflow.plan.importing import plan_imports
from bearingflow.plan.noise import plan_noise_job
from bearingflow.plan.splits import TrainTestSplit
from bearingflow.plan.window_settings import build_window_params
from bearingflow.sheets.labels import is_healthy

STAGES = {
    "windows": ["cut_windows"],
    "noisy": ["cut_windows", "add_noise"],
    "parameters": ["search_parameters", "fix_modes"],
    "reconstructions": ["reconstruct"],
    "features": ["extract_features"],
    "networks": ["train_network"],
    "predictions": ["predict"],
}
"""Each stage, which is also a property of a `Run`, and the rules that make its files."""
MAX_UNLABELLED_WINDOWS = 1000  # per target domain


@dataclass(frozen=True, eq=False)
class Run:
    """The jobs of one model of an experiment, from windows to predictions. A stage that its method skips is None."""

    plan: Plan
    combination: Mapping[str, Any]
    """Its parameter combination: `protocol`, `snr_db`, `seed`, `method`, and any swept keys."""
    experiment: ExperimentConfig
    method: MethodSettings
    split: TrainTestSplit
    printed: Mapping[str, Any] | None = None
    """The paper's VMD parameters by class, if the protocol uses them."""
    time_networks: bool = False
    """Whether a network scores its test windows again in the job `predict`, so that the job can time it."""

    @property
    def protocol(self) -> ProtocolConfig:
        """The run's evaluation protocol."""
        return self.plan.config.protocols[self.combination["protocol"]]

    @property
    def seed(self) -> int:
        """The run's random seed."""
        return self.combination["seed"]

    def drop_held_out_fold(self) -> Run:
        """Return a copy of the run that trains on all folds."""
        return replace(self, split=TrainTestSplit({}, self.split.train_filter))

    @cached_property
    def windows(self) -> Job:
        """The job that segments the training recordings."""
        return self._plan_windows(self.split.train_filter)

    @cached_property
    def noisy(self) -> Job:
        """The job that adds noise, or `windows` if there is none."""
        return self._plan_noise(self.windows, self.combination["snr_db"])

    @cached_property
    def decomposition(self) -> components.ComponentSpec | None:
        """The method's decomposition. `vmd` gets the protocol's `stopping` rule, unless it has that option."""
        spec = self.method["decomposition"]
        if not (spec and is_vmd(spec)):
            return spec
        return {"name": "vmd", "stopping": self.protocol.stopping, **components.get_options(spec)}

    @cached_property
    def search(self) -> Job | None:
        """The job that searches the decomposition's options."""
        if not (search := self.method["search"]) or self.printed:
            return None
        uses = [("decomposition", self.decomposition), *((kind, search[kind]) for kind in ("optimizer", "fitness"))]
        params = {"search": search, "seed": self.seed, **self._search_params}
        return self.plan.add_job(
            "search_parameters", self._seeded_label, params, inputs={"windows": self.noisy}, component_specs=uses
        )

    @cached_property
    def parameters(self) -> Job | None:
        """The job that gives each class's options, and its mode selection if the protocol fixes that."""
        class_parameters, modes = self.printed or self.method["by_class"], self.protocol.modes
        if not class_parameters and (modes == "each_window" or not self.search):
            return self.search
        if class_parameters and self.printed and modes != "printed":
            class_parameters = {
                label: {key: parameters[key] for key in ("modes", "alpha")}
                for label, parameters in class_parameters.items()
            }
        selection = None if modes == "each_window" else self.method["selection"]
        return self.plan.add_job(
            "fix_modes",
            self._seeded_label,
            {"given": class_parameters, "selection": selection, **self._search_params},
            inputs={"windows": self.noisy} | ({"parameters": self.search} if self.search else {}),
            component_specs=[("decomposition", self.decomposition), ("selection", selection)],
        )

    @cached_property
    def augmented(self) -> Job | None:
        """The job that augments the training windows."""
        if not self.method["augment"]:
            return None
        params = self.method["augment"] | {"seed": self.seed}
        return plan_noise_job(self.plan, "augment_windows", self._seeded_label, params, self.noisy, self.split.held_out)

    @cached_property
    def reconstructions(self) -> Job | None:
        """The job that decomposes each window and sums the selected modes."""
        return self._plan_reconstruction(self.augmented or self.noisy)

    @cached_property
    def features(self) -> Job:
        """The job that extracts the features."""
        return self._plan_features(self.augmented or self.noisy)

    @cached_property
    def networks(self) -> Job | None:
        """The job that trains the network."""
        if not self.method["network"]:
            return None
        return self.plan.add_job(
            "train_network",
            self._build_label("features", "network"),
            {key: self.method[key] for key in ("network", "training", "adapt")} | self._fit_params,
            inputs={"features": self.features, "unlabelled": self._unlabelled_features},
            component_specs=[(kind, self.method[kind]) for kind in ("network", "adapt")],
            unhashed={"device": self.plan.config.device},
        )

    @cached_property
    def predictions(self) -> Job:
        """The job that fits the head and classifies the test windows."""
        tested = self._test_features
        # The training job stores the network's outputs for its test windows, so this job need not load PyTorch.
        network = self.method["network"] if tested else None
        adapt = None if self.networks else self.method["adapt"]
        training_inputs = {"network": self.networks} if self.networks else {"features": self.features}
        timed = {
            "fitted": (self.search, self.augmented, self.networks),
            "described": (self.reconstructions, self.features),
        }
        return self.plan.add_job(
            "predict",
            self._build_label("features", "network", "head"),
            {"network": network, "head": self.method["head"], "adapt": adapt} | self._fit_params,
            inputs={**training_inputs, "tested": tested, "unlabelled": self._unlabelled_features if adapt else []},
            component_specs=[("network", network), ("head", self.method["head"]), ("adapt", adapt)],
            unhashed={"timed": {stage: [job.identity for job in jobs if job] for stage, jobs in timed.items()}},
        )

    @property
    def _test_features(self) -> list[Job]:
        """The feature jobs of the test windows. Empty if the training set's job already covers them."""
        clean = [self._plan_windows(where, is_target=True) for where in self.split.test_filters] or [self.windows]
        sets = [self._plan_noise(windows, self._test_snr_db) for windows in clean]
        if sets == [self.noisy]:
            return [self.features] if self.time_networks and self.networks else []
        return [self._plan_features(signals) for signals in sets]

    @property
    def _unlabelled_features(self) -> list[Job]:
        targets = self.split.test_filters if self.method["adapt"] else ()
        clean = [self._plan_windows(where, unlabelled=True) for where in targets]
        return [self._plan_features(self._plan_noise(windows, self._test_snr_db)) for windows in clean]

    def _plan_windows(self, where: RowFilter, *, is_target: bool = False, unlabelled: bool = False) -> Job:
        name = self.experiment.data
        groups = list_channel_groups(self.plan, self.experiment, where)
        sources = [next(iter(group.values())).source for group in groups]
        sources = [replace(source, label="") for source in sources] if unlabelled else sources
        params = build_window_params(self.plan.config, self.experiment, self.method, self.protocol, sources, self.seed)
        if len(groups[0]) > 1:
            params["layout"]["channel_names"] = list(groups[0])
        if is_target or unlabelled:
            params["layout"].pop("shots", None)
        elif self.experiment.windows.shots:
            params["layout"]["shot_draw"] = self._fit_params
        if is_target and len({source.label for source in sources}) == 1:
            params["layout"]["single_class"] = True  # set only then, so that a target shares its job with a source
        if unlabelled:
            # Counts by class would need the labels, so all recordings get the same number of windows.
            per_class = MAX_UNLABELLED_WINDOWS if params["layout"]["per_class"] else None
            params["layout"] |= {"long_tail": None, "per_class": per_class and max(per_class, 20 * len(sources))}
            params["split_by"] = "time"
        elif params["layout"].get("long_tail") and not any(is_healthy(source.label) for source in sources):
            raise InputError(f"The data set {name} has no recording labelled `healthy`. A long-tailed set needs one.")
        dataset = self.plan.config.datasets[name]
        catalogue = find_catalogue(self.plan, dataset)
        resample = self.protocol.resample or not (catalogue and catalogue.settings.papers_ignore_rates)
        return self.plan.add_job(
            "cut_windows",
            f"{name}_{params['split_by']}",
            params | {"sample_rate": dataset.sample_rate, "resample": resample, "unlabelled": unlabelled},
            inputs={"recordings": plan_imports(self.plan, [entry for group in groups for entry in group.values()])},
            component_specs=[("features", params["features"])],
            unhashed={"origins": [source.origin for source in sources]},
        )

    def _plan_noise(self, windows: Job, snr_db: float | None) -> Job:
        if snr_db is None:
            if self.experiment.noise_only:
                raise InputError("`noise_only` needs a level of noise in `snr_db`.")
            return windows
        params = {key: getattr(self.experiment, key) for key in ("noise", "noise_type", "noise_only", "fresh_noise")}
        params |= {"snr_db": snr_db, "seed": self.seed}
        label = f"{_format_noise_label(snr_db)}_seed{self.seed}"
        return plan_noise_job(self.plan, "add_noise", label, params, windows, self.split.held_out)

    def _plan_reconstruction(self, signals: Job) -> Job | None:
        if not (selection := self.method["selection"]):
            return None
        by_true_class = bool(self.parameters) and self.protocol.parameters != "every_class"
        params = {"selection": selection, "fixed": self.method["fixed"], "decomposition": self.decomposition}
        return self.plan.add_job(
            "reconstruct",
            self._build_label("selection"),
            params | {"by_true_class": by_true_class},
            inputs={"windows": signals} | ({"parameters": self.parameters} if self.parameters else {}),
            component_specs=[("decomposition", self.decomposition), ("selection", selection)],
        )

    def _plan_features(self, signals: Job) -> Job:
        return self.plan.add_job(
            "extract_features",
            self._build_label("selection", "features"),
            {"features": self.method["features"]},
            inputs={"signals": self._plan_reconstruction(signals) or signals},
            component_specs=[("features", self.method["features"])],
        )

    @property
    def _search_params(self) -> dict[str, Any]:
        first_window = self.protocol.parameters != "every_class"
        return {"held_out": self.split.held_out, "first_window": first_window, "decomposition": self.decomposition}

    @property
    def _fit_params(self) -> dict[str, Any]:
        return {"held_out": self.split.held_out, "seed": self.seed}

    @property
    def _test_snr_db(self) -> float | None:
        return self.combination["snr_db"] if self.experiment.test_snr_db == "same" else self.experiment.test_snr_db

    @property
    def _seeded_label(self) -> str:
        return f"{_format_noise_label(self.combination['snr_db'])}_seed{self.seed}"

    def _build_label(self, *kinds: Literal["selection", "features", "network", "head"]) -> str:
        """Return a job label. It omits the experiment, protocol and method, so that they can share equal jobs."""
        names = (components.get_name(spec).rpartition("/")[2] for kind in kinds if (spec := self.method[kind]))
        return "_".join([_format_noise_label(self.combination["snr_db"]), *names])


def _format_noise_label(snr_db: float | None) -> str:
    """Return the start of a stage name. The prefix preserves a minus sign, with which a file name cannot start."""
    return "clean" if snr_db is None else f"snr{snr_db}db"
