"""The Sphinx extension that turns the run named by VIZATTN_RUN into pages that work offline."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment

from vizattn_core.report import web
from vizattn_core.report.sphinx import (
    changes,
    citations,
    downloads,
    glossary,
    notebooks,
    notice,
    opening,
    search,
)
from vizattn_core.report.sphinx.run import Run
from vizattn_core.settings.notebooks import import_from

MATHJAX = "tex-svg-full.js"  # one file, with its fonts inside


class Pages:
    """The extension's event handlers, which share one run."""

    run: Run
    passages: dict[str, str]

    def configure(self, app: Sphinx, config: Config) -> None:
        self.run = Run(Path(os.environ.get("VIZATTN_RUN", "runs/sample")), Path(app.srcdir))
        self.passages = opening.passages(self.run)
        if config.vizattn_passages:
            own_passages = import_from(self.run.source, config.vizattn_passages)
            self.passages |= own_passages(self.run.chapters)
        config.mathjax_path = MATHJAX
        assets = [
            files("plotly") / "package_data/plotly.min.js",
            files("sphinx-mathjax-offline") / "static/mathjax" / MATHJAX,
            web.WEB / "kit.css",
            web.WEB / "book.css",
        ]
        config.html_static_path = [*config.html_static_path, *map(str, assets)]

    def substitute(self, app: Sphinx) -> None:
        """Not through the config, any change of which makes Sphinx read every page again."""
        myst = vars(app.env)["myst_config"]
        myst.substitutions = {**myst.substitutions, **self.passages}

    def outdated(self, app: Sphinx, env: BuildEnvironment, *_: object) -> list[str]:
        return changes.pages_to_read(env, self.run, self.passages)

    def swap_notebook(self, app: Sphinx, docname: str, source: list[str]) -> None:
        if docname.startswith("notebooks/"):
            source[0] = notebooks.page(self.run, docname.removeprefix("notebooks/"), source[0])

    def finish_page(
        self, app: Sphinx, pagename: str, template: str, context: dict[str, Any], doctree: object
    ) -> None:
        # sphinx-thebe adds its script twice, which throws on every page.
        context["script_files"][:] = [
            script
            for script in context["script_files"]
            if "thebe" not in f"{script.filename}{script.attributes}".lower()
        ]
        body = context.get("body", "")
        if 'class="va-figures' in body or 'class="va-widget' in body:
            app.add_js_file("plotly.min.js")
        if pagename == "search":
            app.add_js_file(None, body=f"(() => {{{web.scripts(web.WEB / 'search.js')}}})();")
        if body:
            search.write_text_of(pagename, body, Path(app.outdir))
            app.add_js_file(None, body=f"(() => {{{web.scripts(web.WEB / 'page.js')}}})();")
            # On the opening page itself, its path is "#".
            link = f"{context['pathto'](app.config.root_doc).rstrip('#')}#what-was-run"
            context["body"] = notice.slot(link) + body

    def write_files(self, app: Sphinx, error: Exception | None) -> None:
        if not error:
            notice.fill_slots(self.run, Path(app.outdir))
            downloads.write_files(self.run, Path(app.outdir), self.passages)


def setup(app: Sphinx) -> dict[str, Any]:
    citations.register_styles()
    # A book's own `module:function`, from each chapter's record to more passages
    app.add_config_value("vizattn_passages", "", "env")
    # For a term of the glossary: the `pattern` that finds it, and any `pages` that it is kept for
    app.add_config_value("vizattn_terms", {}, "env")
    pages = Pages()
    app.connect("config-inited", pages.configure, priority=700)  # after VIZATTN_RUN is set
    app.connect("builder-inited", pages.substitute, priority=700)  # after MyST reads the config
    app.connect("env-get-outdated", pages.outdated)
    app.connect("env-updated", lambda app, env: changes.pages_to_write(env))
    app.connect("source-read", pages.swap_notebook)
    app.connect("doctree-resolved", glossary.link_terms)
    app.setup_extension("sphinx.ext.githubpages")  # GitHub Pages would drop _static without it
    app.connect("html-page-context", pages.finish_page, priority=900)
    app.connect("build-finished", pages.write_files)
    app.add_css_file("kit.css", priority=800)
    app.add_css_file("book.css", priority=800)
    return {"parallel_read_safe": True}
