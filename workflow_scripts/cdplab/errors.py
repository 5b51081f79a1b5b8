"""The error shown to users as one message, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class CdplabError(Exception):
    """Something the user can put right. The message names the cause."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Puts the setting or file that an error is about before its message."""
    try:
        yield
    except CdplabError as error:
        raise CdplabError(f"{place}: {error}") from None


def check_format_version(version: object, newest: int, path: Path) -> None:
    if not isinstance(version, int) or version < 1:
        raise CdplabError(f"{path} is damaged: it has no format version.")
    if version > newest:
        raise CdplabError(
            f"{path} has format version {version}, and this cdplab reads up to {newest}. "
            "Upgrade cdplab."
        )
