"""Which shard holds which display, so that a run opens only the shards that it needs."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from sqlite3 import Connection

from tqdm import tqdm

from vizattn_core.data.database import transact
from vizattn_core.data.shards import listed_displays
from vizattn_core.storage import UNKEPT, content_key

OUR_NAME = re.compile(rf"({UNKEPT})?[0-9a-f]{{24}}\.safetensors")  # and not a stray copy's
# A shard is named by the keys that it holds, so no row ever becomes untrue.
TABLES = """
CREATE TABLE IF NOT EXISTS shards (number INTEGER PRIMARY KEY, name UNIQUE);
CREATE TABLE IF NOT EXISTS displays (key, shard, PRIMARY KEY (key, shard)) WITHOUT ROWID;
"""


def shards_holding(folder: Path, keys: Collection[str]) -> list[Path]:
    """The shards that hold any of these displays. The caller holds the folder's lock."""

    def look_up(index: Connection) -> list[Path]:
        present = set(os.listdir(folder))  # noqa: PTH208 (thousands of Paths take longer than a run)
        known = {name for (name,) in index.execute("SELECT name FROM shards")}
        new = sorted(filter(OUR_NAME.fullmatch, present - known))
        for name in tqdm(new, "Indexing", unit="shard", delay=2, mininterval=1) if new else []:
            _add(index, folder / name)
        ask = "SELECT name FROM displays JOIN shards ON number = shard WHERE key = ?"
        names = {name for key in keys for (name,) in index.execute(ask, [key])}
        return [folder / name for name in sorted(names & present)]

    return transact(folder / "index.sqlite", TABLES, look_up)


def _add(index: Connection, path: Path) -> None:
    held = [key for (key,) in listed_displays(path)]
    if content_key(held) != path.stem:  # it is damaged
        path.unlink()
        return
    number = index.execute("INSERT INTO shards (name) VALUES (?)", [path.name]).lastrowid
    index.executemany("INSERT INTO displays VALUES (?, ?)", [(key, number) for key in held])
