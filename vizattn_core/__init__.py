"""When is visual attention useful? The public API; book/api.md is its reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vizattn_core import stimuli
    from vizattn_core.analysis.regression import Regression, regress
    from vizattn_core.attention.mechanisms import Attention
    from vizattn_core.data.bank import Bank, open_bank
    from vizattn_core.errors import VizattnError
    from vizattn_core.sets import Categories, CategorySet
    from vizattn_core.settings import Settings, load_settings
    from vizattn_core.study import Network, Study

__all__ = [
    "Attention",
    "Bank",
    "Categories",
    "CategorySet",
    "Network",
    "Regression",
    "Settings",
    "Study",
    "VizattnError",
    "load_settings",
    "open_bank",
    "regress",
    "stimuli",
]
_HOMES = ("errors", "data.bank", "settings", "sets", "study", "analysis.regression")
_OWN_HOME = {"Attention": ("attention.mechanisms",)}  # it needs torch, and nothing else


def __getattr__(name: str) -> Any:
    # On demand, so that the training code imports on a machine that has little besides torch.
    if name == "stimuli":
        return import_module(f"{__name__}.stimuli")
    for home in _OWN_HOME.get(name, _HOMES) if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
