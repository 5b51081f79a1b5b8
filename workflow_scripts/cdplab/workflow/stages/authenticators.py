"""Training an authenticator on the defender's scans, and scoring probes with it."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from cdplab.authenticators.base import AnyAuthenticator
from cdplab.errors import CdplabError
from cdplab.images import Fakes, Pairs, Patterns, Pixels
from cdplab.storage.formats import write_arrays, write_header
from cdplab.storage.image_sets import ImageSet, common_codes, read_image_set, read_shards
from cdplab.workflow.stages import Context, PlannedSeed, check_fit_in_memory


@dataclass(frozen=True)
class TupleFiles:
    """The shards of the templates, of each source's scans, and of each attack's estimates."""

    templates: list[Path]
    originals: list[list[Path]]
    fakes: list[list[Path]]
    estimates: list[list[Path]]

    def read(self) -> tuple[Patterns, Pixels, Fakes]:
        """As `fit` takes them, for the codes that every source has a scan of."""
        sources = [read_shards(shards) for shards in self.originals + self.fakes]
        if not len(codes := common_codes(sources)):
            raise CdplabError("No code has a fake of every kind. List fewer under its attacks.")
        scans, printers = [source.of(codes).images for source in sources], len(self.originals)
        templates, *estimates = (
            read_shards(shards).of(codes).patterns for shards in [self.templates, *self.estimates]
        )
        fakes = [(templates, each) for each in scans[printers:]]
        # Checked against a forger's estimates, the originals are fakes.
        fakes += [(each, scans[0]) for each in estimates]
        if printers == 1:
            return templates, scans[0], fakes
        return np.tile(templates, (printers, 1, 1)), np.concatenate(scans[:printers]), fakes


def train_authenticator(
    job: Context,
    spec: AnyAuthenticator,
    seed: PlannedSeed,
    training: TupleFiles,
    validation: TupleFiles,
) -> None:
    sources = [
        shards for files in (training, validation) for shards in files.originals + files.fakes
    ]
    check_fit_in_memory(chain(*sources), "Lower data.px_per_symbol, or use fewer attacks or codes.")
    dots_per_symbol = read_image_set(training.templates[0], slice(0)).dots_per_symbol
    authenticator = spec.using(job.runtime(seed), dots_per_symbol=dots_per_symbol)
    held_back = validation.read() if spec.needs("validation") else None
    templates, scans, fakes = training.read()
    authenticator.fit(templates, scans, fakes=fakes, validation=held_back)
    authenticator.save(job.output, job.provenance)


@dataclass(frozen=True)
class ProbeSet:
    printer: str
    fake_printer: str
    scans: Path
    enrolled: Path | None = None
    estimates: Path | None = None
    """With swapped roles, what the scans are checked against."""

    def read(self, templates: ImageSet) -> tuple[ImageSet, Pairs]:
        probes, enrolled = read_image_set(self.scans), None
        if self.enrolled:
            factory = read_image_set(self.enrolled)
            probes = probes.of(common_codes([probes, factory]))
            enrolled = factory.of(probes.codes).scans
        if self.estimates:
            templates = read_image_set(self.estimates)
        return probes, Pairs(templates.of(probes.codes).patterns, probes.scans, enrolled)


def score_probes(
    job: Context,
    spec: AnyAuthenticator,
    seed: PlannedSeed,
    model: Path | None,
    areas: list[int] | None,
    tiles: int,
    templates: Path,
    probes: list[ProbeSet],
) -> None:
    """Writes a row for each probe, area and tile. Without `areas`, a code is whole."""
    known = read_image_set(templates)
    method = spec.restored(model).using(job.runtime(seed), dots_per_symbol=known.dots_per_symbol)
    side = min(known.scans.symbols)
    if areas and min(areas) > side:
        raise CdplabError(f"areas: some side must be at most the code's {side} symbols.")
    parts = []
    for probe_set in probes:
        images, whole = probe_set.read(known)
        for symbols in [area for area in areas or [side] if area <= side]:
            pairs = whole.centre(symbols, tiles) if areas else whole
            per_code = len(pairs) // len(whole)
            enrolled = pairs.enrolled.pixels if pairs.enrolled else None
            scores, features = method.score_with_features(*pairs.arrays, enrolled=enrolled)
            part = {
                "printer": np.full(len(pairs), probe_set.printer),
                "fake_printer": np.full(len(pairs), probe_set.fake_printer),
                "symbols": np.full(len(pairs), symbols),
                "tile": np.tile(np.arange(per_code), len(whole)),
                "code": images.codes.repeat(per_code),
                "run": images.runs.repeat(per_code),
                "score": scores,
            }
            parts.append(part if features is None else part | {"features": features})
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    write_arrays(job.output, write_header("scores", job.provenance), columns)
