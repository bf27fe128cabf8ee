"""Controls that train a network on a set of the reader's choosing, in JupyterLab."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from vizattn_chapters.playground.choices import branches, labels, placement
from vizattn_chapters.playground.page import page_form
from vizattn_core import Network, Study, VizattnError
from vizattn_core.chapter import Chapter
from vizattn_core.report import prose, style
from vizattn_core.report.widget import Widget

HERE = Path(__file__).parent

REDRAW_SECONDS = 0.15


class Playground(widgets.VBox):
    """`trained` has a row for each training, with the columns of `Study.table`.

    Given its `chapter`, it also has a form that the book shows, which needs no kernel.
    """

    def __init__(
        self, study: Study, studied: Sequence[Network], chapter: Chapter | None = None
    ) -> None:
        self.study, self.studied, self.trained = study, studied, study.table([])
        self._page = {"text/html": page_form(study, studied, chapter)} if chapter else {}
        categories, settings = study.categories, study.settings
        self._labels = labels(categories)
        self._drawn, self._done = 0.0, ""
        look = {"style": {"description_width": "7.5em"}, "layout": {"width": "19em"}}
        names = sorted(self._labels, key=str.casefold)
        # Only a finished name counts, or "bee" would be added on the way to "beer bottle".
        self.name = widgets.Combobox(
            description="Add category", options=names, continuous_update=False, **look
        )
        self.select_all = widgets.Button(description="Select all")
        self.clear = widgets.Button(description="Clear")
        self.branch = widgets.Dropdown(
            description="Or a branch", options={"": [], **branches(categories)}, **look
        )
        self.members = widgets.TagsInput(allowed_tags=names, allow_duplicates=False)
        self.hyperparameters = {
            key: kind(getattr(settings, key), description=text, step=step, **look)
            for key, kind, text, step in (
                ("learning_rate", widgets.FloatText, "Learning rate", 0.001),
                ("batch_size", widgets.IntText, "Batch size", 1),
                ("max_epochs", widgets.IntText, "Epoch cap", 1),
                ("seed", widgets.IntText, "Seed", 1),
            )
        }
        self.button = widgets.Button(description="Train", button_style="primary")
        self.status = widgets.HTML("Pick some categories, then press Train.")
        self._loss = Widget("loss", _loss_data([], []), HERE / "figures.js")
        self._placement = Widget("placement", self._placement_data(), HERE / "figures.js")

        self.name.observe(self._add_name, "value")
        self.branch.observe(self._take_branch, "value")
        self.button.on_click(self.train)
        self.select_all.on_click(lambda _: self._add(names))
        self.clear.on_click(lambda _: self.members.set_trait("value", []))
        pickers = [self.name, self.branch, self.select_all, self.clear]
        if not categories.in_wordnet:
            pickers.remove(self.branch)
        rows = [pickers, [self.members], self.hyperparameters.values(), [self.button, self.status]]
        boxes = [widgets.HBox(list(row), layout={"flex_flow": "row wrap"}) for row in rows]
        super().__init__([*boxes, self._loss, self._placement])

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**kwargs) | self._page

    def train(self, _: object = None) -> None:
        """Train on the chosen categories, or say what is wrong with the choice."""
        if self.name.value.strip():  # it names no category, and the status says so
            return
        controls = self.members, *self.hyperparameters.values()
        choice = repr([control.value for control in controls])
        if choice == self._done:  # a second press waits until the first has finished
            return
        self.button.disabled = True
        self.status.value = "Training…"
        try:
            self.status.value = prose.plain(self._train())
            self._done = choice
        except VizattnError as error:
            self.status.value = prose.plain(error)
        except KeyboardInterrupt:
            self.status.value = "Stopped. Press Train to start again."
        except Exception as error:
            self.status.value = prose.plain(f"Training failed: {error!r}")
            raise
        finally:
            self.button.disabled = False

    def _train(self) -> str:
        changes = {key: control.value for key, control in self.hyperparameters.items()}
        study = self.study.with_settings(**changes)
        ids = [study.categories.ids[self._labels.index(label)] for label in self.members.value]
        chosen = study.category_set(ids, name=f"yours-{len(self.trained) + 1}")
        (network,) = study.train([chosen], on_epoch=self._follow)
        table = study.table([network])
        self.trained = pd.DataFrame([*self.trained.to_dict("records"), *table.to_dict("records")])
        self._loss.set_data(_loss_data(network.loss.tolist(), network.val_loss.tolist()))
        self._placement.set_data(self._placement_data())
        row = table.iloc[0]
        return (
            f"{chosen.name}: in-set accuracy {row.base_in:.3f} → {row.attn_in:.3f}, out-of-set"
            f" {prose.number(row.base_out, 3)} → {prose.number(row.attn_out, 3)}, after"
            f" {row.epochs} of at most {study.settings.max_epochs} epochs."
        )

    def _follow(self, loss: list[float], val_loss: list[float]) -> None:
        if time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._loss.set_data(_loss_data(loss, val_loss))
            self._drawn = time.monotonic()

    def _add(self, names: Iterable[str]) -> None:
        self.members.value = list(dict.fromkeys([*self.members.value, *names]))

    def _add_name(self, change: dict[str, str]) -> None:
        if not (typed := change["new"].strip()):
            return
        try:
            if typed not in self._labels:  # the study knows ids, synonyms and any letter case
                typed = self._labels[self.study.category_set([typed]).members[0]]
        except VizattnError as error:
            self.status.value = prose.plain(error)
        else:
            self._add([typed])
            self.name.value = ""

    def _take_branch(self, change: dict[str, list[int]]) -> None:
        self._add(self._labels[index] for index in change["new"])
        self.branch.index = 0

    def _placement_data(self) -> dict[str, object]:
        return {"name": "placement", "figures": placement(self.study, self.studied, self.trained)}


def _loss_data(loss: list[float], val_loss: list[float]) -> dict[str, object]:
    figure = style.figure("Epoch", "Loss", height=240).update_yaxes(rangemode="tozero")
    for name, curve, dash in (("training", loss, "dot"), ("validation", val_loss, "solid")):
        line = {"color": style.COLORS["attention"], "dash": dash}
        figure.add_scatter(x0=1, y=list(curve), name=name, mode="lines", line=line)
    return {"name": "loss", "figures": [figure]}
