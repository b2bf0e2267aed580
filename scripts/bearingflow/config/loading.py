"""Loads the user's config: merges it over the defaults, resolves references and inheritance, and validates it."""

import json
import math
import pickle
import re
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml
from pydantic import ValidationError

from bearingflow.config.checking import build_name_error, check_config_size
from bearingflow.config.home import HOME
from bearingflow.config.mappings import RawConfig, get_nested_value, is_reference, merge_values
from bearingflow.config.models.root import Config, build_config_model
from bearingflow.config.validation import format_errors, select_invalid
from bearingflow.errors import InputError

DEFAULT_FILE_PATTERNS = ("*.yaml", "datasets/*.yaml", "papers/*.yaml")
NOT_INHERITED = ("title", "leaderboard", "lead", "exhibits")
DATASET_KINDS = ("sheet", "catalogue", "public", "simulated", "join")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
PATH_KEY = re.compile(r"(\w+_)?(samples|dir)|recordings|model")
type KeyPath = tuple[str | int, ...]


def load_config(user_config: Mapping[str, Any]) -> Config:
    """Return `user_config` merged over the defaults, with every `{from: KEY}` and `like` resolved.

    Raises `InputError`, with one line per invalid key.
    """
    return resolve_config(merge_config(user_config))


def merge_config(user_config: Mapping[str, Any]) -> RawConfig:
    """Return `user_config` merged over the defaults: the first step of `load_config`."""
    check_config_size(user_config)
    defaults = read_defaults()
    overrides = {
        key: _normalise_path(value) if is_path_key(key) else _normalise_value(value, parse_strings=False)
        for key, value in user_config.items()
    }
    defaults["datasets"] = _drop_redefined_datasets(defaults["datasets"], overrides.get("datasets"))
    return merge_values(defaults, _extract_inline_datasets(overrides))


def resolve_config(raw: RawConfig) -> Config:
    """Resolve and validate `raw`, a result of `merge_config`: the second step of `load_config`."""
    reference_paths: list[KeyPath] = []
    raw = _resolve_references(raw, raw, (), reference_paths)
    check_config_size(raw)
    model = get_config_model(raw)
    _check_before_inheritance(model, raw, reference_paths)
    uninherited_methods = raw["methods"]
    for section in ("methods", "protocols", "experiments", "tasks"):
        entries, section_defaults = raw[section], raw[f"{section[:-1]}_defaults"]
        raw[section] = {name: _inherit(section, entries, (name,), section_defaults) for name in entries}
    raw["tasks"] = {name: merge_values(raw["experiment_defaults"], task) for name, task in raw["tasks"].items()}
    config = model.parse(raw, "config")
    _check_vmd_keys(config, uninherited_methods)
    return config


def read_defaults() -> RawConfig:
    """Return the merged contents of the YAML files under config/."""
    defaults: RawConfig = {}
    for pattern in DEFAULT_FILE_PATTERNS:
        for file in sorted((HOME / "config").glob(pattern)):
            defaults = merge_values(defaults, pickle.loads(_convert_yaml_to_pickle(file.read_bytes())))
    return defaults


