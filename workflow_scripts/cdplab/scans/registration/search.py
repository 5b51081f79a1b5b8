"""The order in which placements are tried: the cheap and likely ones first."""

from collections.abc import Iterable, Iterator
from itertools import chain

from cdplab.images import Patterns
from cdplab.scans.registration.guesses import Guess, best_guess, thumbnail
from cdplab.scans.registration.outlines import outlines
from cdplab.scans.registration.placement import rectangle
from cdplab.scans.registration.sampling import Pyramid
from cdplab.scans.registration.sweep import sweep

PROMISING_CORRELATION = 0.5
MAX_TRIED = 4  # at each stage
MAX_SECOND_LOOKS = 40
SECOND_LOOK_CELLS = (40, 80)


def guesses(template: Patterns, pyramid: Pyramid) -> Iterator[Guess]:
    shape, wanted = (template.shape[0], template.shape[1]), thumbnail(template)
    seen: list[Guess] = []
    for level in chain([[rectangle(pyramid.image.shape)]], outlines(pyramid, shape)):
        ranked = _ranked(best_guess(pyramid, shape, wanted, corners) for corners in level)
        yield from (g for g in ranked[:MAX_TRIED] if g.correlation > PROMISING_CORRELATION)
        seen += ranked

    # A faint likeness, as of a fake or a mottled print, shows only over many more cells.
    seen = _ranked(seen)[:MAX_SECOND_LOOKS]
    for cells in SECOND_LOOK_CELLS:
        wanted = thumbnail(template, cells)
        closer = (best_guess(pyramid, shape, wanted, guess.outline, cells) for guess in seen)
        yield from _ranked(closer)[:MAX_TRIED]
        if cells >= max(shape):
            break
    yield from (g for g in seen[:MAX_TRIED] if g.correlation <= PROMISING_CORRELATION)
    yield from _ranked(sweep(template, pyramid))[:MAX_TRIED]


def _ranked(guesses: Iterable[Guess | None]) -> list[Guess]:
    return sorted(filter(None, guesses), key=lambda guess: -guess.correlation)
