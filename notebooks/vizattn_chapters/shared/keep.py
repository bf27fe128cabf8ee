import shutil
import sys
from pathlib import Path

from vizattn_chapters.shared.recorded import Results, folder_of
from vizattn_core.chapter import write_record


def keep(name: str, folder: Path, minutes: str = "") -> None:
    results = Results.read(name, folder)
    # A path in the settings would give away this machine's folders.
    settings = {
        key: f"DIR/{Path(value).name}"
        if isinstance(value, str) and Path(value).is_absolute()
        else value
        for key, value in (results.settings or {}).items()
    }
    record = {
        "facts": results.facts | ({"minutes": float(minutes)} if minutes else {}),
        "settings": settings,
        "recorded": results.recorded,
    }
    write_record(folder_of(name) / f"{name}.json", record)
    for stem in [name, *(f"{name}_{part}" for part in results.parts)]:
        shutil.copyfile(folder / f"{stem}.csv", folder_of(name) / f"{stem}.csv")


if __name__ == "__main__":
    keep(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
