"""v1_2/blank is what `vizattn init --blank` wrote in release 1.2.0. Never regenerate it."""

import pandas as pd
import pytest


@pytest.mark.slow
def test_a_released_blank_book_runs_and_builds(released, vizattn, monkeypatch):
    book = released("v1_2/blank")
    monkeypatch.chdir(book)
    vizattn("run")
    out = book / "runs/sample"
    answers = pd.read_csv(out / "results/study.csv")
    assert {"file", "target", "present", "validity", "evidence", "answer"} <= set(answers)
    table = pd.read_csv(out / "results/study_accuracy.csv", index_col="validity")
    assert table.trials.to_dict() == {"valid": 64, "neutral": 64, "invalid": 64}
    assert table.accuracy.to_dict() == pytest.approx(
        answers.groupby("validity").correct.mean().to_dict()
    )
    assert table.accuracy.between(table.low, table.high).all() and table.accuracy["valid"] > 0.6
    assert "Spotlight" in (out / "results/methods.txt").read_text("utf-8")
    assert "Accuracy is highest" in (out / "html/book/index.html").read_text("utf-8")
