"""The notice of mixed settings, at the top of every page.

Changing one chapter's parameter changes it everywhere. So each page keeps a slot for it, which is
filled in the finished HTML: Sphinx would take seconds to write all the pages again.
"""

import re
from pathlib import Path

from vizattn_core.report import prose
from vizattn_core.report.sphinx.run import Run

SLOT = re.compile(rb"<!--va-notice (\S+)-->.*?<!--/va-notice-->", re.DOTALL)


def slot(link: str, notice: str = "") -> str:
    """`link` leads from the page to the table of differences."""
    return f"<!--va-notice {link}-->{notice}<!--/va-notice-->"


def fill_slots(run: Run, html: Path) -> None:
    def filled(found: re.Match[bytes]) -> bytes:
        link = found[1].decode()
        return slot(link, _notice(run, link) if run.differences else "").encode()

    for page in html.rglob("*.html"):
        before = page.read_bytes()
        if (after := SLOT.sub(filled, before, count=1)) != before:
            page.write_bytes(after)


def _notice(run: Run, link: str) -> str:
    return (
        '<p class="va-warning va-mixed"><strong>Mixed settings.</strong> The chapters of this book'
        f' were run with different values of <a href="{link}">{prose.listing(run.differences)}</a>,'
        " so their numbers need not agree.</p>"
    )
