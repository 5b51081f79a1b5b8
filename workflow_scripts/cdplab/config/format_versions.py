"""Refusing files that a later cdplab wrote."""

from pathlib import Path

from cdplab.errors import CdplabError


def check_format_version(version: object, newest: int, path: Path) -> None:
    if not isinstance(version, int) or version < 1:
        raise CdplabError(f"{path} is damaged: it has no format version.")
    if version > newest:
        raise CdplabError(
            f"{path} has format version {version}, and this cdplab reads up to {newest}. "
            "Upgrade cdplab."
        )
