"""From a profile and a few overrides to Settings."""

import json
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML, YAMLError

from vizattn_core import limits
from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.settings.notebooks import chapter_parameters
from vizattn_core.settings.schema import PROFILES, Settings
from vizattn_core.settings.strict import Parameters, accepts, split_list
from vizattn_core.storage import check_version

DEFAULT_PROFILE = "sample"
DECIDED_BY_BANK = ("data", "train_images", "backbone", "layer", "image_size", "preprocessing")
Model = TypeVar("Model", bound=Parameters)


def profile_names() -> list[str]:
    return sorted(path.stem for path in PROFILES.glob("*.yml"))


def load_settings(profile: str | Path | None = None, **overrides: Any) -> Settings:
    """Read a built-in profile (``sample`` by default) or a YAML file, and apply overrides.

    An override of ``None`` means "as in the profile".
    """
    return load_as(Settings, profile, overrides)


def load_as(
    model: type[Model],
    profile: str | Path | None,
    overrides: Mapping[str, Any],
    declared: Collection[str] = (),
) -> Model:
    """`load_settings` for a chapter with a `model` of its own, or with `declared` parameters."""
    given = {name: value for name, value in overrides.items() if value is not None}
    if "bank" in given and "data" in given:
        raise VizattnError("Give either data (photos to extract) or bank (done earlier), not both.")
    values, fields = read_profile(profile, model, declared), model.parameters()
    values = {name: value for name, value in values.items() if name in fields}
    if not issubclass(model, Settings):
        # A parameter wins over the profile, under either of its names.
        overridden = {model.own_names.get(name) for name in given}
        return model.parse({k: v for k, v in values.items() if k not in overridden} | given)
    return model.parse(_override(values, given) | {"profile": _find(profile).stem})


def read_profile(
    profile: str | Path | None, model: type[Parameters] = Settings, declared: Collection[str] = ()
) -> dict[str, Any]:
    """All that a profile holds: the study's settings, and any chapter's own parameters."""
    path, fields = _find(profile), Settings.parameters() | model.parameters()
    values = _read(path, fields)
    if others := [name for name in values if name not in fields and name not in declared]:
        known = chapter_parameters(Path.cwd(), path.absolute().parent) | fields.keys()
        for name in others:
            if name not in known:
                hint = did_you_mean(str(name), known, 1)
                raise VizattnError(f"There is no setting {name!r}.{hint}")
    return values


def _override(base: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    return base | (dict.fromkeys(DECIDED_BY_BANK) if values.get("bank") else {}) | values


def _find(given: str | Path | None) -> Path:
    profile = str(given or DEFAULT_PROFILE)
    if profile in profile_names():
        return PROFILES / f"{profile}.yml"
    if not (path := Path(profile).expanduser()).is_file():
        raise VizattnError(
            f"{profile!r} is neither a YAML file nor a built-in profile "
            f"({', '.join(profile_names())}).{did_you_mean(profile, profile_names(), 1)}"
        )
    return path


def _read(path: Path, fields: Mapping[str, Any]) -> dict[str, Any]:
    limits.check_file(path, limits.PROFILE_BYTES, "profile")
    try:
        # YAML 1.2 reads 3e-4 as a number, and refuses a setting that is given twice.
        values = YAML(typ="safe", pure=True).load(path)
    except (YAMLError, RecursionError) as error:
        where = getattr(error, "problem_mark", None)
        line = f", line {where.line + 1}," if where else ""
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise VizattnError(f"{path}{line} is not valid YAML: {cause}.") from None
    if not isinstance(values, dict):
        raise VizattnError(f"{path} should hold one `name: value` line for each setting.")

    version, base = values.pop("version", 1), values.pop("base", None)
    if not isinstance(version, int):
        raise VizattnError(f"{path}: version is the profile format's, a whole number such as 1.")
    check_version(version, path)
    if base is not None and base not in profile_names():
        raise VizattnError(f"{path}: base must be one of {', '.join(profile_names())}.")
    for name, value in values.items():
        if value == "None":  # as Python spells YAML's null
            values[name] = None
        elif value not in (None, "random"):
            values[name] = _beside(path, value, fields.get(name))
    return _override(_read(_find(base), fields) if base else {}, values)


def _beside(profile: Path, value: Any, annotation: Any) -> Any:
    """The value, with any paths in it taken as relative to the profile."""
    if accepts(annotation, Path):
        return (profile.parent / Path(str(value)).expanduser()).resolve()
    if annotation == tuple[Path, ...]:
        items = value if isinstance(value, list) else split_list(str(value))
        return [_beside(profile, item, Path) for item in items]
    return value


def as_typed(value: Any, annotation: Any) -> str:
    """A setting from a record as one would type it, with DIR for this machine's folders."""
    if value not in (None, "random") and accepts(annotation, Path):
        return f"DIR/{Path(value).name}"
    return value if isinstance(value, str) else json.dumps(value)


def command_for(
    model: type[Parameters], profile: str, changed: Mapping[str, Any], *options: str
) -> str:
    """The command that runs a profile with these values, as a record holds them."""
    if profile not in profile_names():
        profile = f"DIR/{Path(profile).stem}.yml"
    words = ["vizattn", "run", "--profile", profile, *options]
    for name, value in changed.items():
        words += ["--data"] if name == "data" else ["-p", model.own_names.get(name, name)]
        words.append(as_typed(value, model.model_fields[name].annotation))
    return shlex.join(words)
