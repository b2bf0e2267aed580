"""The workflow's files and commit. The build hook runs this file too, so it imports only the standard library."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

REVISION_FILE = "revision.json"  # beside the Snakefile of a wheel, a source distribution or an archive
CODE_PATHS = ("Snakefile", "config", "envs", "profiles", "rules", "scripts", "pyproject.toml")
WORKFLOW_PATTERNS = (
    *("Snakefile", "config", "envs/*.txt", "envs/*.yaml", "profiles", "rules"),
    *("scripts/*.py", "scripts/benchmarks/*.py"),
)
"""The files that a wheel or an archive holds beside the library."""


class Revision(TypedDict):
    """`dirty` is whether CODE_PATHS differ from `commit`. Both are None if they are unknown."""

    commit: str | None
    dirty: bool | None


def read_revision(home: Path) -> Revision:
    """Return the revision of the workflow in the directory `home`. A repository that only contains it is ignored."""
    with suppress(OSError, subprocess.CalledProcessError):
        if not (home / ".git").exists():
            return json.loads((home / REVISION_FILE).read_bytes())
        options = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=normal"]
        command = ["git", "--no-optional-locks", "status", *options, "--", *CODE_PATHS]
        lines = subprocess.run(command, cwd=home, capture_output=True, check=True).stdout.splitlines()
        commit = next(line.split()[-1].decode() for line in lines if line.startswith(b"# branch.oid"))
        return Revision(commit=commit, dirty=any(not line.startswith(b"#") for line in lines))
    return Revision(commit=None, dirty=None)
