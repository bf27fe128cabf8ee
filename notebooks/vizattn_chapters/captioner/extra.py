"""What recomputing needs beyond the core install, checked before any work starts."""

import subprocess
from importlib.util import find_spec

from vizattn_core import VizattnError


def require(*packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise VizattnError(
            f"Recomputing this chapter needs {', '.join(missing)}. In a clone of vizattn, run: "
            'pip install ".[captions]"'
        )


def require_java() -> None:
    try:  # run it, since macOS has a `java` that only says to install one
        subprocess.run(["java", "-version"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        raise VizattnError(
            "METEOR and its tokenizer need Java, and no working `java` is on the PATH. Install it "
            "(apt install default-jre-headless, or conda install openjdk). Nothing was trained."
        ) from None
