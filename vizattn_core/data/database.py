"""Small SQLite files in the cache, for looking up a few things among millions."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from vizattn_core.errors import VizattnError

Result = TypeVar("Result")
PATIENCE = 600  # seconds, for another run's transaction


def transact(path: Path, tables: str, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Do `work` whole or not at all. A missing or damaged file is begun anew, with `tables`."""

    def attempt() -> Result:
        with closing(sqlite3.connect(path, PATIENCE)) as database, database:
            database.executescript(tables)
            return work(database)

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return attempt()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
        path.unlink(missing_ok=True)
        return attempt()
    except (OSError, sqlite3.OperationalError) as error:
        raise VizattnError(
            f"Could not write {path}: {error}. Free some space or choose another folder "
            "(VIZATTN_CACHE moves the cache), then run again; finished work is kept."
        ) from error
