"""One validated, frozen description of a study. Profiles are YAML files of it."""

from vizattn_core.settings.loading import load_settings, profile_names
from vizattn_core.settings.schema import Settings
from vizattn_core.settings.strict import Parameters

__all__ = ["Parameters", "Settings", "load_settings", "profile_names"]
