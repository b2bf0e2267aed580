"""Looks up and loads the interchangeable components of a method by name.

A component is a Python file that defines one public object, whose keyword-only parameters are its options. Its spec in
the config is a name, or `{name: ..., option: value}`. A name that ends in `.py` is the path of a user's file.
"""

import importlib
import importlib.util
import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from bearingflow.errors import InputError

type ComponentSpec = str | Mapping[str, Any]


class ComponentKind(NamedTuple):
    """The `package` of a kind's built-in components, and the `symbol` that each component's file defines."""

    package: str
    symbol: str
    core_ndim: int | None = None  # for a function of a batch, the number of trailing axes of one input


KINDS = {
    "decomposition": ComponentKind("decompositions", "decompose", 1),
    "optimizer": ComponentKind("optimizers.algorithms", "search"),
    "fitness": ComponentKind("vmd.fitnesses", "fitness", 2),
    "selection": ComponentKind("vmd.selections", "select", 2),
    "features": ComponentKind("features.sets", "extract", 1),
    "network": ComponentKind("models.networks", "Network"),
    "head": ComponentKind("models.heads", "Head"),
    "adapt": ComponentKind("models.adaptations", "Adaptation"),
    "noise_type": ComponentKind("windows.noise_types", "generate"),
    "exhibit": ComponentKind("report.exhibits", "build"),
}


def get_name(spec: ComponentSpec) -> str:
    """Return the name in `spec`: a built-in component's name, or the path of a user's file."""
    return spec if isinstance(spec, str) else spec["name"]


def get_options(spec: ComponentSpec) -> dict[str, Any]:
    """Return the options in `spec`, by name."""
    return {} if isinstance(spec, str) else {key: value for key, value in spec.items() if key != "name"}


def is_plugin(spec: ComponentSpec) -> bool:
    """Return whether `spec` names a user's file."""
    return get_name(spec).endswith(".py")


def list_parameters(component: Callable[..., Any]) -> list[str]:
    """Return the parameter names of `component`, without evaluating annotations that may be undefined at run time."""
    return list(inspect.signature(component, annotation_format=Format.FORWARDREF).parameters)


def find_source_file(kind: str, spec: ComponentSpec) -> Path:
    """Return the source file of the component `spec` of `kind`, without importing it."""
    name = get_name(spec)
    if is_plugin(spec):
        if not Path(name).is_file():
            raise InputError(f"The {kind} file {name} does not exist.")
        return Path(name)
    if name not in (built_in_files := _list_built_in_files(kind)):
        raise InputError(f"There is no {kind} {name!r}. Choose from {', '.join(built_in_files)}, or name a .py file.")
    return built_in_files[name]


@cache
def _list_built_in_files(kind: str) -> dict[str, Path]:
    directory = Path(__file__).parent.joinpath(*KINDS[kind].package.split("."))
    return dict(sorted((file.stem, file) for file in directory.glob("[!_.]*.py")))


def load_component(kind: str, spec: ComponentSpec) -> Callable[..., Any]:
    """Return the public object of the component `spec` of `kind`, with its options bound.

    A user's features, fitness or selection is called one window at a time; see `bearingflow.isolation`.
    """
    component = partial(getattr(load_module(kind, spec), KINDS[kind].symbol), **get_options(spec))
    if not (is_plugin(spec) and (core_ndim := KINDS[kind].core_ndim)):
        return component
    from bearingflow.isolation import isolate_windows  # NumPy is slow to import

    return isolate_windows(f"The {kind} file {Path(get_name(spec))}", component, core_ndim)


def load_module(kind: str, spec: ComponentSpec) -> ModuleType:
    """Import the file of the component `spec` of `kind`. A user's file is executed again on each call."""
    file = find_source_file(kind, spec)
    if not is_plugin(spec):
        return importlib.import_module(f"bearingflow.{KINDS[kind].package}.{file.stem}")
    from bearingflow.seeds import call_with_seed  # NumPy is slow to import

    return call_with_seed(partial(_import_file, f"bearingflow_{kind}_{file.stem}", file), 0)


def _import_file(module_name: str, file: Path) -> ModuleType:
    module_spec = importlib.util.spec_from_file_location(module_name, file)
    assert module_spec
    assert module_spec.loader
    if (directory := str(file.resolve().parent)) not in sys.path:
        sys.path.append(directory)  # so that it can import the modules beside it
    module = sys.modules[module_name] = importlib.util.module_from_spec(module_spec)
    module_spec.loader.exec_module(module)
    return module
