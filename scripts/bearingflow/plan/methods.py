"""Checks that a method's components exist and are compatible."""

import ast
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from bearingflow import components
from bearingflow.config.checking import build_name_error
from bearingflow.config.methods import get_bounds, get_lineage, get_vmd_values
from bearingflow.config.models.methods import MethodConfig
from bearingflow.config.records import check_search_space
from bearingflow.engine.jobs import Plan
from bearingflow.engine.syntax import parse_source_file
from bearingflow.errors import InputError

COMPONENT_KINDS = ("optimizer", "fitness", "selection", "features", "network", "head", "adapt")
NUMERIC_ANNOTATIONS: dict[str, tuple[tuple[type, ...], str]] = {
    "float": ((int, float), "a number"),
    "int": ((int,), "a whole number"),
    "int | None": ((int, type(None)), "a whole number"),
}


def check_method(plan: Plan, method: MethodConfig, config_path: str) -> None:
    """Raise `InputError`, citing `config_path`, if `method` is incomplete or has an invalid component or option."""
    if not method.features:
        raise InputError(f"{config_path}: name its `features`, or another method that it is `like`.")
    if not (method.network or method.head):
        raise InputError(f"{config_path}: it needs a `network`, a `head` or both.")
    if method.optimizer and method.selection and not method.fitness:
        raise InputError(f"{config_path}: the optimizer needs a `fitness`.")
    for key in ("modes", "alpha"):
        low, high = get_bounds(getattr(method, key))
        if low > high:
            raise InputError(f"{config_path}.{key}: write the lower bound first, [{high}, {low}].")
    for kind in COMPONENT_KINDS:
        if component := getattr(method, kind):
            check_component(plan, f"{config_path}.{kind}", kind, component)
    if method.augment:
        check_component(plan, f"{config_path}.augment.noise_type", "noise_type", method.augment.noise_type)
    if method.decomposition:
        _check_decomposition(plan, method, method.decomposition, config_path)


def _check_decomposition(plan: Plan, method: MethodConfig, spec: components.ComponentSpec, config_path: str) -> None:
    def check_options(path: str, options: Mapping[str, Any]) -> None:
        check_component(plan, f"{config_path}.{path}", "decomposition", {**options, "name": name})

    def is_never_set(key: str) -> bool:
        """Return whether `key` is missing, as opposed to disabled with `null` for an ablation."""
        ancestors = get_lineage(plan.config, method.like) if method.like else []
        return not any(getattr(entry, key) for entry in (method, *map(plan.config.methods.get, ancestors)))

    if not isinstance(spec, str) and "name" not in spec:
        raise InputError(f"{config_path}.decomposition: it has no `name`. Write {{name: ..., option: value}}.")
    name, options = components.get_name(spec), components.get_options(spec)
    search_space = options.pop("search_space", None) or {}
    check_options("decomposition", options)
    check_search_space(f"{config_path}.decomposition.search_space", search_space)
    for index in (0, 1):
        check_options("decomposition.search_space", {option: bounds[index] for option, bounds in search_space.items()})
    if spec != plan.config.method_defaults["decomposition"] and is_never_set("selection"):
        raise InputError(f"{config_path}: the decomposition {name} needs a `selection`: entropy_over_gini, wfi or all.")
    if search_space and is_never_set("optimizer"):
        raise InputError(f"{config_path}: the decomposition's `search_space` needs an `optimizer` and a `fitness`.")
    if method.selection and not (method.optimizer or method.by_class):
        for key, value in get_vmd_values(method).items():
            if isinstance(value, list) and (method.fitness or value != plan.config.method_defaults.get(key)):
                raise InputError(f"{config_path}.{key}: without an `optimizer` it must be one number.")
    for label, parameters in (method.by_class or {}).items():
        class_options = {key: value for key, value in parameters.to_dict().items() if key != "keep"}
        check_options(f"by_class.{label}", class_options)
        if missing := [key for key in get_vmd_values(method) if class_options.get(key) is None]:
            raise InputError(f"{config_path}.by_class.{label}: the required key {missing[0]!r} is missing.")
        if parameters.modes and max(parameters.keep, default=0) > parameters.modes:
            raise InputError(f"{config_path}.by_class.{label}.keep: there are only {parameters.modes} modes.")


def check_component(plan: Plan, config_path: str, kind: str, spec: components.ComponentSpec) -> None:
    """Check `spec` against the component's source code, because importing a network takes seconds."""
    if not isinstance(spec, str) and "name" not in spec:
        raise InputError(f"{config_path}: say whose options these are, as in {{name: ..., {next(iter(spec))}: ...}}.")
    try:
        file = components.find_source_file(kind, spec)
    except InputError as error:
        raise InputError(f"{config_path}: {error}") from None
    symbol = components.KINDS[kind].symbol
    cache_key = f"options of {symbol} {plan.file_cache.compute_digest(Path(__file__))}"
    is_defined, options = plan.file_cache.get_or_compute(
        file, cache_key, lambda: _parse_signature(file, file.read_bytes(), symbol)
    )
    if not is_defined:
        raise InputError(f"{config_path}: {file} does not define `{symbol}`.")
    for option, value in components.get_options(spec).items() if options is not None else ():
        if option not in options:
            raise build_name_error(config_path, "option", option, options)
        if options[option] in NUMERIC_ANNOTATIONS and not isinstance(value, NUMERIC_ANNOTATIONS[options[option]][0]):
            raise InputError(f"{config_path}.{option}: {value!r} is not {NUMERIC_ANNOTATIONS[options[option]][1]}.")


@cache
def _parse_signature(file: Path, source: bytes, symbol: str) -> tuple[bool, Any]:
    """Return whether `source` defines `symbol`, and its options' annotations by name (None if they are unknown)."""
    tree = parse_source_file(file, source)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == symbol:
            for function in [node] if isinstance(node, ast.FunctionDef) else node.body:
                if (
                    isinstance(function, ast.FunctionDef)
                    and function.name in (symbol, "__init__")
                    and not function.args.kwarg
                ):
                    defaulted_arguments = function.args.args[len(function.args.args) - len(function.args.defaults) :]
                    options = [*defaulted_arguments, *function.args.kwonlyargs]
                    return True, {
                        argument.arg: argument.annotation and ast.unparse(argument.annotation) for argument in options
                    }
            return True, None
    identifiers = (getattr(node, field, None) for node in ast.walk(tree) for field in ("id", "name", "asname"))
    return symbol in identifiers, None