@cache
def _convert_yaml_to_pickle(source: bytes) -> bytes:
    """Each caller may modify its copy of the defaults, and unpickling is far faster than parsing or `deepcopy`."""
    return pickle.dumps(yaml.load(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def get_config_model(raw: RawConfig) -> type[Config]:
    """Return the model class for `raw`, which includes the keys that its catalogues define."""
    catalogues = raw["catalogues"] if isinstance(raw["catalogues"], Mapping) else {}
    shorthands = [get_nested_value(catalogue, "shorthands") for catalogue in catalogues.values()]
    shorthand_names = tuple(name for names in shorthands if isinstance(names, Mapping) for name in names)
    return build_config_model(tuple(catalogues), shorthand_names)


def is_path_key(key: str) -> bool:
    """Return whether the top-level `key` holds a file system path."""
    return bool(PATH_KEY.fullmatch(str(key))) and key != "window_samples"


def restore_raw_paths(config: RawConfig, raw_arguments: Mapping[str, str]) -> RawConfig:
    """Return `config` with each path among the `--config` values `raw_arguments` verbatim, unless quoted for YAML."""
    return config | {key: text for key, text in raw_arguments.items() if is_path_key(key) and text[:1] not in "'\""}


def _check_before_inheritance(model: type[Config], raw: RawConfig, reference_paths: list[KeyPath]) -> None:
    """Report each invalid value once, where it is written, and not at every key that inherits or references it."""
    try:
        model.model_validate(raw)
    except ValidationError as error:
        if errors := select_invalid(error):
            direct = [item for item in errors if not any(item["loc"][: len(path)] == path for path in reference_paths)]
            raise format_errors(direct or errors, "config") from None


def _check_vmd_keys(config: Config, uninherited_methods: RawConfig) -> None:
    """Reject `modes` or `alpha` that the user sets in `uninherited_methods` for a decomposition other than `vmd`."""
    for name, entry in uninherited_methods.items():
        spec = config.methods[name].decomposition
        decomposition = spec.get("name") if isinstance(spec, dict) else spec
        for key in ("modes", "alpha"):
            is_unused = key in entry and decomposition not in ("vmd", None)
            if is_unused and entry[key] != get_nested_value(read_defaults(), f"methods.{name}.{key}"):
                raise InputError(
                    f"config.methods.{name}.{key}: this key applies only to `vmd`. For {decomposition}, write a fixed "
                    f"option or a range in `decomposition`, as in search_space: {{{key}: [3, 8]}}."
                )


def _drop_redefined_datasets(built_in: RawConfig, user_datasets: Any) -> RawConfig:
    """Drop each built-in data set that the user gives another source, so its `where` and rate are not inherited."""

    def is_redefined(name: str) -> bool:
        dataset = get_nested_value(user_datasets, name)
        kinds = dataset.keys() & DATASET_KINDS if isinstance(dataset, Mapping) else set()
        return "public" in kinds or bool(kinds - built_in[name].keys())

    return {name: dataset for name, dataset in built_in.items() if not is_redefined(name)}


def _extract_inline_datasets(overrides: RawConfig) -> RawConfig:
    """Move each data set that is written inline under `data` to `datasets`, named after its checksum."""
    datasets = {}

    def extract(data: Any) -> Any:
        if isinstance(data, list):  # the values of a sweep
            return [extract(item) for item in data]
        if not isinstance(data, Mapping) or is_reference(data):
            return data
        stem = "_".join(re.findall(r"[a-z][a-z0-9]*", str(data.get("public", "")).lower())) or "data"
        name = f"{stem}_{zlib.crc32(json.dumps(data, sort_keys=True, default=str).encode()):08x}"
        datasets[name] = data
        return name

    def visit_all(entries: Any) -> Any:
        return {name: visit(entry) for name, entry in entries.items()} if isinstance(entries, Mapping) else entries

    def visit(entry: Any) -> Any:
        visitors = {"data": extract, "sweep": visit, "exhibits": visit_all, "with": visit}
        if not isinstance(entry, Mapping):
            return entry
        return {key: visitors[key](value) if key in visitors else value for key, value in entry.items()}

    sections = {"experiments": visit_all, "tasks": visit_all, "experiment_defaults": visit, "task_defaults": visit}
    result = {key: sections[key](value) if key in sections else value for key, value in overrides.items()}
    return merge_values({"datasets": datasets}, result) if datasets else result


def _resolve_references(value: Any, root: RawConfig, path: KeyPath, reference_paths: list[KeyPath]) -> Any:
    """Replace each `{from: KEY}` in `value` by that key of `root`, and append its path to `reference_paths`."""
    if isinstance(value, list):
        return [_resolve_references(item, root, (*path, index), reference_paths) for index, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    if not is_reference(value):
        return {key: _resolve_references(item, root, (*path, key), reference_paths) for key, item in value.items()}
    reference_paths.append(path)
    return get_nested_value(root, str(value["from"]).replace("<budget>", str(root["budget"])))


def _normalise_path(value: Any) -> Any:
    """Convert a number to text, because YAML parses a directory name such as 20240304 as one."""
    if value in ("null", "None"):
        return None
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _normalise_value(value: Any, *, parse_strings: bool = True, keep_floats: bool = False) -> Any:
    """Parse numbers and booleans that arrive as text (nested `--config` values, YAML's 1e-3); convert 2.0 to 2.

    Under a `search_space`, 2.0 stays a float, because integer bounds mean an integer option.
    """
    if isinstance(value, Mapping):
        return {
            str(key): _normalise_value(item, keep_floats=keep_floats or "search_space" in str(key).split("."))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_normalise_value(item, keep_floats=keep_floats) for item in value]
    if isinstance(value, str) and value in ("null", "None"):
        return None
    if isinstance(value, str) and parse_strings:
        keep_floats = keep_floats and not value.lstrip("+-").isdigit()
        value = float(value) if NUMBER.fullmatch(value) else {"true": True, "false": False}.get(value, value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # as text, NaN and infinity fail every numeric type
    return int(value) if isinstance(value, float) and value.is_integer() and not keep_floats else value


def _inherit(section: str, entries: RawConfig, chain: tuple[str, ...], defaults: RawConfig) -> RawConfig:
    """Return the entry `chain[-1]` merged over the entry that it is `like`, or else over `defaults`."""
    entry = entries[chain[-1]]
    parent, config_path = entry.get("like"), f"config.{section}.{chain[-1]}.like"
    if parent is None:
        return merge_values(defaults, entry)
    if parent in chain:
        raise InputError(f"{config_path}: circular inheritance in `{section}`: {' -> '.join([*chain, parent])}.")
    if parent not in entries:
        raise build_name_error(config_path, section[:-1], parent, entries)
    reset_keys = {key: defaults[key] for key in NOT_INHERITED if key in defaults}
    return merge_values(_inherit(section, entries, (*chain, parent), defaults) | reset_keys, entry)
