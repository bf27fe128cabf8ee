"""The stimuli of Geirhos and colleagues, which set a shape against a texture, and their people."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from vizattn_chapters.people.settings import PeopleSettings
from vizattn_core import Trials, VizattnError
from vizattn_core.data.download import download

# The commit fixes the content. GitHub does not promise that an archive's bytes stay the same.
URL = "https://github.com/rgeirhos/texture-vs-shape/archive/ccd0c01d42c0a8a834e90ec141e7f24fa915dc23.zip"
STIMULI = "stimuli/style-transfer-preprocessed-512"
ANSWERS = {
    "none": "style-transfer-512-nomask-experiment",
    "shape": "style-transfer-512-nomask-content-guessing-experiment",
    "texture": "style-transfer-512-nomask-texture-guessing-experiment",
}
FOLDS = 3
VALIDATION_SHARE = 0.25  # of the training shapes, or textures


def everyday_groups() -> dict[str, list[str]]:
    """The 16 everyday categories of Geirhos and colleagues, each with its ImageNet ids.

    Give them to ``Classify(groups=...)``.
    """
    return json.loads(Path(__file__).with_name("everyday-groups.json").read_bytes())


def find_repository(settings: PeopleSettings) -> Path | None:
    """The authors' repository, where it is given or may be fetched."""
    folder = settings.people_data
    if settings.fetch and not folder:
        folder = download("texture-vs-shape", URL)
    for given in filter(None, [folder, settings.data]):
        for root in (given, *given.glob("*")):
            if (root / STIMULI).is_dir():
                return root
    if folder:
        raise VizattnError(f"{folder} has no folder {STIMULI}. Give a copy of texture-vs-shape.")
    return None


def conflict_trials(root: Path, seed: int = 0) -> Trials:
    """A trial for each stimulus. Each shape and each texture lies in one of three folds."""
    paths = sorted((root / STIMULI).glob("*/[!.]*.png"))
    table = pd.DataFrame(
        {"file": [p.relative_to(root) for p in paths], "stimulus": [p.name for p in paths]}
    )
    parts = r"(?P<shape_id>(?P<shape>[a-z]+)\d+)-(?P<texture_id>(?P<texture>[a-z]+)\d+)"
    table, rng = table.join(table.stimulus.str.extract(parts)), np.random.default_rng(seed)
    for kind in ("shape", "texture"):
        # Dealt out in turn within each category, so that every fold has every category.
        distinct = table.drop_duplicates(f"{kind}_id").sample(frac=1, random_state=rng)
        in_order = distinct.sort_values(kind, kind="stable")[f"{kind}_id"]
        table[f"{kind}_fold"] = table[f"{kind}_id"].map(
            {one: n % FOLDS for n, one in enumerate(in_order)}
        )
    return Trials(table, root)


def people_answers(root: Path) -> pd.DataFrame:
    """A row for each person and stimulus. An `answer` of na means that none came in time."""
    tables = list[pd.DataFrame]()
    for instruction, folder in ANSWERS.items():
        if not (paths := sorted((root / "raw-data" / folder).glob("[!.]*subject*.csv"))):
            raise VizattnError(f"There are no people's answers in {root / 'raw-data' / folder}.")
        for path in paths:
            read = pd.read_csv(path, keep_default_na=False)
            given = {
                "stimulus": read.imagename.str.split("_").str[-1],
                "answer": read.object_response,
            }
            who = {
                "observer": f"person {len(tables) + 1}",
                "mechanism": "people",
                "instruction": instruction,
            }
            tables.append(pd.DataFrame(who | given))
    return pd.concat(tables)


def fold(trials: Trials, instruction: str, shapes: int, textures: int, seed: int = 0) -> Trials:
    """One pair of folds is tested. Training has the stimuli that share no shape and no texture.

    Validation has shapes, or textures, of its own, so that learning them by heart earns nothing.
    """
    table, rng = trials.table, np.random.default_rng(seed)
    same = np.array([table.shape_fold == shapes, table.texture_fold == textures])
    ids = table["texture_id" if instruction == "texture" else "shape_id"]
    learned = rng.permutation(ids[~same.any(0)].unique())
    held = ids.isin(learned[: max(1, round(VALIDATION_SHARE * len(learned)))])
    split = np.select([same.all(0), held], ["test", "val"], "train")
    either = table["shape"].where(rng.random(len(table)) < 0.5, table.texture)
    target = either if instruction == "neutral" else table[instruction]
    return trials.assign(split=split, target=target)[same.all(0) | ~same.any(0)]
