"""Typed settings: how they are spelt, checked, and explained when they are wrong.

Pydantic checks them and difflib guesses at a misspelt one. What is left here is to read numbers
from text, as files give them, and to word one fault for someone who is editing a config.
"""

import contextlib
import difflib
import re
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PydanticSchemaGenerationError,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from cdplab.errors import CdplabError

COMMA_ADVICE = "Write numbers with a decimal point, and no commas: 0.5, 1000."

# Two in England, and two thousand in Germany.
TWO_WAYS = re.compile(r"[1-9]\d{0,2}\.000")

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

    @classmethod
    def settings(cls) -> dict[str, FieldInfo]:
        """Its fields, by the keys that a config gives them."""
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _read_numbers(cls, settings: Any) -> Any:
        """Pydantic would take True for 1, and wouldn't take the text 1e3 for a whole number."""
        if not isinstance(settings, dict):
            return settings
        settings = dict(settings)
        for key in [key for key in settings if key in cls.model_fields]:
            value, types = settings[key], list(types_in(cls.model_fields[key].annotation))
            if isinstance(value, bool) and bool not in types and Any not in types:
                raise ValueError(f"{key} takes a number or a name, not yes or no.")
            if isinstance(value, str | list) and int in types:
                if isinstance(value, str) and TWO_WAYS.fullmatch(value):
                    raise ValueError(f"{key} takes a whole number: write {value} with no point.")
                settings[key] = as_number(value)
        return settings


Model = TypeVar("Model", bound=Spec)


def validate(model: type[Model], settings: Any, within: str = "") -> Model:
    """`settings` as a `model`. `within` names their place, for the message."""
    with explaining(model, within):
        return model.model_validate(settings)


@contextlib.contextmanager
def explaining(model: type[Spec], within: str = "", path: str = "") -> Iterator[None]:
    """Turns a failure to validate `model` into one message. `path` is its own dotted key."""
    try:
        yield
    except ValidationError as failure:
        # A misspelt key also causes a "missing" error, and is the more useful of the two.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
        owner, keys = _locate(model, error["loc"])
        parts = [within, ".".join(filter(None, [path, *keys])), _explain(error, owner)]
        raise CdplabError(": ".join(filter(None, parts))) from None
    except PydanticSchemaGenerationError:
        raise CdplabError(
            f"{model.__name__}: an annotated attribute is a setting, so it needs a type that a "
            "config can hold. Leave what fit learns unannotated, and just assign it to self."
        ) from None
    except CdplabError as error:  # from a method among its settings
        raise CdplabError(": ".join(filter(None, [within, str(error)]))) from None


def check_name(name: str, within: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise CdplabError(f"{within}: {name!r} can't be a name. {NAME_RULE}")
    return name


def types_in(annotation: Any) -> Iterator[Any]:
    """An annotation, and all that it is made of."""
    yield annotation
    for argument in get_args(annotation):
        yield from types_in(argument)


# Numbers and truths, from text

_TRUTH = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def as_number(value: Any) -> Any:
    """A whole number as an int and any other as a float. What is no number stays as it is."""
    if isinstance(value, list):
        return [as_number(each) for each in value]
    if isinstance(value, str) and not TWO_WAYS.fullmatch(value):
        with contextlib.suppress(ValueError):
            return int(value)
        with contextlib.suppress(ValueError):
            value = float(value)
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value


def as_number_or_truth(value: Any) -> Any:
    return as_number(_TRUTH.get(value.lower(), value) if isinstance(value, str) else value)


# Messages

# By pydantic's type of error. Its own words are those of Python: 'valid dictionary', 'field'.
_FAULTS = {
    ("int_parsing", "int_from_float", "int_type"): "expected a whole number, not {given}.",
    ("float_parsing", "float_type", "finite_number"): "expected a finite number, not {given}.",
    ("bool_parsing", "bool_type"): "expected true or false, not {given}.",
    ("model_type", "model_attributes_type", "dict_type"): (
        "expected 'key: value' settings, not {given}."
    ),
    ("string_pattern_mismatch",): "{given} is not allowed. It must match {pattern}.",
    ("missing",): "this setting is required.",
    ("too_short",): "at least one entry is needed.",
    ("too_long",): "{actual_length} entries are over the limit of {max_length}.",
    ("value_error",): "{error}",
}
_BOUND_WORDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel = 100, 2


def unknown(what: str, name: object, allowed: Iterable[str]) -> str:
    """Says that `name` is not among `allowed`, and guesses what was meant."""
    choices = list(allowed)
    typed = unicodedata.normalize("NFKC", str(name)).lower()
    guess = "".join(
        f" Did you mean '{close}'?" for close in difflib.get_close_matches(typed, choices, 1)
    )
    return f"unknown {what} {_BRIEF.repr(str(name))}.{guess} Allowed: {', '.join(choices)}."


def describe_range(field: FieldInfo | None) -> str:
    """The limits on a number, such as "above 0 and below 1", or nothing if it has none."""
    if field is None:
        return ""
    # The limits of an optional number may sit on the number within the union.
    inner = [each for option in get_args(field.annotation) for each in get_args(option)[1:]]
    limits = field.metadata + [limit for each in inner for limit in getattr(each, "metadata", [])]
    return _in_words({b: getattr(x, b) for x in limits for b in _BOUND_WORDS if hasattr(x, b)})


def _in_words(bounds: dict[str, Any]) -> str:
    words = [f"{word} {bounds[b]:,.10g}" for b, word in _BOUND_WORDS.items() if b in bounds]
    return " and ".join(words)


def _explain(error: ErrorDetails, owner: type[Spec]) -> str:
    context, key = error.get("ctx", {}), str(error["loc"][-1]) if error["loc"] else ""
    value, field = error["input"], owner.settings().get(key)
    given = _BRIEF.repr(value)
    match error["type"]:
        case "extra_forbidden" if key.isdigit() and not value:  # from {a: 0, 5}
            return f"this looks like the end of a number. {COMMA_ADVICE}"
        case "extra_forbidden":
            return unknown("setting", key, owner.settings())
        case kind if value is None and kind != "value_error":
            has_default = field is not None and not field.is_required()
            return "a value is needed." + " Delete the line to get the default." * has_default
        case "int_parsing" | "float_parsing" if re.search(r"\d,\d", given):
            return f"{given} is no number. {COMMA_ADVICE}"
        case "string_pattern_mismatch" if context["pattern"] == NAME_PATTERN:
            return NAME_RULE
        case "literal_error" if isinstance(value, str) and "'" in context["expected"]:
            return unknown("value", value, re.findall("'(.*?)'", context["expected"]))
        case "greater_than" | "greater_than_equal" | "less_than" | "less_than_equal":
            allowed = describe_range(field) or _in_words(context)
            return f"{value} is out of range. Allowed: {allowed}."
    for kinds, fault in _FAULTS.items():
        if error["type"] in kinds:
            return fault.format(given=given, **context)
    return f"{error['msg']}, not {given}."


def _locate(model: type[Spec], location: tuple[int | str, ...]) -> tuple[type[Spec], list[str]]:
    """The spec that owns the last key of an error's location, and the keys as the user wrote."""
    owner, inner, keys = model, [model], [str(step) for step in location if step != "[key]"]
    for key in keys:
        owner = inner[0] if inner else owner
        if field := owner.settings().get(key):
            classes = [each for each in types_in(field.annotation) if isinstance(each, type(Spec))]
            inner = [each for each in classes if issubclass(each, Spec)]
    return owner, keys
