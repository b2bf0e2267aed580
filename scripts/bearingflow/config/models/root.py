"""The model of the whole config."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag, create_model

from bearingflow.config.mappings import RawConfig
from bearingflow.config.models import benchmarks as benchmark_models
from bearingflow.config.models.datasets import CatalogueConfig, DatasetConfig, GeometryConfig, MirrorUrl, NamesByLabel
from bearingflow.config.models.experiments import (
    AxisConfig,
    Channels,
    ExperimentConfig,
    ExperimentOverrides,
    GridBudgetConfig,
    MethodOverrides,
    ProtocolConfig,
    ReportItemConfig,
    RevolutionCount,
    TaskConfig,
    WindowLength,
)
from bearingflow.config.models.methods import MethodConfig
from bearingflow.config.validation import (
    Budget,
    ConfigModel,
    Count,
    IntegerRange,
    Name,
    Names,
    OptionalPath,
    UniqueItems,
    describe,
    validate_as,
)

DEFAULT_AXIS = AxisConfig.model_construct()
Geometries = Annotated[
    Annotated[dict[str, Annotated[RawConfig, validate_as(lambda: GeometryConfig, partial=False)]], Tag("[mapping]")]
    | Annotated[str, Tag("[path]")],
    Discriminator(lambda value: "[path]" if isinstance(value, str) else "[mapping]"),
]


class BudgetLimits(ConfigModel):
    """Upper limits that one budget imposes. An unset limit leaves the configured value unchanged."""

    runs: Count | None = describe("Runs of an experiment or a survey.", None)
    per_class: Count | None = describe("Windows per class.", None)
    agents: Count | None = describe("Population size of a decomposition's parameter search.", None)
    iterations: Count | None = describe("Iterations of a decomposition's parameter search.", None)
    epochs: Count | None = describe("Training epochs.", None)
    grid_points: Count | None = describe("Values of `alpha`, or of a real option, in the exhaustive search.", None)
    test_functions: Count | None = describe("Test functions of an optimizer table.", None)
    trial_iterations: Count | None = describe("Iterations of an optimizer table.", None)
    trial_runs: Count | None = describe("Runs of an optimizer table.", None)


class Config(ConfigModel):
    """The configuration of bearingflow."""

    recordings: OptionalPath = describe("Sample sheet for `diagnose`.")
    samples: OptionalPath = describe("Labelled sample sheet for `train`.")
    model: OptionalPath = describe("Model bundle that `diagnose` reads; defaults to the one trained on `samples`.")
    method: Name = describe("The method that `train` uses.")
    window_revolutions: RevolutionCount = describe("Window length of `train`, in shaft revolutions.")
    window_samples: WindowLength = describe("Window length of `train`, in samples, if `rpm` is unknown.")
    window_channels: Channels = describe(
        "Whether `train` [stacks the channels](../docs/inputs.md#stacked-channels) of a recording."
    )
    geometries: Geometries = describe("[Bearing geometries](#geometries) by name, or the path of a CSV file of them.")

    seed: Annotated[int, IntegerRange(0, 2**32 - 1)] = describe("Seed of the first run. Further runs increment it.")
    device: Literal["auto", "cpu", "cuda"] = describe("Device on which networks train.")
    budget: Budget = describe("Size of the run. `smoke` only checks that everything runs.")
    budgets: dict[Budget, BudgetLimits] = describe("[Upper limits](#budgets), by budget.")
    figure_formats: Annotated[list[Literal["png", "pdf", "svg"]], UniqueItems("a list of png, pdf and svg", 0)] = (
        describe("File formats of each figure. PNG is always written.")
    )
    target_groups: dict[str, Names] = describe("Targets that build a list of other targets.")
    prune: Literal["list", "delete"] = describe("Whether the target `prune` lists or deletes unused stage files.")

    datasets: dict[Name, DatasetConfig] = describe("[Data sets](#datasets) by name.")
    catalogues: dict[Name, CatalogueConfig] = describe("[File lists of published data sets](#catalogues), by name.")
    cwru_loads: Annotated[list[Literal[0, 1, 2, 3]], UniqueItems("a list of different loads, such as [0, 1, 3]")] = (
        describe("Motor loads, in horsepower, of the ten-class CWRU data.")
    )
    hit_sm_samples: OptionalPath = describe("Sample sheet of a local copy of HIT-SM. If unset, it is downloaded.")
    uestc_samples: OptionalPath = describe("Sample sheet of the UESTC recordings.")
    lab_samples: OptionalPath = describe("Sample sheet for the CTFAT paper's laboratory case; defaults to HIT-SM.")
    adi_samples: OptionalPath = describe("Sample sheet of the ADI rig, for `field` and the task `unseen_machine`.")
    ims_samples: OptionalPath = describe("Sample sheet of the IMS rig, for `field` and the task `unseen_machine`.")
    gearbox_samples: OptionalPath = describe("Sample sheet of the gearbox rig, for `field`.")
    xjtu_samples: OptionalPath = describe("Sample sheet of XJTU-SY, for `field`.")
    ims_test1_samples: OptionalPath = describe("Sample sheet of IMS test 1, for `field`.")
    hust_samples: OptionalPath = describe("Sample sheet of HUST, for `field`.")
    paderborn_samples: OptionalPath = describe("Sample sheet of Paderborn, for `field`.")
    dirg_samples: OptionalPath = describe("Sample sheet of DIRG, for `field`.")
    bosch_samples: OptionalPath = describe("Sample sheet of Bosch, for `field`.")
    femto_samples: OptionalPath = describe("Sample sheet of FEMTO, for `field`.")
    public_dir: OptionalPath = describe(
        "Directory in which public sets are built; defaults to that of `bearing-datasets`, or else `public_sets`."
    )

    methods: dict[Name, MethodConfig] = describe("[Methods](#methods) by name.")
    method_defaults: MethodOverrides = describe("Defaults of every method.")
    protocols: dict[Name, ProtocolConfig] = describe("[Evaluation protocols](#protocols) by name.")
    protocol_defaults: Annotated[RawConfig, validate_as(lambda: ProtocolConfig)] = describe(
        "Defaults of every protocol."
    )
    experiments: dict[Name, ExperimentConfig] = describe("[Experiments](#experiments) by name.")
    experiment_defaults: ExperimentOverrides = describe("Defaults of every experiment and task.")
    default_lead: str = describe("Opening paragraph of an experiment without a `lead`.")
    default_exhibits: dict[str, ReportItemConfig | None] = describe(
        "Tables and figures of an experiment without `exhibits`. `<name>` stands for the experiment's name."
    )
    axes: dict[str, AxisConfig] = describe("[Short names and titles](#axes) of swept keys.")

    tasks: dict[Name, TaskConfig] = describe("[Leaderboard tasks](#tasks) by name.")
    task_defaults: Annotated[RawConfig, validate_as(lambda: TaskConfig)] = describe(
        "Defaults of every task, which take precedence over `experiment_defaults`."
    )
    leaderboard_tasks: (
        Annotated[list[Name], UniqueItems("a list of different tasks, such as [tail10_noise, cross_load]")] | None
    ) = describe("Tasks to run; defaults to all without `on_request`.")
    leaderboard_needs: dict[str, str] = describe("Optional package by method. Without it, the method is skipped.")
    leaderboard_budgets: dict[Budget, benchmark_models.LeaderboardBudgetConfig] = describe(
        "[Size of the leaderboard](#leaderboard_budgets), by budget."
    )

    field_samples: OptionalPath = describe("Your labelled sample sheet for `field`: the data set `field_sheet`.")
    field_datasets: Names = describe("Data sets that `field` scores. One whose sheet is unset is skipped.")
    field_lead: str = describe("Opening paragraph of the `field` page.")
    physics_machines: dict[Budget, Annotated[int, IntegerRange(48, 100000)]] = describe(
        "Number of machines that `physics_weights` simulates, by budget."
    )
    optimizer_tables: dict[Name, benchmark_models.OptimizerTableConfig] = describe(
        "[Optimizer benchmarks](#optimizer_tables) by name. Each is a target."
    )
    survey: benchmark_models.SurveyConfig = describe("The exhaustive search of `ibka_landscape`.")
    speed: benchmark_models.SpeedConfig = describe("Inputs of [the speed benchmarks](../docs/speed.md).")
    benchmarks: dict[Name, benchmark_models.BenchmarkConfig] = describe(
        "[Measurements](#benchmarks) by name. Each is a target, which writes `benchmarks/<name>.csv`."
    )
    benchmark_dir: OptionalPath = describe("Directory with a subdirectory for each of the benchmarks' `rigs`.")
    ctfat_grid: benchmark_models.CtfatGridConfig = describe("Values that [the CTFAT paper](../docs/ctfat.md) sweeps.")
    ctfat_budgets: dict[Budget, GridBudgetConfig] = describe("The `budgets` of the experiment `ctfat`.")

    def apply_limit(self, limit_name: str, requested: int) -> int:
        """Return `requested`, lowered to the active budget's limit `limit_name` if that is set."""
        return min(requested, getattr(self.budgets[self.budget], limit_name) or requested)

    def get_axis(self, name: str) -> AxisConfig:
        """Return the entry `name` of `axes`, or the defaults if there is none."""
        return self.axes.get(name, DEFAULT_AXIS)


