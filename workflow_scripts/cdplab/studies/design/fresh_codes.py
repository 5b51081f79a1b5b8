"""Playing the game on as many fresh codes as are asked for, a chunk at a time.

A code's streams follow from its purpose and its number alone. So codes of two purposes have nothing
in common, and those of one are the same codes and prints for every attack, drift and chunk size.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from cdplab.authenticators.base import Authenticator
from cdplab.channel.channel import Channel
from cdplab.channel.templates import draw_templates
from cdplab.config.templates import TemplateSpec
from cdplab.evaluation.game import Forger, play
from cdplab.evaluation.intervals import ScoreSample
from cdplab.evaluation.threats import ORIGINAL
from cdplab.images import Floats
from cdplab.runtime import progress
from cdplab.seeds import Seed
from cdplab.studies.design.settings import NO_DRIFT, Drift

LARGEST_CHUNK = 1000


class ProbeKind(NamedTuple):
    """Originals, or one attack's fakes from one printer."""

    attack: str
    fake_printer: str = ""


ORIGINALS = ProbeKind(ORIGINAL)


class Chunk(NamedTuple):
    """All that tells some scores of a scenario from its others."""

    kind: ProbeKind
    drift: Drift
    purpose: str
    codes: range


class ScoreStore(Protocol):
    """Where one scenario's scores are kept. A dict will do."""

    def get(self, chunk: Chunk, /) -> Floats | None: ...

    def __setitem__(self, chunk: Chunk, scores: Floats, /) -> None: ...


@dataclass(frozen=True, eq=False)
class Scenario:
    """A design's fitted authenticator and forgers, under one condition that it has to hold in."""

    conditions: Mapping[str, object]
    """As the tables name it."""
    templates: TemplateSpec
    channel: Channel
    factory: Channel
    """The defender's printer, with the scanner that enrols prints."""
    authenticator: Authenticator
    forgers: Mapping[ProbeKind, Forger]
    averaging: Callable[[str, int], "Scenario"]
    """The same authenticator, against one attack that has retrained on so many prints of a code."""
    seed: Seed
    drift: Drift = NO_DRIFT
    chunk_size: int = LARGEST_CHUNK
    store: ScoreStore = field(default_factory=dict[Chunk, Floats])

    @property
    def attacks(self) -> list[str]:
        return list(dict.fromkeys(kind.attack for kind in self.forgers))

    def draw(self, purpose: str, counts: Mapping[str, int]) -> dict[ProbeKind, ScoreSample]:
        """`counts` says how many codes are wanted: of originals, and of each attack named."""
        *_, scores = self.stream(purpose, counts)
        return {kind: independent(values) for kind, values in scores.items()}

    def stream(self, purpose: str, counts: Mapping[str, int]) -> Iterator[dict[ProbeKind, Floats]]:
        """The scores so far, after each chunk."""
        asked = [kind for kind in (ORIGINALS, *self.forgers) if kind.attack in counts]
        scores: dict[ProbeKind, Floats] = dict.fromkeys(asked, np.empty(0))
        starts = range(0, max(counts.values()), self.chunk_size)
        # The first chunk loads libraries, and so says nothing of the time left.
        later = progress(starts[1:], len(starts) - 1, f"more chunks of {purpose} codes")
        for start in chain(starts[:1], later):
            wanted: dict[range, list[ProbeKind]] = {}
            for kind in asked:
                if codes := range(start, min(start + self.chunk_size, counts[kind.attack])):
                    wanted.setdefault(codes, []).append(kind)
            for codes, kinds in wanted.items():
                for kind, values in self._stored_or_played(purpose, codes, kinds).items():
                    scores[kind] = np.append(scores[kind], values)
            yield scores

    def _stored_or_played(
        self, purpose: str, codes: range, kinds: Sequence[ProbeKind]
    ) -> dict[ProbeKind, Floats]:
        chunks = {kind: Chunk(kind, self.drift, purpose, codes) for kind in kinds}
        found = {k: held for k in kinds if (held := self.store.get(chunks[k])) is not None}
        if missing := [kind for kind in kinds if kind not in found]:
            for kind, scores in self._play(purpose, codes, missing).items():
                found[kind] = self.store[chunks[kind]] = scores
        return found

    def _play(
        self, purpose: str, codes: range, kinds: Sequence[ProbeKind]
    ) -> dict[ProbeKind, Floats]:
        """Drift is in the defender's printer and the verifier's scanner, and in nothing else."""

        def printing(channel: Channel) -> Channel:
            return channel.with_printer(**self.drift.of_printer(channel.printer))

        def verifying(channel: Channel) -> Channel:
            return channel.with_scanner(None, **self.drift.of_scanner(channel.scanner))

        forgers = {
            str(kind): replace(f, sees=printing(f.sees), reprints_on=verifying(f.reprints_on))
            for kind, f in self.forgers.items()
            if kind in kinds
        }
        seeds = [self.seed.child(purpose, code) for code in codes]
        [scores] = play(
            draw_templates(self.templates, [seed.child("template") for seed in seeds]),
            verifying(printing(self.channel)),
            forgers,
            {"authenticator": self.authenticator},
            [seed.child("print") for seed in seeds],
            factory=printing(self.factory),
            originals=ORIGINALS in kinds,
        ).values()
        return {kind: scores[ORIGINAL if kind == ORIGINALS else str(kind)] for kind in kinds}


def independent(scores: Floats) -> ScoreSample:
    """Every fresh code is a print run of its own."""
    return ScoreSample(scores, np.arange(len(scores)))
