"""Shape against texture, on a made-up copy of the authors' repository."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from vizattn_chapters.people import data as people
from vizattn_chapters.shared.recorded import Results
from vizattn_core import Attention, VizattnError

KINDS = ("cat", "clock")
NAMES = [f"{a}{i}-{b}{j}.png" for a, i, b, j in product(KINDS, "123", KINDS, "123")]


@pytest.fixture
def repository(tmp_path):
    """The first person of each group answers by shape, and the second by texture or not at all."""
    rng, root = np.random.default_rng(0), tmp_path / "texture-vs-shape"
    shapes, textures = ([name.split("-")[n].rstrip("123.png") for name in NAMES] for n in (0, 1))
    for name, shape in zip(NAMES, shapes, strict=True):
        (root / people.STIMULI / shape).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype="uint8"))
        picture.save(root / people.STIMULI / shape / name)
    second = [
        "na" if name.startswith("cat1") else t for name, t in zip(NAMES, textures, strict=True)
    ]
    for folder in people.ANSWERS.values():
        (root / "raw-data" / folder).mkdir(parents=True)
        for who, answers in {"subject-01": shapes, "subject-02": second, "vgg16": shapes}.items():
            table = {
                "imagename": [f"0001_s5n_{name}" for name in NAMES],
                "object_response": answers,
            }
            pd.DataFrame(table).to_csv(root / "raw-data" / folder / f"x_{who}.csv")
    return root


@pytest.mark.parametrize("instruction", ["shape", "texture"])
def test_each_stimulus_is_tested_once_on_a_new_shape_and_a_new_texture(instruction, repository):
    trials, tested = people.conflict_trials(repository), []
    for pair in product(range(3), repeat=2):
        parts = dict(list(people.fold(trials, instruction, *pair).table.groupby("split")))
        tested += list(parts["test"].stimulus)
        for column, split in product(["shape_id", "texture_id"], ["train", "val"]):
            assert not set(parts["test"][column]) & set(parts[split][column])
        assert not set(parts["val"][f"{instruction}_id"]) & set(parts["train"][f"{instruction}_id"])
        assert list(parts["train"].target) == list(parts["train"][instruction])
    assert sorted(tested) == sorted(NAMES)


class Gate(Attention):
    def __init__(self, shape):
        super().__init__()
        self.logit = torch.nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h):
        return 2 * self.logit.sigmoid() * h


@pytest.mark.slow
def test_people_and_a_users_mechanism_are_scored_alike(repository, run_cells, short_searches):
    given = {"people_data": repository, "people_models": ["test_resnet"], "weights": "random"}
    given |= {
        "attention": f"{__name__}:Gate",
        "seed": 1,
        "resamples": 50,
        "people_layers": ["layer4"],
    }
    quick = '"max_epochs": 30', '"max_epochs": 1'
    results = run_cells("people", edit=quick, profile="sample", **given)["results"]
    table = results.table.set_index(["mechanism", "instruction"]).sort_index()
    assert not results.recorded and results.facts["conflicts"] == 18
    assert set(results.table.mechanism) == {"people", "none", "Gate", "readout"}
    told = table.loc[("people", "texture"), ["shape", "texture", "missing", "included"]]
    assert told.to_numpy(float) == pytest.approx(np.array([[1, 0, 0, 0], [0, 5 / 6, 1 / 6, 1]]))
    assert table.loc[("people", "none")].included.all()
    for name, part in results.parts.items():
        assert list(part) == list(Results.read("people").parts[name])
    changes = results.parts["changes"].set_index(["mechanism", "instruction", "against"]).estimate
    everyone, complied = changes["people", "texture", "none"]
    assert (everyone, complied) == pytest.approx((0, 5 / 6 - 5 / 12))
    assert len(changes) == 11 and len(results.parts["rates"]) == 2 * 3 * 9


def test_a_folder_without_the_stimuli_is_refused(tmp_path, run_cells):
    with pytest.raises(VizattnError, match="Give a copy of texture-vs-shape"):
        run_cells("people", profile="sample", people_data=tmp_path)


def test_the_recording_agrees_with_the_figures_that_its_authors_report(run_cells):
    results = run_cells("people", until="results", profile="sample")["results"]
    table, kappas = results.table, results.parts["consistency"]
    assert results.recorded and sum(map(len, people.everyday_groups().values())) == 207
    assert (table.query("mechanism == 'none'").shape_bias < 0.5).all()
    means = table.query("mechanism == 'people' and included").groupby("instruction")["shape"].mean()
    assert means.tolist() == pytest.approx([0.77, 0.83, 0.11], abs=0.01)
    among = kappas.query("observer == 'people' and instruction == 'none'")
    assert among.kappa.item() == pytest.approx(0.34, abs=0.02)
