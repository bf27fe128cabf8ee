"""When is visual attention useful? These are the public names; book/api.md is their reference."""

# ruff: noqa: F401 (the imports below are for type checkers)
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vizattn_core import measures, stimuli
    from vizattn_core.data.bank import Bank, open_bank
    from vizattn_core.engine.attention import Attention
    from vizattn_core.engine.cues import FeatureCue, PlaceCue
    from vizattn_core.engine.places import region
    from vizattn_core.engine.recipe import Learned
    from vizattn_core.engine.search import search
    from vizattn_core.engine.tasks import Classify, Detect, Task
    from vizattn_core.errors import NotApplicableError, VizattnError
    from vizattn_core.fingerprint import stored
    from vizattn_core.measures.regression import Regression, regress
    from vizattn_core.observer import Observer, fit_together
    from vizattn_core.observer.inspection import (
        change_map,
        channel_examples,
        overlay,
        priority_maps,
    )
    from vizattn_core.report.methods import methods
    from vizattn_core.sets import Categories, CategorySet
    from vizattn_core.settings import Settings, load_settings
    from vizattn_core.study import Network, Study
    from vizattn_core.sweeping import sweep
    from vizattn_core.trials import Trials
    from vizattn_core.trials.answers import read_answers

_HOMES = {
    "measures.regression": "Regression regress",
    "data.bank": "Bank open_bank",
    "engine.attention": "Attention",
    "engine.cues": "FeatureCue PlaceCue",
    "engine.places": "region",
    "engine.recipe": "Learned",
    "engine.search": "search",
    "engine.tasks": "Classify Detect Task",
    "errors": "NotApplicableError VizattnError",
    "fingerprint": "stored",
    "observer": "Observer fit_together",
    "observer.inspection": "change_map channel_examples overlay priority_maps",
    "report.methods": "methods",
    "sets": "Categories CategorySet",
    "settings": "Settings load_settings",
    "study": "Network Study",
    "sweeping": "sweep",
    "trials": "Trials",
    "trials.answers": "read_answers",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = [*_HOME_OF, "measures", "stimuli"]


def __getattr__(name: str) -> Any:
    # On demand, so that the training code imports on a machine that has little besides torch.
    if name in _HOME_OF:
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
