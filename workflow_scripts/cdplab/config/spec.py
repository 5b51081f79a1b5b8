"""What all specs share."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from cdplab.config.spelling import TWO_WAYS, as_number
from cdplab.errors import CdplabError

# Names become parts of paths, shell commands and CSV cells, where these characters are inert.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"
NAME_RULE = "A name is up to 40 letters, digits, '_' and '-', and starts with a letter or digit."

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
# Lets `printers: indigo5500` stand for a list of one.
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
Devices = Annotated[list[str], OneOrMore, Field(min_length=1)]


class Spec(BaseModel):
    """Immutable settings that refuse unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,  # a job validates one spec, and shouldn't pay to build them all
    )

    @model_validator(mode="before")
    @classmethod
    def _read_numbers(cls, settings: Any) -> Any:
        """Pydantic would take True for 1, and wouldn't take the text 1e3 for a whole number."""
        if not isinstance(settings, dict):
            return settings
        settings = dict(settings)
        for key in [key for key in settings if key in cls.model_fields]:
            value, annotation = settings[key], cls.model_fields[key].annotation
            if isinstance(value, bool) and annotation is not bool:
                raise ValueError(f"{key} takes a number or a name, not yes or no.")
            if isinstance(value, str | list) and int in types_in(annotation):
                if isinstance(value, str) and TWO_WAYS.fullmatch(value):
                    raise ValueError(f"{key} takes a whole number: write {value} with no point.")
                settings[key] = as_number(value)
        return settings


def types_in(annotation: Any) -> Iterator[Any]:
    """An annotation, and all that it is made of."""
    yield annotation
    for argument in get_args(annotation):
        yield from types_in(argument)


def check_name(name: str, within: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise CdplabError(f"{within}: {name!r} can't be a name. {NAME_RULE}")
    return name
