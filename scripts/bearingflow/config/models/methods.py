"""Models of the entries of `methods`."""

from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field

from bearingflow.config.validation import (
    KEEP_INTEGER,
    ConfigModel,
    Count,
    IntegerRange,
    Name,
    PositiveNumber,
    UniqueItems,
    describe,
    expect,
)


def _check_component_name(component: Any) -> Any:
    if isinstance(component, dict) and not isinstance(component.get("name", ""), str):
        raise ValueError("`name` is not text")
    return component


Component = Annotated[
    str | dict[str, Any] | None,
    AfterValidator(_check_component_name),
    expect("a component's name, or {name: ..., option: value}", is_union=True),
]
NoiseType = Annotated[
    str | dict[str, Any],
    AfterValidator(_check_component_name),
    expect("a noise type, or {name: ..., option: value}. For several, sweep `noise_type`", is_union=True),
]
BatchSize = Annotated[int, IntegerRange(4)]
ModeCount = Annotated[int, IntegerRange(1, 64)]
Decibels = Annotated[float, Field(ge=-100, le=100), KEEP_INTEGER, expect("a number of decibels from -100 to 100")]
PAIR = Field(min_length=2, max_length=2)


class AugmentationConfig(ConfigModel):
    """Additional training windows."""

    shifts: Annotated[int, IntegerRange(1, 64)] = describe("Number of time shifts within one window length.", 1)
    noise_db: Annotated[
        list[Decibels],
        Field(max_length=16),
        UniqueItems("a list of up to 16 different noise levels, such as [6, 0]", 0),
    ] = describe("Signal-to-noise ratios, in dB, at which noisy copies are added.", [])
    noise_type: NoiseType = describe("[The noise](../docs/inputs.md#noise-types) of those copies.", "white")


class ClassParametersConfig(ConfigModel):
    """The decomposition's options for one class. Any key but `keep` is an option."""

    model_config = ConfigDict(extra="allow")

    modes: ModeCount | None = describe("Number of modes. Required for `vmd`.", None)
    alpha: Count | None = describe("Bandwidth penalty. Required for `vmd`.", None)
    keep: Annotated[list[Count], Field(min_length=1), expect("a list of mode numbers")] = describe(
        "Modes to keep, numbered from 1: for `vmd` by initial centre frequency, otherwise as returned.",
        [],
    )


class TrainingConfig(ConfigModel):
    """The training schedule of a network."""

    epochs: Count = describe("Maximum number of epochs.")
    batch_size: BatchSize = describe("Windows per batch.")
    learning_rate: PositiveNumber = describe("Learning rate.")
    patience: Annotated[int | None, IntegerRange(1, suffix=", or null")] = describe(
        "Early-stopping patience, in epochs. `null` disables early stopping and also trains on the validation windows."
    )
    warm_up: Annotated[float, Field(ge=0), KEEP_INTEGER, expect("a number of epochs")] = describe(
        "Epochs over which the learning rate rises from 0.", 0
    )


class MethodConfig(ConfigModel):
    """A diagnosis method: its components and their hyperparameters."""

    like: Name | None = describe("The method to inherit from, instead of `method_defaults`.", None)
    title: str | None = describe("Heading in tables; defaults to the method's name. Not inherited.")
    leaderboard: bool = describe("Whether it enters [the leaderboard](../docs/leaderboard.md). Not inherited.")
    context: bool = describe("Whether its components receive the shaft speed and the bearing geometry.")
    augment: AugmentationConfig | None = describe("[Augmentation](../docs/default.md) of the training windows.")
    decomposition: Component = describe(
        "[Decomposition](../docs/decompositions.md): `vmd`, `svmd`, `mvmd`, `emd`, `ceemdan`, `wavelet_packet`, "
        "`fmd` or `pysdkit`. Its `search_space` maps options to `[lowest, highest]`. It needs a `selection`."
    )
    selection: Component = describe(
        "Mode selection rule: `entropy_over_gini`, `wfi` or `all`. `null` disables the decomposition."
    )
    optimizer: Component = describe(
        "[Optimizer](../docs/optimizers.md) of the decomposition's options. `null` fixes them."
    )
    fitness: Component = describe("Objective that the optimizer minimises: `entropy_over_gini` or `envelope_entropy`.")
    agents: Annotated[int, IntegerRange(4, 10000)] = describe("Population size of the search.")
    iterations: Count = describe("Iterations of the search.")
    modes: Annotated[
        ModeCount | Annotated[list[ModeCount], PAIR],
        expect("a whole number from 1 to 64, or [lowest, highest]", is_union=True),
    ] = describe("Number of VMD modes: a `[lowest, highest]` search range, or one fixed number.")
    alpha: Annotated[
        Count | Annotated[list[Count], PAIR],
        expect("a whole number of at least 1, or [lowest, highest]", is_union=True),
    ] = describe("VMD bandwidth penalty: a `[lowest, highest]` search range, or one fixed number.")
    by_class: dict[str, ClassParametersConfig] | None = describe("Decomposition options by label, instead of a search.")
    features: Component = describe(
        "Feature set (required): a module of `bearingflow/features/sets/`, such as `evidence`, `signature`, `spectra`, "
        "`statistics`, `hfratte`, `mde`, `mae`, `mpe`, or the images `stft` and `cwt`."
    )
    network: Component = describe(
        "Neural network: a module of `bearingflow/models/networks/`, such as `transformer`, `improved_transformer` or "
        "`cnn`."
    )
    head: Component = describe(
        "Classifier: a module of `bearingflow/models/heads/`, such as `panel`, `experts`, `lda`, `telm`, `kelm`, "
        "`elm`, `svm` or `softmax`. `null` uses the network's softmax output."
    )
    adapt: Component = describe(
        "[Domain adaptation](../docs/adaptation.md) of the network, or else the head, to unlabelled target windows."
    )
    training: TrainingConfig = describe("Training schedule of the network.")
