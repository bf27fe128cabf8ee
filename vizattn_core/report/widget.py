"""One script and its JSON data: a live ipywidget in JupyterLab, and a working form in the book.

    Widget("gain", {"epsilons": [1, 2.7]}, Path(__file__).with_name("gain.js"))

Display it as the last line of a cell, or with `display`. Give any number of `.js` and `.css`
files. The scripts share one scope, have no `import` or `export`, and define `render`:

    function render(root, data, ui) {
      const figure = ui.figure("gain");
      const draw = ({ epsilon }) => figure.draw([{ y: [0, epsilon] }], { height: 300 });
      const view = ui.view(root, { epsilon: { options: data.epsilons } }, draw);
      root.append(ui.controls(view.slider("epsilon", "ε")), figure);
    }

`ui.view` keeps the controls' state in the page's address, as docs/book.md describes. `web/kit.js`
lists the rest of `ui`, and `web/kit.css` the classes (`va-columns`, `va-caption`).
Nothing calls back into Python, so a control does the same with a kernel and without one.
"""

import json
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from vizattn_core.report.web import WEB, scripts, static_form, styles


class Widget(anywidget.AnyWidget):
    """Controls that work in JupyterLab and in the built book, from `.js` and `.css` files.

    The scripts define ``render(root, data, ui)``, as the project's ``docs/book.md`` describes.
    `data` may hold NumPy arrays and Plotly figures, and NaN becomes null.
    """

    data = traitlets.Dict().tag(sync=True)

    def __init__(self, name: str, data: dict[str, Any], *files: Path) -> None:
        self._name, self._files = name, files
        self._css = styles(*files)
        self._esm = f"const NAME = {json.dumps(name)};{scripts(*files, WEB / 'live.js')}"
        super().__init__()
        self.set_data(data)
        self.on_msg(self._send_plotly)

    def set_data(self, data: dict[str, Any]) -> None:
        """In JupyterLab, this renders again, or calls the function that `render` returned."""
        self.data = json.loads(to_json_plotly(data))

    def _send_plotly(self, *_: object) -> None:
        # Sent on request, since as part of the state it would add 5 MB to every saved notebook.
        self.send("plotly", buffers=[get_plotlyjs().encode()])

    def static_html(self) -> str:
        """The form that needs no kernel."""
        return static_form(self._name, self.data, *self._files)

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        bundle, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return {**bundle, "text/plain": self._name, "text/html": self.static_html()}, metadata
