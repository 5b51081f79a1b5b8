"""The `register` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cdplab.cli.terminal import say
from cdplab.errors import CdplabError, within
from cdplab.process import prepare

SOME_FAILED_EXIT_CODE = 1


class Existing(StrEnum):
    REFUSE = "refuse"
    KEEP = "keep"
    REPLACE = "replace"


def register(
    template: Annotated[
        Path, typer.Argument(help="One code's template, or a sheet's folder or manifest.")
    ],
    image: Annotated[Path, typer.Argument(help="A scan or photo of the code, or of one page.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A PNG or TIFF file. For a sheet, a folder.")
    ],
    px_per_symbol: Annotated[
        int | None, typer.Option(min=1, help="By default, the nearest to the image's own.")
    ] = None,
    refine: Annotated[
        bool, typer.Option("--refine", help="Resample even a scan that is already aligned.")
    ] = False,
    existing: Annotated[
        Existing, typer.Option(help="What to do where an output file exists.")
    ] = Existing.REFUSE,
) -> None:
    """Find a code, or every code of a sheet, and write it aligned with its template."""
    prepare()
    from cdplab.scans.registration.single import RegistrationError
    from cdplab.scans.sheets.layout import is_sheet_path

    try:
        if is_sheet_path(template):
            _register_sheet(template, image, output, px_per_symbol, existing)
        else:
            _register_code(template, image, output, px_per_symbol, refine, existing)
    except RegistrationError as error:
        raise RegistrationError(f"{image}: {error}") from None


def _register_code(
    template: Path,
    image: Path,
    output: Path,
    px_per_symbol: int | None,
    refine: bool,
    existing: Existing,
) -> None:
    from cdplab.config.templates import MAX_DOTS_PER_SIDE
    from cdplab.data.image_files import check_scan_path, read_scan, read_template, write_scan
    from cdplab.scans.registration import single

    check_scan_path(output)
    if not _writable([output], [template, image], existing):
        say(f"Kept {output}.")
        return
    pattern = read_template(template, MAX_DOTS_PER_SIDE)
    with within(str(template)):
        single.check_template(pattern, px_per_symbol)
    found = single.register(pattern, read_scan(image), px_per_symbol, refine=refine)
    write_scan(output, found.pixels)
    source = f"from {found.native_px_per_symbol:.2f}" if found.resampled else "already aligned"
    say(
        f"Wrote {output}, at {found.px_per_symbol} px per symbol ({source}). It matches the "
        f"template by {found.match:.0f} standard deviations, which a fake can do too."
    )
    if found.damaged_share >= 0.01:
        say(f"About {found.damaged_share:.0%} of the code is covered, damaged or solid ink.")


def _register_sheet(
    path: Path, image: Path, output: Path, px_per_symbol: int | None, existing: Existing
) -> None:
    from statistics import median

    from cdplab.data.image_files import LOSSLESS_SUFFIXES, read_scan, write_scan
    from cdplab.scans.registration.single import check_px_per_symbol, nearest_px_per_symbol
    from cdplab.scans.registration.views import resample
    from cdplab.scans.registration.whole_sheet import locate_page
    from cdplab.scans.sheets.layout import TEMPLATE_FOLDER, read_sheets, read_templates

    folder, sheets = read_sheets(path)
    if not output.is_dir() and (output.exists() or output.suffix.lower() in LOSSLESS_SUFFIXES):
        raise CdplabError(f"{output} names a file. A sheet's codes are written into a folder.")
    if output.resolve() == (folder / TEMPLATE_FOLDER).resolve():
        raise CdplabError(f"{output} holds the templates. Give the scans another folder.")
    check_px_per_symbol((min(sheet.symbols for sheet in sheets),), px_per_symbol)
    templates, pixels = read_templates(folder, sheets), read_scan(image)
    page = locate_page(sheets, templates, pixels)

    shape = (page.sheet.symbols, page.sheet.symbols)
    check_px_per_symbol(shape, px_per_symbol)
    native = median(located.native_px_per_symbol for located in page.found.values())
    k = px_per_symbol or nearest_px_per_symbol(shape, native)
    targets = _writable([output / f"{code}.png" for code in page.found], [image], existing)
    for target in targets:
        write_scan(target, resample(pixels, page.found[target.stem].placement, k))

    kept = len(page.found) - len(targets)
    say(
        f"Sheet {page.sheet.id}, page {page.page} of {page.sheet.pages}: found {len(page.found)} "
        f"of {len(page.found) + len(page.failed)} codes. Wrote {len(targets)} to {output}, at {k} "
        f"px per symbol (from {native:.2f}){f', and kept {kept} earlier ones' * bool(kept)}."
    )
    still_missing = {
        code: reason
        for code, reason in page.failed.items()
        if not (existing == Existing.KEEP and (output / f"{code}.png").exists())
    }
    for code, reason in still_missing.items():
        say(f"{code}: {reason}", err=True)
    if still_missing:
        raise typer.Exit(SOME_FAILED_EXIT_CODE)


def _writable(targets: list[Path], inputs: list[Path], existing: Existing) -> list[Path]:
    """The targets to write. An input is never among them."""
    taken = [target for target in targets if target.exists()]
    for target in taken:
        if any(source.exists() and target.samefile(source) for source in inputs):
            raise CdplabError(f"{target} is an input. Give the output another name.")
    if taken and existing == Existing.REFUSE:
        others = f" and {len(taken) - 1} more exist" if len(taken) > 1 else " exists"
        raise CdplabError(
            f"{taken[0]}{others} already, so nothing was written. Choose another output, or pass "
            "`--existing keep` or `--existing replace`."
        )
    return [t for t in targets if existing == Existing.REPLACE or t not in taken]
