"""A bundle's model.json. Planning reads it, so this module loads no NumPy."""

import json
import math
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from bearingflow import components
from bearingflow.engine.code import CodeDigests
from bearingflow.engine.file_cache import FileCache, hash_json
from bearingflow.engine.files import hash_file
from bearingflow.engine.jobs import find_option_files
from bearingflow.errors import InputError

# Version 2 added `rpm` and `orders` to `preprocessing`; version 3 `standardise`, `plugin_files` and `sha256`;
# version 4 the detector's weights and the method's `decomposition`.
FORMAT_VERSION = 4
MANIFEST_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
APPLIED_KINDS = ("decomposition", "selection", "features", "network", "head")


def read_manifest(directory: str | Path, plugins: Collection[str | Path] = ()) -> dict[str, Any]:
    """Read and verify the manifest of the bundle in `directory`, whose method may run no plug-ins but `plugins`.

    In the returned `method`, each plug-in file has its present path.
    """
    directory = Path(directory)
    if not (directory / MANIFEST_FILE).is_file():
        raise InputError(f"{directory} is not a model: it has no {MANIFEST_FILE}. Name a directory that `train` wrote.")
    try:
        manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
        version = manifest["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"The model {directory} has format version {version}, and this bearingflow reads versions "
                f"1 to {FORMAT_VERSION}. Train it again, or use the version that trained it."
            )
        if hash_file(directory / WEIGHTS_FILE) != manifest["weights_sha256"]:
            raise ValueError(f"{WEIGHTS_FILE} does not match its checksum")
        paths = {
            components.get_name(spec): _find_component(directory, kind, spec, manifest["plugins"], plugins)
            for kind, spec in list_applied_components(manifest["method"])
        }
        paths = {old: new for old, new in paths.items() if components.is_plugin(old)}
        _check_consistency(manifest)
        manifest["method"].setdefault("decomposition", manifest["method"]["selection"] and "vmd")
        files = manifest.get("plugin_files", {})
        paths |= {file: _find_dependency(directory, file, files[file], paths) for file in files.keys() - paths.keys()}
        for kind, spec in list_applied_components(manifest["method"]):
            if components.is_plugin(spec):
                options = {"name": components.get_name(spec), **components.get_options(spec)}
                manifest["method"][kind] = {key: paths.get(str(value), value) for key, value in options.items()}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise make_corruption_error(directory, error) from error
    return manifest


def write_manifest(directory: Path, manifest: Mapping[str, Any], dependencies: Iterable[Path]) -> None:
    """Write `manifest` to `directory`, with checksums of itself, the weights, the plug-ins and their `dependencies`."""
    plugins = [(kind, spec) for kind, spec in list_applied_components(manifest["method"]) if components.is_plugin(spec)]
    files = {kind: components.find_source_file(kind, spec) for kind, spec in plugins}
    dependency_paths = CodeDigests(FileCache(Path(os.devnull))).find_user_files(files.values())
    dependency_paths += [file.resolve() for _, spec in plugins for file in find_option_files(spec)]
    dependency_paths += sorted(file.resolve() for file in dependencies)
    contents = {
        "format_version": FORMAT_VERSION,
        **manifest,
        "plugins": {kind: hash_file(file) for kind, file in files.items()},
        "plugin_files": {str(file): hash_file(file) for file in dependency_paths},
        "weights_sha256": hash_file(directory / WEIGHTS_FILE),
    }
    text = json.dumps(contents | {"sha256": hash_json(contents)}, indent=1, ensure_ascii=False)
    (directory / MANIFEST_FILE).write_text(f"{text}\n", encoding="utf-8")


def make_corruption_error(directory: str | Path, error: Exception) -> InputError:
    """Return the `InputError` that reports `error` as corruption of the bundle in `directory`."""
    cause = f"{type(error).__name__}: {error}".partition("\n")[0]
    return InputError(f"The model {directory} is damaged ({cause}). Copy the whole directory again, or train it again.")


def list_applied_components(method: Mapping[str, Any]) -> list[tuple[str, components.ComponentSpec]]:
    """Return the kind and spec of each component of `method` that applying a trained model loads."""
    return [(kind, method[kind]) for kind in APPLIED_KINDS if method.get(kind)]


def list_plugins(methods: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the paths of the plug-in files that applying `methods` loads."""
    return [
        components.get_name(spec)
        for method in methods
        for _, spec in list_applied_components(method)
        if components.is_plugin(spec)
    ]


def _check_consistency(manifest: Mapping[str, Any]) -> None:
    """Raise `ValueError` if `manifest` is corrupt. Before version 3, the labels are checked against its scores."""
    if manifest["format_version"] >= 3:
        if hash_json({key: value for key, value in manifest.items() if key != "sha256"}) != manifest["sha256"]:
            raise ValueError(f"{MANIFEST_FILE} does not match its checksum")
    elif manifest["labels"] != [row["label"] for row in manifest["evaluation"]["scores"] if row["label"] is not None]:
        raise ValueError("its labels are not those that it was scored on")
    settings = manifest["preprocessing"]
    sizes = [
        settings["sample_rate"],
        settings["samples"],
        *(settings.get(key) or 1 for key in ("revolutions", "rpm")),
    ]
    if min(sizes) <= 0 or not all(map(math.isfinite, [*sizes, *manifest["calibration"].values()])):
        raise ValueError("a setting is out of range")


def _find_component(
    directory: Path,
    kind: str,
    spec: components.ComponentSpec,
    digests: Mapping[str, str],
    allowed_paths: Collection[str | Path],
) -> str:
    """Return the path of the component `spec`. For a plug-in, that is the one of `allowed` with the recorded digest.

    A bundle is data: it can only point to code that the user names too.
    """
    if not components.is_plugin(spec):
        try:
            return str(components.find_source_file(kind, spec))
        except InputError as error:
            raise InputError(f"The model {directory} cannot be applied here. {error}") from None
    recorded = Path(components.get_name(spec))
    if not recorded.is_absolute():
        raise InputError(f"The model {directory} names code of its own, {recorded}. A bundle may hold only data.")
    candidates = sorted((Path(file).resolve() for file in allowed_paths), key=lambda file: file != recorded)
    for file in candidates:
        if _has_digest(file, digests[kind]):
            return str(file)
    for file in candidates:
        if file.name == recorded.name:
            raise _make_changed_error(directory, file)
    raise InputError(
        f"The model {directory} would run {recorded}, which your config does not name, there or at another path. If "
        "you trust that file, name it in a method of your config, or list it in `plugins` (for `export`, --plugins)."
    )


def _find_dependency(directory: Path, recorded: str, digest: str, plugin_paths: Mapping[str, str]) -> str:
    """Return the path of a file that plug-ins read: beside a plug-in that has moved, or else where it was `recorded`.

    `plugin_paths` maps each plug-in's recorded path to its present one.
    """
    moved = (
        (Path(new).parent / Path(recorded).relative_to(Path(old).parent, walk_up=True)).resolve()
        for old, new in plugin_paths.items()
    )
    file = next(filter(Path.is_file, moved), Path(recorded))
    if not _has_digest(file, digest):
        raise _make_changed_error(directory, file)
    return str(file)


def _has_digest(file: Path, digest: str) -> bool:
    return file.is_file() and hash_file(file) == digest


def _make_changed_error(directory: Path, file: Path) -> InputError:
    change = "has changed" if file.is_file() else "has been moved or deleted"
    return InputError(f"{file} {change} since the model {directory} was trained. Restore it, or train again.")
