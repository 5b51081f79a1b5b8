"""Validating settings, with one short message for what is wrong."""

import difflib
import re
import reprlib
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from cdplab.config.spec import NAME_PATTERN, NAME_RULE, types_in
from cdplab.config.spelling import COMMA_ADVICE
from cdplab.errors import CdplabError

Model = TypeVar("Model", bound=BaseModel)

_BOUND_WORDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel = 100, 2


def validate(model: type[Model], settings: Any, within: str = "") -> Model:
    """`settings` as a `model`. `within` names their place, for the message."""
    try:
        return model.model_validate(settings)
    except ValidationError as failure:
        # A misspelt key also causes a "missing" error, and is the more useful of the two.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
        owner, keys = _locate(model, error["loc"])
        parts = [within, ".".join(keys), _explain(error, owner)]
        raise CdplabError(": ".join(filter(None, parts))) from None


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


def _explain(error: ErrorDetails, owner: type[BaseModel]) -> str:
    context, key = error.get("ctx", {}), str(error["loc"][-1]) if error["loc"] else ""
    given = _BRIEF.repr(error["input"])
    if error["input"] is None and error["type"] not in ("extra_forbidden", "value_error"):
        field = owner.model_fields.get(key)
        has_default = field is not None and not field.is_required()
        return "a value is needed." + " Delete the line to get the default." * has_default
    match error["type"]:
        case "extra_forbidden" if key.isdigit() and not error["input"]:  # from {a: 0,5}
            return f"this looks like the end of a number. {COMMA_ADVICE}"
        case "int_parsing" | "float_parsing" if re.search(r"\d,\d", given):
            return f"{given} is no number. {COMMA_ADVICE}"
        case "int_parsing" | "int_from_float" | "int_type":
            return f"expected a whole number, not {given}."
        case "float_parsing" | "float_type" | "finite_number":
            return f"expected a finite number, not {given}."
        case "extra_forbidden":
            return unknown("setting", key, owner.model_fields)
        case "union_tag_invalid":
            methods = context["expected_tags"].replace("'", "").split(", ")
            if error["input"].get("method") is None:
                return f"method needs a value. Allowed: {', '.join(methods)}."
            unnamed = " An entry without `method` is taken for the method of its name."
            return unknown("method", context["tag"], methods) + unnamed * (context["tag"] == key)
        case "value_error":
            return str(context["error"])
        case "missing":
            return "this setting is required."
        case "string_pattern_mismatch" if context["pattern"] == NAME_PATTERN:
            return NAME_RULE
        case "string_pattern_mismatch":
            return f"{given} is not allowed. It must match {context['pattern']}."
        case "bool_parsing" | "bool_type":
            return f"expected true or false, not {given}."
        case "literal_error" if isinstance(error["input"], str) and "'" in context["expected"]:
            return unknown("value", error["input"], re.findall("'(.*?)'", context["expected"]))
        case "too_short":
            return "at least one entry is needed."
        case "too_long":
            return (
                f"{context['actual_length']} entries are over the limit of {context['max_length']}."
            )
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"expected 'key: value' settings, not {given}."
        case "greater_than" | "greater_than_equal" | "less_than" | "less_than_equal":
            allowed = describe_range(owner.model_fields.get(key)) or _in_words(context)
            return f"{error['input']} is out of range. Allowed: {allowed}."
    return f"{error['msg']}, not {given}."


def _in_words(bounds: dict[str, Any]) -> str:
    words = [f"{word} {bounds[b]:,.10g}" for b, word in _BOUND_WORDS.items() if b in bounds]
    return " and ".join(words)


def _locate(model: type[BaseModel], location: tuple[int | str, ...]) -> tuple[Any, list[str]]:
    """The spec that owns the last key of an error's location, and the keys as the user wrote."""
    owner, candidates = model, [model]
    keys: list[str] = []
    for step in map(str, location):
        tagged = [spec for spec in candidates if _method_of(spec) == step]
        # Below a table of methods come the user's name and then pydantic's tag, which may be equal.
        if tagged and len(candidates) > 1 and keys[-1] not in owner.model_fields:
            candidates = tagged
            continue
        if step != "[key]":
            keys.append(step)
        if len(candidates) == 1:
            owner = candidates[0]
            field = owner.model_fields.get(step)
            candidates = _specs_in(field.annotation) if field else candidates
    return owner, keys


def _method_of(spec: type[BaseModel]) -> str | None:
    return spec.model_fields["method"].default if "method" in spec.model_fields else None


def _specs_in(annotation: Any) -> list[type[BaseModel]]:
    return [each for each in types_in(annotation) if isinstance(each, type(BaseModel))]