@cache
def build_config_model(catalogue_names: tuple[str, ...], shorthand_names: tuple[str, ...]) -> type[Config]:
    """Return `Config` extended by the keys that these catalogues and shorthands define. Read them with `get_value`."""
    root_keys: dict[str, Any] = {}
    dataset_keys: dict[str, Any] = dict.fromkeys(shorthand_names, (bool, "Applies this catalogue shorthand.", False))
    for name in catalogue_names:
        root_keys[f"{name}_dir"] = (
            OptionalPath,
            f"Directory of the `{name}` files. Unset downloads them.",
            None,
        )
        root_keys[f"{name}_mirrors"] = list[MirrorUrl], f"URL templates that replace the `mirrors` of `{name}`.", []
        dataset_keys[name] = NamesByLabel | None, f"Source: recordings of the catalogue `{name}`, by label.", None

    def declare_fields(keys: dict[str, Any]) -> dict[str, Any]:
        # Users choose these keys, so they are aliases: a field name could collide with an attribute of the model.
        return {f"key_{key}": (hint, describe(*details, alias=key)) for key, (hint, *details) in keys.items()}

    dataset_model = create_model("Dataset", __base__=DatasetConfig, **declare_fields(dataset_keys))
    datasets = dict[Name, dataset_model], Config.model_fields["datasets"]  # type: ignore[valid-type]
    return create_model("Config", __base__=Config, datasets=datasets, **declare_fields(root_keys))
