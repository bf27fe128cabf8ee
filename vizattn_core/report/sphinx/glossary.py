"""Links the first use of each of the glossary's terms on a page to its definition."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from docutils import nodes
from sphinx.application import Sphinx

PAGE = "book/glossary"
NO_LINKS = (nodes.reference, nodes.literal, nodes.title, nodes.math, nodes.raw, nodes.citation)
CAPTION = re.compile(r'(<p class="va-caption">)(.*?)(</p>)', re.DOTALL)
MARKUP = re.compile(r"(<(?:a|code)\b.*?</(?:a|code)>|<[^>]*>)", re.DOTALL)


class Term(NamedTuple):
    pattern: str
    address: str
    meaning: str


def read_terms(source: Path) -> dict[str, str]:
    """Each term of the page's `glossary` directive, with the first sentence of its definition."""
    path = source / f"{PAGE}.md"
    text = path.read_text("utf-8-sig").partition("{glossary}")[2] if path.exists() else ""
    entries = re.findall(r"^(\S.*)\n((?:[ :] .+\n)+)", text, re.MULTILINE)
    return {term: " ".join(body.split()).lstrip(": ").partition(". ")[0] for term, body in entries}


def link_terms(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    if docname == PAGE or PAGE not in app.env.found_docs:
        return
    unused = _terms_of(app, docname)
    for node in list(doctree.findall(lambda one: isinstance(one, nodes.paragraph | nodes.raw))):
        if isinstance(node, nodes.raw):
            linked = CAPTION.sub(
                lambda one: one[1] + _in_html(one[2], unused) + one[3], node.astext()
            )
            node[:] = [nodes.Text(linked)]
        elif not _is_excluded(node):
            _link_in(node, unused)


def _terms_of(app: Sphinx, docname: str) -> list[Term]:
    """The longest first. A term that is kept for some pages takes its word's place there."""
    page, found = app.builder.get_relative_uri(docname, PAGE), dict[str, Term]()
    for term, meaning in read_terms(Path(app.srcdir)).items():
        own = app.config.vizattn_terms.get(term, {})
        pattern = own.get("pattern", re.escape(term).replace(r"\ ", r"\s") + "s?")
        anchor = app.env.domains["std"].objects.get(("term", term), ("", ""))[1]  # type: ignore
        if docname in own.get("pages", ()) or ("pages" not in own and pattern not in found):
            found[pattern] = Term(rf"(?<![\w-])(?:{pattern})(?![\w-])", f"{page}#{anchor}", meaning)
    return sorted(found.values(), key=lambda term: -len(term.pattern))


def _pieces(text: str, unused: list[Term]) -> Iterator[tuple[str, Term | None]]:
    """The text in parts, each with the term that it is. That term is then used up."""
    while matches := [(m, t) for t in unused if (m := re.search(t.pattern, text, re.IGNORECASE))]:
        match, term = min(matches, key=lambda one: one[0].start())
        unused.remove(term)
        yield text[: match.start()], None
        yield match[0], term
        text = text[match.end() :]
    yield text, None


def _link_in(parent: nodes.Element, unused: list[Term]) -> None:
    children: list[nodes.Node] = []
    for child in parent.children:
        if isinstance(child, nodes.Text):
            for text, term in _pieces(str(child), unused):
                children.append(_linked(nodes.Text(text), term))
        elif isinstance(child, nodes.math):  # a symbol, such as z
            term = next((one for one in unused if re.fullmatch(one.pattern, child.astext())), None)
            unused[:] = [one for one in unused if one is not term]
            children.append(_linked(child, term))
        else:
            if isinstance(child, nodes.Inline) and not isinstance(child, NO_LINKS):
                _link_in(child, unused)  # type: ignore
            children.append(child)
    parent[:] = children


def _linked(node: nodes.Node, term: Term | None) -> nodes.Node:
    if not term:
        return node
    about = {"refuri": term.address, "reftitle": term.meaning, "classes": ["va-term"]}
    return nodes.reference("", "", node, internal=True, **about)


def _in_html(caption: str, unused: list[Term]) -> str:
    linked = []
    for number, part in enumerate(MARKUP.split(caption)):
        for text, term in [(part, None)] if number % 2 else _pieces(part, unused):
            about = term and f'href="{term.address}" title="{html.escape(term.meaning)}"'
            linked.append(f'<a class="va-term" {about}>{text}</a>' if about else text)
    return "".join(linked)


def _is_excluded(node: nodes.Node | None) -> bool:
    return node is not None and (isinstance(node, NO_LINKS) or _is_excluded(node.parent))
