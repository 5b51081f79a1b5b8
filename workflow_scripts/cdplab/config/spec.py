"""What all specs share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

# Names become parts of paths, shell commands and CSV cells, where these characters are inert.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Fraction = Annotated[float, Field(gt=0, lt=1)]


class Spec(BaseModel):
    """Immutable settings that refuse unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,  # a job validates one spec, and shouldn't pay to build them all
    )
