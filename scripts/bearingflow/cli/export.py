"""The subcommand `bearingflow export`, which converts a model bundle to ONNX."""

import argparse
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bearingflow import components
from bearingflow.config.loading import load_config
from bearingflow.engine.files import check_output_file, write_atomically
from bearingflow.errors import InputError
from bearingflow.models.manifest import read_manifest


def main(arguments: Sequence[str]) -> None:
    """Run the subcommand with the command-line `arguments` that follow its name."""
    parser = argparse.ArgumentParser(
        "bearingflow export", description="Write a model as an ONNX file, from raw windows to labels and probabilities."
    )
    parser.add_argument("model", type=Path, help="the directory that `train` wrote, such as results/model")
    parser.add_argument("-o", "--output", type=Path, default=Path("model.onnx"), help="default: model.onnx")
    parser.add_argument("--plugins", nargs="+", default=[], metavar="FILE", help="your files that the model may run")
    parser.add_argument("--force", action="store_true", help="replace an existing output file")
    options = parser.parse_args(arguments)
    directory, output_file = options.model.expanduser(), options.output.expanduser()
    check_output_file(output_file, overwrite=options.force)
    manifest = read_manifest(directory, options.plugins)
    if obstacle := find_export_obstacle(manifest["method"]):
        methods = {name: method.to_dict() for name, method in load_config({}).methods.items()}
        exportable = [name for name, method in methods.items() if not (find_export_obstacle(method) or method["adapt"])]
        raise InputError(
            f"The model {directory} cannot be exported: {obstacle}. A method can be exported if it has "
            f"`features: waveform`, a built-in network or yours, and no decomposition or head: {', '.join(exportable)}."
        )
    if not all(map(find_spec, ("onnxscript", "onnxruntime"))):
        raise InputError("`export` needs the extra `onnx`. Run: pip install onnxscript onnxruntime")

    from bearingflow.models.bundle import Bundle
    from bearingflow.models.onnx_export import export_bundle

    bundle = Bundle.load(directory, options.plugins)
    content, relative_error = export_bundle(bundle)
    with write_atomically(output_file) as temporary_path:
        temporary_path.write_bytes(content)
    print(
        f"Wrote {output_file} ({len(content) / 1e3:,.0f} kB): {len(bundle.labels)} classes, for windows of "
        f"{bundle.windowing.samples:,} samples at {bundle.windowing.sample_rate:g} Hz.\n"
        f"On test signals, its scores in ONNX Runtime differ from the bundle's by {relative_error:.0e} of the largest."
    )


def find_export_obstacle(method: Mapping[str, Any]) -> str | None:
    """Return the reason why the settings `method` have no ONNX graph, or None if they have one."""
    if method["selection"]:
        return "it decomposes each window in Numba or NumPy code, which has no ONNX form"
    for kind, portable_name in (("features", "waveform"), ("head", None)):
        if method[kind] and (name := components.get_name(method[kind])) != portable_name:
            return f"`{kind}: {name}` is NumPy or Numba code, and only PyTorch code can be converted to ONNX"
    return None
