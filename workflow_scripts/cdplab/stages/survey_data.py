"""Checks real templates as a whole, and settles the size and depth that all scans will have."""

from pathlib import Path

from cdplab.errors import CdplabError
from cdplab.scans.printing import as_on_sheets
from cdplab.scans.real_pairs import find_twins, load_pairs, load_templates
from cdplab.stages.context import Context


def run(
    job: Context,
    folder: Path,
    templates: dict[str, Path],
    scans: dict[str, dict[str, Path]],
    px_per_symbol: int | None,
    registered: bool,
    simulated_dots: int | None,
) -> None:
    """`scans` holds a few files of each role: verifier, attacker and factory.

    `simulated_dots` is the dots per symbol of simulated fakes, if there are to be any.
    """
    # Real templates are secrets, and so are the estimates and models made from them.
    job.results.chmod(0o700)
    _, dots = as_on_sheets(folder, templates.values())
    if dots and simulated_dots and dots != simulated_dots:
        raise CdplabError(
            f"The sheets in {folder} have {dots} dots per symbol, and simulated fakes would have "
            f"{simulated_dots}. Set templates.dots_per_symbol to {dots}."
        )
    for code, first in find_twins(load_templates(templates)).items():
        raise CdplabError(
            f"{templates[code]} is the same template as {templates[first]}, so a code that was "
            "trained on could also be tested on. Remove one."
        )
    formats = {}
    for role, files in scans.items():
        wanted = px_per_symbol if role == "verifier" else None
        loaded = load_pairs(templates, files, wanted, registered)
        sample, native = loaded.pairs.scans, loaded.native_px_per_symbol
        formats[role] = {"px_per_symbol": sample.px_per_symbol, "bits": 8 * sample.pixels.itemsize}
        formats[role]["native_px_per_symbol"] = round(native)
    job.vouch(formats=formats)
