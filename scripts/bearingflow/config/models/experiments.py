"""Models of the entries of `experiments`, `tasks`, `protocols` and `axes`."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PlainSerializer

from bearingflow.config.mappings import RawConfig
from bearingflow.config.models.methods import Decibels, MethodConfig, NoiseType
from bearingflow.config.validation import (
    Budget,
    ConfigModel,
    Count,
    IntegerRange,
    Name,
    Names,
    Paragraphs,
    RowFilter,
    UniqueItems,
    describe,
    expect,
    validate_as,
)

Channels = Literal["separate", "stacked"]
RunCount = Annotated[int, IntegerRange(1, 1000)]
WindowCount = Annotated[int, IntegerRange(2, 1000000)]
WindowLength = Annotated[int, IntegerRange(64, 262144)]
RevolutionCount = Annotated[int, IntegerRange(2, 1000)]
NoiseLevel = Annotated[Decibels | None, expect("a number of decibels from -100 to 100, or null for no noise")]
MethodOverrides = Annotated[RawConfig, validate_as(lambda: MethodConfig)]
ExperimentOverrides = Annotated[RawConfig, validate_as(lambda: ExperimentConfig)]
AxisSelection = Annotated[
    list[Any] | Literal["first", "last", "noisy", "heaviest"],
    expect("a list of values, or one of first, last, noisy and heaviest", is_union=True),
]
ReportItemKind = Literal[
    "scores", "confusion", "maps", "losses", "window_counts", "parameters", "mode_statistics", "waveforms",
    "method_figures", "survey", "optimizer_table", "network_sizes", "bearing", "recordings", "ranks",
]  # fmt: skip


class ProtocolConfig(ConfigModel):
    """An evaluation protocol."""

    like: Name | None = describe("The protocol to inherit from, instead of `protocol_defaults`.", None)
    title: str | None = describe("Heading in tables; defaults to the protocol's name. Not inherited.")
    resample: bool = describe("`false` ignores the true sample rates of a catalogue with `papers_ignore_rates`.")
    split: Literal["design", "window"] = describe(
        "`design` follows the experiment's `split_by`. `window` assigns windows at random, even if they overlap."
    )
    parameters: Literal["every_class", "true_class", "printed"] = describe(
        "Which VMD parameters decompose a window: those of every class, those of its true class, or the paper's for "
        "its true class. The last two leak the label."
    )
    modes: Literal["each_window", "by_class", "printed"] = describe(
        "Whether modes are selected per window, once per class, or by the paper's mode numbers where it prints them."
    )
    stopping: Literal["relative", "absolute"] = describe(
        "VMD convergence tolerance: relative to the signal energy, or the reference code's absolute 1e-7."
    )


class AxisConfig(ConfigModel):
    """The short name and the labels of a swept key."""

    sets: str | None = describe("The dotted experiment key that the axis sets; defaults to the axis name.", None)
    title: str | None = describe("Heading in tables and figures.", None)
    unit: str | None = describe("Unit of its values.", None)
    names: dict[str, str] = describe("Display names by value.", {})
    nearest: bool = describe("Whether a value absent from the data is replaced by the nearest one present.", False)


class LongTailConfig(ConfigModel):
    """Window counts of a class-imbalanced set. All three are needed once the experiment is merged."""

    healthy: Annotated[int, IntegerRange(8, 1000000)] | None = describe("Training windows of the healthy class.", None)
    fault: WindowCount | None = describe("Training windows of each fault class.", None)
    test: WindowCount | None = describe("Test windows of each class.", None)


class WindowConfig(ConfigModel):
    """The segmentation of recordings into windows."""

    length: WindowLength = describe("Window length, in samples.")
    hop: Count = describe("Step between windows, in samples.")
    per_class: Annotated[int | None, IntegerRange(8, 1000000, ", or null for all that fit")] = describe(
        "Windows per class. `null` takes all that fit."
    )
    test_share: Annotated[float, Field(gt=0, lt=1), expect("between 0 and 1")] = describe("Fraction used for testing.")
    revolutions: RevolutionCount | None = describe(
        "Window length in shaft revolutions. Applies with `folds`, if every recording has a speed."
    )
    standardise: bool = describe("Scales each window to mean 0 and RMS 1, after any noise is added.")
    long_tail: LongTailConfig | None = describe("Imbalanced window counts, which replace `per_class`.", None)
    shots: Annotated[int | None, IntegerRange(1, 1000000, ", or null. For several, sweep `windows.shots`")] = describe(
        "Training windows per class, [drawn afresh for each run](../docs/inputs.md#few-shot-training).", None
    )
    channels: Channels = describe(
        "Whether a recording's channels are `separate` windows, or [one window](../docs/inputs.md#stacked-channels).",
        "separate",
    )


class BudgetCellConfig(ConfigModel):
    """A filter on parameter combinations. Each further key is an axis, with the value or values that match."""

    model_config = ConfigDict(extra="allow")

    runs: Annotated[int, IntegerRange(0, 1000)] | None = describe("Maximum runs of the matching combinations.", None)
    epochs: Count | None = describe("Epochs of the matching combinations.", None)

    @property
    def filters(self) -> dict[str, Any]:
        """The accepted value or values, by axis."""
        return self.model_extra or {}


class GridBudgetConfig(ConfigModel):
    """The limits of one experiment under one budget."""

    runs: Annotated[int | None, IntegerRange(1, suffix=", or null")] = describe(
        "Maximum number of runs, or `null` for no limit. If unset, the limit in the top-level `budgets` applies.", None
    )
    epochs: Count | None = describe("Epochs, which replace each method's own.", None)
    most_windows: Annotated[int | None, IntegerRange(1, suffix=", or null")] = describe(
        "Upper limit of each count in `windows.long_tail`.", None
    )
    cells: list[BudgetCellConfig] | None = describe(
        "Filters such as `{method: ctfat, snr_db: [-2, 0]}`. A parameter combination runs only if one matches, and "
        "the first match applies. Unset runs all.",
        None,
    )


class ReportItemConfig(ConfigModel):
    """One table or figure of an experiment."""

    show: ReportItemKind = describe(
        "Kind of table or figure. `maps` are t-SNE plots, `losses` are training curves, and `ranks` are "
        "[Friedman ranks](../docs/statistics.md#ranks-across-tasks)."
    )
    title: str | None = describe("Heading.", None)
    notes: Paragraphs = describe("Paragraphs below it.", None)
    of: Name | None = describe("Another experiment to take the results from.", None)
    overrides: ExperimentOverrides = describe("Experiment keys to override for this item.", {}, alias="with")
    only: dict[str, AxisSelection] = describe(
        "Values to show, by axis: a list, or `first`, `last`, `noisy` or `heaviest` (the lowest SNR).", {}
    )
    each: str | None = describe("An axis whose values each get a separate item.", None)
    printed: list[str] = describe("Files of published values: names under `printed/`, or paths ending in `.csv`.", [])
    options: dict[str, Any] = describe(
        "For `scores`: the `metrics`, the axes of the `rows` and `columns`, the figure's x axis (`across`) and colour "
        "axis (`lines`), and an axis to average (`mean_over`). For `confusion` and `maps`: `table: true`. For "
        "`ranks`: the `metric`, and the axes whose values are the `tasks`.",
        {},
    )


class BaseExperimentConfig(ConfigModel):
    """The keys that experiments and leaderboard tasks share."""

    like: Name | None = describe("The entry to inherit from, instead of the defaults.", None)
    title: str | None = describe("Page heading; defaults to the entry's name. Not inherited.")
    lead: Paragraphs = describe("Opening paragraphs of the page; defaults to `default_lead`. Not inherited.")
    data: Name = describe("A name from `datasets`, or an inline data set such as `{public: NAME}`.")
    where: RowFilter = describe("Keeps only the recordings whose columns have these values: `{rpm: [600, 900]}`.")
    methods: Annotated[list[Name], UniqueItems("a list of different methods")] = describe("Methods to compare.")
    reference_method: Name | None = describe(
        "One of `methods`, against which the others are [tested](../docs/statistics.md). It fills `p_value`.", None
    )
    math_titles: bool = describe(
        "Typesets `$...$` in the titles of report items, methods, protocols and axes as LaTeX mathematics.", False
    )
    method: MethodOverrides = describe("Overrides for every method, such as `{training: {epochs: 30}}`.")
    protocols: Annotated[list[Name], UniqueItems()] = describe("[Evaluation protocols](../docs/protocols.md).")
    runs: RunCount = describe("Number of seeds.")
    sweep: dict[str, Annotated[list[Any], UniqueItems("a list of different values")]] = describe(
        "Further keys or `axes` to vary, such as `{windows.length: [512, 2048]}`."
    )
    windows: WindowConfig = describe("Segmentation of the recordings.")
    split_by: Literal["strictest", "machine", "bearing", "condition", "recording", "time"] = describe(
        "What separates training from test data. `strictest` takes the first of `machine`, `bearing`, `recording` and "
        "`time` that the data allow."
    )
    folds: Annotated[int | None, IntegerRange(2, 100, ", or null")] = describe(
        "Maximum number of cross-validation folds. `null` uses one test subset."
    )
    conditions: Literal["pooled", "each", "across", "pairs", "others", "bearings"] = describe(
        "Use of operating conditions: all `pooled`; `each` separately; train on one and test on the rest (`across`) or "
        "on each other one (`pairs`); test on one and train on the `others`; or hold out random `bearings`."
    )
    condition_column: str = describe("The column that identifies a condition. Without `condition`, `rpm` is used.")
    source: RowFilter = describe("A `where` filter that selects the training domain. Requires `target`.")
    target: Annotated[
        RowFilter | Annotated[list[dict[str, Any]], Field(min_length=1)],
        expect("a filter or a list of filters", is_union=True),
    ] = describe("A filter, or a list of filters, for the test domains. A method can `adapt` to them.")
    test_snr_db: Annotated[
        Literal["same"] | NoiseLevel,
        expect("`same`, a number of decibels from -100 to 100, or null for no noise", is_union=True),
        PlainSerializer(lambda value: value),  # the union's own serializer warns about an integer in a float field
    ] = describe("Signal-to-noise ratio of the test windows, in dB. `same` follows `snr_db`; `null` adds no noise.")
    noise: Literal["own", "pooled"] = describe(
        "Signal power that the SNR refers to: each recording's `own`, or the mean of all (`pooled`)."
    )
    noise_type: NoiseType = describe(
        "[The added noise](../docs/inputs.md#noise-types): `white`, `pink`, `impulsive`, `recorded` or a file of yours."
    )
    noise_only: bool = describe("Replaces the signals with the noise alone, to measure leakage.")
    fresh_noise: bool = describe("Draws independent noise for each window.")
    exhibits: dict[Name, ReportItemConfig | None] | None = describe(
        "Tables and figures by name; defaults to `default_exhibits`. A `null` entry removes one. Not inherited."
    )
    printed_for: Names = describe("The data sets to which the published values apply.")
    printed_parameters: str | None = describe("File of published VMD parameters, for the protocol `replayed`.")
    budgets: dict[Budget, GridBudgetConfig] = describe("Limits of this experiment, by budget.")
    stated: Names = describe("The `axes` that every table row reports, even if they are not swept.")
    case: str | None = describe("A free label, which `budgets` and published values can match.")


class ExperimentConfig(BaseExperimentConfig):
    """A comparison of methods on one data set."""

    snr_db: Annotated[list[NoiseLevel], UniqueItems("a list of different noise levels, such as [null, -2]")] = describe(
        "Signal-to-noise ratios of the added noise, in dB. `null` adds no noise."
    )


class TaskConfig(BaseExperimentConfig):
    """A leaderboard task: an experiment whose methods and run count the leaderboard sets."""

    snr_db: NoiseLevel = describe("One signal-to-noise ratio, in dB. `null` adds no noise.")
    load_hp: Literal[0, 1, 2, 3] | None = describe("Restricts the data to one CWRU load, in horsepower.")
    on_request: bool = describe("Runs the task only if `leaderboard_tasks` names it.", False)
    best_rival: str | None = describe("A method that runs as often as `default`, even if it is `costly`.")
