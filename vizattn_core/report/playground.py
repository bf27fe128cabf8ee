"""Controls that train a network on a set of the reader's choosing, with a kernel or in the page."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
import pandas as pd
import plotly.graph_objects as go

from vizattn_core.analysis.regression import fit_gain, property_values
from vizattn_core.attention.stopping import MIN_IMPROVEMENT
from vizattn_core.chapter import Chapter
from vizattn_core.data.wordnet import ancestors, category_name
from vizattn_core.errors import NotApplicableError, VizattnError
from vizattn_core.report import prose, style
from vizattn_core.report.plots import AXES, GAIN, add_points, hover_texts, property_figure
from vizattn_core.report.web import WEB, static_form
from vizattn_core.report.widget import Widget
from vizattn_core.sets import Categories
from vizattn_core.storage import save_arrays
from vizattn_core.study import Network, Study
from vizattn_core.study.reduced import Reduced, reduce_study

REDRAW_SECONDS = 0.15
PAGE_FILE = "playground_features.safetensors"
RATES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


def placement(study: Study, studied: Sequence[Network], mine: pd.DataFrame) -> list[go.Figure]:
    """The gain against each property, with the rows of `mine` among the study's networks."""
    table = study.table(studied).assign(family=[one.category_set.family for one in studied])
    figures = [property_figure(name, GAIN, height=260, showlegend=False) for name in AXES]
    for name, figure in zip(AXES, figures, strict=True):
        varied = table.family == name
        ends = table[varied].agg({name: ["min", "max"]})
        line, _, _ = fit_gain(table[varied], name).band(property_values(ends, name))
        look = {"mode": "lines", "line_color": style.COLORS[name], "hoverinfo": "skip"}
        figure.add_scatter(x=list(ends[name]), y=list(line), name="regression", **look)
        for rows, meaning in (
            (table[~varied], "baseline"),
            (table[varied], name),
            (mine, "attention"),
        ):
            add_points(figure, rows[name], rows.delta_in, hover_texts(rows), meaning)
        figure.data[1].marker.update(symbol="circle", size=5, opacity=0.4)
        figure.data[-1].marker.update(symbol="star", size=17)
    return figures


def branches(categories: Categories) -> dict[str, list[str]]:
    """The ids under each WordNet concept that has several of the categories, but not all."""
    below: dict[str, list[str]] = {}
    for id in categories.ids:
        for concept in sorted(ancestors(id)):
            below.setdefault(concept, []).append(id)
    named = {f"{category_name(concept)} ({len(ids)})": ids for concept, ids in below.items()}
    order = sorted(named, key=str.casefold)
    return {name: named[name] for name in order if 1 < len(named[name]) < len(categories)}


def labels(categories: Categories) -> dict[str, str]:
    """Each id's name, made unique: ImageNet has two cranes and two maillots."""
    repeats = Counter(categories.names)
    return {
        id: name if repeats[name] == 1 else f"{name} ({id})"
        for id, name in zip(categories.ids, categories.names, strict=True)
    }


def page_form(study: Study, studied: Sequence[Network], chapter: Chapter) -> str:
    """HTML that trains with no kernel, on features that this writes to the chapter's results."""
    try:
        reduced = reduce_study(study)
    except NotApplicableError as reason:
        advice = "To train a set of your own, open this notebook in JupyterLab, as described below."
        return prose.warning_html(f"{reason} {advice}", "This page cannot train")
    save_arrays(chapter.results / PAGE_FILE, "page", reduced.arrays)
    chapter.record(page_files=[PAGE_FILE])
    categories, settings = study.categories, study.settings
    index = {id: i for i, id in enumerate(categories.ids)}
    recipe = {"learning_rate", "batch_size", "max_epochs", "patience", "seed"}
    figures = map(style.as_json, placement(study, studied, study.table([])))
    data = {
        "file": PAGE_FILE,
        "names": list(labels(categories).values()),
        "branches": [
            [name, [index[id] for id in ids]] for name, ids in branches(categories).items()
        ],
        "channels": len(reduced.arrays["weight"]),
        "recipe": settings.model_dump(include=recipe) | {"min_improvement": MIN_IMPROVEMENT},
        "rates": sorted({*RATES, settings.learning_rate}),
        "figures": dict(zip(AXES, figures, strict=True)),
        "caption": "Your set with attention (★) and with restriction (━), among the study's"
        " networks. Each line is the regression on the experiment that varied that property, whose"
        " points are coloured.",
        "reduction": _reduction(reduced),
    }
    files = ("trainer.js", "playground.js", "playground.css")
    return static_form("playground", data, *(WEB / name for name in files))


