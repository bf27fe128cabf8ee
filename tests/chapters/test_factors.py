from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from torch.nn.functional import normalize

from vizattn_chapters.factors import appearance
from vizattn_chapters.factors.boxes import object_scale, read_boxes
from vizattn_chapters.factors.measuring import EarlyFeatures, clutter
from vizattn_chapters.shared import packaged
from vizattn_core import (
    Categories,
    NotApplicableError,
    Settings,
    Study,
    Trials,
    VizattnError,
    load_settings,
)
from vizattn_core.data.backbone import load_backbone
from vizattn_core.report.pictures import edges, free_photo


def test_clutter_is_the_share_of_pixels_on_an_edge():
    plain, halved = np.zeros((2, 64, 64), np.uint8)
    halved[:, 32:] = 255
    assert [clutter(Image.fromarray(pixels)) for pixels in (plain, halved)] == [0, 2 / 64]


def test_the_figure_of_edges_shows_what_clutter_counts():
    photo = free_photo("rocket", 64)
    assert clutter(photo) == edges(photo).mean() > 0


def test_mean_vectors_give_the_mean_distance_over_all_pairs_of_images():
    backbone = load_backbone("resnet18", Path("random"), 64, squash=True)
    pixels = np.random.default_rng(0).integers(256, size=(5, 8, 8, 3), dtype=np.uint8)
    images = list(map(Image.fromarray, pixels))

    def stages(image):
        model = backbone.model
        stem = model.act1(model.bn1(model.conv1(backbone.transform(image)[None])))
        first = model.layer1(model.maxpool(stem))
        return [normalize(h, dim=1) for h in (stem, first, model.layer2(first))]

    distances = [
        ((a - b) ** 2).sum(1).mean().item()
        for one, other in product(images[:2], images[2:])
        for a, b in zip(stages(one), stages(other), strict=True)
    ]
    example = Trials(pd.DataFrame({"file": ["first"]}), images={"first": images[0]})
    features = EarlyFeatures(Path("random"), example)(images)
    similarity = (features[:2].mean(0) @ features[2:].mean(0)).item()
    assert similarity == pytest.approx(1 - np.mean(distances) / 2, abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "A_1.JPEG\t0\t0\t31\t63\n",
        "\ufeffA_1.JPEG;0;0;31;63;;\r\n\r\n",
        "ImageId,PredictionString\nA_1,n01443537 0 0 31 63 n01443537 32 0 64 64 \n",
    ],
)
def test_boxes_are_read_in_each_layout(tmp_path, text):
    (tmp_path / "boxes").write_text(text, encoding="utf-8")
    assert object_scale(read_boxes(tmp_path / "boxes")["a_1"], 64, 64) == 0.5


def test_a_short_box_is_refused_by_its_row(tmp_path):
    (tmp_path / "boxes").write_text("a.JPEG\t0\t0\t9\t9\nb.JPEG\t0\t0\t9\n")
    with pytest.raises(VizattnError, match="row 2"):
        read_boxes(tmp_path / "boxes")


def test_photos_are_measured_again_when_their_boxes_change(make_study, photo_folder, monkeypatch):
    study = make_study(backbone="resnet18.a1_in1k")
    assert np.isnan(appearance.of(study)["scale"]).all()
    folder = photo_folder / "train" / study.bank.categories[0]
    rows = [f"{photo.name}\t0\t0\t11\t11\n" for photo in folder.iterdir()]
    (folder / f"{folder.name}_boxes.txt").write_text("".join(rows))
    found = appearance.of(study)
    assert found["scale"][0] == 0.25 and np.isnan(found["scale"][1:]).all()
    assert found["perceptual"].shape == (8, 8)

    monkeypatch.delattr(Trials, "image")  # all that follows is stored work
    assert (appearance.of(study)["perceptual"] == found["perceptual"]).all()


def test_packaged_measures_serve_the_sample_bank_and_no_other(make_study):
    found = appearance.of(Study())
    assert found["perceptual"].shape == (200, 200)
    assert ((found["scale"] > 0) & (found["scale"] <= 1)).all()
    with pytest.raises(NotApplicableError, match="--data"):
        appearance.of(
            Study(
                load_settings(bank=make_study().bank.path, backbone="test_resnet", weights="random")
            )
        )


def test_a_rebuilt_file_reads_as_the_packaged_one_does(tmp_path):
    arrays, about = packaged.read(appearance.FILE)
    packaged.write(tmp_path / "rebuilt", arrays, **about)
    np.testing.assert_equal(packaged.read(tmp_path / "rebuilt"), (arrays, about))


def test_perceptual_similarity_is_a_cosine():
    products = np.array([[0.9, 0.3], [0.3, 0.4]])
    other = Categories(("a", "b"), np.ones(2), appearance.vectors(products))
    assert other.mean_similarity([0, 1]) == pytest.approx(0.3 / (0.9 * 0.4) ** 0.5)


def test_blocks_follow_their_measure(defined_in):
    values = np.random.default_rng(0).permutation(100)
    sets = defined_in("factors", design=Settings())["blocks_by"](values, "clutter", 5, 20)
    blocks = [sorted(values[list(one.members)]) for one in sets]
    assert blocks == np.arange(100).reshape(20, 5).tolist()
