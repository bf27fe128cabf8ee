"""The scenes and fixations of Bujia and colleagues (2022), with two faults of theirs mended."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat
from tqdm import tqdm

from vizattn_chapters.gaze.settings import GazeSettings
from vizattn_core import Trials, VizattnError
from vizattn_core.storage import cache_path

# The repository is large, so its files are fetched one by one. The commit fixes their content.
URL = "https://raw.githubusercontent.com/NeuroLIAA/sibs/ede770ef155b835bdd78def440ed014bb853c0a8"
FIXATIONS = "MatlabCode/data_new/new_matrix/info_all_subj.mat"
SCENES, TARGETS = "MatlabCode/data_images/images", "MatlabCode/data_images/templates"
WIDTH, HEIGHT, TARGET_SIDE = 1024, 768, 72  # px
REACH = TARGET_SIDE / 2 + 8  # px from the target's centre, within which a fixation is on it


def find_repository(settings: GazeSettings) -> Path | None:
    """The authors' files, where they are given or may be fetched."""
    if settings.fetch and not settings.gaze_data:
        return fetch(cache_path("download", "sibs", suffix=""))
    for given in filter(None, [settings.gaze_data, settings.data]):
        for root in (given, *given.glob("*")):
            if (root / FIXATIONS).is_file():
                return root
    if settings.gaze_data:
        raise VizattnError(f"{settings.gaze_data} has no {FIXATIONS}. Give a copy of sibs.")
    return None


def fetch(root: Path) -> Path:
    """A file is put in its place only once it is whole, so a stopped download goes on."""
    import pooch

    def get(name: str) -> None:
        try:
            pooch.retrieve(f"{URL}/{name}", None, Path(name).name, (root / name).parent)
        except OSError as error:
            raise VizattnError(
                f"Could not download {URL}/{name} ({type(error).__name__}). Check the connection,"
                " or give your own copy as gaze_data."
            ) from error

    pooch.get_logger().setLevel("WARNING")
    get(FIXATIONS)
    searches = _searches(root)
    names = {f"{SCENES}/{one['image_name']}" for one in searches}
    names |= {f"{TARGETS}/{one['target_name']}" for one in searches}
    for name in tqdm(sorted(names), "Downloading", unit="file", delay=2):
        get(name)
    return root


def _searches(root: Path) -> list[dict]:
    return loadmat(root / FIXATIONS, simplify_cells=True)["info_per_subj_final"]


def true_positions(search: dict) -> np.ndarray:
    """(fixations, 2): x and y in the scene's pixels.

    The file's `x` and `y` are the screen's wherever the target was not found, so we start from
    `old`. There the screen's two margins were subtracted the wrong way round.
    """
    sizes = (search[name].astype(float) for name in ("screen_size", "image_size"))
    above, beside = np.subtract(*sizes) / 2
    x, y = (np.atleast_1d(search["old"][axis]).astype(float) for axis in "xy")
    return np.column_stack([x + above - beside, y + beside - above])


def is_on_target(positions: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (abs(positions - centres) <= REACH).all(-1)


def read_searches(root: Path, most_scenes: int | None = None) -> tuple[Trials, pd.DataFrame]:
    """A trial for each scene, and a row for each fixation. A path ends on reaching the target.

    Scenes are numbered as the trials' rows, and people in the order in which they first appear.
    """
    searches = _searches(root)
    by_name = {one["image_name"]: one for one in searches}
    names = sorted(by_name)[:most_scenes]
    scenes = pd.DataFrame(
        {
            "file": f"{SCENES}/{name}",
            "cue_image": f"{TARGETS}/{by_name[name]['target_name']}",
            "target_x": float(by_name[name]["target_center"][0]),
            "target_y": float(by_name[name]["target_center"][1]),
        }
        for name in names
    )
    people, rows = {}, []  # type: ignore
    for number, search in enumerate(one for one in searches if one["image_name"] in names):
        positions = true_positions(search)
        on_target = is_on_target(positions, search["target_center"].astype(float))
        person = people.setdefault(search["subj"], len(people) + 1)
        about = number, names.index(search["image_name"]), person, int(search["nsaccades_allowed"])
        for step, (x, y) in enumerate(positions.clip(0, [WIDTH - 1, HEIGHT - 1])):
            rows.append((*about, step, x, y, on_target[step]))
            if on_target[step]:
                break
    columns = ["search", "scene", "person", "allowed", "step", "x", "y", "on_target"]
    return Trials(scenes, root), pd.DataFrame(rows, columns=columns)
