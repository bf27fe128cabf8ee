"""What the model sees and does. The photos are read from scikit-image whenever a chapter runs."""

from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go
from PIL import Image, ImageOps

from vizattn_core.data.edges import edges
from vizattn_core.report import prose, style

CREDITS = {
    "cat": "Stefan van der Walt, CC0",
    "coffee": "Rachel Michetti, courtesy of Pikolo Espresso Bar, CC0",
    "rocket": "SpaceX, public domain",
    "astronaut": "NASA, public domain",
}


if TYPE_CHECKING:
    from vizattn_core.study import Network, Study

OUTCOMES = {
    "right": "in-set",
    "wrong, within the set": "baseline",
    "wrong, outside the set": "out-of-set",
}
MOST_ROWS, MOST_COLUMNS = 12, 50


def free_photo(name: str, side: int | None = None) -> Image.Image:
    """The cat, the coffee, the rocket or the astronaut, whole or as a square of this side."""
    from skimage import data

    photo = Image.fromarray(getattr(data, name)())
    return ImageOps.fit(photo, (side, side)) if side else photo


def credit(*names: str) -> str:
    each = "; ".join(f"{name}: {CREDITS[name]}" for name in names)
    return f"The {'photo comes' if len(names) == 1 else 'photos come'} with scikit-image ({each})."


def show_small_photos(side: int = 64) -> None:
    """How coarse Tiny ImageNet's photos are, shown on three that may be published."""
    names = ("cat", "coffee", "rocket")
    coarse = {
        name: free_photo(name, side).resize((3 * side, 3 * side), Image.Resampling.NEAREST)
        for name in names
    }
    caption = f"Photos at {side} pixels across, like Tiny ImageNet's, which we may not show."
    style.show_images(coarse, f"{caption} {credit(*names)}")


def show_answers(study: "Study", *networks: "Network", restricted: bool = False) -> None:
    """Each network's answers to its set's test photos, beside the frozen model's."""
    for network in networks:
        members = np.array(network.category_set.members)
        ways = {
            "Without attention": study.baseline_predictions,
            "With attention": network.predictions,
        }
        if restricted:
            ways["Only restricted"] = members[study.baseline_logits[:, members].argmax(1)]
        style.show(*(_squares(study, members, answers, title) for title, answers in ways.items()))
        more = f" Only its first {MOST_ROWS} categories are shown." * (len(members) > MOST_ROWS)
        caption = f"The set “{prose.plain(network.category_set.name)}”.{more}"
        if network is networks[0]:
            caption += (
                " Each row is a category, and each small bar is one of its test photos. Blue"
                " answers are"
                " right. Orange ones name a category outside the set, and grey ones the wrong"
                " member of it."
            )
        prose.caption(caption)


def _squares(study: "Study", members: np.ndarray, answers: np.ndarray, title: str) -> go.Figure:
    outcomes = np.where(answers == study.test_labels, 0, np.where(np.isin(answers, members), 1, 2))
    shown = members[:MOST_ROWS]
    rows = [sorted(outcomes[study.test_labels == one][:MOST_COLUMNS].tolist()) for one in shown]
    colors = [style.COLORS[meaning] for meaning in OUTCOMES.values()]
    figure = style.figure(title=title, height=56 + 17 * max(len(rows), 2))
    figure.add_heatmap(
        z=[row + [None] * (max(map(len, rows)) - len(row)) for row in rows],
        colorscale=[[(n + end) / 3, color] for n, color in enumerate(colors) for end in (0, 1)],
        zmin=0,
        zmax=2,
        showscale=False,
        xgap=1,
        ygap=3,
        hoverinfo="skip",
    )
    names = [style.label(_short(study.categories.names[one])) for one in shown]
    ticks = {"tickvals": list(range(len(rows))), "ticktext": names, "tickfont_size": 11}
    figure.update_yaxes(
        **ticks, autorange="reversed", showgrid=False, zeroline=False, ticklabelstandoff=4
    )
    return figure.update_xaxes(visible=False)


def _short(name: str) -> str:
    return name if len(name) <= 15 else f"{name[:14]}…"


def show_edges() -> None:
    """What the measure of clutter counts."""
    shown = dict[str, Image.Image]()
    for name in ("rocket", "astronaut"):
        on_edge = Image.fromarray(edges(free_photo(name, 64)))
        shown |= {
            name: free_photo(name, 192),
            f"the {name}'s edges": on_edge.convert("L").resize((192, 192), 0),
        }
    style.show_images(
        shown,
        f"Clutter is the share of pixels that lie on an edge. {credit('rocket', 'astronaut')}",
    )
