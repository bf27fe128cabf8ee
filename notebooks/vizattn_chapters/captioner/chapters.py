"""What the two notebooks call. Without data they get recorded results, and torch stays unloaded."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from vizattn_chapters.captioner import extra
from vizattn_chapters.captioner.settings import CaptionMapSettings, SweepSettings
from vizattn_chapters.shared.recorded import Results
from vizattn_core.errors import VizattnError
from vizattn_core.settings import Settings, StrictModel


def caption_map_results(settings: CaptionMapSettings) -> Results:
    """Section 1 of the supplement: caption maps, compared with human ones."""
    if not (settings.coco_captions and settings.coco_instances and settings.human_maps):
        needs = "coco_captions, coco_instances and human_maps"
        return read_recorded("caption_maps", settings, needs)
    extra.require("HanTa", "pycocotools", "sentence_transformers")
    from vizattn_chapters.captioner.comparison import compare_maps

    return compare_maps(settings)


def sweep_results(
    settings: SweepSettings, on_run: Callable[[pd.DataFrame], object] = lambda table: None
) -> Results:
    """Section 2: the sweep over ε. `on_run` gets the table so far whenever a run finishes."""
    if not (settings.caption_data and settings.saliency_data):
        return read_recorded("boosted", settings, "caption_data and saliency_data")
    from vizattn_chapters.captioner.sweep_tables import run_sweep

    return run_sweep(settings, on_run)


def read_recorded(name: str, settings: StrictModel, needs: str) -> Results:
    """The recorded results, which answer to no setting."""
    changed = list(settings.model_dump(exclude_defaults=True))
    # A run of the whole book hands `seed` and the like to every notebook, so those only get a note.
    if own := [key for key in changed if key not in Settings.model_fields]:
        raise VizattnError(
            f"Setting {', '.join(own)} alone would change nothing, as the recorded results would "
            f"be shown. To recompute them, give {needs}."
        )
    results = Results.read(name)
    return replace(results, settings=settings.parse(results.settings), ignored=changed)
