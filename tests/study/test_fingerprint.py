"""A key follows what code can reach, and nothing else."""

import importlib
import subprocess
import sys

import pytest
import timm
import torchvision

from vizattn_core.fingerprint import fingerprint
from vizattn_core.storage import UNKEPT

CODE = """
import dataclasses, functools, pathlib, numpy as np, torch
from PIL import ImageOps
from vizattn_core.stimuli import Shown, Stimulus
TABLE, WEIGHTS, KINDS = np.arange(3), torch.ones(2), {"a", "b", "c"}

@functools.cache
def helper(depth=1):
    return helper(depth - 1) if depth else [TABLE[i] for i in (0, 1)]

@dataclasses.dataclass(frozen=True)
class Mine(Stimulus):
    size: int = 4

    @torch.no_grad()
    def show(self, target, others, rng):
        return Shown(ImageOps.flip(target), helper() and WEIGHTS.sum() and len(KINDS))

thing = functools.partial(Mine(), size=7)
"""


def key(code):
    exec(code, names := {"__name__": "__main__"})
    return fingerprint(names["thing"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("arange(3)", "arange(4)"), ("ones", "zeros"), ('"c"', '"d"'), ("depth=1", "depth=2")],
        *[("(0, 1)", "(0, 2)"), ("int = 4", "int = 5"), ("flip", "mirror"), ("size=7", "size=8")],
    ],
)
def test_every_edit_changes_the_key(old, new):
    assert key(CODE) == key(f"\n\n{CODE}\nunrelated = flip = 1") != key(CODE.replace(old, new))


def test_the_key_is_the_same_in_another_process():
    code = f"{CODE}\nfrom vizattn_core.fingerprint import fingerprint\nprint(fingerprint(thing))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == key(CODE), done.stderr


def test_a_users_module_and_a_named_file_count(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    code = "import lab_tools, pathlib\nFILE = pathlib.Path({!r})\nthing = lambda: lab_tools.f(FILE)"
    keys = set()
    for body, mask in [("1", "a"), ("2", "a"), ("2", "b")]:
        (tmp_path / "lab_tools.py").write_text(f"def f(file): return {body}")
        (tmp_path / "mask").write_text(mask)
        importlib.reload(importlib.import_module("lab_tools"))
        keys.add(key(code.format(str(tmp_path / "mask"))))
    assert len(keys) == 3 and not any(one.startswith(UNKEPT) for one in keys)


def test_usual_models_have_safe_keys():
    for model in (timm.create_model("test_vit"), torchvision.models.squeezenet1_1()):
        assert fingerprint(model) == fingerprint(model)
