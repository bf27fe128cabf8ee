"""A methods paragraph, written from what was really run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from pybtex.database import BibliographyData, parse_file

from vizattn_core.errors import VizattnError
from vizattn_core.ledger import write_files
from vizattn_core.report import prose
from vizattn_core.report.citing import spell_out
from vizattn_core.report.methods.observers import of_observer
from vizattn_core.report.methods.studies import of_study
from vizattn_core.stamps import versions
from vizattn_core.study import Network, Study
from vizattn_core.trials import Trials

if TYPE_CHECKING:
    from vizattn_core.observer import Observer

BIBLIOGRAPHY = Path(__file__).with_name("references.bib")


@dataclass(frozen=True)
class Methods:
    """The paragraph as ``text``, and the ``bibtex`` of every work that it cites."""

    text: str
    bibtex: str

    def __str__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return prose.plain(self.text)

    def save(self, folder: str | Path) -> None:
        """Write ``methods.txt`` and ``methods.bib`` into this folder.

        If you wrote or edited either file, it is refused and neither is replaced.
        """
        texts = {"methods.txt": f"{self.text}\n", "methods.bib": self.bibtex}
        write_files(Path(folder).expanduser(), texts)


def methods(
    what: "Observer | Study | pd.DataFrame", on: Trials | Iterable[Network] | None = None
) -> Methods:
    """Describe an observer and its trials, a study and its networks, or the results of ``sweep``.

    The training is described as it was carried out, even if you have changed settings since.
    """
    if isinstance(what, pd.DataFrame) and "methods" in what.attrs:
        sentences = [what.attrs["methods"]]
    elif isinstance(what, Study) and not isinstance(on, Trials | None):
        sentences = of_study(what, on)
    elif not isinstance(what, Study | pd.DataFrame) and isinstance(on, Trials):
        sentences = of_observer(what, on)
    else:
        raise VizattnError(
            "methods takes an observer and its trials, a study and its networks, or the very table"
            " that sweep gave."
        )
    known, draft = parse_file(BIBLIOGRAPHY).entries, " ".join(filter(None, sentences))
    known["vizattn"].fields["note"] = f"Version {versions()['vizattn']}"
    cited = {key: known[key] for key in re.findall(r"\[(\w+)\]", draft) if key in known}
    draft = re.sub(rf"\[({'|'.join(cited)})\]", r"{cite:p}`\1`", draft)
    return Methods(spell_out(draft, BIBLIOGRAPHY), BibliographyData(cited).to_string("bibtex"))
