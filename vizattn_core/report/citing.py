"""Citations in plain words."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pybtex.database import Entry, parse_string

LINK = r"\[[^\]]+\]\(\.\./book/references\.md#([\w-]+)\)"


def as_roles(markdown: str) -> str:
    """A notebook cites by links, which read well in Jupyter. The book needs Sphinx's roles."""

    def in_brackets(links: re.Match[str]) -> str:
        return f"{{cite:p}}`{','.join(re.findall(LINK, links[0]))}`"

    markdown = re.sub(rf"\({LINK}(?:;\s{LINK})*\)", in_brackets, markdown)
    return re.sub(LINK, r"{cite:t}`\1`", markdown)


def spell_out(markdown: str, bibliography: Path) -> str:
    """The text with its citations in words, for Jupyter, which knows no such roles."""

    def words(role: re.Match[str]) -> str:
        entries = _entries(bibliography.read_text("utf-8-sig"))
        keys = [key.strip() for key in role[2].split(",")]
        if not all(key in entries and "author" in entries[key].persons for key in keys):
            return role[0]
        cited = [entries[key] for key in keys]
        form = "{} ({})" if role[1] == "t" else "{} {}"
        text = "; ".join(form.format(_authors(one), one.fields.get("year", "")) for one in cited)
        return f"({text})" if role[1] == "p" else text

    return (
        re.sub(r"\{cite:([tp])\}`([^`]+)`", words, markdown) if bibliography.exists() else markdown
    )


@cache
def _entries(bibtex: str) -> Mapping[str, Entry]:
    return parse_string(bibtex, "bibtex").entries


def _authors(entry: Entry) -> str:
    people = entry.persons["author"]
    names = [" ".join(map(str, one.rich_prelast_names + one.rich_last_names)) for one in people]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
