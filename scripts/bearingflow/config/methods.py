"""Resolves a method's config into the settings that its stages receive."""

from collections.abc import Mapping
from typing import Any, cast

from bearingflow import components
from bearingflow.config.checking import build_name_error
from bearingflow.config.models.methods import MethodConfig
from bearingflow.config.models.root import Config
from bearingflow.config.records import MethodSettings


def resolve_method(
    config: Config, name: str, config_path: str = "config.method", overrides: Mapping[str, Any] | None = None
) -> MethodSettings:
    """Return the method `name` with `overrides` and the budget's limits applied. Errors cite `config_path`."""
    if name not in config.methods:
        raise build_name_error(config_path, "method", name, config.methods)
    method = config.methods[name].override(overrides or {}, config_path)
    settings: dict[str, Any] = {"title": method.title or name}
    settings |= dict.fromkeys(("decomposition", "selection", "search", "by_class", "fixed"))
    if method.decomposition and method.selection:
        settings |= _resolve_decomposition(config, method, method.decomposition)
    # `augment: {}` disables augmentation, as `null` does.
    settings["augment"] = method.augment and method.augment.to_dict() and method.augment.model_dump()
    settings |= {key: getattr(method, key) for key in ("context", "features", "network", "head", "adapt")}
    settings["training"] = method.training.to_dict() | {"epochs": config.apply_limit("epochs", method.training.epochs)}
    return cast(MethodSettings, settings)


def _resolve_decomposition(config: Config, method: MethodConfig, spec: components.ComponentSpec) -> dict[str, Any]:
    options = components.get_options(spec)
    search_space = options.pop("search_space", None) or {}
    name, vmd_values = components.get_name(spec), get_vmd_values(method)
    settings = {"decomposition": {"name": name, **options} if options else name, "selection": method.selection}
    if method.by_class:
        return settings | {"by_class": {label: parameters.to_dict() for label, parameters in method.by_class.items()}}
    if not method.optimizer:
        return settings | {"fixed": {key: value for key, value in vmd_values.items() if not isinstance(value, list)}}
    search = {
        "optimizer": method.optimizer,
        "fitness": method.fitness,
        "space": {key: get_bounds(value) for key, value in vmd_values.items()} | search_space,
        "agents": config.apply_limit("agents", method.agents),
        "iterations": config.apply_limit("iterations", method.iterations),
    }
    return settings | {"search": search}


def is_vmd(spec: components.ComponentSpec | None) -> bool:
    """Return whether `spec` is the built-in decomposition `vmd`."""
    return spec is not None and components.get_name(spec) == "vmd"


def get_vmd_values(method: MethodConfig) -> dict[str, Any]:
    """Return the `modes` and `alpha` of `method` if it uses `vmd`, except those that its `decomposition` sets."""
    if not (method.decomposition and is_vmd(method.decomposition)):
        return {}
    options = components.get_options(method.decomposition)
    return {key: getattr(method, key) for key in ("modes", "alpha") if key not in options}


def get_lineage(config: Config, name: str) -> list[str]:
    """Return the method `name`, followed by the methods that it inherits from through `like`."""
    parent = config.methods[name].like
    return [name, *(get_lineage(config, parent) if parent else [])]


def get_bounds(value: int | list[int]) -> list[int]:
    """Return `value` as `[lowest, highest]`."""
    return value if isinstance(value, list) else [value, value]
