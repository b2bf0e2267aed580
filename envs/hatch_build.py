"""Build hook that packs the workflow and its commit. An editable install runs the workflow of the checkout."""

import json
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WorkflowBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        module = runpy.run_path(str(root / "scripts/bearingflow/engine/revision.py"))
        self._temporary_directory = tempfile.TemporaryDirectory()
        revision_file = Path(self._temporary_directory.name, module["REVISION_FILE"])
        revision_file.write_text(json.dumps(module["read_revision"](root)))
        if self.target_name == "sdist":
            build_data["force_include"][str(revision_file)] = revision_file.name
            return
        build_data["force_include"][str(revision_file)] = f"bearingflow/workflow/{revision_file.name}"
        for pattern in module["WORKFLOW_PATTERNS"]:
            for path in root.glob(pattern):
                build_data["force_include"][str(path)] = f"bearingflow/workflow/{path.relative_to(root)}"
