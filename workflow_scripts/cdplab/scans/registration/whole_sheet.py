"""Registering every code on a scan of one page of a sheet.

One code is recognised by its pattern. The manifest then says where its neighbours lie, and each
that is found corrects the forecast for the next, so the page may be turned, stretched or warped.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.images import Floats, Patterns, Pixels, cell_means
from cdplab.scans.registration.refine import refined
from cdplab.scans.registration.search import (
    GUESS_CELLS,
    THUMBNAIL_RIM,
    best_guess,
    guesses,
    oriented_views,
    outlines,
    thumbnail,
)
from cdplab.scans.registration.single import (
    NEGATIVE,
    CodeNotFoundError,
    Located,
    NegativeError,
    RegistrationError,
    locate,
)
from cdplab.scans.registration.views import (
    SAMPLES_PER_CELL,
    Guess,
    Placement,
    Pyramid,
    grid_for,
    middle,
    rectangle,
    unit_rows,
)
from cdplab.scans.sheets.layout import PlacedCode, Sheet, paper_name

MAX_OUTLINES_COMPARED = 300  # at each level of the pyramid
MAX_ANCHORS_TRIED = 6
NEIGHBOURS = 6
SEARCH_MARGIN_SIDES = 0.75


@dataclass(frozen=True)
class ScannedPage:
    """The codes of the page that a scan shows: where each lies, or why it wasn't found."""

    sheet: Sheet
    page: int
    found: dict[str, Located]
    failed: dict[str, str]


def locate_page(
    sheets: Sequence[Sheet], templates: Mapping[str, Patterns], image: Pixels
) -> ScannedPage:
    """Finds which page of `sheets` the image shows, and then each of its codes."""
    try:
        sheet, first, located = _find_anchor(sheets, templates, Pyramid(image))
    except CodeNotFoundError as absent:
        try:
            _find_anchor(sheets, templates, Pyramid(~image))
        except RegistrationError:
            raise absent from None
        raise NegativeError(NEGATIVE) from None
    codes = sheet.on_page(first.page)
    origins = np.array([(code.left_dots, code.top_dots) for code in codes])
    on_paper = origins[:, None] + rectangle((sheet.code_dots,) * 2)
    distances = np.linalg.norm(origins[:, None] - origins, axis=-1)

    found, failed = {codes.index(first): located}, dict[int, str]()
    while waiting := [n for n in range(len(codes)) if n not in found and n not in failed]:
        known = np.array(list(found))
        number = waiting[distances[waiting][:, known].min(axis=1).argmin()]
        nearest = known[distances[number, known].argsort()[:NEIGHBOURS]]
        in_scan = np.array([found[n].placement.corners for n in nearest])
        corners = _forecast(on_paper[nearest], in_scan, on_paper[number])
        try:
            if codes[number].id not in templates:
                raise RegistrationError("Its template is missing.")
            found[number] = _locate_near(templates[codes[number].id], image, corners)
        except RegistrationError as error:
            failed[number] = str(error)
    return ScannedPage(
        sheet,
        first.page,
        {codes[n].id: found[n] for n in sorted(found)},
        {codes[n].id: failed[n] for n in sorted(failed)},
    )


def _forecast(on_paper: Floats, in_scan: Floats, wanted: Floats) -> Floats:
    """Where the affine map that fits the known corners puts the `wanted` ones."""
    known, asked = (np.insert(each.reshape(-1, 2), 2, 1, axis=1) for each in (on_paper, wanted))
    return asked @ np.linalg.lstsq(known, in_scan.reshape(-1, 2))[0]


def _locate_near(template: Patterns, image: Pixels, corners: Floats) -> Located:
    """Searches only the surroundings of `corners`, which keeps time and memory small."""
    size, centre = np.array(image.shape[::-1]), corners.mean(axis=0)
    if (centre < 0).any() or (centre > size).any():
        raise RegistrationError("It lies outside the scan.")
    margin = SEARCH_MARGIN_SIDES * np.linalg.norm(corners[0] - corners[1])
    left, top = start = (corners.min(axis=0) - margin).clip(0).astype(int)
    right, bottom = (corners.max(axis=0) + margin).astype(int) + 1
    pyramid = Pyramid(image[top:bottom, left:right])
    forecast = Placement.from_corners(template.shape, corners - start)
    tried = chain([Guess(forecast, GUESS_CELLS)], guesses(template, pyramid))
    located = locate(template, pyramid, tried)
    to_image = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]]) @ located.placement.homography
    return replace(located, placement=replace(located.placement, homography=to_image))


def _find_anchor(
    sheets: Sequence[Sheet], templates: Mapping[str, Patterns], pyramid: Pyramid
) -> tuple[Sheet, PlacedCode, Located]:
    """The first code that is found, which tells the sheet and the page."""
    refusal: RegistrationError = CodeNotFoundError(
        "No code of the sheet was found. The image shows another sheet, or is too coarse or too "
        "blurred: scan at the printer's resolution or finer."
    )
    for sheet, code, corners in _likely_pairs(sheets, templates, pyramid):
        template, shape = templates[code.id], (sheet.symbols, sheet.symbols)
        if guess := best_guess(pyramid, shape, thumbnail(template), corners):
            if placement := refined(template, pyramid, guess):
                _check_scale(sheet, _flat_views(sheet, code, placement, templates, pyramid))
            try:
                return sheet, code, locate(template, pyramid, [guess])
            except CodeNotFoundError:
                continue
            except RegistrationError as error:
                refusal = RegistrationError(f"No code of the sheet registers. {code.id}: {error}")
    raise refusal


