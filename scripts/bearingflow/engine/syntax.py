"""The summary of a source file that fingerprints use: a digest of its syntax tree, its imports and its strings."""

import ast
import hashlib
import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypedDict, cast

from bearingflow.engine.files import hash_file, read_json, write_atomically
from bearingflow.engine.garbage_collection import pause_garbage_collection
from bearingflow.errors import InputError

MAX_PATH_LENGTH = 250


class ModuleSummary(TypedDict):
    """The digest of a module's syntax tree, its imported names and its string constants."""

    syntax: str
    imports: list[str]
    strings: list[str]


def parse_source_file(file: Path, source: bytes | None = None) -> ast.Module:
    """Return the syntax tree of `file`, whose content is `source`. A syntax error raises InputError with its line."""
    try:
        return ast.parse(file.read_bytes() if source is None else source)
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None


@cache
def compute_summary_version() -> str:
    """Return a value that changes when a summary of the same source could: with this file, or with Python."""
    return f"{hash_file(Path(__file__))} {sys.implementation.cache_tag}"


def summarise_module(file: Path, *, use_shared_cache: bool) -> ModuleSummary:
    """Return the summary of `file`.

    With `use_shared_cache`, it is kept by content in the user's cache directory, so that the first run in each new
    working directory need not parse the whole library.
    """
    source = file.read_bytes()
    if not use_shared_cache:
        return _summarise_source(file, source)
    directory = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    cache_key = hashlib.sha256(compute_summary_version().encode() + source).hexdigest()
    cache_file = Path(directory, "bearingflow", "modules", f"{cache_key}.json")
    if cached := read_json(cache_file):
        return cast(ModuleSummary, cached)
    summary = _summarise_source(file, source)
    with suppress(OSError), write_atomically(cache_file) as temporary_path:
        temporary_path.write_text(json.dumps(summary))
    return summary


@pause_garbage_collection()
def _summarise_source(file: Path, source: bytes) -> ModuleSummary:
    """Serialise the tree in one traversal, without its positions and docstrings."""
    tokens: list[Any] = []
    imports: set[str] = set()
    strings: set[str] = set()
    pending: list[Any] = [parse_source_file(file, source)]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            children = [item for item in node if not (type(item) is ast.Expr and type(item.value) is ast.Constant)]
            tokens.append([len(children)])
            pending += children
        elif isinstance(node, ast.Constant):
            tokens.append((node.value,))
            if isinstance(node.value, str) and 0 < len(node.value) <= MAX_PATH_LENGTH and node.value.isprintable():
                strings.add(node.value)
        elif isinstance(node, ast.AST):
            tokens.append([type(node).__name__])
            pending += [getattr(node, field) for field in node._fields]
            if isinstance(node, ast.Import):
                imports.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = "." * node.level + (f"{node.module}." if node.module else "")
                imports.update(package + alias.name for alias in node.names)
        else:
            tokens.append(node)
    digest = hashlib.sha256(ascii(tokens).encode()).hexdigest()
    return {"syntax": digest, "imports": sorted(imports), "strings": sorted(strings)}
