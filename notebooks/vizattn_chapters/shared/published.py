"""What the thesis printed, and the results that its author published beside it.

`python -m vizattn_chapters.shared.published DIR` rewrites the recorded tables on those from
DIR/networks.csv.
"""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from vizattn_core import VizattnError
from vizattn_core.data import wordnet

RECORDED = Path(__file__).with_name("thesis")

PROPERTIES = ("difficulty", "size", "similarity")
COMMAND = "python -m vizattn_chapters.shared.published DIR/thesis-results"

LEARNING_RATE = 0.0003
TABLE_2 = pd.DataFrame(
    [[6, 0.66, 0.16, 0.60, 0.14], [6, -0.71, 0.11, -0.60, 0.14], [6, -0.31, 0.54, -0.20, 0.72]],
    index=PROPERTIES,
    columns=["n", "rho", "rho_p", "tau", "tau_p"],
)
TABLE_3 = pd.DataFrame(
    [
        [25, 0.96, 0.85, 0.04, 0.30, 0.92],
        [20, -0.97, -0.91, 0.39, -0.04, 0.94],
        [40, -0.52, -0.38, 0.21, -0.11, 0.37],
    ],
    index=PROPERTIES,
    columns=["n", "rho", "tau", "intercept", "slope", "r2"],
)
# The cluster that the caption of Figure 16 gives as looking unlike, in WordNet's spelling.
ODD_CLUSTER = (
    "barracouta, eel, coho, rock beauty, anemone fish, sturgeon, gar, balloon, ballpoint, Band Aid,"
    " banjo, bannister, barbell, barber chair, bolo tie, bonnet, bookcase, bookshop, bottlecap,"
    " bow, bow tie"
)

FIGURES = ["set", "family", "size", "difficulty", "similarity", "base_in", "delta_in", "delta_out"]
TEXT = ["set", "family", "label", "wnids"]
NUMBERS = ["repeat", "size", "similarity", "base_in", "base_out", "attn_in", "attn_out", "epochs"]


def load_published(folder: Path) -> pd.DataFrame:
    """The author's networks, with the columns of `Study.table` and `family`."""
    path = folder / "networks.csv" if folder.is_dir() else folder
    try:
        cells = pd.read_csv(
            path,
            sep=None,
            engine="python",
            encoding="utf-8-sig",
            dtype=str,
            skipinitialspace=True,
            usecols=TEXT + NUMBERS,
        ).dropna(how="all")
        table = cells[NUMBERS].apply(pd.to_numeric)
    except (OSError, ValueError, csv.Error) as error:
        raise VizattnError(
            f"published should be a folder with the author's networks.csv. In {path}: {error}."
        ) from None
    return table.assign(
        set=cells.label.fillna(cells["set"]),
        family=cells.family,
        difficulty=1 - table.base_in,
        delta_in=table.attn_in - table.base_in,
        delta_out=table.attn_out - table.base_out,
        categories=cells.wnids.fillna(""),
    )


def load_family(folder: Path | None, name: str) -> pd.DataFrame | None:
    """The author's networks of one family of sets, if there is a folder of his results."""
    if folder is None:
        return None
    networks = load_published(folder)
    return networks[networks.family == name]


def class_indices() -> dict[str, int]:
    """Each ImageNet category's place among a model's outputs, which is the rank of its id."""
    ids = sorted(id for id, concept in wordnet.concepts().items() if concept.in_imagenet)
    return {id: index for index, id in enumerate(ids)}


def adjacent_share(indices: Iterable[int]) -> float:
    """The share of class indices that are next to another of them."""
    present = set(indices)
    return sum(i - 1 in present or i + 1 in present for i in present) / len(present)


def index_neighbours(networks: pd.DataFrame) -> pd.DataFrame:
    """The published similarity sets, most similar first, each with its `adjacent_share`."""
    index = class_indices()
    sets = networks[networks.family == "similarity"].sort_values("similarity", ascending=False)
    shares = [adjacent_share(map(index.__getitem__, ids.split())) for ids in sets.categories]
    return sets[["set", "similarity"]].assign(adjacent_share=shares).reset_index(drop=True)


def odd_cluster() -> pd.DataFrame:
    """The caption's categories, gathered into runs of consecutive class indices."""
    index = {wordnet.category_name(id): i for id, i in class_indices().items()}
    members = pd.Series({name: index[name] for name in ODD_CLUSTER.split(", ")}).sort_values()
    runs = members.groupby((members.diff() != 1).cumsum())
    return pd.DataFrame(
        {"first": run.min(), "last": run.max(), "categories": ", ".join(run.index)}
        for _, run in runs
    )


def recorded(name: str) -> pd.DataFrame:
    """A table that `COMMAND` wrote: "published_networks", "index_neighbours" or "odd_cluster"."""
    return pd.read_csv(RECORDED / f"{name}.csv")


def record(folder: Path) -> None:
    tables = {
        "index_neighbours": index_neighbours(load_published(folder)).round(6),
        "odd_cluster": odd_cluster(),
        "published_networks": load_published(folder)[FIGURES].round(4),
    }
    for name, table in tables.items():
        table.to_csv(RECORDED / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
