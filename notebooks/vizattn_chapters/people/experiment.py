"""People and networks on the same trials, which set a shape against a texture."""

import json
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.competition.settings import PeopleSettings
from vizattn_chapters.people.shape_bias import WHO, changes, consistency, shares
from vizattn_chapters.shared.recorded import Results
from vizattn_core import Trials, VizattnError, search
from vizattn_core.data.download import download
from vizattn_core.settings.loading import run_command
from vizattn_core.storage import content_key, file_key, remember

if TYPE_CHECKING:
    from vizattn_core import Observer

STIMULI = "stimuli/style-transfer-preprocessed-512"
ANSWERS = {
    "none": "style-transfer-512-nomask-experiment",
    "shape": "style-transfer-512-nomask-content-guessing-experiment",
    "texture": "style-transfer-512-nomask-texture-guessing-experiment",
}
NAMES = {"resnet18.a1_in1k": "ResNet-18", "vgg16.tv_in1k": "VGG16"}
FOLDS = 3
VALIDATION_SHARE = 0.25  # of the training shapes, or textures
TRAINING = {"batch_size": 128, "max_epochs": 30, "patience": 2}
FIRST_RATES = {"attention": 0.1, "readout": 0.003}


def everyday_groups() -> dict[str, list[str]]:
    """The 16 everyday categories of Geirhos and colleagues, each with its ImageNet ids.

    Give them to ``Classify(groups=...)``.
    """
    return json.loads(Path(__file__).with_name("everyday-groups.json").read_bytes())


def people_results(settings: PeopleSettings) -> Results:
    """Computed where the stimuli are given or may be fetched, and otherwise recorded."""
    folder = settings.people_data or (download("texture-vs-shape") if settings.fetch else None)
    found = [root for given in filter(None, [folder, settings.data]) for root in _roots(given)]
    if folder and not found:
        raise VizattnError(f"{folder} has no folder {STIMULI}. Give a copy of texture-vs-shape.")
    if not found:
        return Results.read("people")
    from vizattn_core.timing import machine

    trials = conflict_trials(found[0], settings.seed)
    networks, rates = map(pd.concat, zip(*network_answers(settings, trials), strict=True))
    answers = pd.concat([people_answers(found[0]), networks]).merge(trials.table, on="stimulus")
    table = shares(answers)
    answers = answers.merge(table[[*WHO, "included"]])
    parts = {
        "changes": changes(answers, settings.resamples, settings.seed),
        "consistency": consistency(answers, settings.resamples, settings.seed),
        "rates": rates,
    }
    facts = {"stimuli": len(trials), "conflicts": len(trials.query("shape != texture"))}
    about = {
        "command": run_command(settings, "--only", "people"),
        "machine": machine(settings.device),
    }
    return Results(table, parts, facts | about)


def _roots(folder: Path) -> list[Path]:
    return [one for one in (folder, *folder.glob("*")) if (one / STIMULI).is_dir()]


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
    table = trials.table
    same = np.array([table.shape_fold == shapes, table.texture_fold == textures])
    learned = np.random.default_rng(seed).permutation(
        table[f"{instruction}_id"][~same.any(0)].unique()
    )
    held = table[f"{instruction}_id"].isin(
        learned[: max(1, round(VALIDATION_SHARE * len(learned)))]
    )
    split = np.select([same.all(0), held], ["test", "val"], "train")
    return trials.assign(split=split, target=table[instruction])[same.all(0) | ~same.any(0)]


def network_answers(
    settings: PeopleSettings, trials: Trials
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each model, mechanism and instruction: its answer to every stimulus, and its rates."""
    from vizattn_core import Classify, Observer

    own = "channel" if settings.attention == "element" else settings.attention
    usual = {
        "bank": None,
        "layer": None,
        "image_size": None,
        "preprocessing": "model",  # as the recording was made
        "precision": "auto",
    }
    stamps = [file_key(trials.root / name) for name in trials.table.file]
    for backbone in settings.people_models:
        frozen = Observer(
            settings.changed(backbone=backbone, **usual, **TRAINING),
            task=Classify(everyday_groups()),
        )
        who = {
            "observer": NAMES.get(backbone, backbone),
            "mechanism": "none",
            "instruction": "none",
        }
        yield (
            frozen.run(trials.assign(target=trials.table["shape"]))[["stimulus", "answer"]].assign(
                **who
            ),
            pd.DataFrame(),
        )
        learners = {
            own.rpartition(":")[2]: frozen.with_settings(attention=own),
            "readout": frozen.with_settings(learns="readout"),
        }
        for (name, observer), instruction in product(learners.items(), ["shape", "texture"]):
            who |= {"mechanism": name, "instruction": instruction}
            pairs, answers, rates = list(product(range(FOLDS), repeat=2)), [], []
            for pair in tqdm(pairs, " ".join(who.values()), delay=3, mininterval=1):
                if not (some := fold(trials, instruction, pair[0], pair[1], settings.seed)).query(
                    "split == 'test'"
                ):
                    continue
                key = content_key(
                    observer.key(some),
                    observer.learns,
                    stamps,
                    TRAINING,
                    instruction,
                    pair,
                    settings.seed,
                )
                found = remember("people", key, partial(_instructed, observer, some))
                tested = some.query("split == 'test'").table[["stimulus"]]
                answers.append(
                    tested.assign(answer=np.array(list(everyday_groups()))[found["answers"]])
                )
                rates.append(
                    {
                        "shape_fold": pair[0],
                        "texture_fold": pair[1],
                        "learning_rate": found["rate"].item(),
                    }
                )
            yield pd.concat(answers).assign(**who), pd.DataFrame(rates).assign(**who)


def _instructed(observer: "Observer", trials: Trials) -> dict[str, np.ndarray]:
    """The learning rate is chosen on this fold's own validation stimuli."""
    fitted = cache(lambda rate: observer.with_settings(learning_rate=rate).fit(trials))
    rate = search(lambda rate: fitted(rate).best_val_loss, FIRST_RATES[observer.learns[0]]).best
    answers = pd.Index(everyday_groups()).get_indexer(fitted(rate).run(trials).answer)
    return {"answers": answers, "rate": np.array(rate)}
