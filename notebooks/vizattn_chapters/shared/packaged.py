"""Arrays that come with a chapter, in a safetensors file that also says what their rows are."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file


def read(file: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    with safe_open(file, "numpy") as opened:
        return load_file(file), json.loads(opened.metadata()["vizattn"])["meta"]


def write(file: Path, arrays: dict[str, np.ndarray], **about: Any) -> None:
    save_file(arrays, file, {"vizattn": json.dumps({"meta": about})})
