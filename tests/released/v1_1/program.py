"""A user's program, written against release 1.1.0, which filled cache/ and wrote the tables."""

import torch
from PIL import ImageOps

from vizattn_core import Attention, Study, load_settings
from vizattn_core.stimuli import Blend


class Gate(Attention):
    def __init__(self, shape):
        super().__init__()
        self.logit = torch.nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h):
        return 2 * self.logit.sigmoid() * h


def upside_down(photo):
    return ImageOps.flip(photo)


def study_of(photos, **own):
    small = {"image_size": 64, "max_epochs": 3, "draws": 20, "device": "cpu"}
    return Study(load_settings("photos", data=photos, **small), **own)


def own_network(photos):
    study = study_of(photos, attention=Gate)
    return study, study.train([study.category_set(["tabby", "goose"], "pair")])[0]


def tables(photos):
    own, network = own_network(photos)
    plain = study_of(photos)
    sets = [network.category_set]
    return {
        "mechanism": own.table([network]),
        "stimuli": plain.table(plain.train(sets, stimuli=upside_down)),
        "blend": plain.evaluate(plain.train(sets), Blend(0.6)),
    }
