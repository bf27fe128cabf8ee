"""Whether a chapter would come out as it did: its code, parameters and inputs all stand."""

import os
import platform
import re
import site
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from vizattn_core.cli.plan import Plan
from vizattn_core.ledger import OWN_FOLDER, Ledger
from vizattn_core.records import read_record
from vizattn_core.settings.loading import read_profile
from vizattn_core.settings.notebooks import BOOK_CODE
from vizattn_core.stamps import PACKAGE, code_key, stamp
from vizattn_core.storage import cache_dir, cache_path, content_key, file_key, recall, save_arrays

KIND = "chapter"
# Installed code is in `code_key`, stored work is named by its content, and the rest is no input.
NO_INPUTS = (
    sys.prefix,
    sys.base_prefix,
    site.getusersitepackages(),
    PACKAGE,
    "/proc",
    "/sys",
    "/dev",
)
SAVE_TIME_SLACK = 0.05  # seconds; a file's time comes from a coarser clock


class Unchanged:
    """What each chapter last read and wrote. It is kept in the cache, and goes with it."""

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self._plan, self._ledger = plan, ledger
        self._stamp = cache(stamp)  # chapters share their photos, which may be millions
        profile = read_profile(plan.parameters["profile"])
        machine = [platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), Path.cwd()]
        has_own_code = (plan.book / "notebooks" / BOOK_CODE).exists()
        shared = content_key(code_key(), repr(profile), machine, has_own_code)
        self._notebooks = {name: stamp(plan.notebook(name)).key for name in plan.chapters}
        self._keys = {
            name: content_key(shared, file_key(plan.notebook(name)), given)
            for name, given in plan.chapters.items()
        }

    def stands(self, name: str) -> bool:
        stored = recall(self._path(name), KIND)
        if not stored or stored.meta["key"] != self._keys[name]:
            return False
        inputs, outputs = stored.meta["inputs"], stored.meta["outputs"]
        return all(
            self._ledger.wrote(file) and file_key(self._plan.out / file) == key
            for file, key in outputs.items()
        ) and all(self._stamp(Path(path)).key == key for path, key in inputs.items())

    def remember(self, name: str, reads: set[str], outputs: list[str], started: float) -> None:
        stamps = {str(path): self._stamp(path) for path in self._inputs(name, reads)}
        edited = stamp(self._plan.notebook(name)).key != self._notebooks[name]
        if edited or any(one.newest > started - SAVE_TIME_SLACK for one in stamps.values()):
            # It was saved during the run, so the chapter may have read either version.
            return self._path(name).unlink(missing_ok=True)
        meta = {
            "key": self._keys[name],
            "inputs": {path: one.key for path, one in stamps.items()},
            "outputs": {file: file_key(self._plan.out / file) for file in outputs},
        }
        save_arrays(self._path(name), KIND, {}, meta)

    def _path(self, name: str) -> Path:
        return cache_path(KIND, content_key(self._plan.out.resolve(), name))

    def _inputs(self, name: str, reads: set[str]) -> list[Path]:
        """Compiled readers open files unseen, so any that a setting or the code names count too."""
        settings = read_record(self._plan.out / f"results/{name}.json").get("settings", {})
        values = _texts([settings, self._plan.settings.model_dump(mode="json")])
        typed = (value for key, value in self._plan.chapters[name].items() if key != "out")
        source = self._plan.notebook(name).read_text("utf-8")
        quoted = re.findall(r"""(?<=["'])[^"'\\]+(?=\\?["'])""", source)
        named = [*filter(os.path.exists, [*values, *typed]), *filter(os.path.isfile, quoted)]
        wanted = [Path(path).absolute() for path in named if path]
        # The book's code counts wherever it is installed, and each chapter's folder as a whole.
        folders = (one for path in map(Path, reads) for one in (path, *path.parents))
        wanted += {
            one for one in folders if one.parent.name == BOOK_CODE and one.name != "__pycache__"
        }
        ignored = [*NO_INPUTS, cache_dir().absolute(), self._plan.out.absolute() / OWN_FOLDER]
        covered = tuple(f"{folder}{os.sep}" for folder in [*ignored, *wanted])
        seen = (Path(path) for path in reads if not f"{path}{os.sep}".startswith(covered))
        return [*wanted, *(path for path in seen if "__pycache__" not in path.parts)]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
