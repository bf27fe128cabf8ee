"""Made-up photos and a small network. Imports little: tests/engine needs only torch."""

import ast
import gc
import json
import re
import runpy
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

# goldfish, tabby, Persian cat, Labrador, school bus, teapot, sombrero, goose: not in index order.
WNIDS = "n01443537 n02123045 n02123394 n02099712 n04146614 n04398044 n04259630 n01855672".split()  # noqa: SIM905


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """End by saying what was skipped, and how to get it."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    if reasons:
        reporter.write_line("NOT TESTED HERE (docs/install.md lists what each needs):", yellow=True)
    for reason, count in reasons.most_common():
        fix = '. Install it with: pip install -e ".[dev]"' if "could not import" in reason else ""
        reporter.write_line(f"{count:>5} skipped: {reason}{fix}", yellow=True)


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no worker is left alone with one at the end."""
    slow = {item.path for item in items if {"slow", "book"} & {m.name for m in item.iter_markers()}}
    items.sort(key=lambda item: item.path not in slow)


def pytest_runtest_logfinish():
    """Free a test's models at once, and spare later collections the libraries that it loaded."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def own_cache(request, tmp_path_factory, monkeypatch):
    """An empty cache for each test. The book's tests go on from the run that built the book."""
    if request.node.get_closest_marker("book"):
        return None
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("VIZATTN_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def thesis_results():
    """A few figures from the thesis's published runs. Its README says which."""
    return Path(__file__).parent / "thesis"


@pytest.fixture(scope="session")
def make_photos():
    """Writes ROOT/train and ROOT/val. Each category has a colour of its own, under noise."""

    def make(root, categories=WNIDS, train=6, test=3):
        rng = np.random.default_rng(0)
        for number, category in enumerate(categories):
            colour = rng.integers(256, size=3)
            for split, count in [("train", train), ("val", test)]:
                (root / split / category).mkdir(parents=True)
                for i in range(count):
                    pixels = (colour + rng.normal(0, 40, (24, 24, 3))).clip(0, 255).astype("uint8")
                    Image.fromarray(pixels).save(
                        root / split / category / f"{split}{number}_{i}.png"
                    )
        return root

    return make


@pytest.fixture(scope="session")
def clean_photos(make_photos, tmp_path_factory):
    return make_photos(tmp_path_factory.mktemp("photos"))


SUBJECTS = {
    "n02123045": "cat",
    "n07920052": "coffee",
    "n03773504": "rocket",
    "n02669723": "astronaut",
}


def write_crops(root, names, seed, train=8, test=3):
    from skimage import data

    rng = np.random.default_rng(seed)
    for name, subject in zip(names, SUBJECTS.values(), strict=False):
        photo = Image.fromarray(getattr(data, subject)())
        for split, count in [("train", train), ("val", test)]:
            (root / split / name).mkdir(parents=True)
            for number in range(count):
                side = rng.integers(120, 290)
                left, top = (rng.integers(length - side) for length in photo.size)
                crop = photo.resize((72, 72), box=(left, top, left + side, top + side))
                crop.save(root / split / name / f"{number}.png")
    return root


@pytest.fixture(scope="session")
def crops(tmp_path_factory):
    return lambda names=SUBJECTS, seed=0, **counts: write_crops(
        tmp_path_factory.mktemp("crops"), names, seed, **counts
    )


@pytest.fixture
def short_searches(monkeypatch):
    """Each search tries two values. On made-up data the loss may fall for as long as it looks."""
    monkeypatch.setattr("vizattn_core.engine.search.MOST_STEPS", 1)


@pytest.fixture
def photo_folder(clean_photos, tmp_path):
    """A copy that a test may alter."""
    return Path(shutil.copytree(clean_photos, tmp_path / "photos"))


@pytest.fixture
def small(photo_folder):
    """Settings for a study that takes a second."""
    return {
        **{"profile": "photos", "data": photo_folder, "backbone": "test_resnet", "device": "cpu"},
        **{"weights": "random", "image_size": 64, "max_epochs": 3, "draws": 20},
    }


@pytest.fixture
def make_study(small):
    from vizattn_core import Study, load_settings

    return lambda **changes: Study(load_settings(**small | changes))


@pytest.fixture
def vizattn(monkeypatch, capfd, tmp_path):
    """Runs the command in an empty folder. Gives what it printed, or fails with SystemExit."""
    from vizattn_core.cli.main import main

    monkeypatch.chdir(tmp_path)

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["vizattn", *map(str, words)])
        try:
            main()
        except SystemExit as exit:
            if exit.code:
                raise
        return "".join(capfd.readouterr())

    return command


@pytest.fixture
def pretend_cuda():
    """`with pretend_cuda() as counts:` makes `device="cuda"` work on any machine."""
    return runpy.run_path(str(Path(__file__).with_name("pretend_cuda.py")))["pretend_cuda"]


@pytest.fixture(scope="session")
def documented():
    """documented("api.md") is every dotted name that this page of the book describes."""

    def names(page):
        text, found = (Path(__file__).parents[1] / "book" / page).read_text("utf-8"), set()
        for name, members in re.findall(r":: ([\w.]+).*\n(?: +:members:((?:.+\n)*))?", text):
            found |= {name, *(f"{name}.{member}" for member in re.findall(r"\w+", members))}
        return found

    return names


def code_cells(chapter):
    notebook = Path(__file__).parents[1] / "notebooks" / f"{chapter}.ipynb"
    cells = json.loads(notebook.read_bytes())["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


@pytest.fixture
def run_cells(tmp_path):
    """run_cells("capacity", until="table", seed=1) runs a notebook here, and gives its variables.

    It stops after the cell that sets `until`. `edit` is a pair: some of its text, and what to put.
    """

    def run(chapter, until=None, edit=("", ""), **parameters):
        found = {"__name__": "__main__", "display": lambda *_: None}
        for cell in code_cells(chapter):
            exec("".join(cell["source"]).replace(*edit), found)
            if "parameters" in cell["metadata"].get("tags", []):
                found |= {"out": tmp_path / "out"} | parameters
            elif until in found:
                break
        return found

    return run


@pytest.fixture(scope="session")
def defined_in():
    """defined_in("capacity") has a notebook's imports, classes, functions and CONSTANTS alone."""

    def is_definition(node):
        if isinstance(node, ast.Assign):
            return all(ast.unparse(target).isupper() for target in node.targets)
        return isinstance(node, ast.Import | ast.ImportFrom | ast.ClassDef | ast.FunctionDef)

    def define(chapter, **variables):
        found = {"__name__": "__main__", **variables}
        for cell in code_cells(chapter):
            nodes = filter(is_definition, ast.parse("".join(cell["source"])).body)
            exec(compile(ast.Module(list(nodes), []), chapter, "exec"), found)
        return found

    return define
