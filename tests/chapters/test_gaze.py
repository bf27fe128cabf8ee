"""Where people look, on a made-up copy of the authors' repository."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.io import savemat

from vizattn_chapters.gaze import data, maps
from vizattn_chapters.gaze.figures import conclusion, gain
from vizattn_chapters.gaze.fitting import fit_weights
from vizattn_chapters.shared.recorded import Results
from vizattn_core import VizattnError


def as_published(path, centre, screen, person, scene):
    """The screen's margins are taken off the wrong way round, and `x` and `y` are no use."""
    above, beside = (np.array(screen) - (768, 1024)) / 2
    on_screen = np.array(path, float) + np.array([beside, above])
    return {
        **{"subj": person, "image_name": f"{scene}.jpg", "target_name": f"{scene}_template.jpg"},
        **{"image_size": np.uint16([768, 1024]), "screen_size": np.uint16(screen)},
        **{"target_center": np.uint16(centre), "nsaccades_allowed": np.uint8(4)},
        **{"x": on_screen[:, 0], "y": on_screen[:, 1]},
        "old": {"x": on_screen[:, 0] - above, "y": on_screen[:, 1] - beside},
    }


@pytest.fixture
def repository(tmp_path):
    """Each scene has a bright square, its target. People look once at random, and then at it."""
    rng, root, searches = np.random.default_rng(0), tmp_path / "sibs", []
    for folder in (data.SCENES, data.TARGETS, data.FIXATIONS.rpartition("/")[0]):
        (root / folder).mkdir(parents=True)
    for scene in range(8):
        x, y = centre = rng.integers(100, 650, 2)
        pixels = np.full((768, 1024), 40, np.uint8)
        pixels[y - 30 : y + 30, x - 30 : x + 30] = 255
        Image.fromarray(pixels).save(root / data.SCENES / f"{scene}.jpg")
        target = Image.fromarray(pixels[y - 36 : y + 36, x - 36 : x + 36])
        target.save(root / data.TARGETS / f"{scene}_template.jpg")
        for person, height in {"ABC": 960, "XYZ": 1024}.items():
            path = [(1000, 20), (rng.uniform(750, 1000), rng.uniform(0, 760)), centre, (5, 5)]
            searches.append(as_published(path, centre, (height, 1280), person, scene))
    savemat(root / data.FIXATIONS, {"info_per_subj_final": np.array(searches, object)})
    return root


def test_both_screens_give_the_scenes_own_coordinates_and_paths_end_on_the_target(repository):
    scenes, fixations = data.read_searches(repository)
    assert fixations.groupby("search").size().eq(3).all() and set(fixations.person) == {1, 2}
    first, last = (fixations[fixations.step == step] for step in (0, 2))
    assert first[["x", "y"]].eq([1000, 20]).all(axis=None) and last.on_target.all()
    targets = scenes.table[["target_x", "target_y"]].to_numpy()
    assert np.array_equal(last[["x", "y"]], targets[last.scene])


def test_only_the_needed_files_are_fetched(repository, tmp_path, monkeypatch):
    (repository / "large.bin").write_bytes(b"0")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=repository))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(data, "URL", f"http://127.0.0.1:{server.server_port}")
    try:
        fetched = data.fetch(tmp_path / "fetched")
        (repository / data.FIXATIONS).unlink()
        with pytest.raises(VizattnError, match="Could not download"):
            data.fetch(tmp_path / "again")
    finally:
        server.shutdown()
    assert sum(one.is_file() for one in fetched.rglob("*")) == 17
    assert len(data.read_searches(data.fetch(fetched))[0]) == 8


def test_a_prediction_knows_only_the_fixations_before_it():
    x, y = np.array([[16, 16], [336, 16], [656, 496], [1008, 752]]).T
    table, before, seen = maps.saccades(pd.DataFrame({"x": x, "y": y, "step": range(4)}))
    assert table.cell.tolist() == [10, 500, 767] and before.tolist() == [0, 10, 500]
    assert [torch.where(one == 1)[0].tolist() for one in seen] == [[], [0], [0, 10]]


def test_the_ceiling_leaves_out_a_persons_own_fixations():
    table = pd.DataFrame({"search": [0, 1, 2], "scene": [0, 0, 1], "cell": [100, 400, 700]})
    densities, which = maps.by_other_people(table)
    assert densities[which, :, 0].argmax(1)[:2].tolist() == [400, 100]
    assert densities[2].min() == densities[2].max()


def test_the_fit_finds_the_weights_that_made_the_fixations():
    torch.manual_seed(0)
    some, which = torch.randn(20, 50, 2) * torch.tensor([1, 10]), torch.arange(6000) % 20
    truth = torch.tensor([1.0, -0.05])
    cells = torch.multinomial((some @ truth)[which].softmax(1), 1)[:, 0]
    assert fit_weights(some, which, 0, cells)[0].tolist() == pytest.approx(truth.tolist(), rel=0.1)


def test_the_habits_quick_form_is_their_plain_one(defined_in):
    cells, weights = defined_in("gaze"), torch.randn(12)
    given = torch.tensor([0, 400]), torch.rand(2, maps.CELLS)
    plain = cells["habit_maps"](*given) @ weights
    assert torch.allclose(cells["habit_logits"](weights, *given), plain, atol=1e-3)


@pytest.mark.slow
def test_the_chapter_finds_a_planted_pull_to_the_target(repository, run_cells):
    small = {"gaze_model": "test_resnet", "gaze_layers": ["layer2"], "gaze_image_size": 192}
    results = run_cells("gaze", gaze_data=repository, weights="random", seed=1, **small)["results"]
    assert not results.recorded and "ABC" not in str(results)
    assert gain(results.table, "habits+cue", "habits").low > 0
    recorded = Results.read("gaze")
    assert {name: list(part) for name, part in results.parts.items()} == {
        name: list(part) for name, part in recorded.parts.items()
    }


def test_a_folder_without_the_fixations_is_refused(tmp_path, run_cells):
    with pytest.raises(VizattnError, match="Give a copy of sibs"):
        run_cells("gaze", gaze_data=tmp_path)


def test_the_recording_is_whole_and_the_answer_follows_it():
    results = Results.read("gaze")
    table = results.table
    assert list(table) == ["scene", "maps", "bits", "auc", "nss"] and results.facts["people"] == 57
    assert table.groupby("maps").scene.nunique().eq(134).all()
    found = results.parts["searches"].query("searcher == 'people'").groupby("allowed").found.mean()
    assert found.tolist() == pytest.approx([0.13, 0.33, 0.62, 0.71], abs=0.07)
    reversed_signs = Results(table.assign(bits=-table.bits), {}, {})
    assert conclusion(results)["on_people"] != conclusion(reversed_signs)["on_people"]
