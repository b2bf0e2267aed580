"""The workflow's methods as scikit-learn estimators over arrays of (windows, samples)."""

# ruff: noqa: N803 (scikit-learn's callers name the windows X)

import json
import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bearingflow import components
from bearingflow.arrays import FloatArray, IntArray
from bearingflow.bearings.geometry import EstimatedOrders
from bearingflow.config.checking import build_name_error
from bearingflow.config.loading import load_config
from bearingflow.config.methods import is_vmd, resolve_method
from bearingflow.config.models.root import Config
from bearingflow.config.records import MethodSettings
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.jobs import Plan
from bearingflow.errors import InputError
from bearingflow.models.classifier import Classifier
from bearingflow.models.estimator import reduce_binary_scores
from bearingflow.models.method_features import compute_features, drop_search_records, list_fixed_parameters
from bearingflow.plan.methods import check_method
from bearingflow.sheets.bearing_catalogue import BearingCatalogue
from bearingflow.windows.augmentation import augment_windows
from bearingflow.windows.context import Context
from bearingflow.windows.layout import VALIDATION_FRACTION
from bearingflow.windows.metadata import RecordingMetadata, WindowSetMetadata
from bearingflow.windows.segmenting import standardise_rows
from bearingflow.windows.splits import TRAIN, VALIDATION
from bearingflow.windows.table import Windows, concatenate_windows, map_values

MIN_SAMPLES = 2
BATCH_SIZE = 1024  # windows a batch; a decomposition holds a copy of them for each class


class _OperatingPoint(NamedTuple):
    sample_rate: float | None = None
    rpm: float | None = None
    orders: list[float] | None = None


