"""The order in which placements are tried: the cheap and likely ones first."""

from collections.abc import Iterable, Iterator
from itertools import chain

from cdplab.images import Patterns
from cdplab.scans.registration.guesses import Guess, best_guess, thumbnail
from cdplab.scans.registration.outlines import outlines
from cdplab.scans.registration.placement import Placement, rectangle
from cdplab.scans.registration.sampling import Pyramid

PROMISING_CORRELATION = 0.45
MAX_PROMISING_PER_LEVEL = 3
MAX_LONG_SHOTS = 6


def rough_placements(template: Patterns, pyramid: Pyramid) -> Iterator[Placement]:
    shape, wanted = (template.shape[0], template.shape[1]), thumbnail(template)
    long_shots: list[Guess] = []
    whole_image = [rectangle(pyramid.image.shape)]
    for level in chain([whole_image], outlines(pyramid, shape)):
        guesses = _ranked(best_guess(pyramid, shape, wanted, corners) for corners in level)
        for rank, guess in enumerate(guesses):
            if rank < MAX_PROMISING_PER_LEVEL and guess.correlation > PROMISING_CORRELATION:
                yield guess.placement
            else:
                long_shots.append(guess)
    for guess in _ranked(long_shots)[:MAX_LONG_SHOTS]:
        yield guess.placement


def _ranked(guesses: Iterable[Guess | None]) -> list[Guess]:
    return sorted(filter(None, guesses), key=lambda guess: -guess.correlation)
