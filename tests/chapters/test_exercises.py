"""Each folded solution runs after its chapter, and the remark under it is true of `sample`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from vizattn_core import measures, regress

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted(
    p.stem for p in ROOT.glob("notebooks/*.ipynb") if b"va-solution" in p.read_bytes()
)


def effect(fit, name):
    return measures.Fit.of(fit).line(name)


def slope(fit, name):
    return effect(fit, name).slope


def width(fit, name):
    found = effect(fit, name)
    return found.slope_high - found.slope_low


# What each remark claims, in terms of the solution's own variables.
CLAIMS = {
    "scratch": [
        "free.min() < 0 and abs(accuracy(free) - after) < 0.03",
        "accuracy(narrow) - before < (after - before) / 4",
        "(after - before) / 2 < half - before < after - before",
    ],
    "playground": [
        "paired.attn_in.diff()[1] > 0.2 and abs(paired.delta_in.diff()[1]) < 0.05",
        "hits > 0.95 and false_alarms > 0.5",
    ],
    "semantic": [
        "np.average(split.delta_in[1:], weights=split['size'][1:]) > split.delta_in[0]",
        "0 < (moves.move.abs() / (intervals.high - intervals.low) * 2).max() < 1 / 3",
    ],
    "difficulty": [
        "effect(cost, 'difficulty').slope_high < 0",
        "0 < 2 * slope(alone, 'difficulty') < slope(held, 'difficulty') < slope(fit, 'difficulty')"
        " and effect(held, 'similarity').slope_high < 0",
        "0 < effect(doubled, 'difficulty').slope_high < effect(fit, 'difficulty').slope_low",
    ],
    "size": [
        "0 < fit.rsquared - linear.rsquared < 0.05"
        " and linear.predict(whole)[0] < -study.categories.accuracy.mean()",
        "(equal.delta_in < plenty.delta_in)[1:].all()"
        " and regress(np.log2(equal['size']), equal.delta_in).slope_high < 0",
        "effect(stopped, 'size').slope_high > 0",
    ],
    "similarity": [
        "0.5 < slope(rivals, 'similarity') / slope(adjusted, 'similarity') < 0.8",
        "np.ptp(scattered.similarity) < np.ptp(table.similarity) / 2"
        " and width(narrow, 'similarity') > 3 * width(fit, 'similarity')",
    ],
    "tsne": [
        "np.ptp(shares_kept) < 0.04 and np.abs(first - second).mean() > first.std() / 4",
        "shadow < kept['mean'].min()",
    ],
    "summary": [
        "pooled.rsquared > 0.9"
        " and all(slope(pooled, n) * slope(f, n) > 0 for n, f in fits.items())",
        "(natural.delta_in - natural.predicted).abs().max() < 0.1"
        " and natural.delta_in.argmax() == natural.predicted.argmax()",
    ],
    "browser": [
        "within.conf_int()[1]['before'] < 0",
        "means.shuffled_in < means.base_in",
    ],
}


def solutions(name):
    cells = json.loads((ROOT / f"notebooks/{name}.ipynb").read_bytes())["cells"]
    text = "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return re.findall(r"<details.*?```python\n(.*?)```.*?</details>", text, re.DOTALL)


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_has_two_or_three_exercises(name):
    assert len(solutions(name)) == len(CLAIMS[name]) in (2, 3)


@pytest.mark.book  # so that the chapter's own networks come from the book's cache
@pytest.mark.parametrize("name", CHAPTERS)
def test_solutions_run_and_their_remarks_hold(name, run_cells):
    chapter = run_cells(name)
    for solution, claim in zip(solutions(name), CLAIMS[name], strict=True):
        namespace = dict(chapter)
        exec(solution, namespace)
        # A reader may do the exercises in any order, and go back to the cells above.
        replaced = {key for key, value in chapter.items() if namespace[key] is not value}
        assert not replaced & {"study", "table", "fit", "networks", "category_sets"}
        assert eval(
            claim,
            namespace
            | {"np": np, "effect": effect, "regress": regress, "slope": slope, "width": width},
        )
