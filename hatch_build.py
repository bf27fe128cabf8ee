"""Puts the notebooks into the wheel, without the package that lies among them."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Notebooks(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for path in Path(self.root).glob("notebooks/*.ipynb"):
            build_data["force_include"][str(path)] = f"vizattn_core/source/notebooks/{path.name}"
