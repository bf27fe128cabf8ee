"""From -p and a profile to each chapter's settings, without a kernel."""

import json
from pathlib import Path

import pytest
from papermill.translators import translate_parameters

from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.generalisation.settings import GeneralisationSettings
from vizattn_chapters.slopes.settings import SlopesSettings
from vizattn_core import Settings, VizattnError, load_settings
from vizattn_core.chapter import Chapter
from vizattn_core.cli.plan import collect, make_plan
from vizattn_core.report.sphinx.run import Run

ROOT = Path(__file__).parents[2]


def namespace(name, parameters):
    """A notebook's globals after its parameters cell and papermill's."""
    cells = json.loads((ROOT / f"notebooks/{name}.ipynb").read_bytes())["cells"]
    (cell,) = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", []))
    history = ["".join(cell["source"]), translate_parameters("python3", "python", parameters)]
    values = {"In": history}
    exec("\n".join(history), values)
    return values


def settings_in(name, model, only=(), **typed):
    plan = make_plan(ROOT, collect([], **typed), only)
    return Chapter(name, namespace(name, plan.chapters[name]), model).settings


def test_every_chapter_gets_the_runs_settings():
    typed = {"outputs": "all", "attention": "element", "sizes": "[2,4]", "train_folder": "a"}
    only = [path.stem for path in ROOT.glob("notebooks/*.ipynb")]
    plan = make_plan(ROOT, collect([], **typed), only)
    assert len(plan.studies) >= 15 and plan.settings == load_settings(**typed)
    for name in plan.studies:
        assert Chapter(name, namespace(name, plan.chapters[name])).settings == plan.settings


def test_the_captioner_has_names_of_its_own():
    typed = {"learning_rate": "0.1", "seeds": "2", "backbone": "resnet50"}
    assert settings_in("boosted", SweepSettings, **typed) == SweepSettings()
    assert settings_in("slopes", SlopesSettings, **typed).seeds == 2
    own = {f"caption_{name}": value for name, value in typed.items()}
    assert settings_in("slopes", SlopesSettings, **own).learning_rate == 0.03
    for settings in [
        settings_in("boosted", SweepSettings, **own),
        settings_in("boosted", SweepSettings, only=["boosted"], **typed),
        Chapter("boosted", namespace("boosted", typed), SweepSettings).settings,
    ]:
        assert settings == SweepSettings(learning_rate=0.1, seeds=2, backbone="resnet50")
    with pytest.raises(VizattnError, match="caption_seeds cannot be"):
        settings_in("boosted", SweepSettings, caption_seeds="0")


def test_a_profile_holds_a_chapters_own_parameters(tmp_path):
    profile = tmp_path.resolve() / "mine.yml"
    profile.write_text(
        "base: sample\nseed: 4\nseeds: 5\nruns: [a, b c]\ncaption_seeds: 2\ncaption_data: flickr"
    )
    assert load_settings(profile).seed == 4
    assert settings_in("slopes", SlopesSettings, profile=profile).seeds == 5
    assert settings_in("slopes", SlopesSettings, profile=profile, seeds="1").seeds == 1
    runs = settings_in("generalisation", GeneralisationSettings, profile=profile).runs
    assert runs == (profile.with_name("a"), profile.with_name("b c"))
    expected = SweepSettings(seed=4, seeds=2, caption_data=profile.with_name("flickr"))
    assert settings_in("boosted", SweepSettings, profile=profile) == expected
    assert settings_in("boosted", SweepSettings, ["boosted"], profile=profile, seeds=7).seeds == 7

    profile.write_text("resampels: 100")
    with pytest.raises(VizattnError, match="Did you mean 'resamples'"):
        load_settings(profile)


def test_a_profile_sets_a_plain_variable_unless_papermill_did(tmp_path):
    (tmp_path / "mine.yml").write_text("base: sample\nfirst: 2\nsecond: 2")
    history = ["first = second = 1", "# Parameters\nsecond = 3"]
    values = {"In": history, "profile": tmp_path / "mine.yml", "first": 1, "second": 3}
    Chapter("mine", values)
    assert (values["first"], values["second"]) == (2, 3)


def test_a_second_pass_takes_no_result_of_the_first_for_a_parameter():
    start = "chapter = Chapter('mine', globals())"
    history = ["profile = None", start, "sets = [1]", "oops(", "profile = None\nseed = 2", start]
    settings = Chapter("mine", {"In": history, "sets": [1], "seed": 2}).settings
    assert (settings.sets, settings.seed) == (None, 2)


@pytest.fixture
def differences(tmp_path):
    """Adds a chapter to a run, and gives the settings on which the run then disagrees."""
    (tmp_path / "notebooks").mkdir()

    def add(name, record=None, **given):
        Chapter(name, {"out": tmp_path, **given}).record(**record or {})
        notebook = f"notebooks/{name}.ipynb"
        (tmp_path / notebook).write_bytes((ROOT / notebook).read_bytes())
        return Run(tmp_path, ROOT).differences

    return add


def test_settings_are_mixed_only_among_the_chapters_that_use_them(differences):
    differences("difficulty")
    assert not differences("size", sizes=[2, 4])
    assert not differences("tsne", sizes=[2, 4], perplexities=[5])
    assert set(differences("summary")) == {"sizes"}
    assert set(differences("difficulty", outputs="all")) == {"sizes", "outputs"}


def test_a_setting_that_is_newer_than_a_record_has_its_default(differences):
    older = load_settings().model_dump(mode="json", exclude={"test_share"})
    assert Settings().test_share is not None
    differences("size", record={"settings": older})
    assert not differences("difficulty")


def test_auto_precision_counts_as_what_it_came_to(differences):
    differences("size", precision="auto", device="cpu")
    assert not differences("tsne", precision="float32")
    on_gpu = differences("tsne", precision="auto", record={"precision": "bfloat16"})
    assert on_gpu == {"precision": {"size": "float32", "tsne": "bfloat16"}}


def test_a_copy_runs_without_the_chapters_that_it_dropped(tmp_path):
    (tmp_path / "notebooks").mkdir()
    for name in ("_toc.yml", "notebooks/size.ipynb"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    assert list(make_plan(tmp_path, {"profile": "sample"}).chapters) == ["size"]
    with pytest.raises(VizattnError, match="no notebook 'sise'"):
        make_plan(tmp_path, {"profile": "sample", "chapters": "sise"})


def test_a_chapter_gives_the_command_that_repeats_it():
    given = {"caption_data": "/home/me/flickr", "seeds": 2}
    assert Chapter("boosted", given, SweepSettings).command == (
        "vizattn run --profile sample --only boosted -p caption_data DIR/flickr -p caption_seeds 2"
    )
    given = {"profile": "photos", "data": "/home/me/cats", "sizes": [2, 4]}
    assert Chapter("size", given).command == (
        "vizattn run --profile photos --only size --data DIR/cats -p sizes '[2, 4]'"
    )
