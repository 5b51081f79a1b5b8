"""What all specs share."""

import re
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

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
    def _booleans_stay_booleans(cls, settings: Any) -> Any:
        """YAML reads yes, no, on and off as booleans, which would pass for 1 and 0."""
        for key, field in cls.model_fields.items() if isinstance(settings, dict) else ():
            if isinstance(settings.get(key), bool) and field.annotation is not bool:
                raise ValueError(f"{key} takes a number or a name, not yes or no.")
        return settings


def check_name(name: str, within: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise CdplabError(f"{within}: '{name}' can't be a name. {NAME_RULE}")
    return name
