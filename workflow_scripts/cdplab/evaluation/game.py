"""The game in memory: print, scan, estimate, reprint and score."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

from cdplab.attacks.base import Attack, Reprint
from cdplab.authenticators.base import Authenticator
from cdplab.channel.channel import Channel
from cdplab.errors import CdplabError
from cdplab.evaluation.threats import ORIGINAL
from cdplab.images import Floats, Patterns, Pixels, as_templates, is_one
from cdplab.seeds import Seeds, for_each


@dataclass(frozen=True)
class Forger:
    """An attack with its equipment. A `seed` here is that of the originals' prints."""

    attack: Attack
    sees: Channel
    """The defender's printer, with the forger's scanner."""
    reprints_on: Channel
    """The forger's printer, with the verifier's scanner."""
    estimator: Attack | None = None
    """For a `Reprint`: the fitted attack that it builds on."""
    detector: Authenticator | None = None
    """For an adaptive attack: a copy of the fitted detector."""

    def __post_init__(self) -> None:
        kinds = (self.attack, Attack), (self.sees, Channel), (self.reprints_on, Channel)
        if not all(isinstance(*each) for each in kinds):
            raise CdplabError("A Forger takes an attack, such as LDA(), and then two Channels.")
        if isinstance(self.attack, Reprint) and self.estimator is None:
            raise CdplabError(f"{type(self.attack).__name__} builds on a fitted estimator.")

    @property
    def prints(self) -> int:
        """How many of each code it collects."""
        return (self.estimator or self.attack).prints

    @property
    def estimating(self) -> Attack:
        """The attack that makes its estimates."""
        return self.attack if self.attack.has("estimate") else self.estimator or self.attack

    def fit(self, codes: Any, seed: Seeds) -> Self:
        """A forger whose attack has learnt from prints of these codes, which are its own."""
        attack = self.attack.using(dots_per_symbol=self.sees.dots_per_symbol)
        given: dict[str, Any] = {}
        if isinstance(attack, Reprint) and self.estimator:
            own = self.reprints_on.with_scanner(self.sees.scanner)
            given = {"channel": own, "verifier": self.reprints_on}
            given |= {"estimator": self._prepared(self.estimator), "detector": self.detector}
        return replace(self, attack=attack.fit(codes, self.scan(codes, seed), **given))

    def scan(self, codes: Any, seed: Seeds) -> Pixels:
        """The forger's scans of the originals, averaged over as many prints as it collects."""
        return self.sees.collect(codes, seed, self.prints)

    def estimate(self, codes: Any, seed: Seeds) -> Patterns:
        """What the attack makes of those scans. It never sees `codes`."""
        return self.estimate_from(self.scan(codes, seed))

    def estimate_from(self, scans: Pixels) -> Patterns:
        return self._prepared(self.estimating).estimate(scans)

    def reprint(self, estimates: Patterns, seed: Seeds, symbols: int | None = None) -> Pixels:
        """The verifier's scans of prints of the estimates, for codes that are `symbols` wide."""
        settings = self.attack.printer_settings() if isinstance(self.attack, Reprint) else {}
        prints = for_each(seed, 1 if is_one(estimates) else len(estimates))
        fakes = [each.child("fake") for each in prints]
        return self.reprints_on.with_printer(**settings)(estimates, fakes, symbols=symbols)

    def forge(self, codes: Any, seed: Seeds) -> Pixels:
        """The verifier's scan of a fake of each code."""
        return self.reprint(self.estimate(codes, seed), seed, as_templates(codes).shape[-1])

    def _prepared(self, attack: Attack) -> Attack:
        sees = self.sees
        return attack.using(px_per_symbol=sees.px_per_symbol, dots_per_symbol=sees.dots_per_symbol)


def play(
    codes: Any,
    channel: Channel,
    forgers: Mapping[str, Forger],
    authenticators: Mapping[str, Authenticator],
    seed: Seeds,
    *,
    factory: Channel | None = None,
    originals: bool = True,
) -> dict[str, dict[str, Floats]]:
    """Each fitted authenticator's scores: of the "original" codes, and of each forger's fakes.

    `factory` scans the prints that are enrolled, if not `channel`. Without `originals`, only fakes
    are scored.
    """
    for table, of in ((forgers, Forger), (authenticators, Authenticator)):
        if not (isinstance(table, Mapping) and all(isinstance(v, of) for v in table.values())):
            raise CdplabError(f"play takes a dict with a name for each {of.__name__}.")
    if ORIGINAL in forgers:
        raise CdplabError(f"'{ORIGINAL}' names the originals, so a forger needs another name.")
    codes, enrolled, dots = as_templates(codes), None, channel.dots_per_symbol
    authenticators = {n: each.using(dots_per_symbol=dots) for n, each in authenticators.items()}
    if any(each.needs("enrolled") for each in authenticators.values()):
        enrolled = (factory or channel)(codes, seed, scan="factory")
    scores: dict[str, dict[str, Floats]] = {name: {} for name in authenticators}

    def score(kind: str, probes: Pixels) -> None:
        for name, authenticator in authenticators.items():
            scores[name][kind] = authenticator.score(codes, probes, enrolled=enrolled)

    if originals:
        score(ORIGINAL, channel(codes, seed))
    for kind, estimates in _estimates(codes, forgers, seed):
        score(kind, forgers[kind].reprint(estimates, seed, codes.shape[-1]))
    return scores


def _estimates(
    codes: Patterns, forgers: Mapping[str, Forger], seed: Seeds
) -> Iterator[tuple[str, Patterns]]:
    """Forgers in a row that would make the same scans, or the same estimates, make them once."""
    for _, alike in groupby(forgers, lambda name: (vars(forgers[name].sees), forgers[name].prints)):
        names, estimates = list(alike), dict[int, Patterns]()
        scans = forgers[names[0]].scan(codes, seed)
        for name in names:
            if (key := id(forgers[name].estimating)) not in estimates:
                estimates[key] = forgers[name].estimate_from(scans)
            yield name, estimates[key]
