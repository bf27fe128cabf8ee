"""The files that vizattn wrote into a user's folder. It replaces or deletes no others."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from vizattn_core.errors import VizattnError, first_few
from vizattn_core.records import read_record
from vizattn_core.storage import (
    FORMAT_VERSION,
    check_version,
    file_key,
    locked,
    recall,
    scratch_folder,
    write_text,
)

OWN_FOLDER = ".vizattn"
BUILD_LOG = "build.log"


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Write each text under its name, or none if that would replace a file of the user's."""
    folder = folder.absolute()
    # All that lies among a run's results is in that run's ledger, whoever writes it.
    runs = (one.parent for one in (folder, folder.parent) if one.name == "results")
    out = next(runs, folder)
    with locked(out / OWN_FOLDER / "files"), scratch_folder(out / OWN_FOLDER / ".texts") as stage:
        files = {}
        for name, text in texts.items():
            write_text(stage / name, text)
            files[(folder / name).relative_to(out).as_posix()] = stage / name
        Ledger(out).publish(files)


class Ledger:
    """Read it while holding a lock. Names are relative to `out`, with forward slashes."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._path = out / OWN_FOLDER / "files.json"
        self._keys: dict[str, list[str]] = {}  # two, while a file is being replaced
        self.chapters: dict[str, str] = {}  # the notebook that wrote a file, under `vizattn run`
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._path.read_bytes())
            check_version(stored["format_version"], self._path)
            self._keys = dict(stored["files"])
            self.chapters = dict(stored.get("chapters", {}))
        # Release 1.0.0 kept no ledger, and until 1.2.0 neither did a notebook that ran by itself.
        self._unlisted_book = not self.under("html/") and (out / "html/_static/kit.css").exists()
        for name in set(self._unlisted()) - self._keys.keys():
            self._keys[name] = [file_key(out / name)]
        # A notebook that runs by itself writes a page's arrays directly, with their own checksum.
        for name in self.under("results/"):
            if name.endswith(".safetensors") and recall(out / name, "page"):
                self._keys[name] = [file_key(out / name)]

    def wrote(self, name: str) -> bool:
        """Whether the file is there as vizattn left it."""
        return name in self._keys and self._holds(name, self._keys[name])

    def _holds(self, name: str, keys: list[str]) -> bool:
        path = self.out / name
        return path.is_file() and file_key(path) in keys

    def under(self, prefix: str) -> list[str]:
        return [name for name in self._keys if name.startswith(prefix)]

    def tables(self, chapter: str) -> list[str]:
        """The tables that the chapter's record lists, and the files that its page loads."""
        with suppress(OSError, VizattnError):
            record = read_record(self.out / f"results/{chapter}.json")
            listed = [*record.get("tables", []), *record.get("page_files", [])]
            return [f"results/{Path(name).name}" for name in listed]
        return []

    def refuse_clashes(self, names: Iterable[str]) -> None:
        """Raise if writing these names would replace anything of the user's."""
        if theirs := sorted({clash for name in names if (clash := self._in_the_way(name))}):
            raise VizattnError(
                f"{self.out} holds {first_few(theirs)}, which vizattn did not write or which "
                "changed since, and would now replace. Move that away, or choose another folder."
            )

    def publish(
        self, files: Mapping[str, Path], stale: Iterable[str] = (), chapter: str = ""
    ) -> None:
        """Delete those of `stale` that vizattn wrote, then move `files` in, in their order."""
        keys = {name: [file_key(path)] for name, path in files.items()}
        self.refuse_clashes(name for name in files if not self._holds(name, keys[name]))
        stale = [name for name in stale if self.wrote(name)]
        replaced = {
            name: [file_key(self.out / name)] for name in keys if (self.out / name).exists()
        }
        if chapter:
            self.chapters |= dict.fromkeys(files, chapter)
        # Listed first, so that a killed run leaves no file that the next takes for the user's.
        self._save(self._keys | {name: replaced.get(name, []) + keys[name] for name in keys})
        for name in stale:
            (self.out / name).unlink(missing_ok=True)
        for name, path in files.items():
            (self.out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, self.out / name)
        self._save({k: v for k, v in self._keys.items() if k not in stale} | keys)

    def _save(self, keys: dict[str, list[str]]) -> None:
        stored = {"format_version": FORMAT_VERSION, "files": keys, "chapters": self.chapters}
        write_text(self._path, json.dumps(stored))
        self._keys = keys

    def _in_the_way(self, name: str) -> str | None:
        for folder in Path(name).parents:
            if os.path.lexists(self.out / folder) and not (self.out / folder).is_dir():
                return folder.as_posix()
        if not os.path.lexists(self.out / name) or self.wrote(name):
            return None
        rebuilt = self._unlisted_book and name.startswith("html/") and (self.out / name).is_file()
        return None if rebuilt else name

    def _unlisted(self) -> Iterator[str]:
        """Files that the ledger lacks, but whose content shows that vizattn wrote them."""
        for path in self.out.glob("results/*.json"):
            with suppress(OSError, VizattnError):
                if read_record(path).get("chapter") == path.stem:
                    yield f"results/{path.name}"
                    yield from (one for one in self.tables(path.stem) if (self.out / one).is_file())
        for path in [*self.out.glob("notebooks/*.ipynb"), *self.out.glob("failed/*.ipynb")]:
            with suppress(OSError, ValueError, KeyError, TypeError):
                if (name := path.relative_to(self.out).as_posix()) not in self._keys:
                    made = json.loads(path.read_bytes())["metadata"]["papermill"]
                    if ".stage" in Path(made["output_path"]).parts:
                        yield name
        released_run = not self._path.exists() and any(self.out.glob("results/*.json"))
        with suppress(OSError):
            if released_run and b"Running Jupyter-Book" in (self.out / BUILD_LOG).read_bytes():
                yield BUILD_LOG