def _likely_pairs(
    sheets: Sequence[Sheet], templates: Mapping[str, Patterns], pyramid: Pyramid
) -> Iterator[tuple[Sheet, PlacedCode, Floats]]:
    """For each level of the pyramid, the outlines that look most like one of the codes."""
    codes = [(sheet, code) for sheet in sheets for code in sheet.codes if code.id in templates]
    # Sheets' codes are square, and larger than a thumbnail, so all thumbnails have one size.
    wanted = _as_rows([thumbnail(templates[code.id]) for _, code in codes])
    shape = (min(sheet.symbols for sheet in sheets),) * 2
    for level in outlines(pyramid, shape):
        pairs = []
        for corners in level[:MAX_OUTLINES_COMPARED]:
            if views := [view for _, view in oriented_views(pyramid, shape, corners)]:
                likeness = (_as_rows(views) @ wanted.T).max(axis=0)
                sheet, code = codes[int(likeness.argmax())]
                pairs.append((float(likeness.max()), (sheet, code, corners)))
        pairs.sort(key=lambda pair: -pair[0])
        yield from (pair for _, pair in pairs[:MAX_ANCHORS_TRIED])


def _as_rows(views: Sequence[Floats]) -> Floats:
    return unit_rows(np.array([middle(view, THUMBNAIL_RIM).ravel() for view in views]))


# Telling from a page's codes that it wasn't printed at 100%

MOST_SWAY_SYMBOLS = 0.25  # a sawtooth of one symbol has a wave of 0.32 in it
NOISE_SDS = 3.0
FEWEST_CYCLES = 1.5  # across a code: a slower wave is a bend in the paper
FEWEST_SYMBOLS = 2000


def _flat_views(
    sheet: Sheet,
    code: PlacedCode,
    placement: Placement,
    templates: Mapping[str, Patterns],
    pyramid: Pyramid,
) -> list[tuple[Patterns, Floats]]:
    """The templates of `code` and its neighbours, each with its symbols as read with no warp."""
    square = rectangle((sheet.code_dots,) * 2)
    offsets = {
        each.id: np.array([each.left_dots - code.left_dots, each.top_dots - code.top_dots])
        for each in sheet.on_page(code.page)
        if each.id in templates
    }
    views = []
    for name in sorted(offsets, key=lambda name: np.hypot(*offsets[name]))[:NEIGHBOURS]:
        corners = _forecast(square, placement.corners, square + offsets[name])
        guess = Guess(Placement.from_corners(placement.shape, corners), GUESS_CELLS)
        if fitted := refined(templates[name], pyramid, guess):
            flat = Placement(fitted.shape, fitted.homography)
            grid = grid_for(flat.shape, sheet.symbols)
            views.append((templates[name], cell_means(pyramid.view(flat, grid), SAMPLES_PER_CELL)))
    return views


def _check_scale(sheet: Sheet, codes: Sequence[tuple[Patterns, Floats]]) -> None:
    """Each code is its template, and the mean grey of each symbol on an even grid."""
    if len(codes) * sheet.symbols**2 >= FEWEST_SYMBOLS and _sway(codes) > MOST_SWAY_SYMBOLS:
        paper = paper_name(sheet)
        raise RegistrationError(
            f"Sheet {sheet.id} was scaled when it was printed, so its codes have lost or gained "
            f"dots. It is made for {paper} paper, and is shrunk to fit other paper, as A4 is on "
            f"Letter. Print it on {paper} at 100%, without 'fit to page', or make a sheet for your "
            "paper with `cdplab sheet --paper`."
        )


def _sway(codes: Sequence[tuple[Patterns, Floats]]) -> float:
    """The height, in symbols, of the largest wave that most codes' rows and columns follow.

    A page at 94% loses one row of dots in 17, and one column. Between the losses the symbols creep
    off their places and then jump back, in a sawtooth that has one period both ways and in every
    code. The banding of a printer or a scanner runs one way only, and wrinkles keep no period.
    """
    heights = []
    for template, seen in codes:
        around = sliding_window_view(template - template.mean(), (3, 3)).reshape(-1, 9)
        levels = seen[1:-1, 1:-1] - seen[1:-1, 1:-1].mean()
        expected = (around @ np.linalg.lstsq(around, levels.ravel())[0]).reshape(levels.shape)
        rest = levels - expected
        heights.append(np.minimum(_waves(expected, rest), _waves(expected.T, rest.T)))
    return float(np.quantile(heights, 0.5, axis=0, method="lower").max())


def _waves(expected: Floats, rest: Floats) -> Floats:
    """How far the rows sway up and down at each frequency, or 0 where that may be noise."""
    slope = np.gradient(expected, axis=0)
    energy = np.square(slope).sum() + 1e-9
    finer = 4  # frequencies for each cycle across the code
    spectrum = np.fft.rfft((rest * slope).sum(axis=1), finer * len(rest))
    heights = 2 * np.abs(spectrum[round(finer * FEWEST_CYCLES) :]) / energy
    return np.where(heights > NOISE_SDS * 2 * rest.std() / np.sqrt(energy), heights, 0)
