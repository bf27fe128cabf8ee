"""A chapter's NAME.json: its settings, its finding and the names of its tables."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vizattn_core.errors import VizattnError
from vizattn_core.storage import FORMAT_VERSION, as_json, check_version, write_text


def record_text(chapter: str, values: Mapping[str, Any]) -> str:
    record = {"format_version": FORMAT_VERSION, "chapter": chapter, **values}
    return json.dumps(as_json(record), indent=1)


def write_record(path: Path, values: Mapping[str, Any]) -> None:
    """Write a chapter's NAME.json, with its format version."""
    write_text(path, record_text(path.stem, values))


def read_record(path: Path) -> dict[str, Any]:
    """A chapter's NAME.json."""
    try:
        record = json.loads(path.read_bytes())
        check_version(record["format_version"], path)
    except (ValueError, KeyError, TypeError):
        raise VizattnError(f"{path} is damaged. Run its chapter again.") from None
    return record
