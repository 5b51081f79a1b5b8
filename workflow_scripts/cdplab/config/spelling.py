"""One form for each number and truth value, however it was spelt."""

import contextlib
import re
from typing import Any

COMMA_ADVICE = "Write numbers with a decimal point, and no commas: 0.5, 1000."

# Two in England, and two thousand in Germany.
TWO_WAYS = re.compile(r"[1-9]\d{0,2}\.000")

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
