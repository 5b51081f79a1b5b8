"""Checks real templates as a whole, and settles the size and depth that all scans will have."""

from pathlib import Path

from cdplab.errors import CdplabError
from cdplab.scans.real_pairs import find_twins, load_pairs, load_templates
from cdplab.stages.context import Context


def run(
    job: Context,
    templates: dict[str, Path],
    scans: dict[str, dict[str, Path]],
    px_per_symbol: int | None,
    registered: bool,
) -> None:
    """`scans` holds a few files of each role: verifier, attacker and factory."""
    # Real templates are secrets, and so are the estimates and models made from them.
    job.results.chmod(0o700)
    for code, first in find_twins(load_templates(templates)).items():
        raise CdplabError(
            f"{templates[code]} is the same template as {templates[first]}, so a code that was "
            "trained on could also be tested on. Remove one."
        )
    formats = {}
    for role, files in scans.items():
        wanted = px_per_symbol if role == "verifier" else None
        sample = load_pairs(templates, files, wanted, registered).pairs.scans
        formats[role] = {"px_per_symbol": sample.px_per_symbol, "bits": 8 * sample.pixels.itemsize}
    job.vouch(formats=formats)