class Diagnoser(ClassifierMixin, BaseEstimator):
    """A whole method: its augmentation, decomposition search, features, network and head all run inside `fit`.

    `method` is a method's name, or settings such as `{"like": "isabo", "head": "svm"}`. `bearing` is a catalogue name,
    or the orders (BPFI, BPFO, BSF, FTF). It, `sample_rate` and `rpm` describe the windows of the current call, so
    `set_params(rpm=...)` applies a fitted model at another speed. `config` has further config keys, such as `budget`.
    """

    def __init__(
        self,
        method: str | Mapping[str, Any] = "default",
        *,
        sample_rate: float | None = None,
        rpm: float | None = None,
        bearing: str | Sequence[float] | None = None,
        standardise: bool = True,
        seed: int = 0,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.sample_rate = sample_rate
        self.rpm = rpm
        self.bearing = bearing
        self.standardise = standardise
        self.seed = seed
        self.config = config

    def fit(self, X: Any, y: Any, bearing_ids: Any = None) -> Self:
        """Fit on `X` (windows, samples) and labels `y`. `bearing_ids` name each window's physical bearing, if known."""
        signals, labels = validate_data(self, X, y, dtype=np.float32, order="C", ensure_min_features=MIN_SAMPLES)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("`y` has only one class, but a classifier needs at least two.")
        if bearing_ids is not None and len(bearing_ids := column_or_1d(bearing_ids)) != len(classes):
            raise InputError(f"There are {len(classes)} windows, but {len(bearing_ids)} `bearing_ids`.")
        self.method_, config = _resolve_method(self.method, self.config)
        point = self._get_operating_point(config.geometries)
        windows = _build_window_table(signals, classes, self.classes_, self.standardise, point, bearing_ids)
        self.vmd_parameters_ = drop_search_records(_fit_class_parameters(windows, self.method_, self.seed))
        self.classifier_ = _fit_classifier(windows, self.method_, self.vmd_parameters_, self.seed, config.device)
        self._geometries, self._fitted_point = config.geometries, point
        return self

    def decision_function(self, X: Any) -> FloatArray:
        """Return the class scores (windows, classes) of `X`; for two classes, half their difference (windows,)."""
        return reduce_binary_scores(self._compute_scores(X))

    def predict(self, X: Any) -> Any:
        """Return the label of each window of `X` (windows, samples)."""
        class_indices = self._compute_scores(X).argmax(axis=1)
        return self.classes_[class_indices]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test data are points in a plane, not signals
        return tags

    def _compute_scores(self, X: Any) -> FloatArray:
        check_is_fitted(self, "classifier_")
        signals = validate_data(self, X, reset=False, dtype=np.float32, order="C")
        point, fitted_point = self._get_operating_point(self._geometries), self._fitted_point
        if point.sample_rate != fitted_point.sample_rate:
            raise InputError(f"Resample `X` to the model's `sample_rate`, {fitted_point.sample_rate}.")
        # A model that was fitted without a speed or a geometry ignores them.
        rpm = fitted_point.rpm and (point.rpm or fitted_point.rpm)
        orders = fitted_point.orders and (point.orders or fitted_point.orders)
        scores = []
        for batch in np.split(signals, range(BATCH_SIZE, len(signals), BATCH_SIZE)):
            context = Context.for_recording(len(batch), point.sample_rate or np.nan, rpm, orders)
            windows = _standardise_if_enabled(batch, self.standardise)
            features = compute_features(windows, self.method_, self.vmd_parameters_, context)
            scores.append(self.classifier_.scores(features.astype(np.float32), context))
        return np.concatenate(scores)

    def _get_operating_point(self, geometries: Any) -> _OperatingPoint:
        for name in ("sample_rate", "rpm"):
            if (value := getattr(self, name)) is not None and not (
                isinstance(value, Real) and 0 < float(value) < np.inf
            ):
                raise InputError(f"`{name}` is {value!r}. It must be one number above 0, or None.")
        if self.rpm and not self.sample_rate:
            raise InputError("`rpm` is set, but `sample_rate` is None. Set both.")
        rpm = self.rpm if self.method_["context"] else None
        return _OperatingPoint(self.sample_rate, rpm, _resolve_orders(self.bearing, geometries) if rpm else None)


class OptimisedVMD(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Reconstructs each window from its selected VMD modes. `fit` searches for the mode count and for alpha.

    With `per_class` it searches on each class, and an output row concatenates one reconstruction for each class,
    because a new window's class is unknown. With `features`, each reconstruction is replaced by that feature set.
    Another `decomposition` is searched over its own search space, and does not use `modes` and `alpha`.
    """

    def __init__(
        self,
        optimizer: components.ComponentSpec = "isabo",
        fitness: components.ComponentSpec = "entropy_over_gini",
        selection: components.ComponentSpec = "entropy_over_gini",
        *,
        decomposition: components.ComponentSpec = "vmd",
        modes: int | Sequence[int] = (3, 10),
        alpha: int | Sequence[int] = (100, 2500),
        agents: int = 30,
        iterations: int = 15,
        per_class: bool = False,
        features: components.ComponentSpec | None = None,
        standardise: bool = True,
        seed: int = 0,
    ) -> None:
        self.optimizer = optimizer
        self.fitness = fitness
        self.selection = selection
        self.decomposition = decomposition
        self.modes = modes
        self.alpha = alpha
        self.agents = agents
        self.iterations = iterations
        self.per_class = per_class
        self.features = features
        self.standardise = standardise
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Search for the VMD parameters of `X` (windows, samples). The labels `y` are used only with `per_class`."""
        validation_options = {"dtype": np.float32, "order": "C", "ensure_min_features": MIN_SAMPLES}
        if self.per_class:
            signals, labels = validate_data(self, X, y, **validation_options)
            check_classification_targets(labels)
        else:
            labels = np.full(len(signals := validate_data(self, X, **validation_options)), "all")
        search_keys: tuple[str, ...] = ("optimizer", "fitness", "selection", "decomposition", "agents", "iterations")
        search_keys += ("modes", "alpha") if is_vmd(self.decomposition) else ()
        settings = {key: getattr(self, key) for key in search_keys}
        # A method needs a head to pass its checks, though none is fitted here.
        self.method_, _ = _resolve_method(settings | {"features": self.features or "waveform", "head": "lda"}, None)
        if not self.method_["search"]:
            raise InputError("`OptimisedVMD` needs an `optimizer` and a `selection`.")
        names, classes = np.unique(labels, return_inverse=True)
        windows = _build_window_table(signals, classes, names, self.standardise, _OperatingPoint())
        self.searches_ = _fit_class_parameters(windows, self.method_, self.seed)
        self.parameters_ = drop_search_records(self.searches_)
        self._n_features_out = self._transform_signals(signals[:1]).shape[1]
        return self

    def transform(self, X: Any) -> FloatArray:
        """Return the reconstructions or features of `X` (windows, samples), with one row for each window."""
        check_is_fitted(self, "parameters_")
        return self._transform_signals(validate_data(self, X, reset=False, dtype=np.float32, order="C"))

    def _transform_signals(self, signals: FloatArray) -> FloatArray:
        from bearingflow.vmd.by_class import reconstruct_per_class

        signals = _standardise_if_enabled(signals, self.standardise)
        if self.features:
            transformed = compute_features(signals, self.method_, self.parameters_, Context.for_recording(len(signals)))
        else:
            specs: dict[str, Any] = {kind: self.method_[kind] for kind in ("decomposition", "selection")}
            transformed = reconstruct_per_class(signals, self.parameters_, **specs)
        return transformed.reshape(len(signals), -1).astype(np.float32, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        tags.target_tags.required = self.per_class
        return tags


def _fit_class_parameters(windows: Windows, method: MethodSettings, seed: int) -> list[dict[str, Any]]:
    if not (method["search"] or method["by_class"]):
        return list_fixed_parameters(method)
    from bearingflow.vmd.class_parameters import (  # Numba is slow to import
        get_configured_parameters,
        search_class_parameters,
    )

    if method["decomposition"] and method["search"]:
        return search_class_parameters(
            [windows], decomposition=method["decomposition"], search=method["search"], seed=seed
        )
    return get_configured_parameters([windows], method["by_class"] or {}, None)


def _fit_classifier(
    windows: Windows, method: MethodSettings, parameters: Sequence[Mapping[str, Any]], seed: int, device: str
) -> Classifier:
    batches = augment_windows([windows], seed=seed, **method["augment"]) if method["augment"] else [windows]
    channel_parameters = [[entry] for entry in parameters] or [[]]  # one at a time, as each copies all the signals

    def compute_channels(batch: Windows) -> FloatArray:
        channels = [compute_features(batch.signals, method, entry, batch.context) for entry in channel_parameters]
        return np.concatenate(channels, axis=1)

    features = concatenate_windows(list(map_values(batches, compute_channels)))
    return Classifier.fit(features.values, features.classes, features.split, method, seed, device, features.context)


def _resolve_method(method: str | Mapping[str, Any], config: Mapping[str, Any] | None) -> tuple[MethodSettings, Config]:
    """Return the validated settings of `method`, and the loaded `config`."""
    overrides, name = dict(config or {}), method if isinstance(method, str) else "estimator"
    if not isinstance(method, str):
        overrides["methods"] = {**overrides.get("methods", {}), name: method}
    # A grid search may pass NumPy scalars and arrays.
    loaded = _load_config(
        json.dumps(overrides, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    )
    if name not in loaded.methods:
        raise build_name_error("method", "method", name, loaded.methods)
    check_method(Plan(loaded, FileCache(Path(os.devnull))), loaded.methods[name], "method")
    return resolve_method(loaded, name), loaded


@lru_cache(maxsize=32)
def _load_config(overrides_json: str) -> Config:
    return load_config(json.loads(overrides_json))


def _resolve_orders(bearing: Any, geometries: Any) -> list[float] | None:
    if bearing is None:
        return None
    if np.ndim(bearing):
        if np.shape(bearing) != (4,):
            raise InputError(f"`bearing` is {bearing!r}. Give a name, or the four orders BPFI, BPFO, BSF and FTF.")
        return [float(order) for order in bearing]
    try:
        candidate, *other_candidates = BearingCatalogue(geometries).find_candidates(str(bearing))
    except ValueError as error:
        raise InputError(f"The `bearing` {bearing!r} {error}.") from None
    if isinstance(candidate.orders, EstimatedOrders):
        raise InputError(
            f"The geometry of `bearing` {bearing!r} can only be estimated, and a model needs the exact one. "
            "Add it to `geometries`, give its four orders, or leave `bearing` out."
        )
    if other_candidates:
        raise InputError(f"`bearing` must name one bearing, not {bearing!r}.")
    return list(candidate.orders)


def _standardise_if_enabled(signals: FloatArray, standardise: bool) -> FloatArray:
    return standardise_rows(signals).astype(np.float32) if standardise else signals


def _build_window_table(
    signals: FloatArray,
    classes: IntArray,
    labels: Any,
    standardise: bool,
    point: _OperatingPoint,
    bearing_ids: Any = None,
) -> Windows:
    """Return a window table with one recording for each class and bearing. Its last windows are for validation."""
    names = np.asarray(labels).astype(np.str_)
    bearings = np.full(len(signals), "") if bearing_ids is None else bearing_ids.astype(np.str_)
    recording = np.array([f"{class_index} {bearing}" for class_index, bearing in zip(classes, bearings, strict=True)])
    is_validation = np.zeros(len(signals), bool)
    recordings: dict[str, RecordingMetadata] = {}
    for name in np.unique(recording).tolist():
        rows = np.flatnonzero(recording == name)
        is_validation[rows[len(rows) - round(len(rows) * VALIDATION_FRACTION) :]] = True
        recordings[name] = {
            "told_rpm": point.rpm,
            "told_orders": point.orders,
            "told_bearing": bearings[rows[0]].item(),
        }
    metadata: WindowSetMetadata = {
        "labels": names.tolist(),
        "sample_rate": point.sample_rate or np.nan,
        "split_by": "time",
        "windowing": {"standardise": standardise, "revolutions": None},
        "recordings": recordings,
    }
    # Rows need not be consecutive in time. Gaps between the offsets stop augmentation from joining two rows.
    offsets = 2 * signals.shape[1] * np.arange(len(signals))
    return Windows(recording, offsets, names[classes], np.where(is_validation, VALIDATION, TRAIN), signals, metadata)