def _reduction(reduced: Reduced) -> str:
    """What the page trains on, and how that falls short of the study."""
    kept, whole = reduced.kept, reduced.whole
    channels, outputs = reduced.arrays["weight"].shape
    counts = prose.listing(
        f"{kept[name]:,}{f' of {whole[name]:,}' * (kept != whole)} {split}"
        for name, split in {"train": "training", "validation": "validation", "test": "test"}.items()
    )
    sentences = [
        f"The page holds this run's read-out ({channels:,} channels by {outputs:,} outputs) and its"
        f" features of {counts} images.",
        "Each feature is rounded to four bits."
        if reduced.rounded
        else "Each feature has four bits, as in the run's own bank.",
        "With fewer images than the study's networks had, your set's scores are noisier, and its"
        " gain may be smaller."
        if kept != whole
        else "No image is left out.",
        "The page draws its own batches, so its result can differ a little from Python's.",
    ]
    return " ".join(sentences)


class Playground(widgets.VBox):
    """`trained` has a row for each press of Train, with the columns of `Study.table`.

    Given its `chapter`, it also has a form that the book shows, which needs no kernel.
    """

    def __init__(
        self, study: Study, studied: Sequence[Network], chapter: Chapter | None = None
    ) -> None:
        self.study, self.studied, self.trained = study, studied, study.table([])
        self._page = {"text/html": page_form(study, studied, chapter)} if chapter else {}
        study.warm_up()  # now, and not at the first press
        categories, settings = study.categories, study.settings
        self._labels = labels(categories)
        look = {"style": {"description_width": "7.5em"}, "layout": {"width": "19em"}}
        names = sorted(self._labels.values(), key=str.casefold)
        self.name = widgets.Combobox(description="Add category", options=names, **look)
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
        self._loss = Widget("loss", _loss_data([], []), WEB / "figures.js")
        self._placement = Widget("placement", self._placement_data(), WEB / "figures.js")

        self.name.observe(self._add_name, "value")
        self.branch.observe(self._take_branch, "value")
        self.button.on_click(self.train)
        pickers = [self.name, self.branch] if categories.in_wordnet else [self.name]
        rows = [pickers, [self.members], self.hyperparameters.values(), [self.button, self.status]]
        boxes = [widgets.HBox(list(row), layout={"flex_flow": "row wrap"}) for row in rows]
        super().__init__([*boxes, self._loss, self._placement])

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**kwargs) | self._page

    def train(self, _: object = None) -> None:
        """Train on the chosen categories, or say what is wrong with the choice."""
        self.button.disabled, self.status.value, self._drawn = True, "Training…", 0.0
        try:
            self.status.value = prose.plain(self._train())
        except VizattnError as error:
            self.status.value = prose.plain(error)
        finally:
            self.button.disabled = False

    def _train(self) -> str:
        changes = {key: control.value for key, control in self.hyperparameters.items()}
        study = self.study.with_settings(**changes)
        ids = [id for id, label in self._labels.items() if label in self.members.value]
        chosen = study.category_set(ids, name=f"yours-{len(self.trained) + 1}")
        (network,) = study.train([chosen], on_epoch=self._follow)
        table = study.table([network])
        self.trained = pd.DataFrame([*self.trained.to_dict("records"), *table.to_dict("records")])
        self._loss.set_data(_loss_data(network.loss.tolist(), network.val_loss.tolist()))
        self._placement.set_data(self._placement_data())
        row = table.iloc[0]
        return (
            f"{chosen.name}: in-set accuracy {prose.number(row.base_in, 3)} →"
            f" {prose.number(row.attn_in, 3)}, out-of-set {prose.number(row.base_out, 3)} →"
            f" {prose.number(row.attn_out, 3)}, after {prose.count(row.epochs, 'epoch')}"
            f"{', which is the cap' * (network.epochs >= study.settings.max_epochs)}."
        )

    def _follow(self, loss: list[float], val_loss: list[float]) -> None:
        if time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._loss.set_data(_loss_data(loss, val_loss))
            self._drawn = time.monotonic()

    def _add_name(self, change: dict[str, str]) -> None:
        if change["new"] in self._labels.values():
            self.members.value = list(dict.fromkeys([*self.members.value, change["new"]]))
            self.name.value = ""

    def _take_branch(self, change: dict[str, list[str]]) -> None:
        self.members.value = [self._labels[id] for id in change["new"]]

    def _placement_data(self) -> dict[str, object]:
        return {"name": "placement", "figures": placement(self.study, self.studied, self.trained)}


def _loss_data(loss: list[float], val_loss: list[float]) -> dict[str, object]:
    figure = style.figure("Epoch", "Loss", height=240).update_yaxes(rangemode="tozero")
    for name, curve, dash in (("training", loss, "dot"), ("validation", val_loss, "solid")):
        line = {"color": style.COLORS["attention"], "dash": dash}
        figure.add_scatter(x0=1, y=list(curve), name=name, mode="lines", line=line)
    return {"name": "loss", "figures": [figure]}
