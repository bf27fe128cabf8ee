"""A pydantic base for values that people type: in YAML, on a command line, through papermill."""

import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from vizattn_core.errors import VizattnError, did_you_mean


def accepts(annotation: Any, kind: type) -> bool:
    """Whether a field's annotation admits `kind`, looking through `| None` and `Annotated`."""
    origin = get_origin(annotation)
    if origin in (Union, UnionType, Annotated):
        return any(accepts(member, kind) for member in get_args(annotation))
    return (origin or annotation) is kind


def split_list(typed: str) -> list[str]:
    items = re.split(r"[,;\s]", typed.strip().strip("[]()"))
    return [item.strip().strip("'\"") for item in items if item.strip()]


class Parameters(BaseModel):
    """The base class for the parameters of a chapter that runs no study.

    It is a frozen pydantic model that reads values as people type them, and refuses unknown names.
    A chapter that adds parameters to a study's extends ``Settings``, which is one of these.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
    )

    # A name of its own for each field whose name means something else to the study.
    own_names: ClassVar[Mapping[str, str]] = {}

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value  # from NumPy
        annotation = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and not accepts(annotation, bool):
            raise ValueError("true and false are not values of this setting")
        if not isinstance(value, str | int | float | Path):
            return value
        if accepts(annotation, tuple) or accepts(annotation, list):  # '[2, 4]', '2,4' or 2
            return split_list(str(value))
        if accepts(annotation, Path):
            return Path(str(value)).expanduser()
        return value

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        """Each field's annotation, under the name that it has in a profile or a whole run."""
        return {
            cls.own_names.get(name, name): field.annotation
            for name, field in cls.model_fields.items()
        }

    @classmethod
    def names(cls) -> set[str]:
        """Every name under which a field may be given."""
        return {*cls.model_fields, *cls.own_names.values()}

    def changed(self, **changes: Any) -> Self:
        """A copy with these values, which are checked."""
        return self.parse(self.model_dump() | changes) if changes else self

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, turning pydantic's report into one line."""
        typed_as = {field: own for field, own in cls.own_names.items() if own in values}
        renamed = {field: values[own] for field, own in typed_as.items()}
        values = {k: v for k, v in values.items() if k not in typed_as.values()} | renamed
        for name in values:
            if name not in cls.model_fields:
                hint = did_you_mean(str(name), cls.model_fields, 1)
                raise VizattnError(f"There is no setting {name!r}.{hint}")
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
            if problem["loc"]:
                name = str(problem["loc"][0])
                name = typed_as.get(name, name)
                reason = f"{name} cannot be {reprlib.repr(problem['input'])}: {reason}"
            raise VizattnError(f"{reason}.") from None
